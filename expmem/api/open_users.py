"""The few end users' stores that a process keeps open, however many users it serves."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from expmem import limits
from expmem.api.user_store import UserStore, erase_folder
from expmem.core.store import Store
from expmem.errors import StoreError

_MOST_IDLE = 8  # each has up to eight SQLite files, of which a process keeps 64 open

_Key = tuple[Store, str]  # the owner's store, and the user's folder


class _ThisThread(threading.local):
    def __init__(self) -> None:
        self.stores: dict[_Key, UserStore] = {}


class OpenUsers:
    """Opens a user's store for a call, and closes those that were used longest ago. None is closed in mid-call."""

    def __init__(self) -> None:
        self._reset()
        if sys.platform != "win32":  # a child must not use or close what it shares with its parent
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._changed = threading.Condition()
        self._stores: dict[_Key, UserStore] = {}  # the least recently used first
        self._busy: dict[str, int] = {}  # by folder, the threads that are using or closing it
        self._erasing: set[str] = set()
        self._thread = _ThisThread()

    def held(self, owner: Store, folder: str) -> UserStore:
        """Return the store that this thread is `holding`."""
        return self._thread.stores[owner, folder]

    @contextmanager
    def holding(self, owner: Store, folder: str) -> Iterator[None]:
        key, held = (owner, folder), self._thread.stores
        if key in held:  # one public method has called another
            yield
            return
        with self._changed:
            self._changed.wait_for(lambda: folder not in self._erasing)
            store = self._stores.pop(key, None) or UserStore(owner, Path(folder))
            self._stores[key] = held[key] = store
            self._count(folder, 1)
        try:
            yield
            store.embed_written()
        finally:
            del held[key]
            with self._changed:
                self._count(folder, -1)
                surplus = self._take(self._idle()[:-_MOST_IDLE])
            self._close(surplus)

    def close_idle(self, owner: Store, folder: str | None = None) -> None:
        """Close the store of one user, or of all of this owner's. One that a thread is using stays open."""
        with self._changed:
            stores = self._take([key for key in self._idle() if key[0] is owner and folder in (None, key[1])])
        self._close(stores)

    def erase(self, folder: str) -> bool:
        """Remove a user's store once its calls have ended. New calls wait, and then find it empty."""
        with self._changed:
            self._changed.wait_for(lambda: folder not in self._erasing)
            self._erasing.add(folder)
        try:
            with self._changed:
                if not self._changed.wait_for(lambda: folder not in self._busy, limits.LOCK_SECONDS):
                    raise StoreError(f"another thread has used {folder} for over {limits.LOCK_SECONDS:g} seconds")
                stores = self._take([key for key in self._idle() if key[1] == folder])
            self._close(stores)
            return erase_folder(Path(folder))
        finally:
            with self._changed:
                self._erasing.remove(folder)
                self._changed.notify_all()

    def _idle(self) -> list[_Key]:
        # A copy, since the garbage collector may close an owner at any point.
        return [key for key in list(self._stores) if key[1] not in self._busy]

    def _take(self, keys: list[_Key]) -> list[UserStore]:
        """Hand stores over to `_close`, which is slow and so runs outside the lock."""
        stores = [store for key in keys if (store := self._stores.pop(key, None))]
        for store in stores:
            self._count(str(store.home), 1)
        return stores

    def _close(self, stores: list[UserStore]) -> None:
        try:
            for store in stores:
                store.close()
        finally:
            with self._changed:
                for store in stores:
                    self._count(str(store.home), -1)

    def _count(self, folder: str, change: int) -> None:
        if threads := self._busy.pop(folder, 0) + change:
            self._busy[folder] = threads
        else:
            self._changed.notify_all()


OPEN_USERS = OpenUsers()
