"""The Archive as a source of an index."""

from collections.abc import Mapping, Sequence

import numpy as np

from expmem.archive.archive import Archive
from expmem.archive.catalogue import Condition, labelled, one_of, visible_from
from expmem.model.record import Record
from expmem.model.search import Query
from expmem.retrieval.index.columns import Columns, Mask
from expmem.retrieval.index.source import SourceItem, listed

_REMEMBERED_FILTERS = 16


class RecordSource:
    fields: Mapping[str, str] = {"expires": "<f8"}
    most_passages = 128

    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self._catalogue = archive.catalogue
        self._masks: dict[str, tuple[int, Mask]] = {}

    def refresh(self) -> str:
        self.archive.refresh()
        return self._catalogue.epoch

    def changes(self, generation: int, n: int, limit: int) -> list[SourceItem]:
        sql = "SELECT * FROM records WHERE (generation, n) > (?, ?) ORDER BY generation, n LIMIT ?"
        entries = []
        for row in self._catalogue.database.query(sql, (generation, n, limit)):
            record = self.archive.view(row)
            facts = {"at": row["created"], "expires": row["expires"] or np.inf} if record else {}
            entries.append(SourceItem(row["n"], row["generation"], _searchable(record) if record else None, facts))
        return entries

    def texts(self, numbers: Sequence[int]) -> dict[int, str]:
        rows = self._catalogue.select(listed("n", numbers))
        return {row["n"]: _searchable(record) for row in rows if (record := self.archive.view(row))}

    def allowed(self, query: Query, now: float, facts: Columns) -> Mask:
        allowed = self._passing(_conditions(query), facts.size) & (facts["expires"] > now)
        if query.exclude_ids:
            rows = self._catalogue.select(listed("id", query.exclude_ids), columns="n", order="1")
            allowed[[n for (n,) in rows if n < facts.size]] = False
        return allowed

    def _passing(self, conditions: list[Condition], size: int) -> Mask:
        """A filter's answer is kept, and asked again only of the rows that have changed since."""
        key = repr((self._catalogue.epoch, conditions))
        seen, mask = self._masks.pop(key, (0, np.zeros(0, bool)))
        passes = " AND ".join(["live", *(sql for sql, _ in conditions)])
        latest, changed, passing = self._catalogue.database.query(
            f"SELECT max(generation), group_concat(n), group_concat(n) FILTER (WHERE {passes}) "
            "FROM records WHERE generation > ?",
            [*(value for _, values in conditions for value in values), seen],
        )[0]
        numbers = np.fromstring(changed or "", np.intp, sep=",")
        if (missing := max(size, numbers.max(initial=0) + 1) - len(mask)) > 0:
            mask = np.concatenate([mask, np.zeros(missing, bool)])
        mask[numbers] = False
        mask[np.fromstring(passing or "", np.intp, sep=",")] = True
        if len(self._masks) >= _REMEMBERED_FILTERS:
            del self._masks[next(iter(self._masks))]
        self._masks[key] = (latest or seen, mask)
        return mask[:size]


def _conditions(query: Query) -> list[Condition]:
    conditions = [one_of("status", query.statuses), one_of("kind", query.kinds), visible_from(query.workspaces)]
    return conditions + labelled(query.tags, query.scope)


def _searchable(record: Record) -> str:
    """What names the record comes first, where words count most."""
    names = [record.title if record.has_own_title else None, record.key, record.subject]
    labels = [*record.tags, *record.keywords, record.scope, *(anchor.path for anchor in record.anchors)]
    return "\n".join(filter(None, [*names, record.content, ", ".join(filter(None, labels))]))
