"""Plays a host: writes its log and fires its hooks."""

import json
import os
import subprocess
import sys
import time
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from uuid import uuid4

from expmem.hosts.hooks import runner
from expmem.hosts.registry import get_host

CLAIM = "The staging database listens on port 6543 and is reached through the bastion called heron."
QUESTION = "Which port does the staging database listen on?"
COMPACTS_AT = {"claude": 167_000, "codex": 244_800}


def command(*words):
    return [sys.executable, "-m", "expmem", *map(str, words)]


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def files_in(folder):
    """What a host's folder holds, without setup's backups."""
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".bak"}


def respond(home, host, payload):
    return runner.respond(home, get_host(host).hook(), payload)


def read_usage(host, log):
    module = import_module(f"expmem.hosts.{host}.token_count")
    if hasattr(module, "read_count"):
        return module.read_count(log)
    return module.count_tokens({"transcript_path": str(log)}, str(log.parent))


def context(output):
    return output.get("hookSpecificOutput", {}).get("additionalContext", "")


class Conversation:
    def __init__(self, host, home, folder=None):
        self.host, self.home, self.folder = host, home, Path(folder or Path.cwd())
        self.id = str(uuid4())
        self.log = Path.home() / "logs" / f"{'rollout-now-' if host == 'codex' else ''}{self.id}.jsonl"
        self.log.parent.mkdir(exist_ok=True)
        if host == "codex":
            self.write({"type": "session_meta", "payload": {"id": self.id, "cwd": str(self.folder)}})

    def write(self, line):
        stamp = {"timestamp": datetime.now(UTC).isoformat()}
        if self.host == "claude":
            stamp |= {"uuid": str(uuid4()), "sessionId": self.id, "cwd": str(self.folder)}
        with self.log.open("a") as log:
            print(json.dumps(stamp | line), file=log)

    def say(self, text):
        if self.host == "claude":
            return self.write({"type": "user", "message": {"role": "user", "content": text}})
        item = {"type": "UserMessage", "id": str(uuid4()), "content": [{"type": "text", "text": text}]}
        return self.write({"type": "event_msg", "payload": {"type": "item_completed", "item": item}})

    def fill(self, pressure):
        tokens = int(pressure * COMPACTS_AT[self.host])
        if self.host == "claude":
            message = {"id": str(uuid4()), "role": "assistant", "content": [], "usage": {"input_tokens": tokens}}
            return self.write({"type": "assistant", "message": message})
        info = {"model_context_window": 258_400, "last_token_usage": {"input_tokens": tokens, "total_tokens": tokens}}
        return self.write({"type": "event_msg", "payload": {"type": "token_count", "info": info}})

    def payload(self, event, **fields):
        common = {"session_id": self.id, "transcript_path": str(self.log), "cwd": str(self.folder)}
        return {**common, "hook_event_name": event, **fields}

    def fire(self, event, **fields):
        return respond(str(self.home), self.host, self.payload(event, **fields))

    def run(self, event, environment=None, **fields):
        """The same in a process of its own. Returns the output, and the modules that it imported."""
        done = subprocess.run(
            command("hook", self.host, "--home", self.home),
            input=json.dumps(self.payload(event, **fields), ensure_ascii=False).encode(),
            env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"} | (environment or {}),
            capture_output=True,
            check=True,
        )
        modules = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
        return json.loads(done.stdout or "{}"), modules

    def prompt(self, text, **fields):
        return context(self.fire("UserPromptSubmit", prompt=text, **fields))

    def tool(self, name="Bash", **fields):
        window = {"context_window": {"context_window_size": 200_000}} if self.host == "claude" else {}
        return context(self.fire("PostToolUse", tool_name=name, **(window | fields)))
