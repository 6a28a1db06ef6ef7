"""Ties a record to the files that it is about."""

import os
from pathlib import Path

from expmem.disk.files import read_file
from expmem.errors import InvalidInput
from expmem.model.ids import text_hash
from expmem.model.record import Anchor


def relative_to_workspace(root: Path, path: str) -> str | None:
    """Return the path as an anchor spells it, or None if it leads out of the workspace, even by a link."""
    try:
        return (root / path).resolve().relative_to(root).as_posix()
    except (ValueError, OSError, RuntimeError):
        return None


def make_anchor(root: Path | None, path: str) -> Anchor:
    if root is None:
        raise InvalidInput("an anchor needs a workspace that is a folder on this machine")
    relative = relative_to_workspace(root, path)
    if relative is None:
        raise InvalidInput(f"cannot anchor {path}: it is outside the workspace {root}")
    if os.path.isdir(root / relative):
        raise InvalidInput(f"cannot anchor {path}: it is a folder: name a file, or give it as the scope")
    if not (digest := file_hash(root, relative)):
        raise InvalidInput(f"cannot anchor {path}: no such file in {root}, or it is too large")
    return Anchor(path=relative, sha256=digest)


def read_workspace_file(root: Path, path: str) -> bytes | None:
    """Return the file's bytes with CRLF read as LF, since a changed line ending is no change."""
    relative = relative_to_workspace(root, path)
    try:
        if relative and (root / relative).is_file():
            return read_file(root / relative).replace(b"\r\n", b"\n")
    except (OSError, InvalidInput):
        pass
    return None


def file_hash(root: Path, path: str) -> str | None:
    data = read_workspace_file(root, path)
    return None if data is None else text_hash(data)


def stale_paths(root: Path, anchors: list[Anchor]) -> list[str]:
    """Return the anchored files that have changed or gone.

    An anchor written by hand without a hash only needs its file.
    """
    now = ((anchor, file_hash(root, anchor.path)) for anchor in anchors)
    return [anchor.path for anchor, digest in now if digest is None or anchor.sha256 not in (None, digest)]
