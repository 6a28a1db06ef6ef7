"""Creates, updates and retracts the records of an importer's drafts."""

import os
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from expmem.archive.import_ledger import LedgerEntry, Sighting, Sightings, hash_of
from expmem.errors import InvalidInput
from expmem.importing.interface import Scan
from expmem.importing.job import ImportJob, Step, display_path
from expmem.importing.matching import DraftItem, Matcher, prepare_draft
from expmem.importing.per_machine import PerMachineMatcher
from expmem.model.evidence import Actor, Evidence
from expmem.model.ids import derive_id, text_hash
from expmem.model.import_report import UNCHANGED, ImportItem
from expmem.model.record import RecordFile
from expmem.model.redaction import redaction_warnings
from expmem.workspaces.keys import SLUG_PREFIX

# Archives and package managers stamp files with 1970 or 1980, which is no date of a memory.
_EARLIEST = datetime(1990, 1, 1, tzinfo=UTC)


class DraftImport:
    def __init__(self, job: ImportJob, scan: Scan, sightings: Sightings) -> None:
        self._job = job
        self._scan = scan
        self._sightings = sightings
        self._provider = job.report.provider
        self._folders = {str(folder) for folder in scan.folders}
        self._items = [prepare_draft(draft, file.path) for file in scan.files for draft in file.drafts]
        self._folder_by_path = {item.path: self._folder_above(item.path) for item in self._items}

    def run(self) -> None:
        job = self._job
        scanned = (self._sightings.folders.get(folder, {}) for folder in sorted(self._folders))
        seen_anywhere = {source: seen for sightings in scanned for source, seen in sightings.items()}
        for item in self._items:
            seen = self._sightings.folders.get(self._folder_of(item), {}).get(item.source)
            # An item can move from one of the source's folders to another.
            seen = seen or seen_anywhere.get(item.source)
            item.last_seen = job.ledger.by_name.get(seen.entry) if seen else None
        gone = list(self._deleted_items())
        if self._scan.per_machine:
            matcher: Matcher = PerMachineMatcher(job, self._is_as_imported, edits_correct=self._scan.deletion_retracts)
        else:
            matcher = Matcher(self._provider, job.ledger, job.archive.catalogue.is_forgotten)
        matcher.match(self._items, [entry for _, entry in gone], self._inherited())
        job.refresh_if_unknown(item.record_id for item in self._items if not item.repeats)
        job.apply_steps(self._items, self._decide, self._describe)
        deleted = [entry for folder, entry in gone if folder in self._folders and self._scan.deletion_retracts]
        if isinstance(matcher, PerMachineMatcher):
            deleted = [entry for entry in deleted if not matcher.holds_other_text(entry.record_id, entry.text)]
            self._retract(matcher.doubles(self._items), "another machine's record says the same")
        self._retract((entry.record_id for entry in deleted), "its source was deleted")
        self._update_sightings({(folder, entry.source) for folder, entry in gone})

    def _folder_of(self, item: DraftItem) -> str:
        return self._folder_by_path[item.path]

    def _folder_above(self, path: Path) -> str:
        for folder in map(str, path.parents):
            if folder in self._folders:
                return folder
        raise InvalidInput(f"the importer {self._provider} read {display_path(path)} outside its `Scan.folders`")

    def _deleted_items(self) -> Iterator[tuple[str, LedgerEntry]]:
        """Yield the folder and ledger entry of each item that this machine imported and that is now deleted."""
        present = {(self._folder_of(item), item.source) for item in self._items}
        # A file that cannot be read is not gone, and neither is one in a folder that cannot be listed.
        failed = [file.path for file in self._scan.files if file.failed]
        unread = {hash_of(str(path)) for path in failed}
        unlisted = [path for path in failed if os.path.isdir(path)]
        for folder, sightings in self._sightings.folders.items():
            looked = folder in self._folders and not any(path.is_relative_to(folder) for path in unlisted)
            if looked or not os.path.lexists(folder):
                for source, seen in sightings.items():
                    entry = self._job.ledger.by_name.get(seen.entry)
                    if entry and (folder, source) not in present and seen.file not in unread:
                        yield folder, entry

    def _inherited(self) -> dict[Path, str]:
        """Records that dsh-expmem made from the same files. Taking them over avoids a second record of each."""
        records = self._job.records_without_entry()
        paths = {record.imported_from.path: record.id for record in records if record.imported_from}
        whole_files = (file.path for file in self._scan.files if len(file.drafts) == 1)
        return {path: paths[str(path)] for path in whole_files if str(path) in paths}

    def _decide(self, item: DraftItem) -> Step:
        if item.repeats:
            return Step("skipped", f"it repeats {display_path(item.repeats.path)}")
        record = self._job.archive.read(item.record_id)
        if record is None:
            if reason := self._job.reason_not_to_create(item.record_id):
                # The entry lets a forgotten item be recognised under its new name after its next edit, too.
                forgotten = self._job.archive.catalogue.is_forgotten(item.record_id)
                return Step("skipped", reason, entry=item.entry if forgotten else None)
            return Step("created", record=self._new_record(item), entry=item.entry)
        after = self._updated_record(record, item)
        if after != record:
            return Step("updated", record=after, entry=item.entry)
        same = (record.kind, record.title, record.content) == (item.draft.kind, item.draft.title, item.content)
        if same or self._is_as_imported(record):
            return Step("skipped", UNCHANGED, entry=item.entry)
        reason = f"record {record.short_id} differs from it, and is kept: it is no candidate, or has been edited here"
        is_new_version = item.entry.name not in self._job.ledger.by_name
        return Step("skipped", reason, entry=item.entry, warning="source-changed" if is_new_version else None)

    def _new_record(self, item: DraftItem) -> RecordFile:
        draft, now = item.draft, self._job.now
        written = draft.written_at or now
        written = written if written.tzinfo else written.replace(tzinfo=UTC)
        written = written if _EARLIEST < written < now else now
        record = RecordFile.parse(
            {
                "id": item.record_id,
                "kind": draft.kind,
                "title": draft.title,
                "content": item.content,
                "tags": list(dict.fromkeys(["imported", *self._scan.tags, *draft.tags])),
                "keywords": draft.keywords,
                "workspaces": self._job.workspaces(draft.place, item.path),
                "created_at": written,
                "updated_at": written,
                "authored_by": Actor(kind="agent", id=self._provider),
            }
        )
        source = Evidence(
            id=derive_id(record.id, "imported-file"),
            kind="imported-file",
            provider=self._provider,
            path=display_path(item.path),
            session_id=draft.session_id,
            sha256=text_hash(record.content),
            target_sha256=record.claim_sha256,
            observed_at=written,
        )
        return record.changed(evidence=[source])

    def _updated_record(self, record: RecordFile, item: DraftItem) -> RecordFile:
        """Return the record with the changes of its source applied. Whatever a person has set is kept."""
        earlier = self._job.ledger.by_record[record.id]
        # At this machine's first import, a version that another has imported is no change: the record may be newer.
        changed = item.entry != item.last_seen if item.last_seen else item.entry not in earlier
        if record.retracted_at and (changed or not item.last_seen):
            record = record.revised(self._job.now, retracted_at=None)
        slug = item.draft.place.slug
        if slug and record.workspaces == [SLUG_PREFIX + slug]:
            record = record.changed(workspaces=self._job.workspaces(item.draft.place, item.path))
        if not changed or not self._is_as_imported(record):
            return record
        new = self._new_record(item)
        places = {item.last_seen.place} if item.last_seen else {entry.place for entry in earlier}
        moved = item.place not in places if places else not record.workspaces
        fields = {
            "kind": new.kind,
            "title": new.title,
            "content": new.content,
            "tags": list(dict.fromkeys([*record.tags, *new.tags])),
            "keywords": list(dict.fromkeys([*record.keywords, *new.keywords])),
            "workspaces": new.workspaces if moved or self._job.workspace_override else record.workspaces,
            "evidence": [*new.evidence, *(one for one in record.evidence if one is not record.imported_from)],
        }
        return record if record.changed(**fields) == record else record.revised(self._job.now, **fields)

    def _is_as_imported(self, record: RecordFile) -> bool:
        """Return whether the record is a candidate whose claim is still the one that was imported."""
        source, row = record.imported_from, self._job.archive.catalogue.row(record.id)
        if not source or not row or row["status"] != "candidate":
            return False
        if source.target_sha256:
            return source.target_sha256 == record.claim_sha256
        return source.sha256 == text_hash(record.content)  # dsh-expmem hashed only the content

    def _describe(self, item: DraftItem, step: Step) -> ImportItem:
        if step.record:
            for message in redaction_warnings(item.redacted):
                self._job.warn(item.path, "redacted", message)
        record_id = (item.repeats or item).record_id
        # A report may end up in a log, so it does not repeat the title of what was forgotten.
        title = None if self._job.archive.catalogue.is_forgotten(record_id) else item.draft.title
        return ImportItem(display_path(item.path), step.status, record_id or None, title, step.reason)

    def _retract(self, record_ids: Iterable[str], why: str) -> None:
        archive = self._job.archive
        still_sourced = {item.record_id for item in self._items}
        ids = dict.fromkeys(name for name in record_ids if name not in still_sourced)
        records = [record for record in map(archive.read, ids) if record and not record.retracted_at]

        def decide(earlier: RecordFile) -> Step:
            record = archive.read(earlier.id)
            if not record or not self._is_as_imported(record):
                return Step("skipped", f"{why}, but it has been verified, disputed or edited here")
            retracted = record.revised(self._job.now, retracted_at=self._job.now)
            return Step("updated", f"{why}, so it is no longer injected", retracted)

        def describe(record: RecordFile, step: Step) -> ImportItem:
            path = record.imported_from and record.imported_from.path
            return ImportItem(path or self._job.report.source_dir, step.status, record.id, record.title, step.reason)

        self._job.apply_steps(records, decide, describe)

    def _update_sightings(self, gone: set[tuple[str, str]]) -> None:
        folders = self._sightings.folders
        for folder, source in gone:
            # A folder that is missing may be on a disk that comes back, so what it held stays known.
            if folder in self._folders:
                del folders[folder][source]
        for item in self._items:
            if item.entry.name in self._job.ledger.by_name:
                sighting = Sighting(item.entry.name, hash_of(str(item.path)))
                folders.setdefault(self._folder_of(item), {})[item.source] = sighting
