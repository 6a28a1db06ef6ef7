"""Which library a workspace or conversation uses, and which projects' libraries are trusted.

A binding follows a conversation and its forks, so where each has been and what it came from is noted here too.
These are choices of this machine, so they live in local/. Standard library only.
"""

import json
import sqlite3
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

from expmem.disk.database import asked_once
from expmem.disk.files import write_file
from expmem.disk.layout import DEFAULT, PROJECT
from expmem.disk.migrations import LastingDatabase, run_statements

Bound = Literal["workspace", "conversation"]


def create_tables(connection: sqlite3.Connection) -> None:
    run_statements(
        connection,
        """
        CREATE TABLE IF NOT EXISTS bindings (type TEXT, name TEXT, library TEXT NOT NULL, PRIMARY KEY (type, name));
        CREATE TABLE IF NOT EXISTS trusted (folder TEXT, workspace TEXT, PRIMARY KEY (folder, workspace));
        CREATE TABLE IF NOT EXISTS verified_here (id TEXT, claim TEXT, PRIMARY KEY (id, claim))
        """,
    )


def add_visits_and_sources(connection: sqlite3.Connection) -> None:
    run_statements(
        connection,
        """
        CREATE TABLE visits (session_id TEXT, keys TEXT, was_excluded INTEGER NOT NULL, UNIQUE (session_id, keys));
        CREATE TABLE sources (session_id TEXT PRIMARY KEY, source TEXT, first_message TEXT);
        CREATE INDEX sources_by_first_message ON sources (first_message)
        """,
    )


MIGRATIONS = [create_tables, add_visits_and_sources]


class _Choices(LastingDatabase):
    """The database of the user's choices. Nothing can make them again, so its loss leaves a note."""

    @cached_property
    def note_of_loss(self) -> Path:
        return self.path.with_suffix(".lost")

    def discard(self) -> None:
        write_file(self.note_of_loss, b"")
        super().discard()


