"""How long each view of the page takes to show its first content, on a large store.

Needs the `browser` extra, and `chromium` on your PATH. The store is built once, and kept in the work folder.
"""

import json
import os
import random
import shutil
import socket
import statistics
import string
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import harness
from playwright.sync_api import Browser, sync_playwright

from expmem import Memory
from expmem.web.access import new_ticket

_PROJECTS, _DAYS, _VOCABULARY, _TURNS_EACH = 20, 365, 20_000, 100
_KINDS = {"experience": 70, "decision": 10, "entity": 10, "note": 9, "convention": 1}
_LONG_CONVERSATION, _LONG_TURNS = "c0", 2_000
# Each view's address, and the first thing in it that comes from the store.
_VIEWS = {
    "The first view": ("", {}, "main .item"),
    "Memory": ("memory", {}, "#hits .item"),
    "A search": ("memory", {"q": "harbour"}, "#hits .item"),
    "A record": ("record", {"id": "r0000000"}, "main article"),
    "Conversations": ("recall", {}, ".by-day .item"),
    "A conversation": ("conversation", {"session": _LONG_CONVERSATION}, ".turns li"),
    "Reflection": ("reflection", {}, ".run"),
    "Review": ("review", {}, ".choice"),
    "Libraries": ("libraries", {}, ".library"),
    "Health": ("health", {}, ".shares meter"),
}
_WHEN_SHOWN = """selector => new Promise(function look(done) {
    if (document.querySelector(selector)) done(performance.now()); else requestAnimationFrame(() => look(done));
})"""


def sentences(chance: random.Random) -> Iterator[str]:
    words = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(4, 9))) for _ in range(_VOCABULARY)]
    words[500] = "harbour"
    frequencies = list(accumulate(1 / rank for rank in range(1, _VOCABULARY + 1)))
    while True:
        yield " ".join(chance.choices(words, cum_weights=frequencies, k=chance.randint(8, 40)))


def write_records(home: Path, keys: list[str], size: int) -> None:
    """As files, which is quicker than saving each one durably."""
    chance, now = random.Random(1), datetime.now(UTC)
    (folder := home / "archive" / "all").mkdir(parents=True)
    for number, text in zip(range(size), sentences(chance), strict=False):
        at = now - timedelta(_DAYS * (1 - number / size))
        record: dict[str, Any] = {
            "id": f"r{number:07}",
            "kind": chance.choices(list(_KINDS), list(_KINDS.values()))[0],
            "content": text,
            "importance": chance.randint(1, 10),
            "createdAt": at.isoformat(),
            "workspaces": [keys[number % _PROJECTS]],
            "authoredBy": {"kind": "agent", "id": "claude"},
        }
        one_in_a_hundred = (
            {"status": "disputed"},
            {"expiresAt": (at + timedelta(30)).isoformat()},
            {"key": f"key {number}"},
            {"lesson": "fix"},
            {"anchors": [{"path": f"file-{number % 50}.py"}]},
        )
        record |= one_in_a_hundred[which] if (which := chance.randrange(100)) < len(one_in_a_hundred) else {}
        (folder / f"{number}.json").write_text(json.dumps(record))


def write_turns(home: Path, keys: list[str], size: int) -> None:
    (folder := home / "recall").mkdir()
    texts, conversations = sentences(random.Random(2)), max((size - _LONG_TURNS) // _TURNS_EACH, 0) + 1
    for number in range(conversations):
        start = datetime.now(UTC) - timedelta(_DAYS * (1 - number / conversations) + 1)
        with (folder / f"{start.date()}.jsonl").open("a") as file:
            for place in range(_TURNS_EACH if number else _LONG_TURNS):
                turn = {"id": f"t{number:05}{place:04}", "at": (start + timedelta(seconds=place)).isoformat()}
                turn |= {"sessionId": f"c{number}", "role": ("user", "assistant")[place % 2], "text": next(texts)}
                print(json.dumps(turn | {"workspaces": [keys[number % _PROJECTS]]}), file=file)


def build(work: Path, size: int) -> tuple[Path, Path]:
    """Return the store, and the folder of one of its workspaces."""
    home, projects = work / f"page-{size}", [work / "projects" / str(number) for number in range(_PROJECTS)]
    if not (done := home.with_suffix(".built")).exists():
        shutil.rmtree(home, ignore_errors=True)
        for project in projects:
            project.mkdir(parents=True, exist_ok=True)
        keys = [f"path:{project.as_posix()}" for project in projects]
        write_records(home, keys, size)
        write_turns(home, keys, size)
        with Memory(home, projects[0]) as memory:
            memory.search("harbour", "all")  # which builds the catalogue and the indexes
            memory.context("harbour", _LONG_CONVERSATION, 50, 100)
            memory.reflection.start()
        done.touch()
    return home, projects[0]


@contextmanager
def served(home: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "expmem", "serve", "--home", str(home), "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout and server.stdout.readline()  # once it has the port
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def measure(browser: Browser, address: str, home: Path, project: Path, rounds: int) -> harness.Table:
    page = browser.new_page()
    page.set_default_timeout(600_000)
    page.goto(f"{address}/#/?ticket={new_ticket(home)}")
    print(f"The first view after the server's start took {page.evaluate(_WHEN_SHOWN, 'main .item'):,.0f} ms")
    table: dict[str, dict[str, object]] = {name: {} for name in _VIEWS}
    for name, (view, params, content) in _VIEWS.items():
        for column, workspace in (("All workspaces, ms", "*"), ("One workspace, ms", str(project))):
            times = []
            for _ in range(rounds):
                page.goto("about:blank")
                time.sleep(1)  # for the server to finish what the last page asked
                page.goto(f"{address}/#/{view}?{urlencode({**params, 'workspace': workspace})}", wait_until="commit")
                times.append(page.evaluate(_WHEN_SHOWN, content))
            table[name][column] = round(statistics.median(times))
    return table


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.add_argument("--size", type=int, default=100_000, help="records, and as many turns")
    parser.add_argument("--rounds", type=int, default=5, help="loads of each view; 0 only builds the store")
    asked = parser.parse_args()
    harness.leave_real_homes(asked.work)
    os.environ["EXPMEM_MODEL"] = "none"
    home, project = build(asked.work, asked.size)
    if asked.rounds:
        with served(home) as address, sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--no-proxy-server"])
            harness.report(asked.work, "page", measure(browser, address, home, project, asked.rounds))


if __name__ == "__main__":
    main()
