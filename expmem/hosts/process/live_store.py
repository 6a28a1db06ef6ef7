"""A store for a process that runs as long as its host."""

import os
import threading
from pathlib import Path

from expmem.core.call import Call
from expmem.disk.files import stamp_of
from expmem.hosts.open_store import open_store


class LiveStore:
    """Opens the store at first use, so that a broken one fails only a call, and again for new settings."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self._opening = threading.Lock()
        self._settings_stamp: str | None = None
        self._opened: list[Call] = []  # another thread may still be using an earlier one

    def call(self) -> Call:
        """Return a call in no workspace, which never waits for the model's download."""
        config = self.home / "config.toml"
        stamp = stamp_of(config.stat()) if os.path.exists(config) else ""
        with self._opening:
            if stamp != self._settings_stamp:
                self._opened.append(open_store(self.home, fetch=False))
                self._settings_stamp = stamp
            return self._opened[-1]

    def close(self) -> None:
        for call in self._opened:
            call.store.close()
