"""Removes a conversation of ours from Copilot's index, where its text stays after Copilot has deleted it."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

_TABLES_OF_A_SESSION = """
SELECT t.name FROM sqlite_master AS t, pragma_table_info(t.name) AS c WHERE t.type = 'table' AND c.name = 'session_id'
"""


def remove_from_index(folder: Path, session: str) -> None:
    """A failure costs no reply: a later Copilot may have no such file, or other tables."""
    address = f"{(folder / 'session-store.db').absolute().as_uri()}?mode=rw"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as database, database:
        for (table,) in database.execute(_TABLES_OF_A_SESSION).fetchall():
            database.execute(f'DELETE FROM "{table}" WHERE session_id = ?', (session,))
        database.execute("DELETE FROM sessions WHERE id = ?", (session,))
