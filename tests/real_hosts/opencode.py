"""Drives the real OpenCode."""

import json
import sqlite3
from contextlib import closing

from real_hosts.hosts import INSTALLED, Host
from real_hosts.scripted_model import Reply


class OpenCode(Host):
    name = "opencode"
    compacts_at = 168_000  # stock settings: the window of 200,000 less 32,000 for the reply

    def __init__(self, user):
        super().__init__(user)
        program = min(INSTALLED.glob("opencode/node_modules/opencode-*/bin/opencode"))
        (user.bin / "opencode").symlink_to(program.resolve())
        self.folder = user.home / ".config" / "opencode"
        self.folder.mkdir(parents=True)
        # As after a first start online. Without it, OpenCode tries to fetch this for 70 s before it loads a plugin.
        (self.folder / "node_modules").mkdir()
        fetched = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        (self.folder / "package-lock.json").write_text(json.dumps(fetched))
        self.configure()

    def configure(self, **settings):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": self.user.model.url, "apiKey": "dummy"},
            "models": {"scripted": {"limit": {"context": 200_000, "output": 64_000}}},
        }
        settings |= {"model": "mock/scripted", "provider": {"mock": provider}, "share": "disabled"}
        (self.folder / "opencode.json").write_text(json.dumps(settings, indent=2))

    def environment(self):
        return {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1"}

    def command(self, prompt, resume):
        return ["opencode", "run", *(["--continue"] if resume else []), "--", prompt]

    def logs(self):
        with closing(sqlite3.connect(self.user.home / ".local/share/opencode/opencode.db")) as database:
            return database.execute("SELECT id FROM session").fetchall()

    def remember(self, text):
        (self.folder / "AGENTS.md").write_text(f"## Staging database\n\n{text}\n")

    def add_server(self, name, command):
        self.configure(mcp={name: {"type": "local", "command": command}})

    def tool_name(self, tool):
        return f"expmem_{tool}"

    def shell(self, command, tokens=None):
        return Reply(tool="bash", arguments={"command": command, "description": "Run it"}, tokens=tokens)

    def write(self, name):
        return Reply(tool="write", arguments={"filePath": str(self.user.project / name), "content": "text"})

    def delegate(self, task):
        return Reply(tool="task", arguments={"description": "Count", "prompt": task, "subagent_type": "general"})
