"""A store for a process that runs as long as its host."""

import os
import threading
from pathlib import Path

from expmem.disk.files import stamp_of
from expmem.memory import Memory, open_memory


class LiveStore:
    """Opened at first use, so that a broken store fails one call and not the process, and again for new settings."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self._opening = threading.Lock()
        self._settings_stamp: str | None = None
        self._opened: list[Memory] = []  # another thread may still be using an earlier one

    def memory(self) -> Memory:
        """Global, and never waiting for the model's download."""
        config = self.home / "config.toml"
        stamp = stamp_of(config.stat()) if os.path.exists(config) else ""
        with self._opening:
            if stamp != self._settings_stamp:
                self._opened.append(open_memory(self.home, fetch=False))
                self._settings_stamp = stamp
            return self._opened[-1]

    def close(self) -> None:
        for memory in self._opened:
            memory.close()
