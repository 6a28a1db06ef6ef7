"""Drives the real Gemini CLI."""

import json

from real_hosts.genai import GenaiHost
from real_hosts.scripted_model import Reply


class Gemini(GenaiHost):
    name = "gemini"
    compacts_at = 524_288  # stock settings: half of the window

    def __init__(self, user):
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-pro"},
            # Leave to use expmem's tools has to come from `expmem setup`.
            "tools": {"allowed": ["run_shell_command", "write_file"]},
        }
        super().__init__(user, settings)
        user.environment["GEMINI_CLI_HOME"] = str(user.home)
        # What a person's answer to "Do you trust this folder?" leaves.
        (self.folder / "trustedFolders.json").write_text(json.dumps({str(user.project): "TRUST_FOLDER"}))

    def environment(self):
        return {"GOOGLE_GEMINI_BASE_URL": self.user.model.url, "GEMINI_API_KEY": "dummy"}

    def command(self, prompt, resume):
        return ["gemini", "-p", prompt, *(["--resume", "latest"] if resume else [])]

    def logs(self):
        return sorted(self.folder.glob("tmp/*/chats/**/*.jsonl"))

    def memory_folder(self):
        (project := self.folder / "tmp" / self.user.project.name).mkdir(parents=True, exist_ok=True)
        (project / ".project_root").write_text(str(self.user.project))
        return project / "memory"

    def tool_name(self, tool):
        return f"mcp_expmem_{tool}"

    def delegate(self, task):
        return Reply(tool="invoke_agent", arguments={"agent_name": "generalist", "prompt": task})

    def report_back(self, text):
        return Reply(tool="complete_task", arguments={"result": {"response": text}})
