"""How full a conversation's context was over time. Its host's log has every count, and hooks see only some."""

import threading
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from expmem.recall.log_reader import Fill, LogReader
from expmem.recall.storage import Storage

MOST_POINTS = 400


class Point(NamedTuple):
    at: float
    used: int | None  # None for a compaction
    limit: int | None  # where the host compacts. Only a hook learns that


class _FollowedLog:
    """A log's counts. It is read on from where it was left, since an open page asks again and again."""

    def __init__(self, reader: type[LogReader], path: Path) -> None:
        self._reader, self._file = reader, reader.log_file(path)
        self._reading = threading.Lock()
        self._seal = 0
        self._fills: list[Fill] = []

    def fills(self) -> list[Fill]:
        with self._reading:
            if self._file.seal() != self._seal:  # the host has rewritten it
                self._file, self._fills = self._reader.log_file(self._file.path), []
            self._fills += filter(None, map(self._reader.fill_at, self._file))
            self._seal = self._file.seal()
            return list(self._fills)


_followed = lru_cache(maxsize=8)(_FollowedLog)


def logged_fills(storage: Storage, session_id: str) -> list[Fill]:
    if log := storage.known.get(session_id):
        reader = storage.readers[log.host]
        with suppress(OSError):
            return _followed(reader, reader.follow(Path(log.path))).fills()
    return []


def pressure_points(fills: Sequence[Fill], events: Sequence[dict[str, Any]]) -> list[Point]:
    """Return the log's counts and compactions, or the hooks' `events` where the log has no count."""
    noted = [Point(e["at"], e.get("used"), e.get("limit")) for e in events if e["type"] in ("pressure", "compaction")]
    if not any(fill.used for fill in fills):
        return _thinned(noted)
    limits = [point for point in noted if point.limit]
    points: list[Point] = []
    for at, used, compacted in fills:
        limit = limits[max(bisect_right(limits, at, key=lambda point: point.at) - 1, 0)].limit if limits else None
        if compacted:
            points.append(Point(at, None, limit))
        if used and not (points and points[-1].used == used):  # a reply has several lines
            points.append(Point(at, used, limit))
    return _thinned(points)


def _thinned(points: list[Point]) -> list[Point]:
    """Keep evenly spaced points, the last, and each compaction with the counts on either side of it."""
    step = -(-len(points) // MOST_POINTS)
    kept = {n + side for n, point in enumerate(points) if point.used is None for side in (-1, 0, 1)}
    return [point for n, point in enumerate(points) if n % step == 0 or n in kept or n == len(points) - 1]
