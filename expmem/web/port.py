"""Takes a loopback port, or finds out who has it. No byte is ever sent to a program that holds it."""

import errno
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from expmem.disk.lock import Lock
from expmem.errors import ExpmemError, StoreError

LOOPBACK = "127.0.0.1"


@contextmanager
def claim(home: Path, port: int) -> Iterator[socket.socket | None]:
    """Yield the listening socket, or None where this store's own server has the port.

    A server holds a lock in its store for as long as it listens, which is how it is told from any other program.
    """
    serving = Lock(home / "local" / f"server-{port}.lock")
    with ExitStack() as stack:
        with Lock(home / "local" / "server-start.lock").held():  # nobody looks between the binding and the locking
            if listener := _listen(port):
                stack.enter_context(listener)
                stack.enter_context(serving.held())
            elif _is_free(serving):
                raise ExpmemError(
                    f"port {port} is in use by another program, or by the server of another store: "
                    "choose another with --port"
                )
        yield listener


def _listen(port: int) -> socket.socket | None:
    try:
        # It sets SO_REUSEADDR on POSIX only: on Windows that option would take the port from its holder.
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            return None
        raise ExpmemError(f"cannot listen on port {port}: {error.strerror}") from None


def _is_free(lock: Lock) -> bool:
    try:
        with lock.held(timeout=0):
            return True
    except StoreError:
        return False
