"""Recall as a source of an index."""

from collections.abc import Mapping, Sequence
from typing import get_args

import numpy as np

from expmem.archive.catalogue import visible_from
from expmem.model.search import Query
from expmem.model.turn import Role
from expmem.recall.recall import LibraryRecall
from expmem.retrieval.index.columns import Columns, Mask
from expmem.retrieval.index.source import SourceItem, listed
from expmem.retrieval.index.turn_traits import traits

_ROLES = get_args(Role)


class TurnSource:
    fields: Mapping[str, str] = {
        "conversation": "<u4",
        "previous": "<u4",
        "speaker": "<u4",  # the code of the name's first term
        "role": "u1",
        "asks": "u1",
        "tells_time": "u1",
        "specifics": "u1",
    }
    most_passages = 3

    def __init__(self, recall: LibraryRecall) -> None:
        self.recall = recall
        self._database = recall.table.database
        self._visible: tuple[object, Mask] = (None, np.zeros(0, bool))

    def refresh(self) -> str:
        self.recall.refresh()
        return self._database.epoch

    def changes(self, generation: int, n: int, limit: int) -> list[SourceItem]:
        sql = """
            SELECT n, generation, live, at, conversation, previous, role, speaker, text
            FROM turns LEFT JOIN texts USING (n) WHERE {} ORDER BY generation, n LIMIT ?
        """
        # Two statements, so that a generation of many turns is not read from its start for each batch.
        rows = self._database.query(sql.format("generation = ? AND n > ?"), (generation, n, limit))
        rows = rows or self._database.query(sql.format("generation > ?"), (generation, limit))
        entries = []
        for number, changed, live, at, conversation, previous, role, speaker, text in rows:
            if live and text is not None:
                facts = traits(text, speaker if role != "tool" else None)
                facts.update(at=at, conversation=conversation, previous=previous, role=_ROLES.index(role))
                entries.append(SourceItem(number, changed, _searchable(speaker, text), facts))
            else:
                entries.append(SourceItem(number, changed, None, {}))
        return entries

    def texts(self, numbers: Sequence[int]) -> dict[int, str]:
        where, values = listed("n", numbers)
        rows = self._database.query(f"SELECT n, speaker, text FROM turns JOIN texts USING (n) WHERE {where}", values)
        return {n: _searchable(speaker, text) for n, speaker, text in rows}

    def allowed(self, query: Query, now: float, facts: Columns) -> Mask:
        allowed = self._in_conversations(query, facts).copy()
        if query.roles is not None:
            allowed &= np.array([role in query.roles for role in _ROLES])[facts["role"]]
        hidden = self.recall.in_context(query.hide_context_of) if query.hide_context_of else []
        if query.exclude_ids:
            hidden += [row["n"] for row in self.recall.table.rows_by_id(query.exclude_ids).values()]
        allowed[[n for n in hidden if n < facts.size]] = False
        return allowed

    def _in_conversations(self, query: Query, facts: Columns) -> Mask:
        key = (facts.version, query.workspaces, query.session_id)
        if key != self._visible[0]:
            where, values = visible_from(query.workspaces)
            if query.session_id is not None:
                where, values = f"? IN (session_id, parent) AND {where}", [query.session_id, *values]
            joined = self._database.value(f"SELECT group_concat(n) FROM conversations WHERE {where}", values)
            numbers = np.fromstring(joined or "", np.intp, sep=",")
            visible = np.zeros(numbers.max(initial=0) + 2, bool)
            visible[numbers] = True
            self._visible = (key, visible.take(facts["conversation"], mode="clip"))
        return self._visible[1]


def _searchable(speaker: str | None, text: str) -> str:
    return f"{speaker}: {text}" if speaker else text
