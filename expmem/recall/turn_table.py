"""The turns of a library in SQLite. It is derived from day files and host logs, and may be deleted.

Turns have dense numbers, and a removed one stays as `live = 0`, so an index catches up by reading the rows of later
generations. Texts have a table of their own, which keeps a scan of a million rows short.
"""

import sqlite3
import zlib
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from expmem.disk.database import LISTED, Database
from expmem.model.turn import LoggedTurn, Turn
from expmem.recall.cursors import CURSORS

_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS turns (
    n INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, generation INTEGER NOT NULL, live INTEGER NOT NULL,
    conversation INTEGER NOT NULL, previous INTEGER NOT NULL, at REAL NOT NULL, role TEXT NOT NULL, speaker TEXT,
    length INTEGER NOT NULL, day TEXT, digest INTEGER
);
CREATE INDEX IF NOT EXISTS turns_by_generation ON turns (generation);
CREATE INDEX IF NOT EXISTS turns_in_order ON turns (conversation, at) WHERE live;
CREATE INDEX IF NOT EXISTS turns_by_day ON turns (day) WHERE day IS NOT NULL;
CREATE TABLE IF NOT EXISTS texts (n INTEGER PRIMARY KEY, text TEXT NOT NULL, checksum INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS conversations (
    n INTEGER PRIMARY KEY, session_id TEXT NOT NULL, workspaces TEXT NOT NULL, host TEXT NOT NULL, parent TEXT,
    turns INTEGER NOT NULL DEFAULT 0, user_turns INTEGER NOT NULL DEFAULT 0, first_at REAL, last_at REAL,
    last INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX IF NOT EXISTS conversations_by_session ON conversations (session_id);
CREATE INDEX IF NOT EXISTS conversations_by_parent ON conversations (parent);
CREATE TABLE IF NOT EXISTS days (day TEXT PRIMARY KEY, stamp TEXT NOT NULL, warnings TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value);
{CURSORS}
"""
# Each batch of a backfill writes all over the index of ids. So there is room to cache it, and fewer checkpoints.
_PRAGMAS = "PRAGMA cache_size = -32000; PRAGMA wal_autocheckpoint = 8000"
_SELECT = """
SELECT t.n, t.id, t.at, t.role, t.speaker, x.text, x.checksum, c.session_id, c.workspaces, c.host, c.parent
FROM turns t JOIN texts x ON x.n = t.n JOIN conversations c ON c.n = t.conversation WHERE t.live AND
"""
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class StoredTurn(NamedTuple):
    turn: Turn | LoggedTurn
    # The day file that holds the turn and a hash of its line. Neither is set for a turn that lies in a log.
    day: str | None = None
    digest: int | None = None


class TableVersion(NamedTuple):
    epoch: str
    generation: int
    # Rises when text was forgotten, which an index must then purge too.
    erasures: int


def as_json(values: Iterable[object]) -> str:
    return orjson.dumps(list(values)).decode()


def time_of(seconds: float) -> datetime:
    # datetime.fromtimestamp refuses times before 1970 on Windows.
    return _EPOCH + timedelta(0, seconds)


class TurnTable:
    def __init__(self, cache: Path) -> None:
        self.database = Database(cache / "recall.sqlite", _SCHEMA, pragmas=_PRAGMAS)

    def state(self) -> TableVersion:
        return TableVersion(self.database.epoch, self._generation(), self.note("erasures") or 0)

    def note(self, name: str) -> Any:
        return self.database.value("SELECT value FROM notes WHERE name = ?", (name,))

    def set_note(self, name: str, value: object) -> None:
        self.database.query("INSERT OR REPLACE INTO notes VALUES (?, ?)", (name, value))

    def select(self, condition: str, parameters: Sequence[object] = ()) -> list[Turn]:
        """Live turns. The condition may use `t` (turns), `x` (texts) and `c` (conversations)."""
        return [self._turn(row) for row in self.database.query(_SELECT + condition, parameters)]

    def by_numbers(self, numbers: Iterable[int]) -> dict[int, Turn]:
        rows = self.database.query(f"{_SELECT} t.n IN {LISTED}", (as_json(map(int, numbers)),))
        return {row["n"]: self._turn(row) for row in rows}

    def rows_by_id(self, ids: Iterable[str]) -> dict[str, sqlite3.Row]:
        """Removed turns too."""
        sql = f"SELECT id, n, live, conversation, day, digest FROM turns WHERE id IN {LISTED}"
        return {row["id"]: row for row in self.database.query(sql, (as_json(ids),))}

    def put(self, entries: Sequence[StoredTurn]) -> None:
        """Add turns, or replace those of the same id."""
        with self.database.transaction() as connection:
            generation = self._generation() + 1
            known = self.rows_by_id(entry.turn.id for entry in entries)
            number = self.database.value("SELECT max(n) FROM turns") or 0
            conversations: dict[tuple[object, ...], dict[str, Any]] = {}
            disordered: set[int] = set()
            rows, texts = [], []
            for turn, day, digest in entries:
                key = (turn.session_id, turn.host, turn.parent, *turn.workspaces)
                if (conversation := conversations.get(key)) is None:
                    conversation = conversations[key] = self._conversation_of(turn)
                at, old, previous = turn.at.timestamp(), known.get(turn.id), conversation["last"]
                n = old["n"] if old else (number := number + 1)
                if old or (previous and at < conversation["last_at"]):
                    disordered |= {conversation["n"], (old or conversation)["conversation"]}
                _count_in(conversation, n, at, turn)
                place = (conversation["n"], previous, at)
                rows.append((n, turn.id, generation, *place, turn.role, turn.speaker, len(turn.text), day, digest))
                texts.append((n, turn.text, zlib.crc32(turn.text.encode())))
            connection.executemany("INSERT OR REPLACE INTO turns VALUES (?, ?, ?, 1, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
            connection.executemany("INSERT OR REPLACE INTO texts VALUES (?, ?, ?)", texts)
            connection.executemany(
                "UPDATE conversations SET turns = :turns, user_turns = :user_turns, first_at = :first_at,"
                " last_at = :last_at, last = :last WHERE n = :n",
                conversations.values(),
            )
            self._relink(disordered, generation)

    def remove(self, condition: str, parameters: Sequence[object] = ()) -> int:
        """Remove the live turns that meet a condition on the `turns` table, and count them."""
        with self.database.transaction() as connection:
            rows = self.database.query(f"SELECT n, conversation FROM turns WHERE live AND {condition}", parameters)
            generation, numbers = self._generation() + 1, as_json(row["n"] for row in rows)
            connection.execute(f"DELETE FROM texts WHERE n IN {LISTED}", (numbers,))
            connection.execute(
                "UPDATE turns SET live = 0, generation = ?, previous = 0, speaker = NULL, day = NULL, digest = NULL"
                f" WHERE n IN {LISTED}",
                (generation, numbers),
            )
            self._relink({row["conversation"] for row in rows}, generation)
            return len(rows)

    def note_erasure(self) -> None:
        self.set_note("erasures", (self.note("erasures") or 0) + 1)

    def _turn(self, row: sqlite3.Row) -> Turn:
        # SQLite notices a damaged page of a table, but not one that holds only the rest of a long text.
        if zlib.crc32(row["text"].encode()) != row["checksum"]:
            raise self.database.damaged()
        return _turn(row)

    def _generation(self) -> int:
        return self.database.value("SELECT max(generation) FROM turns") or 0

    def _conversation_of(self, turn: Turn | LoggedTurn) -> dict[str, Any]:
        """One session id in two workspaces makes two conversations, so that neighbours never cross between them."""
        identity = (turn.session_id, as_json(turn.workspaces), turn.host, turn.parent)
        find = (
            "SELECT *, n AS conversation FROM conversations"
            " WHERE session_id = ? AND workspaces = ? AND host = ? AND +parent IS ?"
        )
        if not (rows := self.database.query(find, identity)):
            insert = "INSERT INTO conversations (session_id, workspaces, host, parent) VALUES (?, ?, ?, ?)"
            self.database.query(insert, identity)
            rows = self.database.query(find, identity)
        return dict(rows[0])

    def _relink(self, conversations: set[int], generation: int) -> None:
        """Set order and counts anew, after anything but an addition at the end."""
        for conversation in conversations:
            sql = "SELECT n, previous, at, role FROM turns WHERE live AND conversation = ? ORDER BY at, n"
            rows = self.database.query(sql, (conversation,))
            chain = [0, *(row["n"] for row in rows)]
            self.database.execute_many(
                "UPDATE turns SET previous = ?, generation = ? WHERE n = ?",
                [(n, generation, row["n"]) for n, row in zip(chain, rows, strict=False) if row["previous"] != n],
            )
            span = (rows[0]["at"], rows[-1]["at"]) if rows else (None, None)
            self.database.query(
                "UPDATE conversations SET turns = ?, user_turns = ?, first_at = ?, last_at = ?, last = ? WHERE n = ?",
                (len(rows), sum(row["role"] == "user" for row in rows), *span, chain[-1], conversation),
            )


def _count_in(conversation: dict[str, Any], n: int, at: float, turn: Turn | LoggedTurn) -> None:
    if not conversation["turns"]:
        conversation["first_at"] = at
    conversation["turns"] += 1
    conversation["user_turns"] += turn.role == "user"
    conversation["last_at"], conversation["last"] = at, n


def _turn(row: sqlite3.Row) -> Turn:
    return Turn(
        id=row["id"],
        at=time_of(row["at"]),
        host=row["host"],
        session_id=row["session_id"],
        parent=row["parent"],
        workspaces=orjson.loads(row["workspaces"]),
        role=row["role"],
        speaker=row["speaker"],
        text=row["text"],
    )
