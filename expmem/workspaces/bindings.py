"""Which library a workspace or conversation uses, and which projects' libraries are trusted.

These are choices of this machine, so they live in local/. Standard library only.
"""

import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from expmem.disk.files import write_file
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


MIGRATIONS = [create_tables]


class _Choices(LastingDatabase):
    """Nothing can make these again, so their loss leaves a note."""

    @property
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
        """`name` is a workspace key or a session id. No library lifts the binding."""
        if library is None:
            self._database.query("DELETE FROM bindings WHERE type = ? AND name = ?", (what, name))
        else:
            self._database.query("INSERT OR REPLACE INTO bindings VALUES (?, ?, ?)", (what, name, library))

    def library_for(self, session_id: str | None, workspace_keys: Sequence[str]) -> str | None:
        """A conversation's binding comes before its workspace's."""
        if not self._database.path.exists():
            return None
        sql = "SELECT library FROM bindings WHERE type = ? AND name = ?"
        names = [("conversation", session_id), *(("workspace", key) for key in workspace_keys)]
        return next((library for name in names if (library := self._database.value(sql, name))), None)

    def all(self) -> list[tuple[Bound, str, str]]:
        return [(what, name, library) for what, name, library in self._database.query("SELECT * FROM bindings")]

    def trust(self, folder: Path, workspace_key: str, trusted: bool = True) -> None:
        """Trust names the workspace too, so that another repository cloned to the same folder does not inherit it."""
        self._database.query("DELETE FROM trusted WHERE folder = ?", (str(folder),))
        if trusted:
            self._database.query("INSERT INTO trusted VALUES (?, ?)", (str(folder), workspace_key))

    def is_trusted(self, folder: Path, workspace_keys: Sequence[str]) -> bool:
        keys = self._database.column("SELECT workspace FROM trusted WHERE folder = ?", (str(folder),))
        return any(key in workspace_keys for key in keys)

    def note_verified(self, record_id: str, claim: str) -> None:
        """In a project's library, only verifications made on this machine count as checked."""
        self._database.query("INSERT OR IGNORE INTO verified_here VALUES (?, ?)", (record_id, claim))

    def was_verified_here(self, record_id: str, claim: str) -> bool:
        return bool(self._database.value("SELECT 1 FROM verified_here WHERE id = ? AND claim = ?", (record_id, claim)))

    def close(self) -> None:
        self._database.close()
