"""The folder where a sync keeps git's objects while it runs. They hold text, so none may outlast it."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from expmem.disk.files import make_folder, store_errors
from expmem.disk.lock import Lock
from expmem.errors import StoreError


def sync_lock(home: Path) -> Lock:
    return Lock(home / "local" / "sync.lock")


@contextmanager
def sync_scratch(home: Path) -> Iterator[Path]:
    """Give the holder of the sync lock an empty private folder, and remove it afterwards."""
    _remove(folder := _folder(home))
    make_folder(folder)
    try:
        yield folder
    finally:
        _remove(folder)


def remove_sync_leftovers(home: Path) -> None:
    """Remove what a killed sync left, which may hold forgotten text. A running sync clears up after itself."""
    if _folder(home).exists():
        with ExitStack() as stack:
            try:
                stack.enter_context(sync_lock(home).held(timeout=0))
            except StoreError:
                return
            _remove(_folder(home))


def _folder(home: Path) -> Path:
    return home / "cache" / "sync"


def _remove(folder: Path) -> None:
    if folder.exists():
        with store_errors("remove", folder):
            for file in folder.glob("*/objects/*/*") if os.name == "nt" else ():
                file.chmod(stat.S_IWRITE)  # git makes them read-only, and Windows then refuses to delete them
            shutil.rmtree(folder)
