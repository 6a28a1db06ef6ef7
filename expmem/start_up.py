"""Speeds up a process that lives for about a second, and spends over half of that on imports."""

import gc
import os


def trim_start_up() -> None:
    """Skip work that such a process never earns back."""
    gc.disable()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # it would read the metadata of every installed package
