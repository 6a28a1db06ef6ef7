"""Questions about the turns that a library holds. `keys` are a workspace's: global turns count too; None is all."""

from collections.abc import Sequence
from datetime import date

import orjson

from expmem.errors import InvalidInput
from expmem.model.turn import PYTHON, Conversation, Turn
from expmem.recall.storage import Storage
from expmem.recall.turn_table import Keys, time_of
from expmem.recall.work.exchanges import Exchange, exchanges_of

# Not every host says when a conversation ends.
_IDLE_SECONDS = 3_600
_TITLE_CHARS = 100
_SHORTEST_PREFIX = 4


class Lookup:
    def __init__(self, storage: Storage) -> None:
        self.table = storage.table
        self._storage = storage

    def get(self, id_or_prefix: str, keys: Keys = None) -> Turn | None:
        name = id_or_prefix.encode(errors="replace").decode()
        found = self.table.with_ids_between(
            name, name + "\x7f" if len(name) >= _SHORTEST_PREFIX else name, keys, limit=2
        )
        if len(found) > 1 and found[0].id != name:
            raise InvalidInput(f"more than one turn has an id that starts with {name}: give more of it")
        return found[0] if found else None

    def neighbours(self, turn: Turn, before: int = 2, after: int = 2) -> tuple[list[Turn], list[Turn]]:
        return self.table.neighbours(turn.id, max(before, 0), max(after, 0))

    def exchanges(self, turns: Sequence[Turn]) -> list[Exchange | None]:
        """Return the exchange that each turn is part of."""
        return exchanges_of(self.table, turns)

    def turns(self, session_id: str, in_context: bool = False, keys: Keys = None) -> list[Turn]:
        """Return a conversation in order, without its subagents."""
        return self.table.of_conversation(
            session_id, keys, self._storage.known.compacted(session_id) if in_context else None
        )

    def in_context(self, session_id: str) -> list[int]:
        """Return the numbers of the turns that have not been compacted away.

        Subagents count: their reports are there.
        """
        return self.table.numbers_in_context(session_id, self._storage.known.compacted(session_id))

    def conversations(self, keys: Keys = None, limit: int | None = None, prefix: str = "") -> list[Conversation]:
        """Return the conversations, newest first, without subagents."""
        rows = self.table.latest_conversations(keys, limit, prefix)
        now, known = self._storage.clock().timestamp(), self._storage.known
        conversations, since = [], known.live_since(row["session_id"] for row in rows)
        for row in rows:
            live_since = 0 if row["host"] == PYTHON else since.get(row["session_id"])
            live_turns = 0 if live_since is None else row["user_turns"]
            if live_since:
                live_turns = self.table.count_prompts_after(row["n"], live_since)
            conversations.append(
                Conversation(
                    session_id=row["session_id"],
                    host=row["host"],
                    workspaces=orjson.loads(row["workspaces"]),
                    title=" ".join((row["title"] or "").split())[:_TITLE_CHARS],
                    turns=row["turns"],
                    user_turns=row["user_turns"],
                    live_user_turns=live_turns,
                    first_at=time_of(row["first_at"]),
                    last_at=time_of(row["last_at"]),
                    ended=now - row["last_at"] > _IDLE_SECONDS or known.ended_at(row["session_id"]) >= row["last_at"],
                    backfilled=live_since is None,
                )
            )
        return conversations

    def days(self, keys: Keys = None) -> dict[date, int]:
        """Return how many turns each UTC day has, newest first."""
        rows = self.table.turns_per_day(keys, local=False)
        return {date.fromisoformat(day): count for day, count in rows}
