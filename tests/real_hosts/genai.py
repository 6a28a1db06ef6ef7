"""What the drivers of Gemini CLI and its fork Qwen Code share."""

import json
from uuid import uuid4

from real_hosts.hosts import INSTALLED, Host
from real_hosts.scripted_model import Reply


class GenaiHost(Host):
    def __init__(self, user, settings):
        super().__init__(user)
        (user.bin / self.name).symlink_to((INSTALLED / self.name / "node_modules/.bin" / self.name).resolve())
        user.environment["NODE_COMPILE_CACHE"] = str(INSTALLED / self.name / "compiled")
        self.folder = user.home / f".{self.name}"
        self.folder.mkdir()
        quiet = {"privacy": {"usageStatisticsEnabled": False}, "telemetry": {"enabled": False}}
        self.settings = self.folder / "settings.json"
        self.settings.write_text(f"// Mine\n{json.dumps(quiet | settings, indent=2)}\n")

    def remember(self, text):
        (folder := self.memory_folder()).mkdir(parents=True)
        (folder / "MEMORY.md").write_text("- [Staging](staging.md)\n")
        (folder / "staging.md").write_text(f"---\nname: Staging database\ntype: project\n---\n{text}\n")

    def add_server(self, name, command):
        settings = json.loads(self.settings.read_text().removeprefix("// Mine"))
        settings["mcpServers"][name] = {"command": command[0], "args": command[1:]}
        self.settings.write_text(json.dumps(settings))

    def shell(self, command, tokens=None):
        # The host ends a turn at the fifth call that is like the last.
        arguments = {"command": command, "description": uuid4().hex}
        return Reply(tool="run_shell_command", arguments=arguments, tokens=tokens)

    def write(self, name):
        return Reply(tool="write_file", arguments={"file_path": str(self.user.project / name), "content": "text"})
