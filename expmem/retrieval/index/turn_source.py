"""Recall as a source of an index."""

from collections.abc import Iterable, Mapping, Sequence
from typing import get_args

import numpy as np

from expmem.model.search import Query
from expmem.model.turn import PYTHON, Role
from expmem.recall.recall import LibraryRecall
from expmem.recall.work.exchanges import turns_ending_work_on
from expmem.retrieval.index.columns import Columns, Mask
from expmem.retrieval.index.source import SourceItem
from expmem.retrieval.index.turn_traits import explains, narrates, traits
from expmem.retrieval.language.references import Reference

_ROLES = get_args(Role)
USER, ASSISTANT, TOOL = map(_ROLES.index, ("user", "assistant", "tool"))


class TurnSource:
    fields: Mapping[str, str] = {
        "conversation": "<u4",
        "previous": "<u4",
        "exchange": "<u4",  # the number of its prompt, or of the first turn where there is none
        "speaker": "<u4",  # the code of the name's first term
        "role": "u1",
        "asks": "u1",
        "tells_time": "u1",
        "specifics": "u1",
        "logged": "u1",  # it comes from a host's log
        "narrates": "u1",
        "explains": "u1",
    }
    most_passages = 3

    def __init__(self, recall: LibraryRecall) -> None:
        self.recall = recall
        self._table = recall.table
        self._visible: tuple[object, Mask] = (None, np.zeros(0, bool))
        self._visible_conversations: tuple[object, Mask] = self._visible

    def refresh(self) -> str:
        self.recall.refresh()
        return self._table.database.epoch

    def changes(self, generation: int, n: int, limit: int) -> list[SourceItem]:
        rows = self._table.changed_after(generation, n, limit)
        entries = []
        exchanges: dict[int, int] = {}
        for number, changed, live, at, conversation, previous, role, speaker, text, host in rows:
            if live and text is not None:
                facts = traits(text, speaker if role != "tool" else None, is_logged=host != PYTHON)
                facts.update(at=at, conversation=conversation, previous=previous, role=_ROLES.index(role))
                if role == "user" or not previous:
                    exchanges[number] = number
                else:
                    exchanges[number] = exchanges.get(previous) or self._table.exchange_of(number)
                facts.update(exchange=exchanges[number], logged=host != PYTHON, explains=explains(text))
                facts["narrates"] = role == "assistant" and narrates(text)
                entries.append(SourceItem(number, changed, _searchable(speaker, text), facts))
            else:
                entries.append(SourceItem(number, changed, None, {}))
        return entries

    def texts(self, numbers: Sequence[int]) -> dict[int, str]:
        rows = self._table.speakers_and_texts(numbers)
        return {n: _searchable(speaker, text) for n, speaker, text in rows}

    def working_on(self, reference: Reference) -> Iterable[int]:
        return turns_ending_work_on(self._table, reference.kind, reference.name)

    def hidden(self, query: Query) -> list[int]:
        return self.recall.in_context(query.hide_context_of) if query.hide_context_of else []

    def allowed(self, query: Query, now: float, facts: Columns) -> Mask:
        allowed = self._in_conversations(query, facts).copy()
        if query.roles is not None:
            allowed &= np.array([role in query.roles for role in _ROLES])[facts["role"]]
        hidden = self.hidden(query)
        if query.exclude_ids:
            hidden += [row["n"] for row in self.recall.table.rows_by_id(query.exclude_ids).values()]
        allowed[[n for n in hidden if n < facts.size]] = False
        return allowed

    def _in_conversations(self, query: Query, facts: Columns) -> Mask:
        key = (facts.version, query.workspaces, query.session_id)
        if key != self._visible[0]:
            self._visible = (key, self._conversations(query).take(facts["conversation"], mode="clip"))
        return self._visible[1]

    def _conversations(self, query: Query) -> Mask:
        """Say by number which conversations the query sees. None changes its workspace, so only a new one matters."""
        key = (self._table.database.epoch, self._table.last_conversation_number(), query.workspaces, query.session_id)
        if key != self._visible_conversations[0]:
            joined = self._table.joined_conversation_numbers(query.workspaces, query.session_id)
            numbers = np.fromstring(joined, np.intp, sep=",")
            visible = np.zeros(numbers.max(initial=0) + 2, bool)
            visible[numbers] = True
            self._visible_conversations = (key, visible)
        return self._visible_conversations[1]


def _searchable(speaker: str | None, text: str) -> str:
    return f"{speaker}: {text}" if speaker else text
