"""Detects that the files of a source have changed and are no longer being written."""

import time
from collections.abc import Iterator, Mapping

from expmem.importing.imports import source_folder, source_stamp

_PAUSE_SECONDS = 0.5
_RETRY_SECONDS = 10.0
# However many files there are, looking at them takes no more than this share of one core.
_LOAD = 0.05


class SourceWatch:
    """Iterating waits, and yields the name of each source that is due for an import.

    It compares file stamps instead of listening for events: memory folders appear later, and lie among transcripts
    that change with every message.
    """

    def __init__(self, folders: Mapping[str, str | None]) -> None:
        self._folders = {source: source_folder(source, folder) for source, folder in folders.items()}
        self._imported = self._stamps()
        self._retry_at: dict[str, float] = {}

    def __iter__(self) -> Iterator[str]:
        before, pause = dict(self._imported), _PAUSE_SECONDS
        while True:
            time.sleep(pause)
            start = time.monotonic()
            stamps = self._stamps()
            pause = max(_PAUSE_SECONDS, (time.monotonic() - start) / _LOAD)
            for source, stamp in stamps.items():
                # Wait until two stamps in a row agree, so that a half-saved file makes no revision.
                if stamp == before[source] != self._imported[source] and start >= self._retry_at.get(source, 0):
                    self._imported[source] = stamp
                    yield source
            before = stamps

    def retry(self, source: str) -> None:
        """Yield the source again after a while, because its import failed."""
        self._imported[source] = ""
        self._retry_at[source] = time.monotonic() + _RETRY_SECONDS

    def _stamps(self) -> dict[str, str]:
        return {source: source_stamp(source, folder) for source, folder in self._folders.items()}
