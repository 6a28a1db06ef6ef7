"""Asking a warm process to answer a hook.

Each `expmem mcp` leaves the address of its socket or named pipe in `local/warm/`. Every hook runs this module, so it
imports next to nothing.
"""

from __future__ import annotations

import json
import os
import sys
import zlib

from expmem import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

GREETING = b"ready"
# A process that was suspended with its host still accepts connections, but never greets.
_GREETING_SECONDS = 0.5


def address_folder(home: str) -> str:
    return os.path.join(home, "local", "warm")


def fingerprint() -> str:
    """Return a value that is equal for processes that would answer alike: one installation, and the same settings."""
    per_call = ("EXPMEM_HOME", "EXPMEM_OFF")
    settings = sorted(item for item in os.environ.items() if item[0].startswith("EXPMEM_") and item[0] not in per_call)
    return f"{zlib.crc32(ascii((__version__, sys.prefix, __file__, settings)).encode()):08x}"


def ask(home: str, request: dict[str, Any]) -> dict[str, Any] | None:
    """Return the answer of the first warm process that is awake, or None if there is none."""
    for entry in _entries(home):
        try:
            answer: dict[str, Any] = json.loads(_exchange(read_address(entry), json.dumps(request).encode()))
        except TimeoutError:
            _ask_last(entry)
        except (OSError, EOFError):
            continue
        else:
            return answer
    return None


def read_address(entry: str | os.PathLike[str]) -> str:
    with open(entry, "rb") as file:
        return os.fsdecode(file.read())


def _entries(home: str) -> list[str]:
    """Return the address files of warm processes, oldest first: that one has the model and the indexes loaded."""
    wanted = fingerprint()
    try:
        found = [entry for entry in os.scandir(address_folder(home)) if entry.name.startswith(wanted)]
        return [entry.path for entry in sorted(found, key=lambda entry: entry.stat().st_mtime_ns)]
    except OSError:
        return []


def _ask_last(entry: str) -> None:
    """Put a process at the end of the line, so that one suspended host does not slow down the others' hooks."""
    try:
        os.utime(entry)
    except OSError:
        return


if sys.platform == "win32":

    def _exchange(address: str, message: bytes) -> bytes:
        from multiprocessing.connection import Client

        with Client(address) as pipe:
            if not pipe.poll(_GREETING_SECONDS):
                raise TimeoutError
            pipe.recv_bytes()
            pipe.send_bytes(message)
            return pipe.recv_bytes()

else:
    # The messages of multiprocessing.connection, each after its length. That module takes as long to import as
    # Python takes to start, and `socket` a third of that.
    import _socket

    def _exchange(address: str, message: bytes) -> bytes:
        if os.stat(address).st_uid != os.getuid():
            raise PermissionError(f"{address} belongs to another user")
        channel = _socket.socket(_socket.AF_UNIX)
        try:
            channel.settimeout(_GREETING_SECONDS)
            channel.connect(address)
            _receive(channel, 4 + len(GREETING))
            channel.settimeout(None)
            channel.sendall(len(message).to_bytes(4) + message)
            return _receive(channel, int.from_bytes(_receive(channel, 4)))
        finally:
            channel.close()

    def _receive(channel: _socket.socket, size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (more := channel.recv(size - len(data))):
                raise EOFError
            data += more
        return data
