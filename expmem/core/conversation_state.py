"""What each conversation has been shown, and how full its context is. Only the table `sent` holds text.

Standard library only: after every tool call a hook asks `has_news` before anything heavy loads.
"""

from __future__ import annotations

import json
import os
import sqlite3
import time
from collections.abc import Collection, Iterable, Mapping, Sequence

from expmem.archive import acts
from expmem.archive.catalogue import Catalogue
from expmem.disk.database import LISTED, as_json
from expmem.disk.migrations import LastingDatabase, run_statements
from expmem.disk.paths import path_from
from expmem.light_typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pathlib import Path

# Besides ids, `shown` holds these marks for what a cycle gets only once.
PACK, PRESSURE = ":pack", ":pressure"
TOO_LATE = ":too-late"  # the notice came past the compaction point, so the host compacted before the model read it
_DAY = 86_400
_LONGEST_SILENCE_DAYS = 8
_PRESSURE_STEP = 0.005
MOST_TEXTS = 2_000  # the latest, of all conversations together


def create_tables(connection: sqlite3.Connection) -> None:
    run_statements(
        connection,
        """
        CREATE TABLE IF NOT EXISTS conversations (
            id TEXT PRIMARY KEY, touched REAL NOT NULL, host TEXT, workspace TEXT, watch TEXT,
            cycle INTEGER NOT NULL DEFAULT 0, chars INTEGER NOT NULL DEFAULT 0, pressure REAL NOT NULL DEFAULT 0
        );
        CREATE TABLE IF NOT EXISTS shown (
            conversation TEXT, cycle INTEGER, id TEXT, PRIMARY KEY (conversation, cycle, id)
        ) WITHOUT ROWID;
        CREATE TABLE IF NOT EXISTS events (
            n INTEGER PRIMARY KEY AUTOINCREMENT, conversation TEXT NOT NULL, at REAL NOT NULL,
            type TEXT NOT NULL, data TEXT NOT NULL
        );
        CREATE INDEX IF NOT EXISTS events_by_conversation ON events (conversation, n);
        CREATE TABLE IF NOT EXISTS reminders (run TEXT PRIMARY KEY, count INTEGER NOT NULL, at REAL NOT NULL)
        """,
    )


def add_owner(connection: sqlite3.Connection) -> None:
    connection.execute("ALTER TABLE conversations ADD COLUMN owner TEXT")


def add_sent(connection: sqlite3.Connection) -> None:
    # `sources` lists, as JSON, the ids of the records and turns that the text may quote.
    connection.execute(
        "CREATE TABLE sent (n INTEGER PRIMARY KEY, event INTEGER UNIQUE, sources TEXT NOT NULL, text TEXT NOT NULL)"
    )


MIGRATIONS = [create_tables, add_owner, add_sent]


def conversation_key(session_id: str, agent_id: str | None) -> str:
    """Return the name under which a context's state is kept.

    A subagent has a context of its own, even where it shares its parent's session id.
    """
    return f"{session_id}/{agent_id}" if agent_id else session_id


def pressure_of(used_tokens: int | None, limit_tokens: int | None) -> float | None:
    return used_tokens / limit_tokens if used_tokens is not None and limit_tokens else None


def anchor_paths(root: str, files: Iterable[str], moved: Mapping[str, str | None]) -> list[str]:
    """Return the files as anchors spell them, also by the names that they had. `moved` maps those to the new ones."""
    inside = os.path.join(root, "")
    real = (os.path.realpath(path) for file in files if "\0" not in file and (path := path_from(root, file)))
    paths = [path.removeprefix(inside).replace(os.sep, "/") for path in real if path.startswith(inside)]
    return [*paths, *(old for old, new in moved.items() if new in paths)]


