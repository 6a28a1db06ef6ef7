"""Marks on conversations whose logs must be left alone. Standard library only: hooks set them."""

import hashlib
from functools import lru_cache
from pathlib import Path
from typing import Literal

from expmem.disk.files import write_file

Mark = Literal["private", "scratch"]


def mark_private(home: Path, session_id: str) -> None:
    """Mark a conversation so that no library captures it, its subagents or its forks."""
    set_mark(home, "private", session_id)


def mark_scratch(home: Path, session_id: str) -> None:
    """Mark a conversation so that only the scratch library captures it from now on."""
    set_mark(home, "scratch", session_id)


def is_private(home: Path, session_id: str) -> bool:
    return has_mark(home, "private", session_id)


def has_mark(home: Path, mark: Mark, session_id: str) -> bool:
    return _path(home, mark, session_id).exists()


def set_mark(home: Path, mark: Mark, session_id: str) -> None:
    path = _path(home, mark, session_id)
    if not path.exists():
        write_file(path, session_id.encode(errors="replace"))


def marked(home: Path, mark: Mark) -> list[str]:
    """Return the conversations that carry a mark."""
    return [path.read_bytes().decode(errors="replace") for path in (home / "local" / mark).glob("*.mark")]


@lru_cache(maxsize=64)  # every call asks, and making paths is slow
def _path(home: Path, mark: Mark, session_id: str) -> Path:
    # Hashed, so that no session id can choose a path.
    name = hashlib.sha256(session_id.encode(errors="replace")).hexdigest()[:32]
    return home.joinpath("local", mark, f"{name}.mark")
