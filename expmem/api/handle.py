"""Ties the life of an open store to the `Memory` objects and parts that use it."""

import inspect
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any, Protocol

from expmem.api.open_users import OPEN_USERS
from expmem.core.call import Call
from expmem.core.store import Store


class Handle(Protocol):
    """What a `Memory` shares with its parts and its scoped memories."""

    closed: bool

    @property
    def home(self) -> Path: ...

    @property
    def store(self) -> Store:
        """The store, for a thread that is inside `in_use`."""

    def in_use(self) -> AbstractContextManager[object]:
        """Keep the store open for one call."""

    def close(self) -> None: ...


class StoreHandle:
    """The handle of an owner's store, which it can close when the last object that holds it is collected."""

    def __init__(self, store: Store, *, close_when_dropped: bool) -> None:
        self.store = store
        self.home = store.home
        self.closed = False
        self._calls = 0
        self._counting = threading.RLock()  # a signal's handler may close the store
        if close_when_dropped:
            self._close_when_dropped(in_background=False)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with self._counting:
            self._calls += 1
            self.closed = False  # a closed store opens its files again on use
        try:
            yield
        finally:
            with self._counting:
                self._calls -= 1
                if self.closed and not self._calls:
                    _close(self.store)

    def close(self) -> None:
        """Close the store, or leave that to the last of the calls that are running."""
        with self._counting:
            self.closed = True
            if not self._calls:
                _close(self.store)

    def never_block_when_dropped(self) -> None:
        """Have the store closed in a thread of its own, since an event loop may drop the last reference."""
        self._finalizer.detach()
        self._close_when_dropped(in_background=True)

    def _close_when_dropped(self, *, in_background: bool) -> None:
        self._finalizer = weakref.finalize(self, _close_dropped, self.store, os.getpid(), in_background)
        self._finalizer.atexit = False  # when a daemon thread may still be using the store


class UserHandle:
    """The handle of one end user's store. It holds nothing open, so a program may keep any number of them."""

    __slots__ = ("_folder", "_owner", "closed")

    def __init__(self, owner: StoreHandle, folder: Path) -> None:
        self._owner = owner
        self._folder = str(folder)  # a fraction of the size of a Path
        self.closed = False

    @property
    def home(self) -> Path:
        return Path(self._folder)

    @property
    def store(self) -> Store:
        return OPEN_USERS.held(self._owner.store, self._folder)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self.closed = False
        with self._owner.in_use(), OPEN_USERS.holding(self._owner.store, self._folder):
            yield

    def close(self) -> None:
        self.closed = True
        OPEN_USERS.close_idle(self._owner.store, self._folder)


class StoreUser:
    """The base class of `Memory` and its parts. Each public method keeps the store open, and reaches it by `_call`."""

    def __init__(self, call: Call, handle: Handle) -> None:
        no_store: Any = None  # a user's store is closed and replaced between calls, and must not be kept alive
        self._context = replace(call, store=no_store)
        self._handle = handle

    def __init_subclass__(cls) -> None:
        for name, member in list(vars(cls).items()):
            if inspect.isfunction(member) and not name.startswith("_") and name != "close":
                setattr(cls, name, _keeping_open(member))

    @property
    def _call(self) -> Call:
        """The call to hand to a feature."""
        return replace(self._context, store=self._handle.store)


def _keeping_open(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def with_open_store(self: StoreUser, /, *arguments: Any, **options: Any) -> Any:
        with self._handle.in_use():
            return method(self, *arguments, **options)

    return with_open_store


def _close(store: Store) -> None:
    OPEN_USERS.close_idle(store)
    store.close()


def _close_dropped(store: Store, opened_by: int, in_background: bool) -> None:
    if os.getpid() != opened_by:  # a forked child shares the parent's file watches, and must not end them
        return
    # The collector may be running in one of the watcher's own threads, for which closing waits.
    if in_background or threading.current_thread().daemon:
        threading.Thread(target=_close, args=(store,), name="expmem-close", daemon=True).start()
    else:
        _close(store)
