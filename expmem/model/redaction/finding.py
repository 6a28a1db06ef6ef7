"""What the finders of secrets share."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

MARK = "[REDACTED]"
LONGEST = 200  # no more of a value is judged, which keeps the time linear


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Patterns are compiled at first use, since a hook needs few of them. Chinese text is no part of an ASCII word."""
    return re.compile(pattern, re.ASCII)


def positions(word: str, text: str) -> Iterator[int]:
    """Every place of the word. Trying a pattern only there is many times faster than a search with it."""
    position = text.find(word)
    while position >= 0:
        yield position
        position = text.find(word, position + len(word))
