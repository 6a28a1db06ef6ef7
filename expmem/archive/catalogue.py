"""What the Archive's files hold, as a table that can be asked quickly. It holds no title and no content.

`records.n` is a dense number for arrays and indexes. Every change gives a row the next `generation`, and a removed
record stays as `live = 0`, so that whatever is built on this table catches up from the rows after its own generation.
Standard library only: hooks look up anchors here.
"""

import json
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from expmem.disk.database import LISTED, Database, marks

_SCHEMA = """
CREATE TABLE IF NOT EXISTS files (
    path TEXT PRIMARY KEY, stamp TEXT NOT NULL, id TEXT, tombstone INTEGER NOT NULL, code TEXT, message TEXT
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS files_by_id ON files (id);
CREATE INDEX IF NOT EXISTS files_at_fault ON files (code) WHERE code IS NOT NULL;
CREATE TABLE IF NOT EXISTS intents (path TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS records (
    n INTEGER PRIMARY KEY, id TEXT UNIQUE NOT NULL, live INTEGER NOT NULL, generation INTEGER NOT NULL,
    path TEXT, kind TEXT, status TEXT, own_status TEXT, importance INTEGER, pinned INTEGER,
    created REAL, updated REAL, expires REAL, retracted INTEGER, key TEXT, subject TEXT, scope TEXT,
    tags TEXT, workspaces TEXT, fingerprint TEXT, claim TEXT, provider TEXT, author TEXT,
    reflective INTEGER, has_secret INTEGER
);
CREATE INDEX IF NOT EXISTS records_by_generation ON records (generation);
CREATE INDEX IF NOT EXISTS records_by_fingerprint ON records (fingerprint);
CREATE INDEX IF NOT EXISTS records_by_created ON records (created);
CREATE INDEX IF NOT EXISTS records_by_key ON records (key) WHERE key IS NOT NULL;
CREATE INDEX IF NOT EXISTS records_by_subject ON records (subject) WHERE subject IS NOT NULL;
CREATE INDEX IF NOT EXISTS records_by_provider ON records (provider) WHERE provider IS NOT NULL;
CREATE TABLE IF NOT EXISTS links (
    source TEXT NOT NULL, type TEXT NOT NULL, target TEXT NOT NULL, PRIMARY KEY (source, type, target)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS links_by_target ON links (target, type)
"""

# `records.tags` and `.workspaces` are JSON lists, and `.expires` is NULL for a pinned record.
# `links.type` is supersedes, conflicts or source, with a record's id as the target, or anchor, with a file's path.

Condition = tuple[str, Sequence[Any]]


def visible_from(keys: Sequence[str] | None) -> Condition:
    """Records of a workspace and global ones. None is every workspace."""
    if keys is None:
        return "1", ()
    return f"(workspaces = '[]' OR EXISTS (SELECT 1 FROM json_each(workspaces) WHERE value IN ({marks(keys)})))", keys


def belonging_to(keys: Sequence[str]) -> Condition:
    """Records of exactly this workspace. No keys is the global one."""
    if not keys:
        return "workspaces = '[]'", ()
    return f"EXISTS (SELECT 1 FROM json_each(workspaces) WHERE value IN ({marks(keys)}))", keys


def one_of(column: str, values: Sequence[str] | None) -> Condition:
    return ("1", ()) if values is None else (f"{column} IN ({marks(values)})", values)


def labelled(tags: Sequence[str], scope: str | None) -> list[Condition]:
    """Records with all of the tags, whose scope starts so. The prefix src/auth/ takes in the scope src/auth."""
    conditions: list[Condition] = [("EXISTS (SELECT 1 FROM json_each(tags) WHERE value = ?)", (tag,)) for tag in tags]
    if scope:
        conditions.append(("instr(scope || '/', ?) = 1", (scope,)))
    return conditions


def unexpired(now: float) -> Condition:
    return "(expires IS NULL OR expires > ?)", (now,)


CURRENT: Condition = ("status != 'superseded'", ())


