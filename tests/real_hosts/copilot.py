"""Drives the real GitHub Copilot CLI."""

import json
import sqlite3
from contextlib import closing
from uuid import uuid4

from real_hosts.hosts import INSTALLED, Host
from real_hosts.scripted_model import Reply


class Copilot(Host):
    name = "copilot"
    compacts_at = 102_400  # stock settings: 80% of the 128,000 that it assumes of an unknown model

    def __init__(self, user):
        super().__init__(user)
        program = min(INSTALLED.glob("copilot/node_modules/@github/copilot-*/copilot"))
        (user.bin / "copilot").symlink_to(program.resolve())
        self.folder = user.home / ".copilot"
        self.folder.mkdir()
        user.environment["COPILOT_HOME"] = str(self.folder)
        # Copilot unpacks itself here at its first start.
        (INSTALLED / "copilot" / "unpacked").mkdir(exist_ok=True)
        (user.home / ".cache" / "copilot").symlink_to(INSTALLED / "copilot" / "unpacked")

    def environment(self):
        return {
            "COPILOT_PROVIDER_BASE_URL": self.user.model.url,
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "scripted",
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
        }

    def command(self, prompt, resume):
        if not resume:
            self.session = str(uuid4())
        # Leave to use expmem's tools has to come from `expmem setup`.
        allowed = ["--allow-tool", "shell", "--allow-tool", "write"]
        return ["copilot", "-p", prompt, *allowed, "--resume" if resume else "--session-id", self.session]

    def logs(self):
        with closing(sqlite3.connect(self.folder / "session-store.db")) as database:
            return database.execute("SELECT id FROM sessions").fetchall()

    def indexed_texts(self):
        with closing(sqlite3.connect(self.folder / "session-store.db")) as database:
            return database.execute("SELECT content FROM search_index UNION SELECT user_message FROM turns").fetchall()

    def remember(self, text):
        (self.folder / "copilot-instructions.md").write_text(f"## Staging database\n\n{text}\n")

    def add_server(self, name, command):
        servers = json.loads((path := self.folder / "mcp-config.json").read_text())
        servers["mcpServers"][name] = {"command": command[0], "args": command[1:]}
        path.write_text(json.dumps(servers))

    def install_claudes_plugin(self, repository):
        self.user.run(["copilot", "plugin", "marketplace", "add", repository], **self.environment())
        self.user.run(["copilot", "plugin", "install", "expmem@expmem"], **self.environment())

    def tool_name(self, tool):
        return f"expmem-{tool}"

    def shell(self, command, tokens=None):
        return Reply(tool="bash", arguments={"command": command, "description": "Run it"}, tokens=tokens)

    def write(self, name):
        return Reply(tool="create", arguments={"path": str(self.user.project / name), "file_text": "text"})

    def delegate(self, task):
        agent = {"agent_type": "general-purpose", "name": "counter", "mode": "sync"}
        return Reply(tool="task", arguments={"description": "Count", "prompt": task, **agent})
