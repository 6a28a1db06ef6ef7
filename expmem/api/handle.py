"""Ties the life of an open store to the `Memory` objects and parts that use it."""

import os
import threading
import weakref

from expmem.core.call import Call
from expmem.core.store import Store


class StoreHandle:
    """Says whether a store is closed, and closes it when the last object that holds this handle is collected."""

    def __init__(self, store: Store, *, close_when_dropped: bool) -> None:
        self.closed = False
        if close_when_dropped:
            # Not at exit, when a daemon thread may still be using the store.
            weakref.finalize(self, _close_dropped, store, os.getpid()).atexit = False


class StoreUser:
    """The base class of `Memory` and its parts, which reach the store through `_call`."""

    def __init__(self, call: Call, handle: StoreHandle) -> None:
        self._context = call
        self._handle = handle

    @property
    def _call(self) -> Call:
        """The call to hand to a feature. A closed store opens its files again on use, so it now counts as open."""
        self._handle.closed = False
        return self._context


def _close_dropped(store: Store, opened_by: int) -> None:
    if os.getpid() != opened_by:  # a forked child shares the parent's file watches, and must not end them
        return
    if threading.current_thread().daemon:
        # The collector may be running in one of the watcher's own threads, for which closing waits.
        threading.Thread(target=store.close, name="expmem-close", daemon=True).start()
    else:
        store.close()
