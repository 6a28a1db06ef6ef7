"""Questions about the turns that a library holds. `keys` are a workspace's: global turns count too; None is all."""

from collections.abc import Sequence
from datetime import date

import orjson

from expmem.disk.database import LISTED
from expmem.errors import InvalidInput
from expmem.model.turn import PYTHON, Conversation, Turn
from expmem.recall.storage import Storage
from expmem.recall.turn_table import as_json, time_of

Keys = Sequence[str] | None

# Not every host says when a conversation ends.
_IDLE_SECONDS = 3_600
_TITLE_CHARS = 100
_SHORTEST_PREFIX = 4


def within(keys: Keys) -> tuple[str, list[object]]:
    """A condition on the conversation `c`, and its parameters."""
    if keys is None:
        return "TRUE", []
    listed = f"EXISTS (SELECT 1 FROM json_each(c.workspaces) own WHERE own.value IN {LISTED})"
    return f"(c.workspaces = '[]' OR {listed})", [as_json(keys)]


class Lookup:
    def __init__(self, storage: Storage) -> None:
        self.table = storage.table
        self._storage = storage
        self._database = storage.table.database

    def get(self, id_or_prefix: str, keys: Keys = None) -> Turn | None:
        name = id_or_prefix.encode(errors="replace").decode()
        inside, parameters = within(keys)
        end = name + "\x7f" if len(name) >= _SHORTEST_PREFIX else name
        found = self.table.select(f"t.id BETWEEN ? AND ? AND {inside} ORDER BY t.id LIMIT 2", [name, end, *parameters])
        if len(found) > 1 and found[0].id != name:
            raise InvalidInput(f"more than one turn has an id that starts with {name}: give more of it")
        return found[0] if found else None

    def neighbours(self, turn: Turn, before: int = 2, after: int = 2) -> tuple[list[Turn], list[Turn]]:
        rows = self._database.query("SELECT conversation, at, n FROM turns WHERE id = ?", (turn.id,))
        if not rows:
            return [], []
        side = "t.conversation = ? AND (t.at, t.n) {} (?, ?) ORDER BY t.at {order}, t.n {order} LIMIT ?"
        earlier = self.table.select(side.format("<", order="DESC"), [*rows[0], max(before, 0)])
        return earlier[::-1], self.table.select(side.format(">", order="ASC"), [*rows[0], max(after, 0)])

    def turns(self, session_id: str, in_context: bool = False, keys: Keys = None) -> list[Turn]:
        """A conversation in order, without its subagents."""
        inside, parameters = within(keys)
        present, more = self._not_compacted(session_id) if in_context else ("TRUE", [])
        condition = f"c.session_id = ? AND {inside} AND {present} ORDER BY t.at, t.n"
        return self.table.select(condition, [session_id, *parameters, *more])

    def in_context(self, session_id: str) -> list[int]:
        """The numbers of the turns that have not been compacted away. Subagents count: their reports are there."""
        present, parameters = self._not_compacted(session_id)
        return self._database.column(
            "SELECT n FROM turns t WHERE live AND conversation IN"
            f" (SELECT n FROM conversations WHERE session_id = ? OR parent = ?) AND {present}",
            [session_id, session_id, *parameters],
        )

    def conversations(self, keys: Keys = None, limit: int | None = None, prefix: str = "") -> list[Conversation]:
        """Newest first, without subagents."""
        inside, parameters = within(keys)
        rows = self._database.query(
            f"""SELECT c.*, (
                SELECT substr(text, 1, 1000) FROM turns t JOIN texts USING (n)
                WHERE live AND conversation = c.n AND role = 'user' ORDER BY at, n LIMIT 1
            ) AS title FROM (
                SELECT * FROM conversations c WHERE turns AND +parent IS NULL AND instr(session_id, ?) = 1 AND {inside}
                ORDER BY last_at DESC, n DESC LIMIT ?
            ) c ORDER BY last_at DESC, n DESC""",
            [prefix, *parameters, -1 if limit is None else limit],
        )
        now, known = self._storage.clock().timestamp(), self._storage.known
        conversations = []
        for row in rows:
            log = known.get(row["session_id"])
            live_since = 0 if row["host"] == PYTHON else log.live_since if log else None
            live_turns = 0 if live_since is None else row["user_turns"]
            if live_since:
                sql = "SELECT count(*) FROM turns WHERE live AND conversation = ? AND role = 'user' AND at > ?"
                live_turns = self._database.value(sql, (row["n"], live_since))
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
        """How many turns each UTC day has, newest first."""
        inside, parameters = within(keys)
        rows = self._database.query(
            "SELECT date(at, 'unixepoch') AS said, count(*) FROM turns WHERE live AND conversation IN"
            f" (SELECT n FROM conversations c WHERE {inside}) GROUP BY said ORDER BY said DESC",
            parameters,
        )
        return {date.fromisoformat(day): count for day, count in rows}

    def _not_compacted(self, session_id: str) -> tuple[str, list[object]]:
        compacted = self._storage.known.compacted(session_id)
        if compacted is None:
            return "TRUE", []
        later = "t.at > ? OR (t.at = ? AND t.n > (SELECT n FROM turns WHERE id = ?))"
        return f"({later} OR t.id IN {LISTED})", [compacted.at, compacted.at, compacted.last, as_json(compacted.kept)]
