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
    """Equal for processes that would answer alike: of one version, with the same settings in their environment."""
    per_call = ("EXPMEM_HOME", "EXPMEM_OFF")
    settings = sorted(item for item in os.environ.items() if item[0].startswith("EXPMEM_") and item[0] not in per_call)
    return f"{zlib.crc32(ascii((__version__, settings)).encode()):08x}"


def ask(home: str, request: dict[str, Any]) -> dict[str, Any] | None:
    """The answer of the newest warm process that is alive, or None if there is none."""
    folder, wanted = address_folder(home), fingerprint()
    for name in sorted(os.listdir(folder) if os.path.isdir(folder) else (), reverse=True):
        if name.startswith(wanted):
            try:
                answer: dict[str, Any] = json.loads(_exchange(read_address(folder, name), json.dumps(request).encode()))
            except (OSError, EOFError):
                continue
            return answer
    return None


def read_address(folder: str, name: str) -> str:
    with open(os.path.join(folder, name), "rb") as file:
        return os.fsdecode(file.read())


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
