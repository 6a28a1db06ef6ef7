"""Holds the library, ledger and report of one import, and writes its records in batches."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

from expmem.archive.documents import dump_document
from expmem.archive.import_ledger import Ledger, LedgerEntry
from expmem.archive.moves import Move, read_moves
from expmem.archive.record_filter import RecordFilter
from expmem.core.call import Call
from expmem.errors import InvalidInput
from expmem.importing.interface import Place
from expmem.model.import_report import ImportItem, ImportNotice, ImportReport, ImportStatus
from expmem.model.record import Record, RecordFile
from expmem.model.redaction import redact
from expmem.workspaces.keys import PREFIXES, SLUG_PREFIX, is_windows_path, path_key

# Called with the number of items done and the number in all.
Progress = Callable[[int, int], None]
Work = TypeVar("Work")

WAS_FORGOTTEN = "it was forgotten"
# Other writers get the library's lock between two batches.
_BATCH = 100


class Step(NamedTuple):
    """The decision about one item: what to report, and what to write."""

    status: ImportStatus
    reason: str | None = None
    record: RecordFile | None = None
    entry: LedgerEntry | None = None
    # The code under which the reason is also a warning.
    warning: str | None = None


def display_path(path: Path) -> str:
    """Return the path as valid Unicode without credentials, for a report or a record."""
    return redact(str(path).encode(errors="backslashreplace").decode())[0]


class ImportJob:
    def __init__(self, call: Call, report: ImportReport, workspace: str | None, progress: Progress | None) -> None:
        self.library = call.personal
        self.archive = self.library.archive
        self._resolver = call.store.workspaces
        self.report = report
        self.ledger = Ledger(self.archive.paths, report.provider)
        self.now = call.now
        # The caller's choice of workspace, which overrides the sources'.
        self.workspace_override = [self._resolver.resolve(workspace).key] if workspace is not None else None
        self._progress = progress
        self._has_refreshed = False
        self._keys: dict[Place, list[str]] = {}
        for path in self.ledger.broken:
            self.warn(path, "invalid-ledger", "it is no entry of the import ledger, and was passed over")

    def warn(self, path: Path, code: str, message: str) -> None:
        self.report.warnings.append(ImportNotice(display_path(path), code, redact(message)[0]))

    def workspaces(self, place: Place, path: Path) -> list[str]:
        """Return the workspace keys for a record from this place. A warning names the file `path`."""
        if self.workspace_override is not None:
            return self.workspace_override
        if place not in self._keys:
            self._keys[place] = self._resolve(place, path)
        return self._keys[place]

    def _resolve(self, place: Place, source: Path) -> list[str]:
        paths = place.find_paths() if place.slug else place.paths
        keys = list(dict.fromkeys(self._key(path, source) for path in paths))
        if place.slug is None or len(keys) == 1:
            return keys
        if not keys:
            if place.has_custom_slug:
                message = "nothing says which project this memory is for; import it again with --workspace FOLDER"
                self.warn(source.parent, "unknown-workspace", message)
            return [SLUG_PREFIX + place.slug]
        # Every one of these folders answers to the plain slug, which would show one project's memory in the other.
        key = f"{SLUG_PREFIX}{place.slug}?"
        self.warn(
            source.parent,
            "ambiguous-slug",
            f"The source keeps the memory of {' and '.join(paths)} in this one folder. {_relink_advice(key)}",
        )
        return [key]

    def _key(self, path: str, source: Path) -> str:
        if path.startswith(("/", "~", *PREFIXES)) or is_windows_path(path) or not path.strip():
            return self._resolver.resolve_past(path).key
        # Resolving it would give the record to whichever project the import happens to run in.
        key = path_key(path)
        self.warn(source, "unknown-workspace", f"its folder is no full path. {_relink_advice(key)}")
        return key

    def refresh_once(self) -> None:
        """Bring the catalogue up to date with every record's file, unless this import already has."""
        if not self._has_refreshed:
            self.archive.refresh(scan=True)
            self._has_refreshed = True

    def refresh_if_unknown(self, record_ids: Iterable[str]) -> None:
        """Refresh the catalogue if it lacks one of these records: git may have brought its file a moment ago.

        An unchanged import finds them all known, and so takes no longer in a large store.
        """
        catalogue = self.archive.catalogue
        if not all(catalogue.row(record_id) or catalogue.is_forgotten(record_id) for record_id in record_ids):
            self.refresh_once()

    def records_without_entry(self) -> list[Record]:
        """Return the records that came from this source and that the ledger does not know."""
        wanted = RecordFilter(imported_from=self.report.provider)
        names = self.archive.catalogue.ids(wanted, order="least recently updated")
        return self.archive.views(name for name in names if not self.ledger.by_record[name])

    def reason_not_to_create(self, record_id: str) -> str | None:
        """Return why a record that is not in the Archive must not be created, or None if it may be."""
        catalogue = self.archive.catalogue
        if catalogue.is_forgotten(record_id):
            return WAS_FORGOTTEN
        if catalogue.files_of(record_id):
            return "its record's file cannot be read"
        if not self.ledger.by_record[record_id]:
            return None
        if (move := self._moves.get(record_id)) and move.to != self.library.name:
            return f"its record was moved to the library {move.to}"
        return "its record was deleted by hand"

    @cached_property
    def _moves(self) -> dict[str, Move]:
        return read_moves(self.library.paths)

    def apply_steps(
        self,
        work: Sequence[Work],
        decide: Callable[[Work], Step],
        describe: Callable[[Work, Step], ImportItem],
    ) -> None:
        """Decide on each item, write the result and report it. One lock keeps edits from coming in between.

        A record is written before its ledger entry. After a crash between them the next import finds the record
        as it should be and adds the entry; the other order would make it look deleted by hand.
        """
        for start in range(0, len(work), _BATCH):
            batch = work[start : start + _BATCH]
            with nullcontext() if self.report.dry_run else self.archive.writing():
                steps = [_decide_or_skip(decide, one) for one in batch]
                if not self.report.dry_run:
                    if records := [step.record for step in steps if step.record]:
                        self.archive.save(records)
                    self.ledger.add(step.entry for step in steps if step.entry)
            for one, step in zip(batch, steps, strict=True):
                item = describe(one, step)
                self.report.items.append(item)
                if step.warning and step.reason:
                    self.warn(Path(item.path), step.warning, step.reason)
            if self._progress:
                self._progress(start + len(batch), len(work))


def _relink_advice(key: str) -> str:
    return f"Its new records show in no project until you run: expmem relink {shlex.quote(key)} --workspace FOLDER"


def _decide_or_skip(decide: Callable[[Work], Step], one: Work) -> Step:
    """Decide on an item, or skip it if the Archive would refuse its record, so that it stops no other."""
    try:
        step = decide(one)
        if step.record:
            dump_document(RecordFile.parse(step.record.to_json()))
    except InvalidInput as error:
        return Step("skipped", f"it cannot be a record: {error}", warning="not-imported")
    return step
