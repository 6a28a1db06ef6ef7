"""Reads a host's settings from JSON that may have comments. Standard library only: hooks use it."""

import json
import re
from collections.abc import Iterable
from typing import Any

from expmem import limits
from expmem.hosts.hooks.log_tail import value_at

_STRING_OR_COMMENT = r'("(?:[^"\\\n]|\\.)*+")|//[^\n]*|/\*[\s\S]*?\*/'


def without_comments(text: str) -> str:
    """Blank the comments out, so that all else keeps its line and column."""
    return re.sub(_STRING_OR_COMMENT, lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)


def setting(files: Iterable[str], *keys: str) -> Any:
    """Return the value from the first file that has one. A file that cannot be read has none."""
    for path in files:
        try:
            with open(path, encoding="utf-8-sig") as file:
                text = file.read(limits.FILE_BYTES)
            value = value_at(json.loads(without_comments(text)), *keys) if keys[-1] in text else None
        except (OSError, ValueError, RecursionError):
            continue
        if value is not None:
            return value
    return None
