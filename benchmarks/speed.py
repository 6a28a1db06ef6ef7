"""Times, as multiples of a bare Python start in the same run, or beside another revision's.

Without --against, it times the installed expmem. Use an ordinary install: an editable one slows that start, which
flatters every ratio. With --against, it installs the working tree and that revision itself.
Without --scale: 10,000 records and 100,000 turns.
"""

import compileall
import json
import multiprocessing
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import median, quantiles
from typing import Any, NamedTuple
from uuid import uuid4

import comparison
import corpora
import harness
import large_stores
import peers
import psutil
import revisions
from speed_worker import timed

import expmem

Job = Callable[[list[str]], list[float]]  # gives the milliseconds for each text

WORKER = Path(__file__).with_name("speed_worker.py")
# Where a hook logs a failure, now and in earlier revisions.
FAILURE_LOGS = ("local/expmem.log", "local/hosts/errors.jsonl")
_CONVERSATIONS, _PROMPTS = 3, 21  # a longer conversation would use up its allowance of memories, and skip the search
_BACKFILLS = 6  # the fewest that give a 95% interval
_CALLS_PER_BARE_START = 12
_PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
_RULES = 200
_PAUSE_SECONDS = 160  # an idle server gives back memory in its first round after two minutes
# It has all the words of a rule's command without running it, so the hook has to parse it.
_COMMAND = "cd app && git status | head && echo 'git push --force' && python main.py"
_GUARDED = "cd app && git push origin main --force"


class Install(NamedTuple):
    """One expmem that is timed, with a store of its own."""

    name: str
    python: Path
    home: Path

    def command(self, *arguments: object) -> list[str]:
        return [str(word) for word in (self.python.with_name("expmem"), *arguments)]


class Times(NamedTuple):
    """Milliseconds, by job and then by install, with the bare starts that were timed among them."""

    jobs: dict[str, dict[str, list[float]]]
    bare: list[float]


def run(command: Sequence[object], stdin: str = "", cwd: Path | None = None) -> str:
    done = subprocess.run(list(map(str, command)), input=stdin, cwd=cwd, text=True, capture_output=True, check=True)
    return done.stdout


def bare_start(install: Install) -> list[float]:
    return timed(lambda program: run([install.python, "-c", program]), ["pass"])


def take_turns(installs: Iterable[Install], round_: int) -> list[Install]:
    """Each install goes first in every other round, since going second can be quicker or slower."""
    return list(installs)[:: -1 if round_ % 2 else 1]


def interleaved(
    jobs: dict[str, dict[Install, Job]], texts: list[str], per_round: int = 1, times: Times | None = None
) -> Times:
    """Times a bare start and every job in each short round, since a shared machine's speed changes by the second."""
    times = times or Times({name: defaultdict(list) for name in jobs}, [])
    for round_, start in enumerate(range(0, len(texts), per_round)):
        times.bare.extend(bare_start(take_turns(next(iter(jobs.values())), round_)[0]))
        for name, by_install in jobs.items():
            for install in take_turns(by_install, round_):
                times.jobs[name][install.name] += by_install[install](texts[start : start + per_round])
    return times


def in_new_process(work: Callable[..., Any], *arguments: object) -> Any:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(work, arguments)


def worker(install: Install, project: Path, claude: Path) -> subprocess.Popen[str]:
    """Starts speed_worker.py."""
    command = [install.python, WORKER, install.home, project, claude]
    return subprocess.Popen(command, cwd=project, process_group=0, **_PIPES)


def ask(worker: subprocess.Popen[str], *request: object) -> Any:
    """Calls a method of a worker."""
    print(json.dumps(request), file=worker.stdin, flush=True)
    return answer_of(worker)


def answer_of(worker: subprocess.Popen[str]) -> Any:
    if not (answer := worker.stdout.readline()):
        raise SystemExit(f"the worker of {worker.args[0]} failed")
    return json.loads(answer)


def time_calls(
    installs: list[Install], project: Path, claude: Path, queries: list[str]
) -> tuple[list[Times], dict[str, int]]:
    """Times the Python API in a warm process. Also gives each process's peak memory, in MB."""
    new_texts = [f"{query} {uuid4().hex}" for query in queries]
    calls = dict.fromkeys(("search, archive", "search, recall", "search, all", "context"), queries)
    calls |= dict.fromkeys(("add", "observe, a prompt", "observe, a reply"), new_texts)
    calls |= {"unchanged import": new_texts[:40], "unchanged backfill": new_texts[:10]}
    with ExitStack() as stack:
        workers = {install: stack.enter_context(worker(install, project, claude)) for install in installs}
        for process in workers.values():
            ask(process, "warm_up")
        times = []
        for call, texts in calls.items():
            jobs = {install: partial(ask, process, "milliseconds", call) for install, process in workers.items()}
            per_round = 1 if call.startswith("unchanged") else _CALLS_PER_BARE_START
            times.append(interleaved({call: jobs}, texts, per_round))
        return times, {install.name: ask(process, "peak_megabytes") for install, process in workers.items()}


