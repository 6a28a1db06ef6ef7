"""One conversation in OpenCode's database, read as a log. Its path is the database's, with the session's id below."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from expmem.recall.log_file import Event, LogFile, parse_event
from expmem.recall.log_reader import Header, mapping, parsed, seconds, string

_BYTES_PER_MESSAGE = 10_000  # roughly, with its tools' output
_MESSAGES = "FROM message WHERE session_id = ? ORDER BY time_created, id"
_CHANGES = """
    SELECT count(*), max(time_updated) FROM (
        SELECT time_created AS time_updated FROM session WHERE id = :id
        UNION ALL SELECT time_updated FROM message WHERE session_id = :id
        UNION ALL SELECT time_updated FROM part WHERE session_id = :id
    )"""
# A fork does not name its source, but its copies of the messages keep their times.
_SOURCE = """
    SELECT id FROM session WHERE time_created < :started AND EXISTS (
        SELECT 1 FROM message WHERE session_id = session.id AND time_created = :copied
    ) ORDER BY time_created LIMIT 1"""


class SessionLog(LogFile):
    """Each event is a message with its `parts` and the session's `permission`, and `offset` counts messages.

    OpenCode fills a message in bit by bit. So those after the last finished reply are read again the next time.
    """

    def __iter__(self) -> Iterator[Event]:
        with _opened(self.path.parent) as database:
            query = "SELECT time_created, permission FROM session WHERE id = ?"
            started, permission = database.execute(query, (self.path.name,)).fetchone() or (0, "")
            session = parsed(f'{{"permission": {permission}}}')
            query = f"SELECT id, time_created, CAST(data AS BLOB) {_MESSAGES} LIMIT -1 OFFSET ?"
            rows = database.execute(query, (self.path.name, self.offset))
            for number, (name, at, data) in enumerate(rows, self.offset + 1):
                message = parse_event(data or b"") or {}
                if seconds(at) >= seconds(started):  # or a fork has copied it
                    yield message | session | {"id": name, "at": at, "parts": _parts(database, name)}
                if mapping(message.get("time")).get("completed"):
                    self.offset = number

    def exists(self) -> bool:
        return bool(self.stamp())

    def stamp(self) -> str:
        try:
            count, latest = self._changes()
        except OSError:
            return "unreadable"  # but not deleted. Reading it reports the cause
        return f"{count}:{latest}" if count else ""

    def written_at(self) -> float:
        return seconds(self._changes()[1])

    def skip_to_tail(self, size: int) -> bool:
        with _opened(self.path.parent) as database:
            (count,) = database.execute(f"SELECT count(*) {_MESSAGES}", (self.path.name,)).fetchone()
        self.offset = max(count - size // _BYTES_PER_MESSAGE, 0)
        return True

    def seal(self) -> int:
        """Return a checksum of the last message read. It changes when /undo has taken messages away."""
        if not self.offset:
            return 0
        with _opened(self.path.parent) as database:
            last = database.execute(f"SELECT id {_MESSAGES} LIMIT 1 OFFSET ?", (self.path.name, self.offset - 1))
            return zlib.crc32(ascii(last.fetchone()).encode())

    def _changes(self) -> tuple[int, object]:
        if not self.path.parent.is_file():
            return 0, None
        with _opened(self.path.parent) as database:
            count, latest = database.execute(_CHANGES, {"id": self.path.name}).fetchone()
        return count, latest


def session_logs(path: Path, parent: str | None = None) -> list[Path]:
    """Return the logs in a database: all, or those of one conversation's subagents."""
    with _opened(path) as database:
        query = f"SELECT id FROM session {'WHERE parent_id = :parent' if parent else ''} ORDER BY id"
        return [path / name for (name,) in database.execute(query, {"parent": parent}) if string(name)]


def read_header(path: Path) -> Header | None:
    if not path.parent.is_file():
        return None
    with _opened(path.parent) as database:
        query = "SELECT directory, time_created, parent_id FROM session WHERE id = ?"
        if not (row := database.execute(query, (path.name,)).fetchone()):
            return None
        folder, started, parent = row
        query = "SELECT max(time_created) FROM message WHERE session_id = ? AND time_created < ?"
        (copied,) = database.execute(query, (path.name, started)).fetchone()
        source = copied and database.execute(_SOURCE, {"started": started, "copied": copied}).fetchone()
    return Header(path.name, string(folder), seconds(started), string(parent) or None, source[0] if source else None)


def _parts(database: sqlite3.Connection, message: str) -> list[Event]:
    rows = database.execute("SELECT id, CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id", (message,))
    return [(parse_event(data or b"") or {}) | {"id": name} for name, data in rows]


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    """Open the database read-only. Its faults are raised as those of any log that cannot be read."""
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, timeout=1)) as database:
            yield database
    except sqlite3.Error as error:
        raise OSError(f"OpenCode's database cannot be read: {error}") from None
