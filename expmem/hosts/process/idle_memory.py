"""Returns to the system the memory that an idle process does not need."""

import gc
import sys
from contextlib import suppress

from expmem.core.store import Store
from expmem.disk.database import release_all

_M_ARENA_MAX = -8  # of glibc's malloc.h


def use_one_heap() -> None:
    """Call this before threads start. Otherwise each gets a heap of its own, whose free end `shrink` cannot return."""
    _call_glibc("mallopt", _M_ARENA_MAX, 1)


def shrink(store: Store) -> None:
    """End the model's process, and drop the indexes and SQLite's cached pages."""
    store.embedder.rest()
    store.unload_indexes()
    release_all()
    gc.collect()
    _call_glibc("malloc_trim", 0)


def _call_glibc(function: str, *arguments: int) -> None:
    """Only glibc keeps so much of what was freed."""
    if sys.platform == "linux":
        import ctypes

        with suppress(AttributeError):
            getattr(ctypes.CDLL(None), function)(*arguments)
