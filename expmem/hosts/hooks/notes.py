"""Small facts that one hook leaves for a later one or for the MCP server, each in a file of its own."""

from __future__ import annotations

import _thread
import json
import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path
    from typing import Any

_KEPT_SECONDS = 30 * 24 * 3600


def leave(home: str | Path, topic: str, key: str, value: Any) -> None:
    """Write a note, if that is possible.

    Every reader can do without its note. A store that cannot be written says so itself, and more clearly.
    """
    path = _path(home, topic, key)
    try:
        os.makedirs(home, mode=0o700, exist_ok=True)
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        with open(f"{path}.{os.getpid()}-{_thread.get_ident()}", "w", encoding="ascii") as file:
            json.dump(value, file)
        os.replace(file.name, path)  # Windows refuses this while another hook reads the note
    except OSError:
        return


def read(home: str | Path, topic: str, key: str) -> Any:
    try:
        with open(_path(home, topic, key), "rb") as file:
            return json.load(file)
    except (OSError, ValueError):
        return None


def left_at(home: str | Path, topic: str, key: str) -> float:
    """Return when the note was written, in Unix seconds, or 0 for no note."""
    try:
        return os.path.getmtime(_path(home, topic, key))
    except OSError:
        return 0


def take(home: str | Path, topic: str, key: str) -> Any:
    """Read a note and remove it. Of several processes that try, one gets it."""
    value = read(home, topic, key)
    try:
        os.unlink(_path(home, topic, key))
    except OSError:
        return None
    return value


def sweep(home: str | Path) -> None:
    for folder, _, names in os.walk(_folder(home)):
        for path in (os.path.join(folder, name) for name in names):
            try:
                if os.path.getmtime(path) < time.time() - _KEPT_SECONDS:
                    os.unlink(path)
            except OSError:
                continue


def _folder(home: str | Path) -> str:
    return os.path.join(home, "local", "hosts", "notes")


def _path(home: str | Path, topic: str, key: str) -> str:
    # Keys come from the host, and must not choose a path.
    name = "".join(letter if letter.isascii() and letter.isalnum() else "-" for letter in key[-120:])
    return os.path.join(_folder(home), f"{topic}-{name}.json")
