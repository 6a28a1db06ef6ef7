"""The Archive as a source of an index."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from expmem.archive.archive import Archive
from expmem.archive.record_filter import RecordFilter
from expmem.model.record import Record
from expmem.model.search import Query
from expmem.retrieval.index.columns import Columns, Mask
from expmem.retrieval.index.source import SourceItem
from expmem.retrieval.language.references import Reference

_REMEMBERED_FILTERS = 16


class RecordSource:
    fields: Mapping[str, str] = {"expires": "<f8"}
    most_passages = 128

    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self._catalogue = archive.catalogue
        self._masks: dict[str, tuple[int, Mask]] = {}

    def refresh(self) -> str:
        self.archive.refresh_for_reading()
        return self._catalogue.epoch

    def changes(self, generation: int, n: int, limit: int) -> list[SourceItem]:
        entries = []
        for row in self._catalogue.changed_after(generation, n, limit):
            record = self.archive.view(row)
            facts = {"at": row["created"], "expires": row["expires"] or np.inf} if record else {}
            entries.append(SourceItem(row["n"], row["generation"], _searchable(record) if record else None, facts))
        return entries

    def texts(self, numbers: Sequence[int]) -> dict[int, str]:
        rows = self._catalogue.select(RecordFilter(numbers=numbers))
        return {row["n"]: _searchable(record) for row in rows if (record := self.archive.view(row))}

    def working_on(self, reference: Reference) -> Iterable[int]:
        return ()  # a record's paths are among its words

    def hidden(self, query: Query) -> list[int]:
        return []

    def allowed(self, query: Query, now: float, facts: Columns) -> Mask:
        allowed = self._passing(_filter_of(query), facts.size) & ((facts["expires"] > now) | query.expired_too)
        if query.exclude_ids:
            rows = self._catalogue.select(RecordFilter(ids=query.exclude_ids), columns=["n"], order="any")
            allowed[[n for (n,) in rows if n < facts.size]] = False
        return allowed

    def _passing(self, wanted: RecordFilter, size: int) -> Mask:
        """Return the mask of the records that pass.

        A filter's answer is kept, and asked again only of the rows that have changed since.
        """
        key = repr((self._catalogue.epoch, wanted))
        seen, mask = self._masks.pop(key, (0, np.zeros(0, bool)))
        latest, changed, passing = self._catalogue.filter_changes(wanted, seen)
        numbers = np.fromstring(changed, np.intp, sep=",")
        if (missing := max(size, numbers.max(initial=0) + 1) - len(mask)) > 0:
            mask = np.concatenate([mask, np.zeros(missing, bool)])
        mask[numbers] = False
        mask[np.fromstring(passing, np.intp, sep=",")] = True
        if len(self._masks) >= _REMEMBERED_FILTERS:
            del self._masks[next(iter(self._masks))]
        self._masks[key] = (latest, mask)
        return mask[:size]


def _filter_of(query: Query) -> RecordFilter:
    return RecordFilter(
        statuses=query.statuses,
        kinds=query.kinds,
        visible_from=query.workspaces,
        tags=query.tags,
        ids=query.among,
        scope_prefix=query.scope,
    )


def _searchable(record: Record) -> str:
    """Return the text to index. What names the record comes first, where words count most."""
    names = [record.title if record.has_own_title else None, record.key, record.subject]
    labels = [*record.tags, *record.keywords, record.scope, *(anchor.path for anchor in record.anchors)]
    return "\n".join(filter(None, [*names, record.content, ", ".join(filter(None, labels))]))
