"""Durable, atomic writes of private files, and a bound on those that stay open. Standard library only."""

from __future__ import annotations

import errno
import os
import sys
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from expmem import limits
from expmem.errors import InvalidInput, StoreError
from expmem.light_typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from pathlib import Path

T = TypeVar("T")

TEMPORARY = ".expmem-*.tmp"
_WINDOWS_RETRIES = 50


class RecentlyUsed(Generic[T]):
    """Bounds what a process keeps open: all but the `most` items that were used last are passed to `release`.

    It keeps no item alive. `release` may run in any thread, while another uses the item.
    """

    def __init__(self, most: int, release: Callable[[T], None]) -> None:
        self._most, self._release = most, release
        # No lock, which a fork could leave held: each step on the dict is atomic.
        self._items: dict[weakref.ref[T], bool] = {}
        if sys.platform != "win32":  # a child must not release what it shares with its parent
            os.register_at_fork(after_in_child=self._items.clear)

    def note_use(self, item: T) -> None:
        reference = weakref.ref(item)
        self._items.pop(reference, None)
        self._items[reference] = True
        if len(self._items) > self._most:
            self.release_all_but(self._most)

    def release_all_but(self, latest: int) -> None:
        for oldest in list(self._items)[: -latest or None]:
            if self._items.pop(oldest, None) and (idle := oldest()) is not None:
                self._release(idle)


@contextmanager
def store_errors(action: str, path: str | Path) -> Iterator[None]:
    """Turn a full disk or missing rights into one clear line."""
    try:
        yield
    except OSError as error:
        raise StoreError(f"cannot {action} {path}: {error.strerror or error}") from error


def make_folder(folder: Path) -> None:
    """Create the folder and its missing parents, each private to the user."""
    if folder.is_dir():
        return
    if folder.parent != folder:  # on Windows even a root can be missing
        make_folder(folder.parent)
    with store_errors("create", folder):
        folder.mkdir(mode=0o700, exist_ok=True)
        sync_folder(folder.parent)


def sync_folder(folder: Path) -> None:
    """Make a rename or a removal survive a power cut. Windows has no such call."""
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # nor have some network shares
                raise
        finally:
            os.close(descriptor)


def write_file(path: Path, data: bytes, *, keep_mode: bool = False, flush_folder: bool = True) -> None:
    """Replace the file in one step. It is private to the user, unless `keep_mode` keeps an existing file's permissions.

    A batch passes `flush_folder=False` and calls `sync_folder` once.
    """
    make_folder(path.parent)
    temporary = path.with_name(TEMPORARY.replace("*", os.urandom(8).hex()))
    with store_errors("write", path):
        try:
            with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if keep_mode and path.exists():
                temporary.chmod(path.stat().st_mode & 0o7777)
            _retry_on_windows(lambda: os.replace(temporary, path))
        except BaseException:
            with suppress(OSError):
                temporary.unlink()
            raise
        if flush_folder:
            sync_folder(path.parent)


def _retry_on_windows(step: Callable[[], T]) -> T:
    # Windows refuses while a reader or a virus scanner has the file open, or a writer is replacing it.
    for _ in range(_WINDOWS_RETRIES if sys.platform == "win32" else 0):
        with suppress(PermissionError):
            return step()
        time.sleep(0.02)
    return step()


def remove_file(path: Path) -> None:
    with store_errors("remove", path), suppress(FileNotFoundError):
        _retry_on_windows(path.unlink)
        sync_folder(path.parent)


def editor_copies(path: Path) -> list[Path]:
    """Return what editors and merge tools leave beside a file: x.json~, x.json.orig, .x.json.swp, #x.json#."""
    with store_errors("read", path.parent), suppress(FileNotFoundError):
        names = [name for name in os.listdir(path.parent) if name.lstrip(".#").startswith(path.name)]
        return [copy for name in names if (copy := path.with_name(name)).suffix.lower() != ".json" and copy.is_file()]
    return []


def read_file(path: str | Path) -> bytes:
    with _retry_on_windows(lambda: open(path, "rb", buffering=0)) as file:
        if os.fstat(file.fileno()).st_size > limits.FILE_BYTES:
            raise InvalidInput(f"larger than the limit of {limits.FILE_BYTES // 2**20} MB")
        return file.read()


def stamp_of(stat: os.stat_result) -> str:
    """Return a value that differs once the file has been changed or replaced, even by a tool that restores its time."""
    return f"{stat.st_mtime_ns}:{stat.st_ctime_ns}:{stat.st_size}"


@contextmanager
def _entries_of(folder: Path) -> Iterator[Iterator[os.DirEntry[str]]]:
    """List a folder. Through its descriptor, the system need not walk the whole path for each entry's `stat`."""
    if sys.platform == "win32":
        with os.scandir(folder) as entries:
            yield entries
        return
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        with os.scandir(descriptor) as entries:
            yield entries
    finally:
        os.close(descriptor)


def scan_json(folder: Path) -> dict[str, str]:
    """Return the stamp of each JSON file below the folder, by relative path. Links and hidden files are passed over."""
    stamps: dict[str, str] = {}
    pending = [""]
    with store_errors("read", folder):
        while pending:
            prefix = pending.pop()
            with suppress(FileNotFoundError, NotADirectoryError), _entries_of(folder / prefix) as entries:
                for entry in entries:
                    name = entry.name
                    if name[0] == ".":
                        continue
                    if name[-5:].lower() == ".json" and entry.is_file(follow_symlinks=False):
                        try:
                            stamps[prefix + name] = stamp_of(entry.stat())
                        except FileNotFoundError:
                            continue
                    elif entry.is_dir(follow_symlinks=False):
                        pending.append(f"{prefix}{name}/")
    return stamps