class Host:
    """Fires Claude Code's hooks in one conversation, and runs commands as its user."""

    def __init__(self, install: Install, project: Path) -> None:
        self.install, self.project, self.session = install, project, str(uuid4())
        self.log = project.parent / "user" / f"{self.session}.jsonl"
        self.prompt("Start of the conversation")

    def prompt(self, text: str) -> None:
        self._fire("UserPromptSubmit", prompt=text)
        line = {"type": "user", "uuid": str(uuid4()), "sessionId": self.session, "cwd": str(self.project)}
        with self.log.open("a") as log:
            print(json.dumps(line | {"message": {"role": "user", "content": uuid4().hex}}), file=log)

    def tool(self, _: str) -> None:
        self._fire("PostToolUse", tool_name="Read", tool_input={"file_path": str(self.project / "main.py")})

    def before_command(self, _: str) -> None:
        self._fire("PreToolUse", tool_name="Bash", tool_input={"command": _COMMAND})

    def after_command(self, _: str) -> None:
        self._fire("PostToolUse", tool_name="Bash", tool_input={"command": _COMMAND})

    def before_edit(self, _: str) -> None:
        self._fire("PreToolUse", tool_name="Edit", tool_input={"file_path": str(self.project / "main.py")})

    def after_edit(self, _: str) -> None:
        self._fire("PostToolUse", tool_name="Edit", tool_input={"file_path": str(self.project / "main.py")})

    def before_guarded_command(self, _: str) -> None:
        if "permissionDecision" not in self._fire("PreToolUse", tool_name="Bash", tool_input={"command": _GUARDED}):
            raise SystemExit("the guard did not stop its command")

    def search(self, query: str) -> None:
        run(self.install.command("search", "--home", self.install.home, "--", query), cwd=self.project)

    def help(self, _: str) -> None:
        run(self.install.command("--help"))

    def _fire(self, event: str, **fields: object) -> str:
        payload = {"session_id": self.session, "transcript_path": str(self.log), "cwd": str(self.project)}
        command = self.install.command("hook", "claude", "--home", self.install.home)
        output = run(command, json.dumps(payload | fields | {"hook_event_name": event}))
        # A hook exits with 0 whatever happens, and a failure would be quick.
        for name in FAILURE_LOGS:
            if (log := self.install.home / name).exists() and log.stat().st_size:
                raise SystemExit(f"a hook failed: see {log}")
        return output


def time_processes(
    installs: list[Install], project: Path, methods: dict[str, Callable[[Host, str], None]], queries: list[str]
) -> Times:
    times = Times({name: defaultdict(list) for name in methods}, [])
    for start in range(0, _CONVERSATIONS * _PROMPTS, _PROMPTS):
        hosts = [Host(install, project) for install in installs]
        jobs = {name: {one.install: partial(timed, partial(do, one)) for one in hosts} for name, do in methods.items()}
        interleaved(jobs, queries[start : start + _PROMPTS], times=times)
    return times


@contextmanager
def warm_processes(installs: list[Install], project: Path) -> Iterator[dict[str, psutil.Process]]:
    client = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "speed", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": client},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    with ExitStack() as stack:
        servers = {}
        for install in installs:
            command = install.command("mcp", "--home", install.home)
            server = stack.enter_context(subprocess.Popen(command, cwd=project, **_PIPES))
            for message in messages:
                print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)
                if "id" in message:
                    server.stdout.readline()
            servers[install.name] = psutil.Process(server.pid)
        time.sleep(5)  # they load the indexes
        yield servers


def with_children(server: psutil.Process) -> list[psutil.Process]:
    return [server, *server.children(recursive=True)]


def megabytes_of(server: psutil.Process) -> int:
    return sum(process.memory_info().rss for process in with_children(server)) >> 20


def cpu_seconds(server: psutil.Process) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in with_children(server))


def measure_pause(
    installs: list[Install], project: Path, servers: dict[str, psutil.Process], query: str
) -> harness.Table:
    """The memory of servers that have just served searches, before and after a pause, and what the pause costs."""
    hosts = [Host(install, project) for install in installs]
    rows = {name: {"MB in use": megabytes_of(server)} for name, server in servers.items()}
    time.sleep(_PAUSE_SECONDS)
    for host in hosts:
        row = rows[host.install.name]
        row["MB when idle"] = megabytes_of(servers[host.install.name])
        bare = median(took for _ in range(5) for took in bare_start(host.install))
        row["next prompt hook × bare"] = round(timed(host.prompt, [query])[0] / bare)
    return rows


