"""Fails each file-system step of an operation in turn.

    for fault in each_fault(folder, operation):
        ...  # the store opens; the operation happened wholly, not at all, or completes when repeated

A step is a file opened for writing, a flush to disk, a rename, a removal, a new folder or link, a change of mode, a
SQLite write or a child process. What tantivy writes is out of Python's reach: benchmarks/kills.py covers that.
"""

import errno
import itertools
import os
import shutil
import sqlite3
import stat
import sys
import tempfile
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from expmem.disk import database
from expmem.errors import ExpmemError

ERROR = "error"  # that one step fails as on a full disk, and the operation may clean up
CRASH = "crash"  # that step and all later ones never happen, as if the process had died

_EVENTS = {f"os.{name}" for name in ("rename", "remove", "mkdir", "rmdir", "chmod", "truncate", "link", "symlink")}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_SQL_WRITES = ("BEGIN IMMEDIATE", "INSERT", "UPDATE", "DELETE", "REPLACE", "PRAGMA WAL_CHECKPOINT")
_current = threading.local()


class Crash(BaseException):
    """No `except Exception` catches it, as none would run in a dead process."""


@dataclass
class Fault:
    mode: str
    number: int  # of the step, from 1
    step: str = ""  # empty until it has struck
    raised: BaseException | None = None  # None where the operation returned, and so claims to have succeeded
    result: object = None


def each_fault(folder, operation, *, modes=(ERROR, CRASH), allowed=(ExpmemError,)):
    """Run `operation()` once per step and mode, each time on `folder` as it is now, and yield the Fault after each.

    The operation opens and closes its own Memory, and none may be open on the folder between turns of the loop. An
    exception that is not `allowed`, such as a bare OSError, fails the test. The folder ends as after a clean run.
    """
    with tempfile.TemporaryDirectory() as keep:
        before = Path(keep, "before")
        shutil.copytree(folder, before, symlinks=True)
        for mode in modes:
            for number in itertools.count(1):
                _restore(before, Path(folder))
                fault = Fault(mode, number)
                try:
                    with striking(fault):
                        fault.result = operation()
                except (Crash, *allowed) as error:
                    if not fault.step:
                        raise
                    fault.raised = error
                if not fault.step:
                    assert number > 1, "the operation wrote nothing"
                    break
                print(fault)  # pytest shows the last one if the test fails
                yield fault


@contextmanager
def striking(fault):
    """Within the block, this thread's step `fault.number` fails. CRASH makes it the first of all that follow."""
    count = itertools.count(1)

    def step(name, error=None):
        number = next(count)
        if number == fault.number:
            fault.step = name
            if fault.mode == ERROR:
                raise error or OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if number >= fault.number and fault.mode == CRASH:
            raise Crash(fault.step)

    with intercepting(step):
        yield fault


@contextmanager
def intercepting(step):
    """Call `step(name, error)` before each step of this thread. `error` is what SQLite would raise, or None."""
    connection = database._Connection
    with (
        mock.patch.object(os, "fsync", _fsync),
        mock.patch.object(connection, "execute", _writing_sql(sqlite3.Connection.execute)),
        mock.patch.object(connection, "executemany", _writing_sql(sqlite3.Connection.executemany)),
    ):
        _current.step = step
        try:
            yield
        finally:
            _current.step = None


def _restore(before, folder):
    # The folder itself stays: it may be the working directory.
    for entry in folder.iterdir():
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        else:
            entry.unlink()
    shutil.copytree(before, folder, symlinks=True, dirs_exist_ok=True)


def _step(name, error=None):
    if step := getattr(_current, "step", None):
        step(name, error)


def _fsync(descriptor):
    """Only a step: a test has no use for waiting on the disk."""
    _step("fsync " + ("folder" if stat.S_ISDIR(os.fstat(descriptor).st_mode) else "file"))


def _writing_sql(execute):
    def guarded(connection, sql, *parameters):
        # A transaction is one step: to fail its start is to fail all of it.
        if not connection.in_transaction and sql.lstrip().upper().startswith(_SQL_WRITES):
            _step(f"sqlite {' '.join(sql.split())[:50]}", sqlite3.OperationalError("database or disk is full"))
        return execute(connection, sql, *parameters)

    return guarded


def _audit(event, arguments):
    if not getattr(_current, "step", None):
        return
    if event == "subprocess.Popen":
        _step(f"run {arguments[1]}")
    elif event in _EVENTS or (event == "open" and arguments[2] & _WRITING and not isinstance(arguments[0], int)):
        path = str(arguments[1 if event == "os.rename" else 0])
        # Python's own bytecode is not the operation's work, and the system frees a dead process's locks.
        if not (path == os.devnull or "__pycache__" in path or path.endswith(".lock") or path.isdigit()):
            _step(f"{event} {path}")


sys.addaudithook(_audit)
