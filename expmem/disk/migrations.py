"""A SQLite file that nothing could rebuild, and so has a version and migrations. Standard library only."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Sequence

from expmem.disk.database import Database
from expmem.errors import StoreError
from expmem.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path

Migration = Callable[[sqlite3.Connection], None]

# The file's version is the number of its migrations. This table lists them, because expmem 0.1.0 overwrites
# `user_version` with a checksum of its own schema whenever it opens the file, and may still be running beside us.
_APPLIED = "CREATE TABLE IF NOT EXISTS migrations (version INTEGER PRIMARY KEY, name TEXT NOT NULL)"


class LastingDatabase(Database):
    """A database with migrations.

    To change the tables, append a function to `migrations`. Never edit, remove or reorder a released one.

    The first uses `IF NOT EXISTS`, since the files of expmem 0.1.0 have its tables and no list of migrations.
    """

    def __init__(self, path: str | Path, migrations: Sequence[Migration]) -> None:
        super().__init__(path, _APPLIED)
        self._migrations = migrations

    def _bring_up_to_date(self, connection: sqlite3.Connection, version: int) -> bool:
        """Run the missing migrations in one transaction, so that a failure leaves the file as it was."""
        if version != len(self._migrations):
            self._begin_tables(connection, _APPLIED)
            applied = connection.execute("SELECT count(*) FROM migrations").fetchone()[0]
            if applied > len(self._migrations):
                raise StoreError(f"{self.path} has version {applied}, which needs a newer expmem: upgrade this one")
            for number, migration in enumerate(self._migrations[applied:], applied + 1):
                migration(connection)
                connection.execute("INSERT INTO migrations VALUES (?, ?)", (number, migration.__name__))
            connection.execute(f"PRAGMA user_version = {len(self._migrations)}")
            connection.commit()
        return True


def run_statements(connection: sqlite3.Connection, script: str) -> None:
    """Run statements that are separated by semicolons. `executescript` would commit the transaction first."""
    for statement in script.split(";"):
        connection.execute(statement)
