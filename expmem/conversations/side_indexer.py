"""A second process that indexes the words of a large backfill while the first is still reading logs.

Parsing, redacting and writing day files fill one core, and indexing keeps up on a second.
It only saves time: whatever it leaves undone, the backfill indexes itself at the end.
"""

from __future__ import annotations

import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Self

_ROUND_TURNS = 4_000  # fewer are indexed in less time than the process takes to start


class SideIndexer:
    """Starts and feeds the second process.

    The process reads the names of libraries from a pipe, and so ends with this one, however that ends.
    """

    def __init__(self, home: Path) -> None:
        self._home = home
        self._process: subprocess.Popen[bytes] | None = None
        self._told: Counter[str] = Counter()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if self._process:
            if error:
                self._process.kill()
            else:
                self._tell("")  # closing the pipe would not end it while a fork of the caller holds a copy
            self._process.communicate()

    def keep_up(self, library: str, turns: int) -> None:
        """Have the process index a library once enough is new. `turns` is how many have been written to it so far."""
        # An embedded or a frozen Python has no interpreter to start.
        if turns - self._told[library] < _ROUND_TURNS or not sys.executable or hasattr(sys, "frozen"):
            return
        self._told[library] = turns
        with suppress(OSError):
            self._process = self._process or self._start()
        self._tell(library)

    def finish(self) -> None:
        """Have the process index the last turns too. It knows the stems of most words by now."""
        for library in self._told:
            self._tell(library)

    def _tell(self, line: str) -> None:
        if self._process and self._process.stdin and self._process.poll() is None:
            with suppress(OSError):
                self._process.stdin.write(f"{line}\n".encode())

    def _start(self) -> subprocess.Popen[bytes]:
        # Not multiprocessing, which would run the caller's script again. -P: no imports from the current folder.
        command = [sys.executable, "-P", "-m", "expmem.index_worker", str(self._home)]
        silent = subprocess.DEVNULL
        return subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stdout=silent, stderr=silent)
