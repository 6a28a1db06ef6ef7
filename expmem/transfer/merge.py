"""Merges libraries from an archive or a remote into this store, by id. Restore, import and sync all come through here.

No step needs to know whether it has run before, so a merge that was cut off is completed by repeating it.
"""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from expmem.archive.documents import dump_document
from expmem.core.call import Call
from expmem.core.store import Library, writing_to
from expmem.disk.files import store_errors, sync_folder, write_file
from expmem.model.merging import FORGOTTEN, Outline, merge_records, merge_runs
from expmem.model.record import RecordFile, Tombstone
from expmem.records.conflicts import raise_conflicts
from expmem.records.forgetting import forget_records
from expmem.transfer.contents import Contents
from expmem.transfer.moved_records import MovedRecords
from expmem.transfer.names import is_portable
from expmem.transfer.report import TransferReport
from expmem.transfer.sync_base import SyncBase

_BATCH = 500  # records per turn at the lock, so that other processes get theirs


class _Arrival(NamedTuple):
    record: RecordFile
    base: Outline | None
    path: str | None = None  # that it had where it came from


class Merge:
    """One merge into this store.

    `left_out` ends up with the ids that could not be taken in, because their file here is broken.
    """

    def __init__(self, call: Call, report: TransferReport) -> None:
        self._call = call
        self._report = report
        self.left_out: set[str] = set()

    def run(self, arriving: Mapping[Library, Contents], bases: Mapping[Library, SyncBase]) -> None:
        libraries = list(arriving)
        for library in libraries:
            library.archive.refresh(scan=True)  # a watcher may not have reported the last hand edit yet
        moved = MovedRecords(arriving)
        moved.note_moves()
        # Tombstones first, so that no forgotten record is written.
        tombstones = moved.tombstones()
        for library in libraries:
            self._bury(library, tombstones[library])
        for library, contents in arriving.items():
            arrivals: dict[Library | None, list[_Arrival]] = defaultdict(list)
            for name, record in contents.records.items():
                path = None if contents.paths[name] in contents.redacted else contents.paths[name]
                arrival = _Arrival(record, bases[library].records.get(name), path)
                arrivals[moved.home_of(library, record)].append(arrival)
            for home in libraries:
                self._take_records(home, arrivals[home])
            self._take_runs_and_imports(library, contents, bases[library])
        for library in libraries:
            self._follow_moves(library, libraries, moved, bases[library])
        for library, contents in arriving.items():
            self._finish_forgetting(library, contents, tombstones[library].keys() - bases[library].tombstones)
            self._report.conflicts += raise_conflicts(library.archive, self._call.now)

    def _bury(self, library: Library, tombstones: Mapping[str, Tombstone]) -> None:
        archive = library.archive
        with archive.writing():
            for name, theirs in tombstones.items():
                ours = archive.tombstone(name)
                # Where both sides forgot it, they agree on the first.
                if not ours or (theirs.deleted_at, dump_document(theirs)) < (ours.deleted_at, dump_document(ours)):
                    self._report.received.forgotten += bool(archive.catalogue.row(name))
                    archive.write_tombstone(theirs)

    def _take_records(self, library: Library, arrivals: Sequence[_Arrival]) -> None:
        archive = library.archive
        for start in range(0, len(arrivals), _BATCH):
            with archive.writing():
                new, changed = [], []
                for arrival in arrivals[start : start + _BATCH]:
                    name = arrival.record.id
                    if ours := archive.read(name):
                        changed += self._merged(ours, arrival)
                    elif archive.catalogue.is_forgotten(name):
                        continue
                    elif archive.catalogue.files_of(name):
                        self.left_out.add(name)
                        self._report.warn(f"record {name[:8]} was left out until its file here is mended")
                    else:
                        new.append(arrival)
                archive.save([*changed, *self._under_their_names(library, new)])
            self._report.received.added += len(new)
            self._report.received.updated += len(changed)

    def _merged(self, ours: RecordFile, arrival: _Arrival) -> list[RecordFile]:
        merged, clashed = merge_records(ours, arrival.record, arrival.base)
        if clashed:
            self._report.conflicts.append(ours.id)
        return [] if merged == ours else [merged]

    def _under_their_names(self, library: Library, new: Sequence[_Arrival]) -> list[RecordFile]:
        """Write new records under the file names that they had. Returns those that need another name."""
        nameless, folders = [], set()
        for record, base, path in new:
            if base and not library.paths.root.joinpath("moves", f"{record.id}.json").exists():
                self._report.warn(f"record {record.short_id} is back: to delete it everywhere, use `expmem forget`")
            if path and is_portable(path) and not os.path.lexists(file := library.paths.root / path):
                write_file(file, dump_document(record), flush_folder=False)
                library.note_written(records=[record.id])
                folders.add(file.parent)
            else:
                nameless.append(record)
        for folder in folders:
            with store_errors("write", folder):
                sync_folder(folder)
        if folders:
            library.archive.refresh(scan=True)
        return nameless

    def _take_runs_and_imports(self, library: Library, contents: Contents, base: SyncBase) -> None:
        with library.archive.writing():
            known = {run.id: run for run in library.runs.all()}
            for name, theirs in contents.runs.items():
                if ours := known.get(name):
                    if (merged := merge_runs(ours, theirs, base.runs.get(name))) != ours:
                        library.runs.save(merged)
                elif not library.runs.exists(name):
                    library.runs.save(theirs)
        # After the records: an entry without its record would read as a deletion by hand.
        for path, entry in contents.imports.items():
            if not (library.paths.root / path).exists():
                write_file(library.paths.root / path, dump_document(entry))

    def _follow_moves(self, library: Library, others: list[Library], moved: MovedRecords, base: SyncBase) -> None:
        """Move our copy of a record that was moved elsewhere, with whatever was changed here."""
        if not (departed := moved.departed_from(library)):
            return
        with writing_to(others):
            leaving: dict[Library | None, list[_Arrival]] = defaultdict(list)
            for record in filter(None, map(library.archive.read, departed)):
                if (home := moved.home_of(library, record)) is not library:
                    leaving[home].append(_Arrival(record, base.records.get(record.id)))
            for home in others:
                self._take_records(home, leaving[home])
            for name in {arrival.record.id for arrivals in leaving.values() for arrival in arrivals} - self.left_out:
                library.archive.remove_files(name)
        library.erase_moved_records()

    def _finish_forgetting(self, library: Library, contents: Contents, new: set[str]) -> None:
        """Erase the records of the new tombstones, and the questions about forgotten records that have just arrived."""
        catalogue = library.archive.catalogue
        unfinished = [file["id"] for file in catalogue.faulty_files() if not file["tombstone"]]
        if ids := sorted(filter(catalogue.is_forgotten, {*new, *filter(None, unfinished), *_asked_about(contents)})):
            forget_records(self._call, library, ids, "user-request")


def _asked_about(contents: Contents) -> Iterator[str]:
    for record in contents.records.values():
        if record.reflection and record.reflection.question != FORGOTTEN:
            yield from record.source_ids
    for run in contents.runs.values():
        yield from (source.memory_id for source in run.source_memories)
        yield from (*run.insight_memory_ids, *run.consumed_source_memory_ids)
        for question in run.questions:
            if question.text != FORGOTTEN:
                yield run.insight_id(question.id)
            yield from question.retrieved_memory_ids
