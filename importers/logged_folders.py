"""Finds the folders in which a host's conversations began, for a host that names a project only by a slug."""

import os
from itertools import islice
from pathlib import Path
from typing import Any

import orjson

from .folder import children, is_link

# A transcript names its folder in its first few lines. These bound the search in one that never does.
_OPENING_LINES = 40
_LONGEST_LINE = 1_000_000


def with_repositories(cwd: str) -> set[str]:
    """Return the folder, and the repositories in which it lies."""
    parents = () if os.name == "nt" and cwd.startswith("//") else Path(cwd).parents  # no network share
    return {cwd, *(str(up) for up in parents if os.path.exists(up / ".git"))}


def logged_folders(project: Path) -> set[str]:
    transcripts = (path for path in children(project) if path.suffix == ".jsonl" and not is_link(path))
    return {cwd for path in transcripts if os.path.isfile(path) and (cwd := _first_cwd(path))}


def _first_cwd(transcript: Path) -> str | None:
    try:
        with transcript.open("rb") as file:
            for line in islice(iter(lambda: file.readline(_LONGEST_LINE), b""), _OPENING_LINES):
                if b'"cwd"' in line and isinstance(cwd := parse_object(line).get("cwd"), str):
                    return cwd
    except OSError:
        pass
    return None


def parse_object(data: bytes) -> dict[str, Any]:
    try:
        value = orjson.loads(data.decode("utf-8-sig"))
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}
