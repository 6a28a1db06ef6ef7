"""Registering expmem in a settings.json that holds both the hooks and the MCP servers, and may have comments."""

import shutil
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from expmem.hosts.genai.hook import GenaiHook
from expmem.hosts.setup import json_files
from expmem.hosts.setup.commented_files import parse, rewriting
from expmem.hosts.setup.file_changes import read_text
from expmem.hosts.setup.interface import Check, Edit, Launcher
from expmem.hosts.setup.json_files import Json
from expmem.hosts.setup.registration import SERVER, add_server, remove_server, server_command
from expmem.hosts.setup.round_trip import round_trip
from expmem.hosts.setup.shell_lines import shell_line, shell_words

# These hosts block a prompt or a tool at some exit codes, one of them even at that of a missing program.
_NEVER_BLOCK = "; exit 0"


class GenaiSetup(ABC):
    # What the host wants in the server's entry, besides the command.
    server_fields: ClassVar[Json] = {}

    def __init__(self, hook: GenaiHook, folder: str) -> None:
        self.hook, self.name = hook, hook.host.name
        self.folder = Path(folder)
        self.settings_file = self.folder / "settings.json"

    @abstractmethod
    def hook_fields(self) -> Json:
        """Return what the host wants in a hook's entry, besides the command."""

    @abstractmethod
    def switched_off(self, settings: Json) -> list[str]:
        """Return the host's own settings that keep our hooks from running."""

    def detected(self) -> bool:
        return self.folder.is_dir() or shutil.which(self.name) is not None

    def version_problem(self) -> str | None:
        return None

    def edits(self, launcher: Launcher) -> list[Edit]:
        def add(settings: Json) -> None:
            line = shell_line(launcher.argv("hook", self.name)) + _NEVER_BLOCK
            handler = {"type": "command", "name": SERVER, "command": line, **self.hook_fields()}
            tools = "|".join((*self.hook.shell_tools, *self.hook.editing_tools, f"{self.hook.tool_prefix}.*"))
            groups = {
                event: ({"matcher": f"^({tools})$"} if kind == "act" else {}) | {"hooks": [dict(handler)]}
                for event, kind in self.hook.events.items()
            }
            json_files.add_hooks(settings, groups, self._is_our_hook)
            entry = add_server(settings, launcher.argv("mcp"))
            entry.pop("type", None)
            entry.update(self.server_fields)

        def remove(settings: Json) -> None:
            json_files.remove_hooks(settings, self._is_our_hook, keep_positions=False)
            remove_server(settings)

        return [
            Edit(self.settings_file, "hooks and the MCP server", rewriting(add), rewriting(remove), reads_bom=False)
        ]

    def checks(self, home: Path, scratch: Path) -> list[Check]:
        settings = parse(read_text(self.settings_file))
        handlers = json_files.our_handlers(settings, self._is_our_hook)
        hooks = {event: shell_words(one["command"].removesuffix(_NEVER_BLOCK)) for event, one in handlers.items()}
        prompt_event = next(event for event, kind in self.hook.events.items() if kind == "prompt")
        checks = round_trip(self.name, self.hook.events, hooks, server_command(settings), home, scratch, prompt_event)
        off, servers = self.switched_off(settings), settings.get("mcp", {})
        off += ["mcp.excluded"] if SERVER in servers.get("excluded", ()) else []
        off += ["mcp.allowed"] if not {SERVER, "*"} & set(servers.get("allowed") or [SERVER]) else []
        if off:
            detail = f"{self.settings_file} switches off expmem with {' and '.join(off)}."
            checks.append(Check(self.name, "enabled", False, detail))
        return checks

    def _is_our_hook(self, handler: Json) -> bool:
        return f" -m expmem hook {self.name} " in str(handler.get("command")).replace("'", "")
