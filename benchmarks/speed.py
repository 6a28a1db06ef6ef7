"""Times, as multiples of a bare Python start in the same run.

Use an ordinary install: an editable one slows that start, which flatters every ratio.
Without --scale: 10,000 records and 100,000 turns.
"""

import compileall
import json
import multiprocessing
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median, quantiles
from typing import Any
from uuid import uuid4

import corpora
import harness
import large_stores
import peers
import psutil

import expmem

Times = dict[str, list[float]]  # milliseconds, with the bare starts that were timed among them

EXPMEM = str(Path(sys.executable).with_name("expmem"))
BARE = "bare Python"
_PROCESSES = 21
_CALLS_PER_BARE_START = 12


def timed(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return (time.perf_counter() - start) * 1000


def run(command: Sequence[object], stdin: str = "", cwd: Path | None = None) -> str:
    done = subprocess.run(list(map(str, command)), input=stdin, cwd=cwd, text=True, capture_output=True, check=True)
    return done.stdout


def bare_start() -> None:
    run([sys.executable, "-c", "pass"])


def in_turn(jobs: dict[str, Callable[[str], object]], texts: Sequence[str], per_bare_start: int = 1) -> Times:
    """With bare starts in between, since a shared machine's speed changes from one second to the next."""
    times: Times = {name: [] for name in (*jobs, BARE)}
    for number, text in enumerate(texts):
        if number % per_bare_start == 0:
            times[BARE].append(timed(bare_start))
        for name, job in jobs.items():
            times[name].append(timed(job, text))
    return times


def calls(name: str, call: Callable[[str], object], texts: Sequence[str]) -> Times:
    return in_turn({name: call}, texts, min(_CALLS_PER_BARE_START, len(texts) // 3))


def in_new_process(work: Callable[..., Any], *arguments: object) -> Any:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(work, arguments)


def warm(home: Path, project: Path, claude: Path, queries: list[str]) -> tuple[list[Times], int]:
    """Also the process's peak memory, in MB."""
    for file in (home / "cache").rglob("*"):  # warm means that the system has the index files in its cache
        if file.is_file():
            with file.open("rb") as data:
                while data.read(2**20):
                    pass
    with expmem.Memory(home, project) as memory:
        session = uuid4().hex
        memory.search("once to load everything", tier="all")
        tiers, few = ("archive", "recall", "all"), [f"{query} {session}" for query in queries[:_PROCESSES]]
        times = [
            *(calls(f"search, {tier}", partial(memory.search, tier=tier), queries) for tier in tiers),
            # Several conversations, since one would use up its allowance of memories and then skip the search.
            calls("context", lambda prompt: memory.context(prompt, f"{session}-{len(prompt) % 16}"), queries),
            calls("add", memory.add, few),
            calls("observe", partial(memory.observe, session, "user"), few),
            calls("unchanged import", lambda _: memory.import_from("claude", claude, workspace=project), few[:5]),
            calls("unchanged backfill", lambda _: memory.recall.backfill({"claude": claude}), few[:3]),
        ]
    return times, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)


class Host:
    """Fires Claude Code's hooks in one conversation."""

    def __init__(self, home: Path, project: Path) -> None:
        self.home, self.project, self.session = home, project, str(uuid4())
        self.log = project.parent / "user" / f"{self.session}.jsonl"
        self.prompt("Start of the conversation")

    def prompt(self, text: str) -> None:
        self._fire("UserPromptSubmit", prompt=text)
        line = {"type": "user", "uuid": str(uuid4()), "sessionId": self.session, "cwd": str(self.project)}
        with self.log.open("a") as log:
            print(json.dumps(line | {"message": {"role": "user", "content": uuid4().hex}}), file=log)

    def tool(self, _: str) -> None:
        self._fire("PostToolUse", tool_name="Read", tool_input={"file_path": str(self.project / "main.py")})

    def _fire(self, event: str, **fields: object) -> None:
        payload = {"session_id": self.session, "transcript_path": str(self.log), "cwd": str(self.project)}
        run([EXPMEM, "hook", "claude", "--home", self.home], json.dumps(payload | fields | {"hook_event_name": event}))
        # A hook exits with 0 whatever happens, and a failure would be quick.
        if (failures := self.home / "local" / "hosts" / "errors.jsonl").exists():
            raise SystemExit(f"a hook failed: see {failures}")


@contextmanager
def warm_process(home: Path, project: Path) -> Iterator[psutil.Process]:
    client = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "speed", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": client},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([EXPMEM, "mcp", "--home", home], cwd=project, text=True, **pipes) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)
            if "id" in message:
                server.stdout.readline()
        time.sleep(5)  # it loads the model and the indexes
        yield psutil.Process(server.pid)
        server.stdin.close()


def backfill_rate(home: Path, project: Path, claude: Path) -> int:
    with expmem.Memory(home, project) as memory:
        start = time.perf_counter()
        turns = memory.recall.backfill({"claude": claude}).turns  # which returns once their words are indexed
        return round(turns / (time.perf_counter() - start))


def backfill(work: Path, claude: Path, queries: list[str], times: list[Times]) -> dict[str, float]:
    """Into an empty store. Then the hooks are timed while its turns are being embedded."""
    home, project = work / "expmem" / "backfilled", large_stores.project(work)
    rates = []
    for _ in range(3):
        shutil.rmtree(home, ignore_errors=True)
        rates.append(in_new_process(backfill_rate, home, project, claude))
    with warm_process(home, project) as server:
        server.cpu_percent()
        time.sleep(5)
        cores = server.cpu_percent() / 100
        times.append(in_turn({"prompt hook, while embedding": Host(home, project).prompt}, queries))
    return {"turns a second": median(rates), "slowest": min(rates), "fastest": max(rates), "embedding cores": cores}


def peer_searches(work: Path, notes: corpora.Corpus, peer: peers.Peer) -> Times:
    corpus = peers.timing_corpus(notes, peer.timed_records, 11 if peer.name == "dsh-expmem" else 41)
    searches = peers.search(peer, work, corpus, "default")["ms"][1:]
    return {f"search, {peer.name} at {peer.timed_records:,}": searches, BARE: [timed(bare_start) for _ in range(9)]}


def table(measured: Iterable[Times]) -> harness.Table:
    rows = {}
    for times in measured:
        bare = median(times.pop(BARE))
        for name, each in times.items():
            p50, p95 = median(each), quantiles(each, n=20, method="inclusive")[-1]
            ratios = {"p50 × bare": f"{p50 / bare:.2f}", "p95 × bare": f"{p95 / bare:.2f}"}
            rows[name] = {"p50 ms": p50, "p95 ms": p95, "bare ms": bare, **ratios}
    return rows


def main() -> None:
    parser = harness.arguments(__doc__, "notes")
    parser.add_argument("--scale", type=int, default=1, help="times the usual size")
    parser.add_argument("--peers", nargs="*", default=[], choices=list(peers.PEERS), help="time these too")
    options = parser.parse_args()
    work, notes = options.work, corpora.notes(options.notes)[0]
    for name in options.peers:  # with the real home, whose settings the package managers need
        peers.install(peers.PEERS[name], work)
    harness.leave_real_homes(work)
    compileall.compile_dir(Path(expmem.__file__).parent, quiet=1)
    home = in_new_process(large_stores.build, work, notes, options.scale)
    project, claude = large_stores.project(work), large_stores.claude_folder(work, notes, options.scale)

    times, megabytes = in_new_process(warm, home, project, claude, notes.queries)
    times += [peer_searches(work, notes, peers.PEERS[name]) for name in options.peers]
    host, queries = Host(home, project), notes.queries[:_PROCESSES]
    alone = {
        "prompt hook, alone": host.prompt,
        "per-tool hook, alone": host.tool,
        "expmem search": lambda query: run([EXPMEM, "search", "--home", home, "--", query], "", project),
        "expmem --help": lambda _: run([EXPMEM, "--help"]),
    }
    times.append(in_turn(alone, queries))
    with warm_process(home, project):
        host = Host(home, project)
        times.append(in_turn({"prompt hook, warm": host.prompt, "per-tool hook, warm": host.tool}, queries))
    others = {"resident MB": megabytes} | (backfill(work, claude, queries, times) if options.scale == 1 else {})
    harness.report(work, f"speed at scale {options.scale}", table(times))
    harness.report(work, f"load at scale {options.scale}", {"expmem": others})


if __name__ == "__main__":
    main()
