"""Drives the real Qwen Code."""

import re
from uuid import uuid4

from real_hosts.genai import GenaiHost
from real_hosts.scripted_model import Reply


class Qwen(GenaiHost):
    name = "qwen"
    compacts_at = 850_000  # stock settings, with a model of 1M tokens: 85%

    def __init__(self, user):
        settings = {
            "general": {"enableAutoUpdate": False},
            # Its own memory would take steps of the script.
            "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
            "tools": {"approvalMode": "default"},  # "auto" would ask the model about each command
            # Leave to use expmem's tools has to come from `expmem setup`.
            "permissions": {"allow": ["run_shell_command", "edit", "write_file", "agent"]},
        }
        super().__init__(user, settings)
        user.environment["QWEN_HOME"] = str(self.folder)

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

    def delegate(self, task):
        arguments = {"description": "Help", "prompt": task, "subagent_type": "general-purpose"}
        return Reply(tool="agent", arguments=arguments | {"run_in_background": False})

    def install_claudes_plugin(self, repository):
        self.user.run(["qwen", "extensions", "install", f"{repository}:expmem", "--consent"])
