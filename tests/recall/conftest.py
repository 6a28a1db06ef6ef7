import json
import os
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from expmem.disk.layout import library_paths
from expmem.hosts.registry import log_readers
from expmem.recall.recall import LibraryRecall
from expmem.settings import Settings

SAMPLES = Path(__file__).parent.parent / "samples" / "hosts"
NOW = datetime(2026, 12, 25, 17, 30, tzinfo=UTC)


@pytest.fixture
def open_recall(home):
    """Opens a library's Recall as a new process would."""
    opened = []

    def open_one(library="default", now=NOW, **settings):
        opened.append(
            LibraryRecall(library_paths(home, library), home, Settings(recall=settings), log_readers(), lambda: now)
        )
        opened[-1].refresh()
        return opened[-1]

    def lose_the_cache():
        for recall in opened if os.name == "nt" else ():  # where no open file can be removed
            recall.close()
        shutil.rmtree(home / "cache")

    open_one.lose_the_cache = lose_the_cache
    yield open_one
    for recall in opened:
        recall.close()


@pytest.fixture
def recall(open_recall):
    return open_recall()


@pytest.fixture
def hosts(scratch_homes):
    """The three hosts' homes, with every sample where its host would keep it."""
    folders = {host: scratch_homes / f".{host}" for host in ("claude", "codex", "dsh")}
    places = {"claude": "projects/-home-u-app", "codex": "sessions/2026/12/25", "dsh": ""}
    for host, folder in folders.items():
        for sample in filter(Path.is_dir, (SAMPLES / host).iterdir()):
            shutil.copytree(
                sample, folder / places[host], dirs_exist_ok=True, ignore=shutil.ignore_patterns("*payloads*")
            )
    return folders


@pytest.fixture
def files_with(home):
    return lambda text: [path for path in home.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


class Log:
    """A log that a test writes as the host would, one second per line."""

    def __init__(self, folder, host, session, cwd="/work/app", **meta):
        self.host, self.session, self.cwd, self.lines = host, session, cwd, 0
        name = f"projects/p/{session}" if host == "claude" else f"sessions/2026/12/25/rollout-2026-12-25T17-{session}"
        self.path = folder / f".{host}" / f"{name}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if host == "codex":
            self.write({"type": "session_meta", "payload": {"id": session, "cwd": cwd, **meta}})

    def write(self, event):
        self.lines += 1
        at = NOW - timedelta(minutes=10) + timedelta(seconds=self.lines)
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"timestamp": at.isoformat(), **event}) + "\n")
        return self

    def say(self, content, role="user"):
        name = f"{self.session}-{self.lines}"
        if self.host == "claude":
            own = {"uuid": name, "sessionId": self.session, "cwd": self.cwd}
            return self.write({"type": role, "message": {"content": content}, **own})
        item = {"type": "UserMessage" if role == "user" else "AgentMessage", "id": name, "content": content}
        return self.write({"type": "event_msg", "payload": {"type": "item_completed", "item": item}})

    def call(self, command, tool="Bash"):
        return self.say([{"type": "tool_use", "id": command, "name": tool, "input": {"command": command}}], "assistant")

    def result(self, command, output, failed=False):
        return self.say([{"type": "tool_result", "tool_use_id": command, "content": output, "is_error": failed}])

    def into(self, recall):
        return recall.capture(self.host, self.path)


@pytest.fixture
def new_log(scratch_homes):
    return lambda host="claude", session="s1", **more: Log(scratch_homes, host, session, **more)