def _has_lost_a_file(catalogue: Catalogue, watch: dict[str, Any]) -> bool:
    """Say whether an anchored file has gone since the last look. It may have been renamed."""
    paths = (watch["gone"].get(path, path) for path in catalogue.anchored_files(watch["keys"], acts.MOST_FOLLOWED))
    return not all(os.path.lexists(f"{watch['root']}/{path}") for path in paths if path)


class ConversationStates:
    """Keeps what each conversation was shown. Times are Unix seconds."""

    def __init__(self, home: str | Path) -> None:
        self.database = LastingDatabase(os.path.join(home, "local", "sessions.sqlite"), MIGRATIONS)

    def get(self, conversation: str) -> sqlite3.Row | None:
        rows = self.database.query("SELECT * FROM conversations WHERE id = ?", (conversation,))
        return rows[0] if rows else None

    def touch(self, conversation: str, now: float, **columns: object) -> None:
        """Create or update a conversation's row.

        `watch` is JSON that tells `has_news` what to look out for, so that it need not read any settings.
        """
        values = {"touched": now, **columns}
        names = ", ".join(values)
        self.database.query(
            f"INSERT INTO conversations (id, {names}) VALUES (?{', ?' * len(values)}) "
            f"ON CONFLICT DO UPDATE SET ({names}) = ({', '.join(f'excluded.{name}' for name in values)})",
            (conversation, *values.values()),
        )

    def name_for(self, session_id: str, owner: str, now: float) -> str:
        """Return the name of an owner's conversation. The first owner to use an id gets the id itself."""
        sql = """
            INSERT INTO conversations (id, touched, owner) VALUES (?, ?, ?)
            ON CONFLICT DO UPDATE SET owner = coalesce(owner, excluded.owner) RETURNING owner
        """
        (first,) = self.database.column(sql, (session_id, now, owner))
        return session_id if first == owner else f"{session_id} ({owner})"

    def shown(self, conversation: str) -> set[str]:
        """Return what this cycle's context already holds."""
        sql = "SELECT s.id FROM shown s JOIN conversations c ON conversation = c.id AND s.cycle = c.cycle AND c.id = ?"
        return set(self.database.column(sql, (conversation,)))

    def claim(self, conversation: str, name: str) -> bool:
        """Return True for the one caller that may show it in this cycle: hooks of parallel tool calls race."""
        sql = "INSERT OR IGNORE INTO shown SELECT id, cycle, ? FROM conversations WHERE id = ? RETURNING 1"
        return bool(self.database.query(sql, (name, conversation)))

    def claim_all(self, conversation: str, names: Collection[str]) -> list[bool]:
        if not names:
            return []
        with self.database.transaction():
            return [self.claim(conversation, name) for name in names]

    def forget_shown(self, conversation: str) -> None:
        """Let the pack and the memories be shown again. The cycle goes on, and gets no second notice."""
        sql = "DELETE FROM shown WHERE conversation = ? AND id NOT IN (?, ?)"
        self.database.query(sql, (conversation, PRESSURE, TOO_LATE))

    def spend(self, conversation: str, chars: int) -> None:
        self.database.query("UPDATE conversations SET chars = chars + ? WHERE id = ?", (chars, conversation))

    def next_cycle(self, conversation: str, now: float) -> bool:
        """Note a compaction. Returns whether the cycle that it ended had its notice."""
        with self.database.transaction() as connection:
            shown = self.shown(conversation)
            connection.execute("UPDATE conversations SET cycle = cycle + 1 WHERE id = ?", (conversation,))
            connection.execute("DELETE FROM shown WHERE conversation = ?", (conversation,))
            self.log(conversation, "compaction", {}, now)
        return PRESSURE in shown and TOO_LATE not in shown

    def note_pressure(self, conversation: str, used_tokens: int | None, limit_tokens: int | None, now: float) -> None:
        pressure, state = pressure_of(used_tokens, limit_tokens), self.get(conversation)
        if pressure is not None and state and abs(pressure - state["pressure"]) >= _PRESSURE_STEP:
            with self.database.transaction():
                self.touch(conversation, now, pressure=pressure)
                self.log(conversation, "pressure", {"used": used_tokens, "limit": limit_tokens}, now)

    def note_seen(self, conversation: str, how: str, ids: Sequence[str], now: float, *, shown: bool = True) -> None:
        """Note that the agent saved or fetched these records itself."""
        with self.database.transaction():
            self.touch(conversation, now)
            for name in ids if shown else ():
                self.claim(conversation, name)
            self.log(conversation, how, {"ids": list(ids)}, now)

    def log(self, conversation: str, event: str, data: dict[str, Any], now: float) -> None:
        sql = "INSERT INTO events (conversation, at, type, data) VALUES (?, ?, ?, ?)"
        self.database.query(sql, (conversation, now, event, json.dumps(data)))

    def log_injection(
        self, conversation: str, data: dict[str, Any], text: str, sources: Sequence[str], now: float
    ) -> None:
        with self.database.transaction() as connection:
            self.log(conversation, "injected", data, now)
            connection.execute("INSERT INTO sent VALUES (NULL, last_insert_rowid(), ?, ?)", (as_json(sources), text))
            connection.execute("DELETE FROM sent WHERE n <= last_insert_rowid() - ?", (MOST_TEXTS,))

    def texts_of(self, events: Iterable[int]) -> dict[int, str]:
        """Return what was sent at these events, as far as it is still kept."""
        return self.database.mapping(f"SELECT event, text FROM sent WHERE event IN {LISTED}", (as_json(events),))

    def sources_of_texts(self) -> list[str]:
        return self.database.column("SELECT DISTINCT value FROM sent, json_each(sources)")

    def erase(self, sources: Iterable[str], conversations: Iterable[str]) -> None:
        """Leave no trace of the texts that quote these sources, nor of these conversations' events.

        `shown` stays, or a conversation that is still running would be told everything again.
        """
        events, names = f"FROM events WHERE conversation IN {LISTED}", as_json(conversations)
        quotes = f"EXISTS (SELECT 1 FROM json_each(sources) WHERE value IN {LISTED})"
        with self.database.transaction() as connection:
            sql = f"DELETE FROM sent WHERE {quotes} OR event IN (SELECT n {events})"
            texts = connection.execute(sql, (as_json(sources), names)).rowcount
            connection.execute(f"DELETE {events}", (names,))
        if texts:
            self.database.vacuum()

    def events(self, conversation: str, after: int = 0) -> list[dict[str, Any]]:
        """Return a conversation's events in order.

        Their types are pressure, compaction, injected, saved and fetched.
        """
        sql = "SELECT n, at, type, data FROM events WHERE conversation = ? AND n > ? ORDER BY n"
        rows = self.database.query(sql, (conversation, after))
        return [{"n": n, "at": at, "type": event, **json.loads(data)} for n, at, event, data in rows]

    def last_injection(self) -> float | None:
        at: float | None = self.database.value("SELECT at FROM events WHERE type = 'injected' ORDER BY n DESC LIMIT 1")
        return at

    def last_injection_in(self, keys: Sequence[str] | None) -> dict[str, Any] | None:
        """Return the `conversation` and `at` of the latest injection in a workspace, or with None in any."""
        sql = f"""
            SELECT conversation, at FROM events JOIN conversations ON id = conversation
            WHERE type = 'injected' AND (? OR workspace IS NULL OR workspace IN {LISTED})
            ORDER BY n DESC LIMIT 1
        """
        return next(map(dict, self.database.query(sql, (keys is None, as_json(keys or ())))), None)

    def injections_of(self, record_id: str, limit: int) -> list[dict[str, Any]]:
        """Return the `conversation`, `host`, `at` and `why` of a record's injections, newest first."""
        sql = """
            SELECT conversation, host, at, json_extract(data, '$.why') AS why
            FROM events JOIN conversations ON id = conversation
            WHERE type = 'injected' AND instr(data, ?) ORDER BY n DESC LIMIT ?
        """
        return [dict(row) for row in self.database.query(sql, (f'"{record_id}"', limit))]

    def latest_first(self) -> list[sqlite3.Row]:
        return self.database.query("SELECT * FROM conversations ORDER BY touched DESC")

    def subagents_of(self, session_id: str) -> list[str]:
        """Return the agent ids of those that share the conversation's session id."""
        prefix = f"{session_id}/"
        sql = "SELECT id FROM conversations WHERE instr(id, ?) = 1 AND owner IS NULL ORDER BY touched"
        return [name.removeprefix(prefix) for name in self.database.column(sql, (prefix,))]

    def change_marker(self) -> list[Any]:
        """Return a value that differs once anything here has changed."""
        return list(self.database.query("SELECT (SELECT max(n) FROM events), max(touched) FROM conversations")[0])

    def claim_reminder(self, run_id: str, now: float) -> bool:
        """Say whether an open run may be mentioned.

        One that is ignored waits a day, then two, and so on up to eight.
        """
        with self.database.transaction() as connection:
            earlier = connection.execute("SELECT count, at FROM reminders WHERE run = ?", (run_id,)).fetchone()
            count, at = earlier or (0, 0)
            if count and 0 <= now - at < min(2 ** min(count - 1, 10), _LONGEST_SILENCE_DAYS) * _DAY:
                return False
            connection.execute("INSERT OR REPLACE INTO reminders VALUES (?, ?, ?)", (run_id, count + 1, now))
        return True

    def expire(self, now: float, days: int) -> None:
        old, before = "SELECT id FROM conversations WHERE touched < ?", (now - days * _DAY,)
        with self.database.transaction() as connection:
            connection.execute(f"DELETE FROM shown WHERE conversation IN ({old})", before)
            events = f"FROM events WHERE conversation IN ({old})"
            connection.execute(f"DELETE FROM sent WHERE event IN (SELECT n {events})", before)
            connection.execute(f"DELETE {events}", before)
            connection.execute("DELETE FROM conversations WHERE touched < ?", before)
            connection.execute("DELETE FROM reminders WHERE at < ?", before)

    def has_news(
        self,
        session_id: str,
        used_tokens: int | None,
        limit_tokens: int | None,
        files: Sequence[str] = (),
        agent_id: str | None = None,
        commands: Sequence[str] = (),
        *,
        before: bool = False,
    ) -> bool:
        """Say whether a tool call that did not fail could bring an injection, or `before` it runs, meet a guard.

        It also logs the pressure.
        """
        state = self.get(key := conversation_key(session_id, agent_id))
        if not state or "epochs" not in (watch := json.loads(state["watch"] or "{}")):
            return True
        shown, now = self.shown(key), time.time()
        if agent_id and not before and PACK not in shown:
            return True
        if not agent_id and not before:
            self.note_pressure(session_id, used_tokens, limit_tokens, now)
            is_full = watch["ratio"] and (pressure_of(used_tokens, limit_tokens) or 0) >= watch["ratio"]
            if is_full and PRESSURE not in shown:
                return True
        paths = anchor_paths(watch["root"], files, watch["gone"]) if watch["root"] else []
        if not (paths or commands) or not (before or watch["offers"]):
            return False
        for file, epoch in zip(watch["catalogues"], watch["epochs"], strict=True):
            catalogue = Catalogue(file)
            if catalogue.epoch != epoch or (paths and _has_lost_a_file(catalogue, watch)):
                return True
            for row in acts.records_naming(catalogue, paths, commands, watch["keys"], now):
                is_guard = before and row["binding"] == acts.GUARD
                if is_guard or (watch["offers"] and not acts.is_dealt_with(row, shown)):
                    return True
        return False

    def close(self) -> None:
        self.database.close()
