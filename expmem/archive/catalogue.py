"""The tables that say what the Archive's files hold, and all SQL about them. They hold no title and no content.

`records.n` is a dense number for arrays and indexes. Every change gives a row the next `generation`, and a removed
record stays as `live = 0`, so that whatever is built on this table catches up from the rows after its own generation.
Standard library only: hooks look up anchors here.
"""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence

from expmem.archive.record_filter import VALUABLE, Group, Order, RecordFilter
from expmem.disk.database import LISTED, Database, as_json
from expmem.light_typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pathlib import Path

# SQLite uses a partial index only for a query that spells its condition the same way.
_VALUABLE = f"(status = 'verified' OR importance >= {VALUABLE})"
_MARKED = "(status = 'disputed' OR expires IS NOT NULL OR lesson IS NOT NULL OR key IS NOT NULL)"
_SUSPECT = f"""n IN (
    SELECT n FROM records WHERE {_MARKED}
    UNION SELECT n FROM links JOIN records ON id = source WHERE type IN ('conflicts', 'anchor', 'pattern')
    UNION SELECT n FROM links JOIN records ON id = target WHERE type = 'conflicts'
)"""

_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS files (
    path TEXT PRIMARY KEY, stamp TEXT NOT NULL, id TEXT, tombstone INTEGER NOT NULL, code TEXT, message TEXT
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS files_by_id ON files (id);
CREATE INDEX IF NOT EXISTS files_at_fault ON files (code) WHERE code IS NOT NULL;
CREATE TABLE IF NOT EXISTS intents (path TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS records (
    n INTEGER PRIMARY KEY, id TEXT UNIQUE NOT NULL, live INTEGER NOT NULL, generation INTEGER NOT NULL,
    path TEXT, kind TEXT, status TEXT, own_status TEXT, restored_status TEXT, importance INTEGER, pinned INTEGER,
    created REAL, updated REAL, expires REAL, retracted INTEGER, key TEXT, subject TEXT, scope TEXT, stopped INTEGER,
    tags TEXT, workspaces TEXT, fingerprint TEXT, claim TEXT, provider TEXT, author TEXT, lesson TEXT,
    reflective INTEGER, has_secret INTEGER, binding INTEGER
);
CREATE INDEX IF NOT EXISTS records_by_generation ON records (generation);
CREATE INDEX IF NOT EXISTS records_by_fingerprint ON records (fingerprint);
CREATE INDEX IF NOT EXISTS records_by_created ON records (created);
CREATE INDEX IF NOT EXISTS records_marked ON records (n) WHERE {_MARKED};
CREATE INDEX IF NOT EXISTS records_valuable
    ON records (importance DESC, created, n, updated, expires, pinned, status, live, workspaces, id) WHERE {_VALUABLE};
CREATE INDEX IF NOT EXISTS records_by_key ON records (key) WHERE key IS NOT NULL;
CREATE INDEX IF NOT EXISTS records_stopped ON records (stopped) WHERE stopped = 1;
CREATE INDEX IF NOT EXISTS records_by_subject ON records (subject) WHERE subject IS NOT NULL;
CREATE INDEX IF NOT EXISTS records_by_provider ON records (provider) WHERE provider IS NOT NULL;
CREATE INDEX IF NOT EXISTS records_pinned ON records (pinned) WHERE pinned > 0;
CREATE INDEX IF NOT EXISTS records_binding ON records (binding) WHERE binding > 0;
CREATE INDEX IF NOT EXISTS records_by_rare_kind ON records (kind) WHERE kind != 'experience';
CREATE INDEX IF NOT EXISTS rules_by_created ON records (created) WHERE max(binding, pinned) > 0;
CREATE INDEX IF NOT EXISTS lessons_by_created ON records (created) WHERE lesson IS NOT NULL;
CREATE TABLE IF NOT EXISTS links (
    source TEXT NOT NULL, type TEXT NOT NULL, target TEXT NOT NULL, PRIMARY KEY (source, type, target)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS links_by_target ON links (target, type);
CREATE INDEX IF NOT EXISTS links_by_type ON links (type);
CREATE INDEX IF NOT EXISTS links_superseding ON links (target, source) WHERE type = 'supersedes'
"""

# `records.tags` and `.workspaces` are JSON lists, and `.expires` is NULL for a pinned record.
# `records.binding` is 3 for a guard, 2 for a rule that may be the user's words, 1 for another rule, else 0.
# `links.type` is supersedes, conflicts or source, with a record's id as the target; anchor, with a file's path;
# pattern, with a folder, a glob or a file that has no hash; command, with one word a line; or withholds, with a
# turn that a stopped record rests on.

_ANY_WORKSPACE_OF = f"EXISTS (SELECT 1 FROM json_each(workspaces) WHERE value IN {LISTED})"
# The condition for each field of a RecordFilter that has one parameter. A collection is passed as JSON.
_CONDITIONS = {
    "visible_from": f"(workspaces = '[]' OR {_ANY_WORKSPACE_OF})",
    "kinds": f"kind IN {LISTED}",
    "unexpired_at": "(expires IS NULL OR expires > ?)",
    "expired_by": "expires <= ?",
    "subject": "subject = ?",
    "key": "key = ?",
    "fingerprint": "fingerprint = ?",
    "author": "author = ?",
    "learned": "(lesson IS NOT NULL) = ?",
    "retracted": "retracted = ?",
    "stopped": "stopped = ?",
    "reflective": "reflective = ?",
    "imported": "(provider IS NOT NULL) = ?",
    "imported_from": "provider = ?",
    "anchored_to": f"id IN (SELECT source FROM links WHERE type = 'anchor' AND target IN {LISTED})",
    "file_name_holds": "path LIKE '%/%' || ? || '%'",
    "from_generation": "generation >= ?",
    "ids": f"id IN {LISTED}",
    "numbers": f"n IN {LISTED}",
    "except_ids": f"id NOT IN {LISTED}",
    "updated_until": "updated <= ?",
}
# Each is spelled so that SQLite can use a partial index.
_GROUPS: dict[Group, str] = {
    "rules": "max(binding, pinned) > 0",
    "lessons": "lesson IS NOT NULL AND status = 'candidate' AND author != 'user'",
    "open": "lesson = 'open' AND kind = 'note'",
}
_ORDERS: dict[Order, str] = {
    "any": "1",
    "newest": "created DESC, n DESC",
    "oldest": "created, n",
    "first catalogued": "n",
    "last catalogued": "n DESC",
    "least recently updated": "updated",
    "least recently changed": "generation",
    "most important": "importance DESC, updated DESC",
    "most important, then oldest": "importance DESC, created, n",
    "strongest": "status = 'verified' DESC, importance DESC, updated DESC",
    "most binding": "binding DESC, status = 'verified' DESC, importance DESC, updated DESC",
    "verified, then oldest": "status != 'verified', created, id",
}
_ALL = RecordFilter()


class Catalogue:
    def __init__(self, path: str | Path) -> None:
        self.database = Database(path, _SCHEMA)

    @property
    def epoch(self) -> str:
        return self.database.epoch

    @property
    def generation(self) -> int:
        return self.database.value("SELECT max(generation) FROM records") or 0

    def changed_after(self, generation: int, n: int, limit: int) -> list[sqlite3.Row]:
        """Return the rows, removed ones too, that come after that generation and number, in that order."""
        sql = "SELECT * FROM records WHERE (generation, n) > (?, ?) ORDER BY generation, n LIMIT ?"
        return self.database.query(sql, (generation, n, limit))

    def row(self, record_id: str) -> sqlite3.Row | None:
        rows = self.database.query("SELECT * FROM records WHERE id = ? AND live", (record_id,))
        return rows[0] if rows else None

    def select(
        self, wanted: RecordFilter = _ALL, *, order: Order = "newest", columns: Sequence[str] = ("*",), limit: int = -1
    ) -> list[sqlite3.Row]:
        """Return the rows of the live records that pass the filter."""
        where, values = _where(wanted)
        sql = f"SELECT {', '.join(columns)} FROM records WHERE {where} ORDER BY {_ORDERS[order]} LIMIT ?"
        return self.database.query(sql, [*values, limit])

    def ids(self, wanted: RecordFilter, *, order: Order = "newest") -> list[str]:
        return [row[0] for row in self.select(wanted, order=order, columns=["id"])]

    def count(self, wanted: RecordFilter = _ALL) -> int:
        where, values = _where(wanted)
        return int(self.database.value(f"SELECT count(*) FROM records WHERE {where}", values))

    def tally(self, wanted: RecordFilter, now: float, ages: Sequence[float]) -> list[sqlite3.Row]:
        """Count records by kind, status, author and `age`: how many of the `ages`, in seconds, they have reached."""
        where, values = _where(wanted)
        sql = f"""
            SELECT kind, status, author, {" + ".join(["(created <= ?)"] * len(ages))} AS age, count(*) AS records,
                min(created) AS oldest, max(created) AS newest, sum(pinned) AS pinned,
                count(*) FILTER (WHERE expires <= ?) AS expired, count(*) FILTER (WHERE expires > ?) AS expiring
            FROM records WHERE {where} GROUP BY 1, 2, 3, 4
        """
        return self.database.query(sql, [*(now - age for age in ages), now, now, *values])

    def filter_changes(self, wanted: RecordFilter, generation: int) -> tuple[int, str, str]:
        """Return the latest generation, the numbers of the rows changed after `generation`, and those that pass.

        The numbers come joined by commas, which numpy reads faster than it would read rows.
        """
        where, values = _where(wanted)
        latest, changed, passing = self.database.query(
            f"SELECT max(generation), group_concat(n), group_concat(n) FILTER (WHERE {where}) "
            "FROM records WHERE generation > ?",
            [*values, generation],
        )[0]
        return latest or generation, changed or "", passing or ""

    def counts_by_workspaces(self) -> list[tuple[list[str], int]]:
        """Return each list of workspace keys that records have, with the number of those records."""
        rows = self.database.query("SELECT workspaces, count(*) FROM records WHERE live GROUP BY 1")
        return [(json.loads(keys), count) for keys, count in rows]

    def counts_by_tag(self, wanted: RecordFilter) -> dict[str, int]:
        where, values = _where(wanted)
        tagged = f"SELECT tags FROM records WHERE tags != '[]' AND {where}"
        return self.database.mapping(f"SELECT value, count(*) FROM ({tagged}), json_each(tags) GROUP BY 1", values)

    def starting_with(self, prefix: str) -> list[str]:
        """Return the ids of the live records that start with the prefix."""
        sql = "SELECT id FROM records WHERE id >= ? AND id < ? AND live LIMIT 20"
        return self.database.column(sql, (prefix, prefix + "~"))

    def forgotten_starting_with(self, prefix: str) -> list[str]:
        sql = "SELECT DISTINCT id FROM files WHERE id >= ? AND id < ? AND tombstone LIMIT 20"
        return self.database.column(sql, (prefix, prefix + "~"))

    def is_forgotten(self, record_id: str) -> bool:
        return bool(self.database.value("SELECT 1 FROM files WHERE id = ? AND tombstone", (record_id,)))

    def files_of(self, record_id: str) -> list[sqlite3.Row]:
        """Return every file that carries the id, broken ones and copies too, but not its tombstone."""
        return self.database.query("SELECT * FROM files WHERE id = ? AND NOT tombstone", (record_id,))

    def files_starting_with(self, prefix: str) -> list[sqlite3.Row]:
        sql = "SELECT * FROM files WHERE id >= ? AND id < ? AND NOT tombstone AND code != 'forgotten' LIMIT 20"
        return self.database.query(sql, (prefix, prefix + "~"))

    def anchored_files(self, keys: Sequence[str], limit: int = -1) -> list[str]:
        """Return the files to which a workspace's current records are anchored."""
        where, values = _where(RecordFilter(visible_from=keys, current=True))
        sql = f"""
            SELECT DISTINCT target FROM links CROSS JOIN records ON id = source
            WHERE type = 'anchor' AND {where} LIMIT ?
        """
        return self.database.column(sql, [*values, limit])

    def all_links(self, link: str) -> list[tuple[str, str]]:
        """Return every link of one type, as its source and target."""
        rows = self.database.query("SELECT source, target FROM links WHERE type = ?", (link,))
        return [(source, target) for source, target in rows]

    def links_from_superseded(self) -> list[tuple[str, str]]:
        """Return the `supersedes` links whose source is itself superseded. Only those can form a cycle."""
        rows = self.database.query(
            "SELECT source, target FROM links WHERE type = 'supersedes'"
            " AND source IN (SELECT target FROM links WHERE type = 'supersedes')"
        )
        return [(source, target) for source, target in rows]

    def linking_to(self, target: str, link: str) -> list[str]:
        return self.database.column("SELECT source FROM links WHERE target = ? AND type = ?", (target, link))

    def links_to(self, targets: Sequence[str]) -> dict[str, list[tuple[str, str]]]:
        """Return the type and source of each link, by its target.

        Where a workspace's record supersedes a global one, the type is "exception".
        """
        sql = f"""
            SELECT target, CASE WHEN type = 'supersedes'
                AND (SELECT workspaces FROM records WHERE id = target) = '[]'
                AND (SELECT workspaces FROM records WHERE id = source) != '[]'
                THEN 'exception' ELSE type END, source
            FROM links WHERE target IN {LISTED}
        """
        links: dict[str, list[tuple[str, str]]] = {}
        for target, link, source in self.database.query(sql, (as_json(targets),)):
            links.setdefault(target, []).append((link, source))
        return links

    def links_out_of(self, keys: Sequence[str], target: str | None = None) -> list[tuple[str, str]]:
        """Return the `supersedes` links from a workspace's records to global ones, or to ids that are not here."""
        where, values = _where(RecordFilter(belonging_to=keys))
        sql = f"""
            SELECT source, target FROM links WHERE type = 'supersedes' {"AND target = ?" if target else ""}
            AND NOT EXISTS (SELECT 1 FROM records WHERE id = target AND workspaces != '[]')
            AND EXISTS (SELECT 1 FROM records WHERE id = source AND {where})
        """
        return [(row[0], row[1]) for row in self.database.query(sql, [target, *values] if target else values)]

    def linked_from(self, source: str, link: str) -> list[str]:
        return self.database.column("SELECT target FROM links WHERE source = ? AND type = ?", (source, link))

    def reaches(self, start: str, goal: str, link: str) -> bool:
        """Say whether links of one type lead from one record to another, which would make a link back a cycle."""
        sql = """
            WITH RECURSIVE reached (id) AS (
                SELECT ? UNION SELECT target FROM links JOIN reached ON source = id WHERE type = ?
            ) SELECT 1 FROM reached WHERE id = ?
        """
        return bool(self.database.value(sql, (start, link, goal)))

    def faulty_files(self) -> list[sqlite3.Row]:
        return self.database.query("SELECT * FROM files WHERE code IS NOT NULL")

    def files_with_tombstones(self) -> list[tuple[str, str, str]]:
        """Return the id and stamp of each file of a forgotten record, with the stamp of its tombstone."""
        rows = self.database.query(
            "SELECT file.id, file.stamp, stone.stamp FROM files file JOIN files stone ON stone.id = file.id"
            " WHERE file.code = 'forgotten' AND stone.tombstone"
        )
        return [(record_id, stamp, tombstone_stamp) for record_id, stamp, tombstone_stamp in rows]

    def last_write(self) -> float | None:
        """Return when a file was last written. A stamp begins with that time, which a record's dates need not be."""
        seconds: float | None = self.database.value("SELECT max(CAST(stamp AS INTEGER)) / 1e9 FROM files")
        return seconds

    def stamps(self) -> Iterator[tuple[str, str]]:
        """Yield the path and stamp of every file."""
        with self.database.reading() as connection:
            cursor = connection.cursor()
            cursor.row_factory = None  # a tuple is quicker to make and to unpack
            yield from cursor.execute("SELECT path, stamp FROM files")

    def stamp(self, path: str) -> str | None:
        stamp: str | None = self.database.value("SELECT stamp FROM files WHERE path = ?", (path,))
        return stamp

    def intents(self) -> list[str]:
        """Return the files that a writer set out to change and has not reported back on."""
        return self.database.column("SELECT path FROM intents")

    def add_intents(self, paths: Iterable[str]) -> None:
        self.database.execute_many("INSERT OR IGNORE INTO intents VALUES (?)", [(path,) for path in paths])

    def clear_intents(self) -> None:
        self.database.query("DELETE FROM intents")

    # The rest is for the Cataloguer, inside its transaction.

    def add_file(
        self, path: str, stamp: str, record_id: str | None, is_tombstone: bool, code: str | None, message: str | None
    ) -> None:
        row = (path, stamp, record_id, is_tombstone, code, message)
        self.database.query("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?)", row)

    def remove_file(self, path: str) -> list[str | None]:
        """Return the id that the file had, in a list that is empty for an unknown file."""
        return self.database.column("DELETE FROM files WHERE path = ? RETURNING id", (path,))

    def set_fault(self, path: str, code: str, message: str) -> None:
        self.database.query("UPDATE files SET code = ?, message = ? WHERE path = ?", (code, message, path))

    def set_links(self, source: str, links: Sequence[tuple[str, str]]) -> None:
        """Replace a record's links. Each is a type and a target."""
        self.database.query("DELETE FROM links WHERE source = ?", (source,))
        if links:
            self.database.execute_many(
                "INSERT OR IGNORE INTO links VALUES (?, ?, ?)", [(source, *one) for one in links]
            )

    def put_record(self, record_id: str, columns: Mapping[str, object] | None) -> None:
        """Replace the whole row under its old number. With no columns, nothing of the record is left in it."""
        values = {**(columns or {}), "id": record_id, "live": bool(columns), "generation": self.generation + 1}
        self.database.query(
            f"INSERT OR REPLACE INTO records (n, {', '.join(values)}) "
            f"VALUES ((SELECT n FROM records WHERE id = ?){', ?' * len(values)})",
            [record_id, *values.values()],
        )

    def set_status(self, record_id: str, status: str) -> None:
        change = (status, self.generation + 1, record_id)
        self.database.query("UPDATE records SET status = ?, generation = ? WHERE id = ?", change)


def _where(wanted: RecordFilter) -> tuple[str, list[Any]]:
    conditions, values = ["live"], []
    for name, value in zip(wanted._fields, wanted, strict=True):
        if value is not None and name in _CONDITIONS:
            conditions.append(_CONDITIONS[name])
            values.append(value if isinstance(value, str | int | float) else as_json(value))
    if wanted.belonging_to:
        conditions.append(_ANY_WORKSPACE_OF)
        values.append(as_json(wanted.belonging_to))
    elif wanted.belonging_to is not None:
        conditions.append("workspaces = '[]'")
    status, status_values = "status", []
    if wanted.also_superseded:
        status = f"CASE WHEN id IN {LISTED} THEN 'superseded' ELSE status END"
        status_values = [as_json(wanted.also_superseded)]
    if wanted.statuses is not None:
        conditions.append(f"{status} IN {LISTED}")
        values += [*status_values, as_json(wanted.statuses)]
    if wanted.current:
        conditions.append(f"{status} != 'superseded'")
        values += status_values
    # These three are spelled as their partial indexes are, or a session's pack would read every row.
    if wanted.pinned is not None:
        conditions.append("pinned > 0" if wanted.pinned else "NOT pinned")
    if wanted.rule is not None:
        conditions.append("binding > 0" if wanted.rule else "binding = 0")
    if wanted.kinds is not None and "experience" not in wanted.kinds:
        conditions.append("kind != 'experience'")
    if wanted.group:
        conditions.append(_GROUPS[wanted.group])
    if wanted.has_key is not None:
        conditions.append("key IS NOT NULL" if wanted.has_key else "key IS NULL")
    conditions += [sql for sql, is_set in ((_VALUABLE, wanted.valuable), (_SUSPECT, wanted.suspect)) if is_set]
    for tag in wanted.tags:
        conditions.append("EXISTS (SELECT 1 FROM json_each(tags) WHERE value = ?)")
        values.append(tag)
    if wanted.scope_prefix:
        conditions.append("instr(scope || '/', ?) = 1")
        values.append(wanted.scope_prefix)
    return " AND ".join(conditions), values
