"""Which conversations a log descends from, and so whether it may be captured and what in it is a copy."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from expmem.disk.layout import SCRATCH
from expmem.recall.known_logs import KnownLog
from expmem.recall.log_reader import Header, LogReader, Message
from expmem.recall.marks import Mark, has_mark, marked, set_mark
from expmem.recall.storage import Storage


class Lineage:
    """Traces forks and subagents.

    Good for one capture or backfill. `headers` adds conversations that the library does not know yet.
    """

    def __init__(self, storage: Storage, headers: Mapping[str, Header] | None = None) -> None:
        self._storage = storage
        self._headers = headers or {}
        self._marks: tuple[Mark, ...] = ("private",) if storage.paths.name == SCRATCH else ("private", "scratch")
        self._barred: dict[Path, list[tuple[Header, Path]]] = {}

    def ancestors(self, log: Header | KnownLog, *, forks: bool = True) -> list[str]:
        """Return the conversation itself, then those that started it, nearest first."""
        line = [log.session_id]
        current: Header | KnownLog | None = log
        while current and (source := current.parent or (forks and current.forked_from)) and source not in line:
            line.append(source)
            current = self._headers.get(source) or self._storage.known.get(source)
        return line

    def refusal(self, log: Header | KnownLog, keys: list[str]) -> str | None:
        if mark := self._mark_among(self.ancestors(log)):
            # Passed on, for descendants whose capture will not see this log.
            set_mark(self._storage.home, mark, log.session_id)
            return mark
        storage = self._storage
        barred = storage.refusal(self.ancestors(log, forks=False), keys)
        return barred or storage.visits.refusal(log.session_id, storage.paths.name)

    def twin_refusal(self, host: str, header: Header, path: Path) -> str | None:
        return self._mark_among([twin.session_id for twin, _ in self._twins(host, header, path)])

    def copied_until(self, host: str, header: Header, path: Path) -> float:
        """Return the time of the last message that a fork which does not name its source shares with another log."""
        reader = self._storage.readers[host]
        shared: set[tuple[str, str]] = set()
        for twin, twin_path in self._twins(host, header, path):
            shared.update((message.id, message.text) for message in _messages(reader, twin_path, twin))
        if not shared:
            return 0
        copies = takewhile(lambda message: (message.id, message.text) in shared, _messages(reader, path, header))
        return max((message.at for message in copies), default=0)

    def _mark_among(self, sessions: list[str]) -> Mark | None:
        home = self._storage.home
        return next((mark for mark in self._marks for name in sessions if has_mark(home, mark, name)), None)

    def _twins(self, host: str, header: Header, path: Path) -> list[tuple[Header, Path]]:
        """Return the known or barred logs that open with the same message."""
        if not header.first_message:
            return []
        reader = self._storage.readers[host]
        if path.parent not in self._barred:
            barred = {name for mark in self._marks for name in marked(self._storage.home, mark)}
            barred |= self._storage.forgotten().sessions
            beside = reader.logs_beside(path, barred) if barred else []
            self._barred[path.parent] = list(_with_headers(reader, beside))
        known = [Path(log.path) for log in self._storage.known.opening_with(header.first_message)]
        return [
            (other, other_path)
            for other, other_path in [*self._barred[path.parent], *_with_headers(reader, known)]
            if other.first_message == header.first_message and other.session_id != header.session_id
        ]


def _with_headers(reader: type[LogReader], paths: list[Path]) -> Iterator[tuple[Header, Path]]:
    for path in paths:
        with suppress(OSError):
            if header := reader.read_header(path):
                yield header, path


def _messages(reader: type[LogReader], path: Path, header: Header) -> Iterator[Message]:
    return (item for item in reader.read_whole(path, header) if isinstance(item, Message))
