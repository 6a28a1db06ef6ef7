"""Reads token counts from the end of a host's log. Standard library only: it runs after each tool call."""

import json
import os
from collections.abc import Callable, Iterator

from expmem.light_typing import Any, BinaryIO, NamedTuple

_FIRST_BLOCK = 32 * 1024
_MAX_TAIL = 32 * 1024 * 1024


class TokenCount(NamedTuple):
    used: int
    # None where the log does not name it.
    window: int | None = None
    # Names a compaction that no reply has followed yet.
    compaction: str | None = None
    model: str = ""


def read_tail(path: str | os.PathLike[str], read: Callable[[BinaryIO], TokenCount | None]) -> TokenCount | None:
    """Open a log for a host's `read`. A log that cannot be opened has no count."""
    try:
        with open(path, "rb") as file:
            return read(file)
    except OSError:
        return None


def events_backwards(file: BinaryIO, markers: tuple[bytes, ...]) -> Iterator[Any]:
    """Parse, last first, the lines that contain one of the markers."""
    end = position = file.seek(0, os.SEEK_END)
    block, partial = _FIRST_BLOCK, b""
    while position and end - position < _MAX_TAIL:
        size = min(block, position)
        position = file.seek(position - size)
        lines = (file.read(size) + partial).split(b"\n")
        partial = lines.pop(0) if position else b""
        block *= 2
        for line in reversed(lines):
            if any(marker in line for marker in markers):
                try:
                    event = json.loads(line)
                except (ValueError, RecursionError):
                    continue
                if isinstance(event, dict):
                    yield event


def value_at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def count_at(value: Any, *keys: str) -> int:
    found = value_at(value, *keys)
    return found if isinstance(found, int) and found > 0 else 0
