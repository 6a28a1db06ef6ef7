"""Lists and reads the files of a memory folder, without following links out of it."""

import os
import re
import stat
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from expmem import Draft, SourceFile

from . import limits
from .markdown import tidy

# Windows junctions lead elsewhere as symbolic links do, but are not reported as links.
_JUNCTION = 0xA0000003
_LINK = "it is a link, and links are not followed"


class Unreadable(Exception):
    """A file cannot be read. The message says why."""


def is_link(path: Path) -> bool:
    try:
        status = path.lstat()
    except OSError:
        return False
    return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION


def report_link(link: Path, flag: str) -> SourceFile:
    """Report a memory folder that is behind a link, with the flag that makes the import read it."""
    return SourceFile(link, reason=f"{_LINK}; to read it, pass {flag}", failed=True)


def children(folder: Path) -> list[Path]:
    """Return a folder's entries in order, or none if it is missing or cannot be listed."""
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def walk(folder: Path) -> list[Path]:
    """Return every file below a folder. A link, or a hidden or unlistable folder, is returned but not entered."""
    found, waiting = [], [folder]
    while waiting:
        current = waiting.pop()
        try:
            with os.scandir(current) as entries:
                are_folders = {current / entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
        except OSError:
            found.append(current)
            continue
        for path, is_folder in are_folders.items():
            enter = is_folder and not path.name.startswith(".") and not is_link(path)
            (waiting if enter else found).append(path)
    return sorted(found)


def read_text(path: Path, most_bytes: int) -> str:
    try:
        if is_link(path):
            raise Unreadable(_LINK)
        if re.search("[\ud800-\udfff]", str(path)):
            raise Unreadable("its name is not UTF-8; rename it")
        if not path.is_file():
            raise Unreadable("the folder cannot be listed" if path.is_dir() else "it is not a regular file")
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
        if len(data) > most_bytes:
            raise Unreadable(f"it is larger than the limit of {most_bytes // 2**20} MB")
        text = data.decode("utf-8-sig", errors="replace")
    except OSError as error:
        raise Unreadable(f"it cannot be read: {error.strerror}") from None
    # A stray NUL is one more bad byte.
    if "\0" in text and text.count("\0") + text.count("\ufffd") > len(text) / 10:
        raise Unreadable("it holds NUL bytes, so it is binary or UTF-16; save the file as UTF-8")
    return text.replace("\0", "\ufffd").replace("\r\n", "\n").replace("\r", "\n")


def read_markdown(path: Path, parse: Callable[[str], Sequence[Draft]], if_none: str = "it is empty") -> SourceFile:
    """Read one Markdown file, and return its drafts or the reason why it has none."""
    if path.name.startswith("."):
        return SourceFile(path, reason="it is hidden")
    if path.suffix.lower() != ".md" and os.path.isfile(path):
        return SourceFile(path, reason="it is not a Markdown file")
    try:
        text = read_text(path, limits.MARKDOWN_BYTES)
        if text.count("\n") > limits.MARKDOWN_LINES:
            raise Unreadable(f"it is longer than the limit of {limits.MARKDOWN_LINES:,} lines")
        modified = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    except (Unreadable, OSError) as error:
        return SourceFile(path, reason=str(error), failed=True)
    drafts = [replace(draft, written_at=draft.written_at or modified) for draft in parse(tidy(text))]
    return SourceFile(path, drafts, reason=None if drafts else if_none)
