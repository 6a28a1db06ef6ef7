"""Finds in a query what could name a file, a branch, a commit, an issue or a pull request."""

import re
from typing import NamedTuple

from expmem.model.patterns import lazy_pattern
from expmem.recall.work.reader import NUMBER, WorkKind
from expmem.retrieval.language.tokens import content_terms

_MOST = 5
_HASH = lazy_pattern(r"[0-9a-f]{7,40}", re.IGNORECASE)
_WORD = lazy_pattern(r"[\w./\\@+~\[\]-]+")
# Chinese sets no space between a path and the words around it.
_ASCII_WORD = lazy_pattern(_WORD.pattern, re.ASCII)
# A plain word is a name only when it is the whole query, or is called one.
_LOOKS_LIKE_NAME = lazy_pattern(r"[./_-]\w|\wfile$|^[A-Z]{4,}$")
_CALLED = lazy_pattern(r"(?=\b(?:branch|file) (\w+)|\b(\w+) (?:branch|file)\b)")


class Reference(NamedTuple):
    kind: WorkKind  # "file" for a branch too
    name: str
    share: float  # of the query's words


def references(query: str) -> list[Reference]:
    found: dict[tuple[WorkKind, str], str] = {("number", match[1]): match[0] for match in NUMBER.finditer(query)}
    words = _WORD.findall(query) + ([] if query.isascii() else _ASCII_WORD.findall(query))
    called = {before or after for before, after in _CALLED.findall(query)}
    for word in words:
        name = word.replace("\\", "/").rstrip(".").lstrip("@").removeprefix("./").removeprefix("~")
        if _HASH.fullmatch(name):
            found["commit", name] = word
        elif name and (len(words) == 1 or name in called or _LOOKS_LIKE_NAME.search(name)):
            found["file", name] = word
    whole = len(content_terms(query)) if found else 0
    named = list(found.items())[:_MOST]
    return [Reference(kind, name, len(content_terms(text)) / whole if whole else 1.0) for (kind, name), text in named]
