"""Speeds up a process that lives for about a second, and spends over half of that on imports."""

import gc
import os
import sys

from expmem.light_typing import Any


def trim_start_up() -> None:
    """Skip work that such a process never earns back."""
    gc.disable()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # it would read the metadata of every installed package


def put_off_metadata() -> None:
    """Have importlib.metadata load at its first use.

    It takes as long as two Python starts, and pydantic imports its `entry_points` even with plugins disabled.
    """
    import importlib

    if (name := "importlib.metadata") in sys.modules:
        return

    def real(attribute: str) -> Any:
        if sys.modules.get(name) is stand_in:
            del sys.modules[name]
        return getattr(importlib.import_module(name), attribute)

    stand_in = sys.modules[name] = vars(importlib)["metadata"] = type(sys)(name)
    vars(stand_in).update(__path__=[], __getattr__=real, entry_points=lambda **wanted: real("entry_points")(**wanted))
