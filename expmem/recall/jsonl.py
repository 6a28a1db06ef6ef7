"""Our own JSON Lines files, which people edit and git merges."""

import codecs
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from expmem import limits
from expmem.disk.files import make_folder, stamp_of, store_errors, sync_folder, write_file
from expmem.errors import StoreError


def stamp(path: Path) -> str:
    """Return the file's stamp, or "" for a missing file."""
    try:
        return stamp_of(path.stat())
    except (FileNotFoundError, NotADirectoryError):
        return ""


def too_large(path: Path) -> str | None:
    """Return a message if the file is too large to read."""
    with store_errors("read", path), suppress(FileNotFoundError, NotADirectoryError):
        if path.stat().st_size > limits.DAY_FILE_BYTES:
            return f"{path} is larger than the limit of {limits.DAY_FILE_BYTES / 2**20:g} MB"
    return None


def write_lines(path: Path, lines: Iterable[bytes]) -> None:
    write_file(path, b"".join(line + b"\n" for line in lines))


def read_lines(path: Path) -> list[bytes]:
    if refusal := too_large(path):
        raise StoreError(refusal)
    with store_errors("read", path):
        try:
            return path.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines()
        except (FileNotFoundError, NotADirectoryError):
            return []


def append_lines(path: Path, lines: Iterable[bytes]) -> None:
    """Append the lines, which are on disk when this returns. The caller holds the lock."""
    make_folder(path.parent)
    data = b"".join(line + b"\n" for line in lines)
    with store_errors("write", path), open(path, "a+b", buffering=0, opener=_open_private) as file:
        size = file.seek(0, os.SEEK_END)
        if size:
            file.seek(-1, os.SEEK_END)
            # An editor or a crash may have left the last line open.
            if file.read(1) != b"\n":
                data = b"\n" + data
        try:
            while data:
                data = data[file.write(data) :]
            os.fsync(file.fileno())
        except OSError:
            # A full disk must not leave half a line.
            file.truncate(size)
            raise
        if not size:
            sync_folder(path.parent)


def _open_private(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)
