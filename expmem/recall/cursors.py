"""Where the reading of each log stopped."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import orjson

from expmem.disk.database import Database
from expmem.model.redaction import redact
from expmem.recall.log_reader import ReaderState

CURSORS = "CREATE TABLE IF NOT EXISTS cursors (session_id TEXT PRIMARY KEY, cursor BLOB NOT NULL)"


@dataclass
class Cursor:
    path: str = ""
    stamp: str = ""
    offset: int = 0
    seal: int = 0
    state: ReaderState = field(default_factory=ReaderState)


class Cursors:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, session_id: str) -> Cursor:
        saved = self._database.value("SELECT cursor FROM cursors WHERE session_id = ?", (session_id,))
        if saved is None:
            return Cursor()
        fields = orjson.loads(saved)
        return Cursor(**{**fields, "state": ReaderState(**fields["state"])})

    def save(self, cursors: dict[str, Cursor]) -> None:
        for cursor in cursors.values():
            # A command that still awaits its result may hold a credential.
            for call in filter(None, cursor.state.calls.values()):
                call[1] = redact(call[1])[0]
        rows = [(session_id, _dumped(cursor)) for session_id, cursor in cursors.items()]
        self._database.execute_many("INSERT OR REPLACE INTO cursors VALUES (?, ?)", rows)

    def drop(self, session_ids: Iterable[str]) -> None:
        self._database.execute_many("DELETE FROM cursors WHERE session_id = ?", [(name,) for name in session_ids])


def _dumped(cursor: Cursor) -> bytes:
    """Leave out what is empty: an earlier release, which may still be running, fails on a field that it lacks."""
    state = {name: value for name, value in vars(cursor.state).items() if value not in ({}, None)}
    return orjson.dumps(vars(cursor) | {"state": state})