class Bindings:
    def __init__(self, home: Path) -> None:
        self._database = _Choices(home / "local" / "bindings.sqlite", MIGRATIONS)

    def warnings(self) -> list[str]:
        if not (note := self._database.note_of_loss).exists():
            return []
        return [f"{self._database.path} was damaged: bind libraries and trust projects again, then delete {note}"]

    def bind(self, what: Bound, name: str, library: str | None) -> None:
        """Bind a workspace or a conversation to a library.

        `name` is a workspace key or a session id. No library lifts the binding.
        """
        if library is None:
            self._database.query("DELETE FROM bindings WHERE type = ? AND name = ?", (what, name))
        else:
            self._database.query("INSERT OR REPLACE INTO bindings VALUES (?, ?, ?)", (what, name, library))

    def library_for(self, session_id: str | None, workspace_keys: Sequence[str]) -> str | None:
        """Return the bound library, if any.

        A conversation's binding comes first, then the workspace's, then that of a workspace it has been in.
        """
        if asked_once(("unbound", self), self.is_empty):  # `admits` has the last word on dialogue, and asks afresh
            return None
        bound = self._bound("conversation", self._line(session_id)) or self._bound("workspace", workspace_keys)
        return bound or next((library for library, _ in self.bound_visits(session_id)), None)

    def admits(self, session_id: str, library: str) -> bool:
        """Say whether no binding keeps a conversation's dialogue out of this library."""
        if self.is_empty():
            return True
        own = self._bound("conversation", self._line(session_id))
        names = [own] if own else [name for name, _ in self.bound_visits(session_id)]
        return all(library == (DEFAULT if name == PROJECT else name) for name in names)

    def note_source(self, session_id: str, source: str | None, first_message: str | None) -> None:
        """Note what a subagent or a fork came from. A fork that does not say opens with its source's first message."""
        if not self._database.value("SELECT 1 FROM sources WHERE session_id = ?", (session_id,)):
            twin = "SELECT session_id FROM sources WHERE first_message = ? ORDER BY rowid"
            row = (session_id, source or self._database.value(twin, (first_message,)), first_message)
            self._database.query("INSERT OR IGNORE INTO sources VALUES (?, ?, ?)", row)

    def note_visit(self, session_id: str, workspace_keys: Sequence[str], *, was_excluded: bool) -> None:
        """Note that a conversation works in a workspace."""
        row = (session_id, json.dumps(workspace_keys), was_excluded)
        noted = self._database.value("SELECT was_excluded FROM visits WHERE session_id = ? AND keys = ?", row[:2])
        if noted is None or (noted and not was_excluded):
            self._database.query(
                "INSERT INTO visits VALUES (?, ?, ?) ON CONFLICT (session_id, keys) DO UPDATE SET was_excluded = 0", row
            )

    def visits(self, session_id: str | None) -> list[list[str]]:
        """Return the keys of each workspace that a conversation or its sources have been in, the earliest first."""
        sql = "SELECT keys FROM visits WHERE session_id = ? ORDER BY rowid"
        return [
            json.loads(keys) for name in self._line(session_id)[::-1] for keys in self._database.column(sql, (name,))
        ]

    def bound_visits(self, session_id: str | None) -> list[tuple[str, list[str]]]:
        """Return the library and the keys of each bound workspace among the `visits`."""
        visits = [] if self.is_empty() else self.visits(session_id)
        return [(library, keys) for keys in visits if (library := self._bound("workspace", keys))]

    def visitors(self) -> list[tuple[list[str], list[str]]]:
        """Return each workspace's keys, with the conversations that were in it while it was not excluded."""
        if not self._database.exists():
            return []
        sql = "SELECT keys, json_group_array(session_id) FROM visits WHERE NOT was_excluded GROUP BY keys"
        return [(json.loads(keys), json.loads(sessions)) for keys, sessions in self._database.query(sql)]

    def all_visits(self) -> list[tuple[list[str], list[str]]]:
        """Return each workspace's keys, with all the conversations that have been in it."""
        if not self._database.exists():
            return []
        sql = "SELECT keys, json_group_array(session_id) FROM visits GROUP BY keys ORDER BY min(rowid)"
        return [(json.loads(keys), json.loads(sessions)) for keys, sessions in self._database.query(sql)]

    def add_visits(self, workspace_keys: Sequence[str], session_ids: Sequence[str]) -> None:
        """Take in visits from a backup. They say where later turns may go, and erase none that are here."""
        rows = [(session_id, json.dumps(workspace_keys)) for session_id in session_ids]
        self._database.execute_many("INSERT OR IGNORE INTO visits VALUES (?, ?, 1)", rows)

    def is_empty(self) -> bool:
        return not self._database.exists() or not self._database.value("SELECT 1 FROM bindings LIMIT 1")

    def _line(self, session_id: str | None) -> list[str]:
        """Return a conversation, then those that it descends from."""
        line: list[str] = []
        while session_id and session_id not in line:
            line.append(session_id)
            session_id = self._database.value("SELECT source FROM sources WHERE session_id = ?", (session_id,))
        return line

    def _bound(self, what: Bound, names: Sequence[str]) -> str | None:
        bound = self._database.mapping("SELECT name, library FROM bindings WHERE type = ?", (what,))
        return next((bound[name] for name in names if name in bound), None)

    def all(self) -> list[tuple[Bound, str, str]]:
        return [(what, name, library) for what, name, library in self._database.query("SELECT * FROM bindings")]

    def trust(self, folder: Path, workspace_key: str, trusted: bool = True) -> None:
        """Trust a project's library, or stop.

        Trust names the workspace too, so that another repository cloned to the same folder does not inherit it.
        """
        self._database.query("DELETE FROM trusted WHERE folder = ?", (str(folder),))
        if trusted:
            self._database.query("INSERT INTO trusted VALUES (?, ?)", (str(folder), workspace_key))

    def trusted_folders(self) -> list[Path]:
        return list(map(Path, self._database.column("SELECT folder FROM trusted")))

    def is_trusted(self, folder: Path, workspace_keys: Sequence[str]) -> bool:
        keys = self._database.column("SELECT workspace FROM trusted WHERE folder = ?", (str(folder),))
        return any(key in workspace_keys for key in keys)

    def note_verified(self, record_id: str, claim: str) -> None:
        """Note that a claim was verified on this machine.

        In a project's library, only verifications made on this machine count as checked.
        """
        self._database.query("INSERT OR IGNORE INTO verified_here VALUES (?, ?)", (record_id, claim))

    def was_verified_here(self, record_id: str, claim: str) -> bool:
        return bool(self._database.value("SELECT 1 FROM verified_here WHERE id = ? AND claim = ?", (record_id, claim)))

    def close(self) -> None:
        self._database.close()
