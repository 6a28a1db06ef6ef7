"""The index of the work: what each conversation worked on, and when. It is derived from the hosts' logs."""

import sqlite3
from collections.abc import Iterable, Sequence

from expmem.disk.database import LISTED, Database, as_json
from expmem.recall.work.reader import WorkItem, WorkKind

# `owner` is the conversation whose exchange it was: for a subagent, the one that it worked for.
WORK = """
CREATE TABLE IF NOT EXISTS work (
    owner TEXT, at REAL, kind TEXT, name TEXT, key TEXT NOT NULL, session_id TEXT NOT NULL,
    PRIMARY KEY (owner, at, kind, name)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS work_by_key ON work (key, at);
CREATE INDEX IF NOT EXISTS work_of_subagents ON work (session_id) WHERE session_id != owner
"""
_SHORTEST_HASH = 7
_MOST_ROWS = 5_000


class WorkTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, logs: Iterable[tuple[str, str | None, Sequence[WorkItem]]]) -> None:
        """Add the items of each log, which is given by its conversation and that one's parent."""
        rows = [
            (parent or session_id, at, kind, name, _key(kind, name), session_id)
            for session_id, parent, items in logs
            for at, kind, name in items
        ]
        if rows:
            self._database.execute_many("INSERT OR IGNORE INTO work VALUES (?, ?, ?, ?, ?, ?)", rows)

    def remove_before(self, sessions_and_times: Iterable[tuple[str, float]]) -> None:
        """Remove what each conversation, with its subagents, did before a time."""
        rows = list(sessions_and_times)
        self._database.execute_many("DELETE FROM work WHERE owner = ? AND at < ?", rows)
        self._database.execute_many("DELETE FROM work WHERE session_id = ? AND session_id != owner AND at < ?", rows)

    def between(self, spans: Sequence[tuple[str, float, float]]) -> list[list[WorkItem]]:
        """Return for each conversation, start and end the items of that time, in order."""
        sql = """
            SELECT span.key, at, kind, name FROM json_each(?) span CROSS JOIN work
            WHERE owner = json_extract(value, '$[0]')
            AND at >= json_extract(value, '$[1]') AND at < json_extract(value, '$[2]')
        """
        found: list[list[WorkItem]] = [[] for _ in spans]
        for place, *item in self._database.query(sql, (as_json(spans),)):
            found[place].append(WorkItem(*item))
        return [sorted(items) for items in found]

    def naming(self, kind: WorkKind, name: str) -> list[sqlite3.Row]:
        """Return the `owner` and `at` of the items of that name, newest first.

        A path or a branch matches by its last parts, and a commit by its first digits. "file" finds branches too,
        since nothing in a name says which it is.
        """
        sql = f"SELECT owner, at, name FROM work WHERE key = ? AND kind IN {LISTED} ORDER BY at DESC LIMIT ?"
        kinds = ["file", "branch"] if kind == "file" else [kind]
        rows = self._database.query(sql, (_key(kind, name), as_json(kinds), _MOST_ROWS))
        return [row for row in rows if _is_same(kind, name.lower(), row["name"].lower())]


def _key(kind: WorkKind, name: str) -> str:
    return (name[:_SHORTEST_HASH] if kind == "commit" else name.rpartition("/")[2]).lower()


def _is_same(kind: WorkKind, one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    return long.startswith(short) if kind == "commit" else f"/{long}".endswith(f"/{short.lstrip('/')}")
