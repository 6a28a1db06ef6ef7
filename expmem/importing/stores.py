"""Copies another program's store, keeping its ids: tombstones first, then records, then reflection runs."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import orjson

from expmem.archive.documents import check_nesting
from expmem.archive.import_ledger import LedgerEntry, hash_of
from expmem.errors import InvalidInput
from expmem.importing.interface import Place, Scan, SourceFile, StoredDocument
from expmem.importing.job import WAS_FORGOTTEN, ImportJob, Step, display_path
from expmem.model.ids import text_hash
from expmem.model.import_report import UNCHANGED, ImportItem
from expmem.model.record import RecordFile, Tombstone, fingerprint
from expmem.model.redaction import redact_json, redaction_warnings
from expmem.model.run import Run

Stored = TypeVar("Stored", RecordFile, Tombstone, Run)
Placed = TypeVar("Placed", RecordFile, Run)
Parsed = RecordFile | Tombstone | Run


def parse_documents(scan: Scan) -> tuple[Scan, list[tuple[Path, Parsed]]]:
    """Validate and redact a scan's stored documents. In the scan that is returned, an invalid one's file has failed."""
    checked, documents = replace(scan, files=[], warnings=list(scan.warnings)), []
    for file in scan.files:
        if file.stored:
            try:
                document, secrets = _parse(file.stored)
            except InvalidInput as error:
                file = SourceFile(file.path, reason=str(error), failed=True)
            else:
                documents.append((file.path, document))
                checked.warnings += [(file.path, "redacted", message) for message in redaction_warnings(secrets)]
        checked.files.append(file)
    return checked, documents


def _parse(stored: StoredDocument) -> tuple[Parsed, list[str]]:
    check_nesting(dict(stored.fields))
    fields, secrets = redact_json(dict(stored.fields))
    if stored.type != "record":
        return (Run if stored.type == "run" else Tombstone).parse(fields), secrets
    record = RecordFile.parse(fields)
    # expmem has not seen the evidence that another store accepted.
    record.evidence = [item.changed(found_in=None) for item in record.evidence]
    record.relayed, record.guard = record.relayed or record.is_hand_written, False
    if record.verification:
        record.verification = record.verification.changed(claim_sha256=record.claim_sha256, unchecked=True)
    return record, secrets


class StoreImport:
    def __init__(self, job: ImportJob, documents: list[tuple[Path, Parsed]]) -> None:
        self._job = job
        self._documents = documents
        self._tombstone_ids = {stored.id for _, stored in documents if isinstance(stored, Tombstone)}

    def run(self) -> None:
        job = self._job
        job.refresh_if_unknown(stored.id for _, stored in self._documents if not isinstance(stored, Run))
        job.apply_steps(self._of_type(Tombstone), self._decide_tombstone, _describe)
        job.apply_steps(self._of_type(RecordFile), self._decide_record, _describe)
        runs = self._of_type(Run)
        # Read once: looking a run up means looking at every run's file.
        here = {run.id: run for run in job.library.runs.all()} if runs else {}
        job.apply_steps(runs, partial(self._decide_run, here), _describe)

    def _of_type(self, kind: type[Stored]) -> list[tuple[Path, Stored]]:
        found: dict[str, tuple[Path, Stored]] = {}
        for path, stored in self._documents:
            if isinstance(stored, kind):
                first, _ = found.setdefault(stored.id, (path, stored))
                if first != path:
                    reason = f"it has the same id as {display_path(first)}"
                    self._job.report.items.append(ImportItem(display_path(path), "ignored", reason=reason))
                    self._job.warn(path, "not-imported", reason)
        return list(found.values())

    def _decide_tombstone(self, found: tuple[Path, Tombstone]) -> Step:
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

    def _decide_record(self, found: tuple[Path, RecordFile]) -> Step:
        path, theirs = found
        if theirs.id in self._tombstone_ids:
            return Step("skipped", WAS_FORGOTTEN)
        place = hash_of(*theirs.workspaces)
        entry = LedgerEntry(theirs.id, hash_of(theirs.id), place, fingerprint(theirs.content), _version(theirs))
        earlier = self._job.ledger.by_record[theirs.id]
        ours = self._job.archive.read(theirs.id)
        if ours is None:
            if reason := self._job.reason_not_to_create(theirs.id):
                return Step("skipped", reason)
            return Step("created", record=self._with_workspace_keys(theirs, path), entry=entry)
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

    def _decide_run(self, here: dict[str, Run], found: tuple[Path, Run]) -> Step:
        path, theirs = found
        runs, ours = self._job.library.runs, here.get(theirs.id)
        if ours is None:
            if runs.exists(theirs.id):
                return Step("skipped", "a file of this run is here already")
            new = self._with_workspace_keys(theirs, path)
        # A run that was finished there must not stay open here, where it would give its insights again.
        elif ours.is_open and theirs.status == "completed" and runs.get(ours.id).is_open:
            new = theirs.changed(workspaces=ours.workspaces)
        else:
            return Step("skipped", UNCHANGED)
        if not self._job.report.dry_run:
            runs.save(new)
        return Step("updated" if ours else "created")

    def _with_workspace_keys(self, stored: Placed, path: Path) -> Placed:
        return stored.changed(workspaces=self._job.workspaces(Place(tuple(stored.workspaces)), path))


def _version(record: RecordFile) -> str:
    """Return a hash of the record's fields that came from the other store."""
    theirs = record.changed(workspaces=[], history=[], parent_sha256=None, relayed=False)
    return text_hash(orjson.dumps(theirs.to_json(), option=orjson.OPT_SORT_KEYS))


def _describe(found: tuple[Path, Stored], step: Step) -> ImportItem:
    path, stored = found
    if isinstance(stored, RecordFile):
        title = None if step.reason == WAS_FORGOTTEN else stored.title
        return ImportItem(display_path(path), step.status, stored.id, title, step.reason)
    return ImportItem(
        display_path(path),
        step.status,
        stored.id,
        reason=step.reason,
        type="run" if isinstance(stored, Run) else "tombstone",
    )
