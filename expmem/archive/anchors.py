"""Ties a record to the files that it is about."""

import os
from collections.abc import Iterable
from pathlib import Path

from expmem.archive.path_patterns import is_pattern
from expmem.disk.files import read_file
from expmem.disk.paths import path_from
from expmem.errors import InvalidInput
from expmem.model.ids import text_hash
from expmem.model.record import Anchor, RecordFile


def relative_to_workspace(root: Path, path: str) -> str | None:
    """Return the path as an anchor spells it, or None if it leads out of the workspace, even by a link."""
    try:
        whole = path_from(str(root), path)
        return Path(whole).resolve().relative_to(root).as_posix() if whole else None
    except (ValueError, OSError, RuntimeError):
        return None


def make_anchors(root: Path | None, paths: Iterable[str], *, for_guard: bool) -> list[Anchor]:
    """Return an anchor for each path. A guard may name a file that does not exist yet."""
    return [_make_anchor(root, path, for_guard) for path in dict.fromkeys(paths)]


def _make_anchor(root: Path | None, path: str, may_be_missing: bool) -> Anchor:
    """Return the anchor of a file, a folder or a glob. Only a file that exists has a hash."""
    unhashed = may_be_missing or is_pattern(path)
    if root is None:
        if unhashed and not os.path.isabs(path) and ".." not in path.split("/") and not path.startswith("~"):
            return Anchor(path=path.removeprefix("./") or "**")
        raise InvalidInput(
            "an anchor needs a workspace that is a folder on this machine; without one, give a glob or a folder/"
        )
    relative = None if path.startswith("~/") else relative_to_workspace(root, path)
    if relative is None:
        raise InvalidInput(f"cannot anchor {path}: it is outside the workspace {root}")
    if path.strip() and (os.path.isdir(root / relative) or path.endswith("/")):
        return Anchor(path="**" if relative == "." else f"{relative}/")
    if not (digest := file_hash(root, relative)) and not (unhashed and path.strip()):
        raise InvalidInput(f"cannot anchor {path}: no such file in {root}, or it is too large")
    return Anchor(path=relative, sha256=digest)


def names_one_file(anchor: Anchor) -> bool:
    return bool(anchor.sha256) or not is_pattern(anchor.path)


def files_to_follow(record: RecordFile) -> list[str]:
    """Return the anchored files that exist or once did. A guard may name one that is yet to come."""
    return [one.path for one in record.anchors if one.sha256 or (names_one_file(one) and not record.guard)]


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
    now = ((anchor, file_hash(root, anchor.path)) for anchor in anchors if names_one_file(anchor))
    return [anchor.path for anchor, digest in now if digest is None or anchor.sha256 not in (None, digest)]