def time_rules(install: Install, work: Path, queries: list[str]) -> list[Times]:
    """Times the hooks around a tool call in a workspace whose rules each name a path and a command."""
    project, install = work / "ruled", install._replace(home=work / "expmem" / "ruled")
    shutil.rmtree(install.home, ignore_errors=True)
    (project / "src").mkdir(parents=True, exist_ok=True)
    (project / "main.py").touch()
    rules = []
    for n in range(_RULES):
        (project / "src" / f"part{n}.py").touch()
        path = (f"src/part{n}.py", f"src/gen{n}/", f"**/*.type{n}", f"db/*/step{n}_*.sql")[n % 4]
        command = f"{('git', 'npm', 'make', 'docker')[n % 4]} task{n} --now" if n else "git push --force"
        rule = {"content": f"Rule {n}: take care with {path}", "kind": "convention", "guard": n % 5 == 0}
        rules.append(rule | {"paths": [path], "commands": [command]})
    with expmem.Memory(install.home, project) as memory:
        memory.add_many(rules)
    methods = (Host.before_command, Host.after_command, Host.before_edit, Host.after_edit, Host.before_guarded_command)

    def jobs(how: str) -> dict[str, Callable[[Host, str], None]]:
        return {f"{_RULES} rules, {method.__name__.replace('_', ' ')}, {how}": method for method in methods}

    alone = time_processes([install], project, jobs("alone"), queries)
    with warm_processes([install], project):
        return [alone, time_processes([install], project, jobs("warm"), queries)]


def time_backfill(
    installs: list[Install], project: Path, claude: Path, queries: list[str]
) -> tuple[Times, dict[str, dict[str, float]]]:
    """Backfills an empty store, then times the prompt hook while its turns are being embedded.

    The rate is no ratio to a bare start, so it depends on the machine: a 2.0 GHz Xeon makes 3,700 turns a second.
    """
    installs = [install._replace(home=install.home.with_name("backfilled")) for install in installs]
    rates, milliseconds = defaultdict(list), {install.name: [] for install in installs}
    for round_ in range(_BACKFILLS):
        with ExitStack() as stack:
            workers = {}
            for install in take_turns(installs, round_):
                shutil.rmtree(install.home, ignore_errors=True)
                workers[install.name] = stack.enter_context(worker(install, project, claude))
                ask(workers[install.name], "peak_megabytes")  # it has started
            took = comparison.seconds_in_turns(dict.fromkeys(workers.values(), json.dumps(["backfill"])))
            for (name, process), seconds in zip(workers.items(), took, strict=True):
                rates[name].append(round(answer_of(process) / seconds))
                milliseconds[name].append(1000 * seconds)
    with warm_processes(installs, project) as servers:
        before = {name: cpu_seconds(server) for name, server in servers.items()}
        time.sleep(5)
        cores = {name: (cpu_seconds(server) - before[name]) / 5 for name, server in servers.items()}
        times = time_processes(installs, project, {"prompt hook, while embedding": Host.prompt}, queries)
    if len(installs) > 1:
        times.jobs["backfill"] = milliseconds
    return times, {
        name: {"turns a second": median(each), "slowest": min(each), "fastest": max(each)}
        | {"embedding cores": cores[name]}
        for name, each in rates.items()
    }


def time_peer(install: Install, work: Path, notes: corpora.Corpus, peer: peers.Peer) -> Times:
    corpus = peers.timing_corpus(notes, peer.timed_records, 11 if peer.name == "dsh-expmem" else 41)
    searches = peers.search(peer, work, corpus, "default")["ms"][1:]
    bare = [took for _ in range(9) for took in bare_start(install)]
    return Times({f"search, {peer.name} at {peer.timed_records:,}": {install.name: searches}}, bare)


def install_both(work: Path, revision: str) -> list[Install]:
    """Installs the working tree and the revision alike, at paths of one length."""
    installs = []
    for name, source, folder in (("this", None, work / "against" / "a"), (revision, revision, work / "against" / "b")):
        shutil.rmtree(folder, ignore_errors=True)
        wheel, python = revisions.build_wheel(source, folder), revisions.new_environment(folder / "venv")
        revisions.install(wheel, python)
        installs.append(Install(name, python, folder / "store"))
    return installs


