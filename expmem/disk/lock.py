"""A lock across threads and processes, which the system releases when its holder dies."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from expmem import limits
from expmem.disk.files import make_folder, store_errors
from expmem.errors import StoreError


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
        import filelock  # slow to import, and a read needs no lock

        make_folder(self.path.parent)
        seconds = limits.LOCK_SECONDS if timeout is None else timeout
        lock = filelock.FileLock(self.path, timeout=seconds, mode=0o600, poll_interval=0.02)
        with store_errors("lock", self.path):
            try:
                lock.acquire()
            except filelock.Timeout:
                raise StoreError(f"another process has held {self.path} for over {seconds:g} seconds") from None
        self._thread.held = True
        try:
            yield
        finally:
            self._thread.held = False
            lock.release()
