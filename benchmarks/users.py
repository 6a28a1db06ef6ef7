"""Many end users in one process: what it holds, and the time to open a user and search. Linux or macOS.

Each user saves two records and says one thing. The program keeps every user's Memory, and closes none.
A timed search is for a user whose store is not open, and includes closing the one that makes room.
"""

import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from harness import arguments, leave_real_homes, report

from expmem import Memory
from expmem.retrieval.embedding.embedder import _encoders


def name_of(number: int) -> str:
    return f"用户{number}@example.com"


def fill(memory: Memory, number: int) -> Memory:
    user = memory.for_user(name_of(number))
    user.add_many([{"content": f"Kitten number {number} is fed tuna"}, {"content": "Parcels go to the back door"}])
    user.observe("chat", "user", f"My order {number} came late")
    return user


def held() -> dict[str, object]:
    process = psutil.Process()
    return {
        "descriptors": process.num_fds(),
        "threads": threading.active_count(),
        "models": len(_encoders),
        "MB": process.memory_info().rss >> 20,
    }


def search_times(memory: Memory, numbers: list[int], *, are_known: bool) -> dict[str, object]:
    starts, searches = [], []
    for number in numbers:
        began = time.perf_counter()
        subprocess.run([sys.executable, "-c", "pass"], check=True)
        between = time.perf_counter()
        hits = memory.for_user(name_of(number)).search("cat food")
        searches.append(time.perf_counter() - between)
        starts.append(between - began)
        assert [hit.text for hit in hits[:1]] == [f"Kitten number {number} is fed tuna"] * are_known
        assert not hits.warnings, hits.warnings
    start, p50, p95 = statistics.median(starts), statistics.median(searches), statistics.quantiles(searches, n=20)[-1]
    return {
        "Python start, ms": start * 1000,
        "p50, ms": p50 * 1000,
        "p50, starts": p50 / start,
        "p95, starts": p95 / start,
    }


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--count", type=int, default=10_000, help="users (default: %(default)s)")
    parser.add_argument("--threads", type=int, default=1, help="that fill the users' stores (default: %(default)s)")
    options = parser.parse_args()
    leave_real_homes(options.work)
    count, step = options.count, max(options.count // 10, 1)
    with tempfile.TemporaryDirectory(dir=options.work) as home, Memory(home) as memory:
        memory.search("download the model")
        users: list[Memory] = []
        resources = {}
        with ThreadPoolExecutor(options.threads) as threads:
            for first in range(0, count, step):
                users += threads.map(lambda number: fill(memory, number), range(first, min(first + step, count)))
                resources[f"{len(users):,} users"] = held()
                print(len(users), held(), file=sys.stderr, flush=True)
        sample = random.Random(0).sample(range(count - 20), min(count - 20, 200))
        times = {
            "A known user": search_times(memory, sample, are_known=True),
            "A new user": search_times(memory, [count + number for number in sample], are_known=False),
        }
        resources["After the searches"] = held()
        report(options.work, "users", resources)
        report(options.work, "opening a user and searching", times)
        files = [path.stat().st_blocks * 512 for path in Path(users[0].home).rglob("*")]
        print(f"\nOne user takes {sum(files) >> 10} KB of disk.")


if __name__ == "__main__":
    main()
