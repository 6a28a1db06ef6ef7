"""Drives the real Qwen Code."""

import json
import re
from uuid import uuid4

from real_hosts.hosts import INSTALLED, Host
from real_hosts.scripted_model import Reply


class Qwen(Host):
    name = "qwen"
    compacts_at = 850_000  # stock settings, with a model of 1M tokens: 85%

    def __init__(self, user):
        super().__init__(user)
        (user.bin / "qwen").symlink_to((INSTALLED / "qwen/node_modules/.bin/qwen").resolve())
        self.folder = user.home / ".qwen"
        self.folder.mkdir()
        user.environment |= {"QWEN_HOME": str(self.folder), "NODE_COMPILE_CACHE": str(INSTALLED / "qwen/compiled")}
        settings = {
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False},
            # Its own memory would take steps of the script.
            "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
            "tools": {"approvalMode": "default"},  # "auto" would ask the model about each command
            # Leave to use expmem's tools has to come from `expmem setup`.
            "permissions": {"allow": ["run_shell_command", "edit", "write_file", "agent"]},
        }
        self.settings = self.folder / "settings.json"
        self.settings.write_text(f"// Mine\n{json.dumps(settings, indent=2)}\n")

    def environment(self):
        return {"OPENAI_BASE_URL": self.user.model.url, "OPENAI_API_KEY": "dummy", "OPENAI_MODEL": "qwen3-coder-plus"}

    def command(self, prompt, resume):
        if not resume:
            self.session = str(uuid4())
        return ["qwen", "-p", prompt, "--resume" if resume else "--session-id", self.session]

    def logs(self):
        return sorted(self.folder.glob("projects/*/chats/*.jsonl"))

    def memory_folder(self):
        return self.folder / "projects" / re.sub(r"[^a-zA-Z0-9]", "-", str(self.user.project)) / "memory"

    def tool_name(self, tool):
        return f"mcp__expmem__{tool}"

    def shell(self, command, tokens=None):
        # The host ends a turn at the fifth call that is like the last.
        return Reply(
            tool="run_shell_command", arguments={"command": command, "description": uuid4().hex}, tokens=tokens
        )

    def delegate(self, task):
        arguments = {"description": "Help", "prompt": task, "subagent_type": "general-purpose"}
        return Reply(tool="agent", arguments=arguments | {"run_in_background": False})

    def report_back(self, text):
        return Reply(text)
