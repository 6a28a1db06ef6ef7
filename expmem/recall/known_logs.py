"""What this machine knows about conversations and cannot derive again. It lives in local/, and outlasts the cache."""

import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import orjson

from expmem.disk.database import LISTED, as_json, marks
from expmem.disk.migrations import LastingDatabase, run_statements
from expmem.recall.cursors import CURSORS

_AWAIT_SECONDS = 24 * 3600


def create_tables(connection: sqlite3.Connection) -> None:
    run_statements(
        connection,
        f"""
        CREATE TABLE IF NOT EXISTS logs (
            session_id TEXT PRIMARY KEY, host TEXT NOT NULL, path TEXT NOT NULL, keys TEXT NOT NULL, parent TEXT,
            forked_from TEXT, first_message TEXT, copied_until REAL NOT NULL, read_until REAL NOT NULL, live_since REAL
        );
        CREATE INDEX IF NOT EXISTS logs_by_first_message ON logs (first_message);
        CREATE INDEX IF NOT EXISTS logs_by_time ON logs (read_until);
        CREATE TABLE IF NOT EXISTS awaited (path TEXT PRIMARY KEY, host TEXT NOT NULL, at REAL NOT NULL);
        CREATE TABLE IF NOT EXISTS compactions (
            session_id TEXT PRIMARY KEY, at REAL NOT NULL, last TEXT, kept TEXT NOT NULL
        );
        CREATE TABLE IF NOT EXISTS endings (session_id TEXT PRIMARY KEY, at REAL NOT NULL);
        {CURSORS}
        """,
    )


MIGRATIONS = [create_tables]


@dataclass
class KnownLog:
    session_id: str
    host: str
    path: str
    # All the keys of its workspace. Its turns list the first.
    keys: list[str]
    parent: str | None
    forked_from: str | None
    first_message: str | None
    # Messages up to this time are a fork's copy of another conversation.
    copied_until: float = 0
    # A rebuild reads no further: what came later may have been private.
    read_until: float = 0
    # Turns after this time were captured as they happened. None for a log that was only backfilled.
    live_since: float | None = None


class Compacted(NamedTuple):
    """A conversation's last compaction. Turns up to this time have left the context, except the kept ones."""

    at: float
    # The last turn before the compaction, which settles the order of those with the very same time.
    last: str | None
    kept: list[str]


class KnownLogs:
    def __init__(self, local: Path) -> None:
        self.database = LastingDatabase(local / "recall.sqlite", MIGRATIONS)

    def get(self, session_id: str) -> KnownLog | None:
        return next(iter(self._select("session_id = ?", (session_id,))), None)

    def live_since(self, session_ids: Iterable[str]) -> dict[str, float | None]:
        """Return `KnownLog.live_since` of those conversations that have a log."""
        sql = f"SELECT session_id, live_since FROM logs WHERE session_id IN {LISTED}"
        return self.database.mapping(sql, (as_json(session_ids),))

    def all(self) -> list[KnownLog]:
        """Return every log, the least recently read first."""
        return self._select("TRUE ORDER BY read_until")

    def latest_live(self, limit: int) -> list[KnownLog]:
        """Return the latest logs of conversations that were captured as they happened."""
        return self._select("live_since IS NOT NULL ORDER BY read_until DESC LIMIT ?", (limit,))

    def latest_in(self, keys: Sequence[str], limit: int) -> list[KnownLog]:
        condition = f"json_extract(keys, '$[0]') IN {LISTED} ORDER BY read_until DESC LIMIT ?"
        return self._select(condition, (as_json(keys), limit))

    def with_subagents(self, session_id: str | None) -> list[KnownLog]:
        return self._select("session_id = ? OR parent = ? ORDER BY read_until DESC", (session_id, session_id))

    def opening_with(self, first_message: str) -> list[KnownLog]:
        return self._select("first_message = ?", (first_message,))

    def _select(self, condition: str, parameters: Sequence[object] = ()) -> list[KnownLog]:
        rows = self.database.query(f"SELECT * FROM logs WHERE {condition}", parameters)
        return [KnownLog(**{**dict(row), "keys": orjson.loads(row["keys"])}) for row in rows]

    def save(self, log: KnownLog) -> None:
        row = [orjson.dumps(value).decode() if isinstance(value, list) else value for value in vars(log).values()]
        self.database.query(
            f"INSERT INTO logs VALUES ({marks(row)}) ON CONFLICT (session_id) DO UPDATE SET path = excluded.path,"
            " read_until = max(read_until, excluded.read_until),"
            " live_since = coalesce(live_since, excluded.live_since)",
            row,
        )

    def set_keys(self, session_id: str, keys: list[str]) -> None:
        self.database.query("UPDATE logs SET keys = ? WHERE session_id = ?", (orjson.dumps(keys).decode(), session_id))

    def expect(self, host: str, path: Path, now: float) -> None:
        """Note a log that a hook has named, but that the host has not begun to write."""
        self.database.query("DELETE FROM awaited WHERE at < ?", (now - _AWAIT_SECONDS,))
        self.database.query("INSERT OR REPLACE INTO awaited VALUES (?, ?, ?)", (str(path), host, now))

    def awaited(self) -> list[tuple[str, Path]]:
        rows = self.database.query("SELECT host, path FROM awaited WHERE path NOT IN (SELECT path FROM logs)")
        return [(host, Path(path)) for host, path in rows]

    def compacted(self, session_id: str) -> Compacted | None:
        rows = self.database.query("SELECT at, last, kept FROM compactions WHERE session_id = ?", (session_id,))
        return next((Compacted(at, last, orjson.loads(kept)) for at, last, kept in rows), None)

    def note_compaction(self, session_id: str, compacted: Compacted) -> None:
        self.database.query(
            "INSERT INTO compactions VALUES (?, ?, ?, ?) ON CONFLICT (session_id) DO UPDATE"
            " SET at = excluded.at, last = excluded.last, kept = excluded.kept WHERE excluded.at >= at",
            (session_id, compacted.at, compacted.last, orjson.dumps(compacted.kept).decode()),
        )

    def ended_at(self, session_id: str) -> float:
        return self.database.value("SELECT at FROM endings WHERE session_id = ?", (session_id,)) or 0

    def note_end(self, session_id: str, at: float) -> None:
        self.database.query("INSERT OR REPLACE INTO endings VALUES (?, ?)", (session_id, at))
