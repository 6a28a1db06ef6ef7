"""A lock across threads and processes, which the system releases when its holder dies."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from expmem import limits
from expmem.disk.files import make_folder, store_errors
from expmem.errors import StoreError

Release = Callable[[], None]

_taken: set[int] = set()  # the descriptors of the locks that this process took without filelock


class Lock:
    """A file lock. A thread that holds it may take it again."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._thread = threading.local()

    @property
    def is_held(self) -> bool:
        """Whether this thread holds the lock."""
        return getattr(self._thread, "held", False)

    @contextmanager
    def held(self, timeout: float | None = None) -> Iterator[None]:
        if self.is_held:
            yield
            return
        release = _take_if_free(self.path) or _wait_for(self.path, limits.LOCK_SECONDS if timeout is None else timeout)
        self._thread.held = True
        try:
            yield
        finally:
            self._thread.held = False
            release()


def _take_if_free(path: Path) -> Release | None:
    """Take the lock as filelock would, if its file exists and nobody holds it.

    That is nearly always so, and filelock takes longer to import than Python takes to start twice.
    """
    if sys.platform == "win32":
        return None
    import fcntl

    try:
        descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK | os.O_NOFOLLOW)
    except OSError:
        return None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        return None
    holder = os.getpid()
    _taken.add(descriptor)

    def release() -> None:
        if os.getpid() == holder:
            _taken.remove(descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_UN)
            os.close(descriptor)

    return release


def _wait_for(path: Path, seconds: float) -> Release:
    import filelock

    make_folder(path.parent)
    lock = filelock.FileLock(path, timeout=seconds, mode=0o600, poll_interval=0.02)
    with store_errors("lock", path):
        try:
            lock.acquire()
        except filelock.Timeout:
            raise StoreError(f"another process has held {path} for over {seconds:g} seconds") from None
    return lock.release


def _drop_inherited() -> None:
    """Close a fork's copies, which would keep a lock held after its holder has died."""
    while _taken:
        os.close(_taken.pop())


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_drop_inherited)
