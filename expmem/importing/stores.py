"""Copies another program's store, keeping its ids: tombstones first, then records, then reflection runs."""

from functools import partial
from pathlib import Path
from typing import TypeVar

import orjson

from expmem.archive.import_ledger import LedgerEntry, hash_of
from expmem.importing.job import WAS_FORGOTTEN, ImportJob, Step, shown
from expmem.model.draft import Place, Scan
from expmem.model.ids import text_hash
from expmem.model.import_report import UNCHANGED, ImportItem
from expmem.model.record import RecordFile, Tombstone, fingerprint
from expmem.model.run import Run

Stored = TypeVar("Stored", RecordFile, Tombstone, Run)
Placed = TypeVar("Placed", RecordFile, Run)


class StoreImport:
    def __init__(self, job: ImportJob, scan: Scan) -> None:
        self._job = job
        self._scan = scan
        self._buried = {file.stored.id for file in scan.files if isinstance(file.stored, Tombstone)}

    def run(self) -> None:
        job = self._job
        job.look_for(file.stored.id for file in self._scan.files if isinstance(file.stored, Tombstone | RecordFile))
        job.carry_out(self._all(Tombstone), self._tombstone, _describe)
        job.carry_out(self._all(RecordFile), self._record, _describe)
        runs = self._all(Run)
        # Read once: looking a run up means looking at every run's file.
        here = {run.id: run for run in job.library.runs.all()} if runs else {}
        job.carry_out(runs, partial(self._run, here), _describe)

    def _all(self, kind: type[Stored]) -> list[tuple[Path, Stored]]:
        found: dict[str, tuple[Path, Stored]] = {}
        for file in self._scan.files:
            if isinstance(file.stored, kind):
                first, _ = found.setdefault(file.stored.id, (file.path, file.stored))
                if first != file.path:
                    reason = f"it has the same id as {shown(first)}"
                    self._job.report.items.append(ImportItem(shown(file.path), "ignored", reason=reason))
                    self._job.warn(file.path, "not-imported", reason)
        return list(found.values())

    def _tombstone(self, found: tuple[Path, Tombstone]) -> Step:
        _, tombstone = found
        archive = self._job.archive
        if archive.catalogue.is_forgotten(tombstone.id):
            return Step("skipped", UNCHANGED)
        if archive.catalogue.files_of(tombstone.id):
            reason = f"it was forgotten there after it had been imported; to follow, run: expmem forget {tombstone.id}"
            return Step("skipped", reason, warning="source-changed")
        if not self._job.report.dry_run:
            archive.write_tombstone(tombstone)
        return Step("created")

    def _record(self, found: tuple[Path, RecordFile]) -> Step:
        path, theirs = found
        if theirs.id in self._buried:
            return Step("skipped", WAS_FORGOTTEN)
        place = hash_of(*theirs.workspaces)
        entry = LedgerEntry(theirs.id, hash_of(theirs.id), place, fingerprint(theirs.content), _version(theirs))
        earlier = self._job.ledger.by_record[theirs.id]
        ours = self._job.archive.read(theirs.id)
        if ours is None:
            if reason := self._job.absence(theirs.id):
                return Step("skipped", reason)
            return Step("created", record=self._placed(theirs, path), entry=entry)
        if entry in earlier or _version(ours) == entry.version:
            return Step("skipped", UNCHANGED, entry=entry)
        if _version(ours) not in {one.version for one in earlier}:
            reason = "it has changed both there and here; the record here is kept"
            return Step("skipped", reason, warning="source-changed")
        revised = ours.claim_sha256 != theirs.claim_sha256
        after = theirs.changed(
            workspaces=ours.workspaces,
            history=[*ours.history, ours.as_revision()] if revised else ours.history,
            parent_sha256=ours.claim_sha256 if revised else ours.parent_sha256,
        )
        return Step("updated", record=after, entry=entry)

    def _run(self, here: dict[str, Run], found: tuple[Path, Run]) -> Step:
        path, theirs = found
        runs, ours = self._job.library.runs, here.get(theirs.id)
        if ours is None:
            if runs.exists(theirs.id):
                return Step("skipped", "a file of this run is here already")
            new = self._placed(theirs, path)
        # A run that was finished there must not stay open here, where it would give its insights again.
        elif ours.is_open and theirs.status == "completed" and runs.get(ours.id).is_open:
            new = theirs.changed(workspaces=ours.workspaces)
        else:
            return Step("skipped", UNCHANGED)
        if not self._job.report.dry_run:
            runs.save(new)
        return Step("updated" if ours else "created")

    def _placed(self, stored: Placed, path: Path) -> Placed:
        return stored.changed(workspaces=self._job.workspaces(Place(tuple(stored.workspaces)), path))


def _version(record: RecordFile) -> str:
    """A hash of all that came from the other store."""
    theirs = record.changed(workspaces=[], history=[], parent_sha256=None)
    return text_hash(orjson.dumps(theirs.to_json(), option=orjson.OPT_SORT_KEYS))


def _describe(found: tuple[Path, Stored], step: Step) -> ImportItem:
    path, stored = found
    if isinstance(stored, RecordFile):
        title = None if step.reason == WAS_FORGOTTEN else stored.title
        return ImportItem(shown(path), step.status, stored.id, title, step.reason)
    return ImportItem(
        shown(path), step.status, stored.id, reason=step.reason, type="run" if isinstance(stored, Run) else "tombstone"
    )
