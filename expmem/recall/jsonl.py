"""Our own JSON Lines files, which people edit and git merges."""

import codecs
import os
from collections.abc import Iterable
from pathlib import Path

from expmem.disk.files import make_folder, stamp_of, store_errors, sync_folder


def stamp(path: Path) -> str:
    """Return the file's stamp, or "" for a missing file."""
    try:
        return stamp_of(path.stat())
    except (FileNotFoundError, NotADirectoryError):
        return ""


def read_lines(path: Path) -> list[bytes]:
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
