"""What one process holds after many libraries, or after many changes of config.toml. Linux only.

python benchmarks/resources.py libraries|settings [--count 1000]
"""

import argparse
import os
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import psutil

from expmem import Memory
from expmem.hosts.process.background import Background
from expmem.hosts.process.live_store import LiveStore
from expmem.memory import _around


def libraries(home: Path, count: int) -> Iterator[None]:
    with Memory(home) as memory:
        for number in range(count):
            user = memory.scoped(library=f"user{number}")
            user.add("The office kitten is fed tuna")
            user.observe("chat", "user", "Our cat eats sardines too")
            hits = user.search("cat food", tier="all")
            assert hits and not hits.warnings, hits.warnings
            yield


def settings(home: Path, count: int) -> Iterator[None]:
    with Memory(home) as memory:
        memory.add("The office kitten is fed tuna")
        memory.search("cat food")
    with closing(LiveStore(home)) as store, closing(Background(home, store.call)) as background:
        background.start()
        for number in range(count):
            (home / "config.toml").write_text(f"port = {number + 1}")
            with background.serving(call := store.call()):
                hits = _around(call, owns_store=False).search("cat food", tier="all")
            assert hits and not hits.warnings, hits.warnings
            yield


def watches() -> int:
    count = 0
    for info in Path("/proc/self/fdinfo").iterdir():
        with suppress(OSError):
            count += info.read_text().count("inotify wd:")
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["libraries", "settings"])
    parser.add_argument("--count", type=int, default=1_000)
    options = parser.parse_args()
    os.environ.setdefault("HF_HOME", str(Path(__file__).parent.parent / ".cache" / "huggingface"))
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOME"] = scratch
        for name in ("EXPMEM_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "DSH_HOME"):
            os.environ[name] = os.path.join(scratch, name)
        for name in ("QWEN_HOME", "QWEN_RUNTIME_DIR", "GEMINI_CLI_HOME"):
            os.environ.pop(name, None)
        steps = libraries if options.what == "libraries" else settings
        process, start = psutil.Process(), time.monotonic()
        print("count", "descriptors", "threads", "watches", "MB", "seconds", sep="\t")
        for done, _ in enumerate(steps(Path(os.environ["EXPMEM_HOME"]), options.count), 1):
            if done == 1 or done % max(options.count // 10, 1) == 0:
                held = (process.num_fds(), threading.active_count(), watches(), process.memory_info().rss >> 20)
                print(done, *held, round(time.monotonic() - start), sep="\t", flush=True)


if __name__ == "__main__":
    main()