def copy_store(home: Path, installs: list[Install], project: Path) -> None:
    """Gives each install a copy. `doctor` brings its cache up to date, and says how many vectors are missing."""
    states = {}
    for install in installs:
        shutil.copytree(home, install.home)
        command = install.command("doctor", "--home", install.home, "--json")
        checks = json.loads(subprocess.run(command, cwd=project, stdout=subprocess.PIPE).stdout)["checks"]
        states[install.name] = next(check["detail"] for check in checks if check["name"].startswith("library"))
    if len(set(states.values())) > 1:
        raise SystemExit(f"the revisions do not read the store alike, so their times would not compare: {states}")


def p95(times: list[float]) -> float:
    return quantiles(times, n=20, method="inclusive")[-1]


def against_bare(measured: Iterable[Times]) -> harness.Table:
    rows = {}
    for times in measured:
        bare = median(times.bare)
        for name, by_install in times.jobs.items():
            (each,) = by_install.values()
            ratios = {"p50 × bare": f"{median(each) / bare:.2f}", "p95 × bare": f"{p95(each) / bare:.2f}"}
            rows[name] = {"p50 ms": median(each), "p95 ms": p95(each), "bare ms": bare, **ratios}
    return rows


def side_by_side(figures: dict[str, float], unit: str = "") -> dict[str, object]:
    """Both installs' figures, and the working tree's divided by the other's."""
    this, other = figures.values()
    columns = {f"{name} {unit}".strip(): figure for name, figure in figures.items()}
    return columns | {f"ratio {unit}".strip(): f"{this / other:.2f}" if other else ""}


def against_revision(measured: Iterable[Times]) -> harness.Table:
    rows = {}
    for times in measured:
        for name, by_install in times.jobs.items():
            rows[name] = {f"{install} p50": median(each) for install, each in by_install.items()}
            rows[name] |= comparison.paired(*by_install.values())
            rows[name] |= side_by_side({install: p95(each) for install, each in by_install.items()}, "p95")
            rows[name]["bare"] = median(times.bare)
    return rows


def main() -> None:
    parser = harness.arguments(__doc__, "notes")
    parser.add_argument("--scale", type=int, default=1, help="times the usual size")
    beside = parser.add_mutually_exclusive_group()
    beside.add_argument("--peers", nargs="*", default=[], choices=list(peers.PEERS), help="time these too")
    beside.add_argument("--against", metavar="REVISION", help="compare the working tree with this git revision")
    beside.add_argument("--only-rules", action="store_true", help="time only the hooks with 200 rules")
    options = parser.parse_args()
    work, notes = options.work, corpora.notes(options.notes)[0]
    # With the real home, whose settings the package managers need.
    for name in options.peers:
        peers.install(peers.PEERS[name], work)
    installs = install_both(work, options.against) if options.against else []
    harness.leave_real_homes(work)
    if not options.against:
        compileall.compile_dir(Path(expmem.__file__).parent, quiet=1)
        ruled = time_rules(Install("expmem", Path(sys.executable), work), work, notes.queries)
        harness.report(work, "speed with rules", against_bare(ruled))
    if options.only_rules:
        return
    home = in_new_process(large_stores.build, work, notes, options.scale)
    project, claude = large_stores.project(work), large_stores.claude_folder(work, notes, options.scale)
    if options.against:
        copy_store(home, installs, project)
    else:
        installs = [Install("expmem", Path(sys.executable), home)]

    times, megabytes = time_calls(installs, project, claude, notes.queries)
    load: dict[str, dict[str, float]] = {name: {"resident MB": peak} for name, peak in megabytes.items()}
    times += [time_peer(installs[0], work, notes, peers.PEERS[name]) for name in options.peers]
    alone = {"prompt hook, alone": Host.prompt, "per-tool hook, alone": Host.tool}
    alone |= {"expmem search": Host.search, "expmem --help": Host.help}
    times.append(time_processes(installs, project, alone, notes.queries))
    with warm_processes(installs, project) as servers:
        warm = {"prompt hook, warm": Host.prompt, "per-tool hook, warm": Host.tool}
        times.append(time_processes(installs, project, warm, notes.queries))
        pause = measure_pause(installs, project, servers, notes.queries[-1])
    if options.scale == 1:
        while_embedding, backfill = time_backfill(installs, project, claude, notes.queries)
        times.append(while_embedding)
        load = {name: figures | backfill[name] for name, figures in load.items()}

    if options.against:
        harness.report(work, f"ms compared at scale {options.scale}", against_revision(times))
        rows = {what: side_by_side({name: each[what] for name, each in load.items()}) for what in load["this"]}
        harness.report(work, f"load compared at scale {options.scale}", rows)
    else:
        harness.report(work, f"speed at scale {options.scale}", against_bare(times))
        harness.report(work, f"load at scale {options.scale}", load)
    harness.report(work, f"MCP server with its children at scale {options.scale}", pause)


if __name__ == "__main__":
    main()
