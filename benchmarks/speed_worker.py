"""The process in which speed.py times calls. It uses only the public API, so that any revision can run it.

Each line of input is a request, as JSON: the name of a method of `Worker`, then its arguments.
"""

import json
import resource
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from uuid import uuid4

from expmem import Memory


class Worker:
    def __init__(self, memory: Memory, project: Path, claude: Path) -> None:
        self.memory, self.claude, session = memory, claude, uuid4().hex
        self.calls: dict[str, Callable[[str], object]] = {
            **{f"search, {tier}": partial(memory.search, tier=tier) for tier in ("archive", "recall", "all")},
            # Several conversations, since one would use up its allowance of memories and then skip the search.
            "context": lambda prompt: memory.context(prompt, f"{session}-{len(prompt) % 16}"),
            "add": memory.add,
            "observe, a prompt": partial(memory.observe, session, "user"),
            "observe, a reply": partial(memory.observe, session, "assistant"),
            "unchanged import": lambda _: memory.import_from("claude", claude, workspace=project),
            "unchanged backfill": lambda _: memory.recall.backfill({"claude": claude}),
        }

    def warm_up(self) -> None:
        for file in (self.memory.home / "cache").rglob("*"):  # so that the system has the index files in its cache
            if file.is_file():
                with file.open("rb") as data:
                    while data.read(2**20):
                        pass
        if warnings := self.memory.search("once to load everything", tier="all").warnings:
            raise SystemExit(f"the search is not whole, and would be too quick: {warnings}")

    def milliseconds(self, call: str, texts: list[str]) -> list[float]:
        return timed(self.calls[call], texts)

    def backfill(self) -> int:
        return self.memory.recall.backfill({"claude": self.claude}).turns  # it returns once their words are indexed

    def peak_megabytes(self) -> int:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)


def timed(work: Callable[[str], object], texts: list[str]) -> list[float]:
    """The milliseconds that the work takes on each text."""
    times = []
    for text in texts:
        start = time.perf_counter()
        work(text)
        times.append((time.perf_counter() - start) * 1000)
    return times


def main() -> None:
    home, project, claude = map(Path, sys.argv[1:])
    with Memory(home, project) as memory:
        worker = Worker(memory, project, claude)
        for method, *arguments in map(json.loads, sys.stdin):
            print(json.dumps(getattr(worker, method)(*arguments)), flush=True)


if __name__ == "__main__":
    main()
