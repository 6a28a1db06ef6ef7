"""Matches the items of a source that each machine writes for itself, so that no machine replaces another's text."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain, count
from pathlib import Path

from expmem.archive.import_ledger import LedgerEntry
from expmem.importing.job import ImportJob, display_path
from expmem.importing.matching import DraftItem, Matcher, Sign
from expmem.model.record import RecordFile, fingerprint


class PerMachineMatcher(Matcher):
    """Machines share a record only while their texts agree. A new record's id comes from its key and its text."""

    def __init__(self, job: ImportJob, is_as_imported: Callable[[RecordFile], bool], *, edits_correct: bool) -> None:
        """With `edits_correct`, a text that another machine has edited does not return from an unchanged copy."""
        super().__init__(job.report.provider, job.ledger, job.archive.catalogue.is_forgotten)
        self._job = job
        self._is_as_imported = is_as_imported
        self._edits_correct = edits_correct
        self._gone: dict[str, LedgerEntry] = {}

    def doubles(self, items: Iterable[DraftItem]) -> list[str]:
        """Return the records that say the same as the one to which an item was matched."""
        return [name for item in items if not item.repeats for name in self._twins(item) if name not in self._taken]

    def holds_other_text(self, record_id: str, *own_texts: str, only_by_clash: bool = False) -> bool:
        """Return whether an import or a sync has left the record with a version that is none of these."""
        others = {entry.text for entry in self._ledger.by_record[record_id]}.difference(own_texts)
        record = self._job.archive.read(record_id) if others else None
        if not record:
            return False
        # A sync has merged two machines' records of one id, and kept the text of one.
        clashed = sum(one.kind == "imported-file" for one in record.evidence) > 1
        if not clashed and (only_by_clash or not self._is_as_imported(record)):
            return False
        held = _texts_of(record)
        return held.isdisjoint(own_texts) and not held.isdisjoint(others)

    def _signs(self, gone: Sequence[LedgerEntry], inherited: Mapping[Path, str]) -> list[Sign]:
        self._gone = {entry.source: entry for entry in gone}
        return [self._twins, *super()._signs(gone, inherited), self._without_entry]

    def _twins(self, item: DraftItem) -> list[str]:
        """Return the records that hold the item's text if there are several, in the same order on every machine."""
        entries = self._ledger.by_source[item.source]
        names = {entry.record_id for entry in entries if (entry.text, entry.place) == (item.text, item.place)}
        records = filter(None, map(self._job.archive.read, names)) if len(names) > 1 else ()
        twins = [record for record in records if not record.retracted_at and item.text in _texts_of(record)]
        # One that a person has worked on comes first.
        twins.sort(key=lambda record: (self._is_as_imported(record), record.id != self._id(item), record.id))
        return [record.id for record in twins] if len(twins) > 1 else []

    def _of_same_key(self, item: DraftItem) -> list[str]:
        """A key alone identifies an item only if its folder has moved on this machine, or if it was forgotten."""
        moved = [self._gone[item.source].record_id] if item.source in self._gone else []
        return [*moved, *filter(self._is_forgotten, [*super()._of_same_key(item), self._id(item)])]

    def _without_entry(self, item: DraftItem) -> list[str]:
        """Find the item's record when the ledger has been deleted."""
        path = display_path(item.path) if self._unlisted else ""
        return [
            record.id
            for record in self._unlisted
            if record.id == self._id(item)
            or (record.imported_from and record.imported_from.path == path and item.text in _texts_of(record))
        ]

    @cached_property
    def _unlisted(self) -> Sequence[RecordFile]:
        return self._job.records_without_entry()

    def _new_ids(self, item: DraftItem) -> Iterable[str]:
        return chain([self._id(item, item.text)], (self._id(item, item.text, str(n)) for n in count(2)))

    def _take(self, item: DraftItem, record_ids: Iterable[str]) -> bool:
        return super()._take(item, (name for name in record_ids if not self._is_anothers(name, item)))

    def _is_anothers(self, record_id: str, item: DraftItem) -> bool:
        is_known_version = item.entry._replace(record_id=record_id) in self._ledger.by_record[record_id]
        earlier = [entry.text for entry in (item.last_seen, self._gone.get(item.source)) if entry]
        return self.holds_other_text(
            record_id, item.text, *earlier, only_by_clash=self._edits_correct and is_known_version
        )


def _texts_of(record: RecordFile) -> set[str]:
    """Return the hashes that the record's item may have in the ledger. The last paragraph can be its remark."""
    return {fingerprint(record.content), fingerprint(record.content.rpartition("\n\n")[0])}
