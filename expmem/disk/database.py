"""A SQLite file that threads and processes share, and that may be deleted or damaged at any time.

Standard library only.
"""

from __future__ import annotations

import json
import os
import sqlite3
import threading
import time
import weakref
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import chain

from expmem import limits
from expmem.disk.files import RecentlyUsed, make_folder, store_errors
from expmem.errors import CacheDiscarded, InvalidInput, StoreError
from expmem.light_typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from pathlib import Path

T = TypeVar("T")

# For `IN`: takes a list of any length as one parameter, in JSON.
LISTED = "(SELECT value FROM json_each(?))"

_compact_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_GARBLED_VALUE = ("Could not decode to UTF-8", "malformed JSON")
_VAGUE = (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)
_NEARLY_FULL = 2**20
_ROWS_PER_INSERT = 32
_MOST_OPEN = 64  # files in one process. Each takes three descriptors, and macOS allows 256
_IDENTITY = "CREATE TABLE IF NOT EXISTS identity (epoch TEXT NOT NULL)"


class _ThisThread(threading.local):
    block: dict[object, Any] | None = None  # of `looking_once`, with the answers of `asked_once`


_this_thread = _ThisThread()


@contextmanager
def looking_once() -> Iterator[None]:
    """Look for each database's file once in this block, and then only before a transaction.

    Any statement may find its file deleted, but a search runs dozens within milliseconds. A transaction that finds
    the file gone raises CacheDiscarded, so its caller must be ready to start over. The answers of `asked_once` also
    stand for the block.
    """
    outer = _this_thread.block
    _this_thread.block = {} if outer is None else outer
    try:
        yield
    finally:
        _this_thread.block = outer


def asked_once(key: tuple[object, ...], ask: Callable[[], T]) -> T:
    """Return the answer of `ask`. Within a block of `looking_once`, the first answer for each key stands."""
    if (answers := _this_thread.block) is None:
        return ask()
    answer: T = answers[key] if key in answers else answers.setdefault(key, ask())
    return answer


class _Connection(sqlite3.Connection):
    inode: int
    epoch: str


class _Lease:
    """Closes a connection when nothing uses it any more: its thread has ended, or its database was released.

    The connection cannot do so itself. Its statement cache refers to it, so it would wait for the garbage collector.
    """

    def __init__(self, connection: _Connection) -> None:
        self.connection = connection
        self.found_in: object = None  # the block of `looking_once` in which its file was last seen in place
        self._opened_by = os.getpid()

    def __enter__(self) -> _Connection:
        return self.connection

    def __exit__(self, *_: object) -> None:
        pass

    def __del__(self, getpid: Callable[[], int] = os.getpid) -> None:  # at exit, `os` may be gone
        if getpid() == self._opened_by:
            self.connection.close()


