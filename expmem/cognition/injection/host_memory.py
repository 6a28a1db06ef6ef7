"""Tells whether a host has given its model a record's words already, from its own memory files."""

import re
from collections.abc import Callable
from functools import cached_property

from expmem.model.record import Record
from expmem.model.redaction import MARK

_LINE_OR_SECRET = re.compile(rf"\n|{re.escape(MARK)}")


class HostMemory:
    def __init__(self, host: str, read: Callable[[], str]) -> None:
        self._host, self._read = host, read

    def holds(self, record: Record) -> bool:
        """Compare words, not paths: a file of the same name may be another machine's, or loaded only in part."""
        if not record.imported_from or record.imported_from.provider != self._host:
            return False
        return all(words in self._loaded for words in map(_words, _LINE_OR_SECRET.split(record.content)))

    @cached_property
    def _loaded(self) -> str:
        return _words(self._read())


def _words(text: str) -> str:
    return "".join(f" {word} " for word in re.findall(r"\w+", text))
