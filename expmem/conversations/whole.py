"""One conversation, put together from wherever its parts are kept.

Binding it to another library leaves its earlier turns behind. And a subagent can have one name in its host's log, under
which its turns are kept, and another in the hooks, under which we note what it was told.
"""

import sqlite3
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from expmem.core.call import Call
from expmem.core.conversation_state import conversation_key
from expmem.core.sent import OPENING_CHARS, forgotten_conversations, prompt_mark
from expmem.model.turn import Turn
from expmem.recall.recall import LibraryRecall


class OutlinedTurn(NamedTuple):
    """A turn's place in its conversation."""

    id: str
    at: float
    opening: str | None  # of a prompt
    recall: LibraryRecall


def all_recalls(call: Call) -> list[LibraryRecall]:
    """Return each personal library's, up to date, with the call's own first."""
    recalls = [library.recall for library in dict.fromkeys([call.personal, *call.store.libraries()])]
    for recall in recalls:
        recall.refresh()
    return recalls


class WholeConversation:
    def __init__(self, call: Call, name: str, recalls: Sequence[LibraryRecall]) -> None:
        """`name` is either of a subagent's two."""
        self._call, self.recalls = call, recalls
        self._states = call.store.conversation_states
        parent, _, agent_id = name.rpartition("/")
        in_logs = (logged for logged in self._logged_subagents(parent) if agent_id and logged.endswith(agent_id))
        self.session_id = name if self._last_turn(name) else next(in_logs, name)
        self.last_turn = self._last_turn(self.session_id)
        self.parent = self.last_turn.parent if self.last_turn else None
        if not self.last_turn and agent_id in self._states.subagents_of(parent):
            self.parent = parent

    @cached_property
    def state(self) -> sqlite3.Row | None:
        """What the hooks have noted about it, unless it is forgotten."""
        agents = self._states.subagents_of(self.parent) if self.parent else []
        in_hooks = [conversation_key(self.parent or "", agent) for agent in agents if self.session_id.endswith(agent)]
        state = next(filter(None, map(self._states.get, [*in_hooks, self.session_id])), None)
        libraries = dict.fromkeys([self._call.personal, *self._call.store.libraries()])
        return None if state and any(forgotten_conversations(library, [state]) for library in libraries) else state

    @cached_property
    def outline(self) -> list[OutlinedTurn]:
        places = {
            row["id"]: OutlinedTurn(row["id"], row["at"], row["opening"], recall)
            for recall in self.recalls
            for row in recall.table.outline(self.session_id, OPENING_CHARS)
        }
        return sorted(places.values(), key=lambda place: place.at)

    def opening(self) -> Turn | None:
        """Return the first prompt, or the first turn where the user never wrote, as with a subagent."""
        tables, name = [recall.table for recall in self.recalls], self.session_id
        turns = filter(None, (table.first_prompt(name) or table.first_turn(name) for table in tables))
        return min(turns, key=lambda turn: (turn.role != "user", turn.at), default=None)

    def prompt_marked(self, mark: int, at: float) -> OutlinedTurn | None:
        """Return the prompt with that mark. Of several with the same words, it is the one nearest in time."""
        return min(self._prompts_by_mark.get(mark, ()), key=lambda place: abs(place.at - at), default=None)

    def subagents(self) -> list[str]:
        logged = self._logged_subagents(self.session_id)
        agents = self._states.subagents_of(self.session_id)
        unlogged = [agent for agent in agents if not any(name.endswith(agent) for name in logged)]
        return [*logged, *(conversation_key(self.session_id, agent) for agent in unlogged)]

    @cached_property
    def _prompts_by_mark(self) -> dict[int, list[OutlinedTurn]]:
        prompts: dict[int, list[OutlinedTurn]] = {}
        for place in self.outline:
            if place.opening:
                prompts.setdefault(prompt_mark(place.opening), []).append(place)
        return prompts

    def _last_turn(self, name: str) -> Turn | None:
        turns = filter(None, (recall.table.last_turn(name) for recall in self.recalls))
        return max(turns, key=lambda turn: turn.at, default=None)

    def _logged_subagents(self, parent: str) -> list[str]:
        return list(dict.fromkeys(name for recall in self.recalls for name in recall.table.subagents_of(parent)))
