"""Returns to the system the memory that an idle process does not need."""

import gc
import sys
from contextlib import suppress

from expmem.core.store import Store
from expmem.disk.database import release_all


def shrink(store: Store) -> None:
    """End the model's process, and drop SQLite's cached pages. The indexes stay: they are small, and slow to load."""
    store.embedder.rest()
    release_all()
    gc.collect()
    if sys.platform == "linux":
        import ctypes

        with suppress(AttributeError):  # only glibc has it, and only glibc keeps so much of what was freed
            ctypes.CDLL(None).malloc_trim(0)