class Catalogue:
    def __init__(self, path: Path) -> None:
        self.database = Database(path, _SCHEMA)

    @property
    def epoch(self) -> str:
        return self.database.epoch

    @property
    def generation(self) -> int:
        return self.database.value("SELECT max(generation) FROM records") or 0

    def changed_since(self, generation: int) -> list[sqlite3.Row]:
        return self.database.query("SELECT * FROM records WHERE generation > ? ORDER BY generation", (generation,))

    def row(self, record_id: str) -> sqlite3.Row | None:
        rows = self.database.query("SELECT * FROM records WHERE id = ? AND live", (record_id,))
        return rows[0] if rows else None

    def select(
        self,
        *conditions: Condition,
        columns: str = "*",
        order: str = "created DESC, n DESC",
        limit: int = -1,
        offset: int = 0,
    ) -> list[sqlite3.Row]:
        """Live records that meet all conditions, newest first."""
        where = " AND ".join(["live", *(sql for sql, _ in conditions)])
        values = [value for _, values in conditions for value in values]
        sql = f"SELECT {columns} FROM records WHERE {where} ORDER BY {order} LIMIT ? OFFSET ?"
        return self.database.query(sql, [*values, limit, offset])

    def starting_with(self, prefix: str) -> list[str]:
        """Ids of live records."""
        sql = "SELECT id FROM records WHERE id >= ? AND id < ? AND live LIMIT 20"
        return self.database.column(sql, (prefix, prefix + "~"))

    def forgotten_starting_with(self, prefix: str) -> list[str]:
        sql = "SELECT DISTINCT id FROM files WHERE id >= ? AND id < ? AND tombstone LIMIT 20"
        return self.database.column(sql, (prefix, prefix + "~"))

    def is_forgotten(self, record_id: str) -> bool:
        return bool(self.database.value("SELECT 1 FROM files WHERE id = ? AND tombstone", (record_id,)))

    def files_of(self, record_id: str) -> list[sqlite3.Row]:
        """Every file that carries the id, broken ones and copies too, but not its tombstone."""
        return self.database.query("SELECT * FROM files WHERE id = ? AND NOT tombstone", (record_id,))

    def files_starting_with(self, prefix: str) -> list[sqlite3.Row]:
        sql = "SELECT * FROM files WHERE id >= ? AND id < ? AND NOT tombstone AND code != 'forgotten' LIMIT 20"
        return self.database.query(sql, (prefix, prefix + "~"))

    def anchored_to(self, paths: Sequence[str], keys: Sequence[str], now: float) -> list[str]:
        """Ids of the current records about these files, the most important first."""
        anchored = f"id IN (SELECT source FROM links WHERE type = 'anchor' AND target IN ({marks(paths)}))"
        conditions = ((anchored, paths), CURRENT, visible_from(keys), unexpired(now))
        return [row["id"] for row in self.select(*conditions, columns="id", order="importance DESC, updated DESC")]

    def linking_to(self, target: str, link: str) -> list[str]:
        return self.database.column("SELECT source FROM links WHERE target = ? AND type = ?", (target, link))

    def links_to(self, targets: Sequence[str]) -> dict[str, list[tuple[str, str]]]:
        """The type and source of each link, by its target."""
        sql = f"SELECT target, type, source FROM links WHERE target IN {LISTED}"
        links: dict[str, list[tuple[str, str]]] = {}
        for target, link, source in self.database.query(sql, (json.dumps(targets),)):
            links.setdefault(target, []).append((link, source))
        return links

    def linked_from(self, source: str, link: str) -> list[str]:
        return self.database.column("SELECT target FROM links WHERE source = ? AND type = ?", (source, link))

    def reaches(self, start: str, goal: str, link: str) -> bool:
        """Whether links of one type lead from one record to another, which would make a link back a cycle."""
        sql = """
            WITH RECURSIVE reached (id) AS (
                SELECT ? UNION SELECT target FROM links JOIN reached ON source = id WHERE type = ?
            ) SELECT 1 FROM reached WHERE id = ?
        """
        return bool(self.database.value(sql, (start, link, goal)))
