"""Answering hooks from a process that already holds the model and the indexes."""

import contextlib
import json
import os
import secrets
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Client, Listener
from pathlib import Path
from typing import Any

import expmem
from expmem.disk.files import make_folder
from expmem.errors import ExpmemError
from expmem.hosts.error_log import describe, log_failure
from expmem.hosts.hooks.warm_client import GREETING, address_folder, fingerprint, read_address

Handler = Callable[[dict[str, Any]], dict[str, Any]]

_MAX_REQUEST_BYTES = 16 << 20
# Lasting ones, as each has connections to the store's databases. A hook that none of them greets works alone.
_THREADS = 1 if sys.platform == "win32" else 3  # a named pipe's listener is not safe for several
# A socket's whole path may take 104 bytes on macOS and 108 on Linux.
_MAX_FOLDER_BYTES = 70


class _Outdated(Exception):
    """This process no longer runs what is installed."""


class _Installation:
    """expmem's code, as it was on disk when this process started. An upgrade need not change the version."""

    def __init__(self) -> None:
        files = [expmem.__file__, *map(str, Path(expmem.__file__).parent.rglob("*.py"))]
        self._stamps = {file: _stamp(file) for file in files}

    def was_replaced(self) -> bool:
        """Look at one file, which is enough after an installer: it writes them all."""
        return _stamp(expmem.__file__) != self._stamps[expmem.__file__]

    def has_changed(self) -> bool:
        return any(_stamp(file) != stamp for file, stamp in self._stamps.items())


def _stamp(file: str) -> tuple[int, int, int] | None:
    try:
        stat = os.stat(file)
    except OSError:
        return None
    return stat.st_ino, stat.st_size, stat.st_mtime_ns


@contextlib.contextmanager
def listening(home: Path, handler: Handler) -> Iterator[None]:
    """Answer hooks with `handler`, until the block ends or expmem's installation changes."""
    folder = Path(address_folder(str(home)))
    make_folder(folder)
    _sweep(folder)
    address = _new_address()
    entry = folder / f"{fingerprint()}-{time.time_ns()}-{os.getpid()}"
    installation = _Installation()
    sessions: set[str | None] = set()

    def answer(request: dict[str, Any]) -> dict[str, Any]:
        # Looking at every file would slow a hook down, so that is done where a conversation begins.
        begins = request.get("event") == "start" or request.get("session_id") not in sessions
        sessions.add(request.get("session_id"))
        is_outdated = installation.has_changed if begins else installation.was_replaced
        try:
            if not is_outdated():
                return handler(request)
        except Exception as error:
            # An ImportError means that a library was removed or replaced under this process.
            if not isinstance(error, ImportError) and not installation.has_changed():
                raise
        entry.unlink(missing_ok=True)
        raise _Outdated

    try:
        with Listener(address, backlog=64) as listener:
            for _ in range(_THREADS):
                threading.Thread(target=_accept, args=(listener, answer, home), name="expmem-warm", daemon=True).start()
            entry.write_bytes(os.fsencode(address))
            yield
    finally:
        _withdraw(entry, address)


def _new_address() -> str:
    if sys.platform == "win32":
        return rf"\\.\pipe\expmem-{secrets.token_hex(16)}"
    # Not in the store, whose path can be too long for a socket and whose file system may have none.
    parent = None if len(os.fsencode(tempfile.gettempdir())) <= _MAX_FOLDER_BYTES else "/tmp"
    return os.path.join(tempfile.mkdtemp(prefix="expmem-", dir=parent), "hooks.sock")


def _sweep(folder: Path) -> None:
    """Clear up after processes that were killed."""
    for entry in folder.iterdir():
        with contextlib.suppress(OSError, ValueError):
            if address := read_address(entry):
                try:
                    _knock(address)
                except (FileNotFoundError, ConnectionRefusedError):
                    _withdraw(entry, address)


def _knock(address: str) -> None:
    if sys.platform == "win32":
        Client(address).close()
    else:
        with socket.socket(socket.AF_UNIX) as channel:
            channel.setblocking(False)  # or a suspended process, once its queue is full, would stop this one too
            channel.connect(address)


def _withdraw(entry: Path, address: str) -> None:
    with contextlib.suppress(OSError):
        entry.unlink(missing_ok=True)
        if Path(address).name == "hooks.sock":
            Path(address).unlink(missing_ok=True)
            Path(address).parent.rmdir()


def _accept(listener: Listener, handler: Handler, home: Path) -> None:
    with contextlib.suppress(OSError):  # the listener was closed
        while True:
            with contextlib.suppress(ConnectionAbortedError):  # how macOS reports a hook that did not wait
                _answer(listener.accept(), handler, home)


def _answer(connection: Any, handler: Handler, home: Path) -> None:
    with connection, contextlib.suppress(OSError, EOFError):  # the hook has gone
        connection.send_bytes(GREETING)
        request = connection.recv_bytes(_MAX_REQUEST_BYTES)
        try:
            answer = handler(json.loads(request))
        except _Outdated:  # with no answer, the hook asks the next process or works alone
            return
        except Exception as error:  # the hook logs the cause, and counts it as its own failure
            if not isinstance(error, ExpmemError):
                log_failure(home, "mcp", error)  # only this process has the traceback
            answer = {"error": describe(error)}
        connection.send_bytes(json.dumps(answer).encode())