class Database:
    """A file that is derived from others. `schema` is `CREATE ... IF NOT EXISTS` statements.

    A file of another schema starts afresh. For one that cannot be rebuilt, see LastingDatabase.
    """

    def __init__(self, path: str | Path, schema: str, *, pragmas: str = "") -> None:
        self._name = os.fspath(path)
        self._schema = schema
        self._pragmas = pragmas
        self._guarded = _Guard(self)
        self._thread = threading.local()
        self._writer = threading.local()  # the lease of a transaction, which outlasts `release`
        self._open: weakref.WeakSet[_Connection] = weakref.WeakSet()

    @cached_property
    def path(self) -> Path:
        from pathlib import Path  # slow to import, and a hook's quick look does without

        return Path(self._name)

    @property
    def epoch(self) -> str:
        """A value that changes whenever the file starts afresh, so that what was built from it knows to do the same."""
        with self._guarded, self._lease() as connection:
            return connection.epoch

    def exists(self) -> bool:
        return os.path.exists(self._name)

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[sqlite3.Row]:
        with self._guarded, self._lease() as connection:
            return connection.execute(sql, parameters).fetchall()

    def value(self, sql: str, parameters: Sequence[Any] = ()) -> Any:
        rows = self.query(sql, parameters)
        return rows[0][0] if rows else None

    def column(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return [row[0] for row in self.query(sql, parameters)]

    def mapping(self, sql: str, parameters: Sequence[Any] = ()) -> dict[Any, Any]:
        """Return a dict from the first column to the second."""
        with self._guarded, self._lease() as connection:
            cursor = connection.cursor()
            cursor.row_factory = None
            return dict(cursor.execute(sql, parameters))

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self.transaction() as connection:
            connection.executemany(sql, rows)

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Return the connection itself, for results too large to fetch at once."""
        with self._guarded, self._lease() as connection:
            yield connection

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Hold a transaction, taking the write lock at once. Inside another transaction, join that one."""
        with self._guarded, (lease := self._lease(look=True)) as connection:
            if connection.in_transaction:
                yield connection
                return
            connection.execute("BEGIN IMMEDIATE")
            self._writer.lease = lease
            try:
                with connection:
                    yield connection
            finally:
                self._writer.lease = None

    def checkpoint(self) -> None:
        """Move what can be moved from the write-ahead log into the file, which spares a busy writer that work.

        Keep that writer out meanwhile: up to SQLite 3.51.2, a commit at the same instant can lose pages.
        """
        self.query("PRAGMA wal_checkpoint(PASSIVE)")

    def scrub(self) -> None:
        """Leave no trace of deleted rows: they stay in the write-ahead log until it is truncated."""
        deadline = time.monotonic() + limits.LOCK_SECONDS
        # SQLite waits for readers, but not for another checkpoint.
        while self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
            if time.monotonic() > deadline:
                raise StoreError(f"another process is reading {self.path}: repeat the command to finish")
            time.sleep(0.01)

    def vacuum(self) -> None:
        """Like `scrub`, for pages too: even with secure_delete, one that was rearranged can hold a stray row."""
        self.query("VACUUM")
        self.scrub()

    def discard_if_damaged(self) -> None:
        if self.value("PRAGMA quick_check") != "ok":
            self.discard()

    def damaged(self) -> CacheDiscarded:
        """Throw the file away, and give the error that makes the caller start over."""
        self.discard()
        return CacheDiscarded(f"{self.path} was damaged and has been removed: try again")

    def discard(self) -> None:
        if lease := self._own_lease():
            lease.connection.close()  # Windows removes no open file
        self._thread.lease = self._writer.lease = None
        with store_errors("remove", self.path):
            for suffix in ("-wal", "-shm", ""):
                self.path.with_name(self.path.name + suffix).unlink(missing_ok=True)

    def close(self) -> None:
        for connection in list(self._open):
            connection.close()
        self._thread, self._writer = threading.local(), threading.local()

    def release(self) -> None:
        """Close each connection as soon as it is idle. Unlike `close`, this is safe while other threads use them."""
        self._thread = threading.local()

    def _own_lease(self) -> _Lease | None:
        return getattr(self._writer, "lease", None) or getattr(self._thread, "lease", None)

    def _lease(self, *, look: bool = False) -> _Lease:
        """Return this thread's connection, which stays open within a `with` block on the result."""
        lease, block = self._own_lease(), _this_thread.block
        was_found = lease and block is not None and lease.found_in is block
        if lease and was_found and not look:
            return lease
        if not lease or not self._is_current(lease.connection):
            if lease and was_found:  # what the block has read may be from the old file
                lease.found_in = None
                raise CacheDiscarded(f"{self.path} was removed while in use: try again")
            self._thread.lease = lease = _Lease(self._connect_with_retries())
            self._open.add(lease.connection)
        lease.found_in = block
        _open_databases.note_use(self)
        return lease

    def _is_current(self, connection: _Connection) -> bool:
        try:
            return connection.in_transaction or os.stat(self._name).st_ino == connection.inode
        except OSError:
            return False

    def _connect_with_retries(self) -> _Connection:
        deadline = time.monotonic() + limits.LOCK_SECONDS
        while True:
            try:
                return self._connect()
            except sqlite3.DatabaseError as error:
                # SQLite does not wait when two processes switch a new file to WAL at once.
                if _code(error) not in (*_DAMAGE, sqlite3.SQLITE_BUSY) or time.monotonic() > deadline:
                    raise
                if _code(error) in _DAMAGE:
                    self.discard()
                time.sleep(0.01)

    def _connect(self) -> _Connection:
        if not os.path.exists(self._name):
            make_folder(self.path.parent)
        connection = sqlite3.connect(
            self._name, timeout=limits.LOCK_SECONDS, isolation_level=None, check_same_thread=False, factory=_Connection
        )
        try:
            connection.row_factory = sqlite3.Row
            with store_errors("open", self._name):
                connection.inode = os.stat(self._name).st_ino
            # No mmap_size: it saves 3% of a search, but a truncated file would then crash the process.
            connection.executescript(f"PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; {self._pragmas}")
            if not self._bring_up_to_date(connection, connection.execute("PRAGMA user_version").fetchone()[0]):
                connection.close()
                self.discard()
                return self._connect()
            connection.epoch = connection.execute("SELECT epoch FROM identity").fetchone()[0]
        except BaseException:
            connection.close()
            raise
        return connection

    def _bring_up_to_date(self, connection: sqlite3.Connection, version: int) -> bool:
        """Give a new file its tables. Return False if the file has others, and must be thrown away."""
        wanted = zlib.crc32(self._schema.encode()) >> 1
        if version == 0:
            self._begin_tables(connection, self._schema)
            connection.execute(f"PRAGMA user_version = {wanted}")
            connection.commit()
        return version in (0, wanted)

    def _begin_tables(self, connection: sqlite3.Connection, schema: str) -> None:
        """Create the tables that are missing, in a transaction that the caller commits."""
        with store_errors("open", self.path):
            os.chmod(self.path, 0o600)
        connection.executescript(
            f"PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; {_IDENTITY}; {schema};"
            "INSERT INTO identity SELECT hex(randomblob(8)) WHERE NOT EXISTS (SELECT 1 FROM identity)"
        )


_open_databases = RecentlyUsed(_MOST_OPEN, Database.release)


def release_all() -> None:
    """Close every idle connection of this process."""
    _open_databases.release_all_but(0)


class _Guard:
    """Turns SQLite's errors into ours. A search enters it dozens of times, which a generator would make slow."""

    def __init__(self, database: Database) -> None:
        self._database = weakref.proxy(database)  # a cycle would keep its connections open

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, UnicodeEncodeError):
            if error.encoding != "utf-8":
                raise InvalidInput(f"this locale cannot name {error.object!r}: set PYTHONUTF8=1") from None
            raise InvalidInput(f"{error.object[:80]!r} is not valid Unicode text") from None
        if isinstance(error, sqlite3.DatabaseError):
            path = self._database.path
            if _code(error) in _DAMAGE or str(error).startswith(_GARBLED_VALUE):
                raise self._database.damaged() from error
            if "closed database" in str(error):  # the end of a transaction in which the file was discarded
                raise CacheDiscarded(f"{path} was removed while in use: try again") from error
            if isinstance(error, sqlite3.OperationalError):
                raise StoreError(f"cannot use {path}: {_cause(path, error)}") from error


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _cause(path: Path, error: sqlite3.Error) -> str:
    """Name the error's cause. SQLite says "disk I/O error" or "unable to open" for the two that a person can mend."""
    if _code(error) in _VAGUE:
        import shutil  # slow to import

        with suppress(OSError):
            if any(place.exists() and not os.access(place, os.W_OK) for place in (path.parent, path)):
                return "the store is read-only, and even a search needs to write to its cache/ and local/"
            if shutil.disk_usage(path.parent).free < _NEARLY_FULL:
                return "the disk is full"
    return str(error)


def insert_rows(connection: sqlite3.Connection, insert: str, rows: Sequence[Sequence[object]]) -> None:
    """Complete `insert` with VALUES, and run it. Many rows to a statement take a third less time than `executemany`."""
    done = 0
    while done < len(rows):
        # Two lengths only, or the statements would push all others out of the connection's cache.
        some = rows[done : done + (_ROWS_PER_INSERT if len(rows) - done >= _ROWS_PER_INSERT else 1)]
        values = ",".join([f"({marks(some[0])})"] * len(some))
        connection.execute(f"{insert} VALUES {values}", list(chain.from_iterable(some)))
        done += len(some)


def marks(values: Sequence[object]) -> str:
    """Return the placeholders for `IN (...)`."""
    return ",".join("?" * len(values))


def as_json(values: Iterable[object]) -> str:
    """Return the parameter for LISTED."""
    return _compact_json(list(values))
