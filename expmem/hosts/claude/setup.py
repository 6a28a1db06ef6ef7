"""Registering expmem with Claude Code."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from expmem.hosts.claude import HOST, config_folder
from expmem.hosts.claude.hook import EVENTS, ClaudeHook
from expmem.hosts.setup import json_files, rule_hooks
from expmem.hosts.setup.file_changes import read_text
from expmem.hosts.setup.interface import Check, Edit, Launcher
from expmem.hosts.setup.json_files import Json, discard, member, rewriting
from expmem.hosts.setup.registration import SERVER, allow_tools, disallow_tools, hook_groups
from expmem.hosts.setup.round_trip import round_trip

# The first version that passes a hook its `args`.
_OLDEST_VERSION = "2.1.139"
_VERSION_SECONDS = 10


class ClaudeSetup:
    captured = (
        "Your prompts, the replies and tool errors are indexed, and the dialogue is copied into the store, since "
        "Claude Code deletes its logs after 30 days. Its memory files are imported at each session's start."
    )
    next_steps: tuple[str, ...] = ("Restart Claude Code.",)

    def detected(self) -> bool:
        return Path(config_folder()).is_dir() or shutil.which("claude") is not None

    def version_problem(self) -> str | None:
        version = _installed_version()
        if not version or _numbers(version) >= _numbers(_OLDEST_VERSION):
            return None
        return (
            f"Claude Code {version} is too old for expmem's hooks, which need {_OLDEST_VERSION} or newer. "
            "Until you run `claude update`, nothing is injected or captured."
        )

    def edits(self, launcher: Launcher) -> list[Edit]:
        def add_settings(settings: Json) -> None:
            # With `args` no shell is involved, so no path needs quoting.
            command, *args = launcher.argv("hook", HOST.name)
            json_files.add_hooks(settings, hook_groups(EVENTS, {"command": command, "args": args}), _is_our_hook)
            rule_hooks.add(settings, ClaudeHook, {"command": command, "args": args}, _is_our_hook)
            allow_tools(settings)

        def add_server(state: Json) -> None:
            command, *args = launcher.argv("mcp")
            entry = member(member(state, "mcpServers", dict), SERVER, dict)
            for key in ("url", "headers"):
                entry.pop(key, None)
            entry.update(type="stdio", command=command, args=args, alwaysLoad=True)

        return [
            Edit(
                _settings_file(),
                "hooks, and approval of today's tools, except expmem_forget",
                rewriting(add_settings),
                rewriting(_remove_settings),
            ),
            Edit(
                _state_file(),
                "the MCP server, with its tools loaded up front",
                rewriting(add_server),
                rewriting(lambda state: discard(state, "mcpServers", SERVER)),
            ),
        ]

    def checks(self, home: Path, scratch: Path) -> list[Check]:
        settings = json_files.parse(read_text(_settings_file()))
        handlers = json_files.our_handlers(settings, _is_our_hook)
        hooks = {event: [handler["command"], *handler["args"]] for event, handler in handlers.items()}
        entry = json_files.parse(read_text(_state_file())).get("mcpServers", {}).get(SERVER, {})
        server = [entry["command"], *entry.get("args", [])] if "command" in entry else None
        checks = round_trip(HOST.name, EVENTS, hooks, server, home, scratch)
        checks += rule_hooks.checks(HOST.name, settings, ClaudeHook, _is_our_hook)
        if settings.get("disableAllHooks"):
            checks.append(Check(HOST.name, "hooks enabled", False, f"disableAllHooks is set in {_settings_file()}."))
        return checks


def _installed_version() -> str | None:
    """Ask the `claude` on PATH. None if there is none, as with an editor's extension, or if it does not say."""
    if not (program := shutil.which("claude")):
        return None
    try:
        done = subprocess.run(
            [program, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=_VERSION_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = re.search(rb"^\d+\.\d+\.\d+", done.stdout, re.MULTILINE)
    return found[0].decode() if found else None


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def _settings_file() -> Path:
    return Path(config_folder(), "settings.json")


def _state_file() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home(), ".claude.json")


def _is_our_hook(handler: Json) -> bool:
    args = handler.get("args")
    return isinstance(args, list) and args[2:5] == ["expmem", "hook", "claude"]


def _remove_settings(settings: Json) -> None:
    json_files.remove_hooks(settings, _is_our_hook, keep_positions=False)
    disallow_tools(settings)
