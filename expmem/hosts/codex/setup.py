"""Registering expmem with Codex."""

import re
import shutil
import tomllib
from pathlib import Path

from expmem.hosts.codex import HOST, config_folder, config_toml
from expmem.hosts.codex.hook import EVENTS, CodexHook
from expmem.hosts.hooks.memory_files import last_start
from expmem.hosts.setup import json_files, rule_hooks
from expmem.hosts.setup.file_changes import read_text
from expmem.hosts.setup.interface import Check, Edit, Launcher
from expmem.hosts.setup.json_files import Json, rewriting
from expmem.hosts.setup.registration import SERVER, hook_groups
from expmem.hosts.setup.round_trip import round_trip
from expmem.hosts.setup.shell_lines import shell_line, shell_words

_TRUST = "Start Codex, enter /hooks and trust the expmem hooks. Until then Codex skips them without a word."
_INJECTING_EVENTS = ("SessionStart", "UserPromptSubmit", "PostToolUse")
# Codex counts 4 bytes as a token and cuts at 2,500, which two blocks in Chinese would pass.
_CONTEXT_TOKENS = 7_500
_CLOSING_SECONDS = 3  # the most that Codex allows


class CodexSetup:
    captured = (
        "Your prompts, the replies and tool errors are indexed where Codex keeps them. "
        "Its memory files are imported at each session's start."
    )
    next_steps: tuple[str, ...] = (_TRUST,)

    def detected(self) -> bool:
        return Path(config_folder()).is_dir() or shutil.which("codex") is not None

    def version_problem(self) -> str | None:
        return None

    def edits(self, launcher: Launcher) -> list[Edit]:
        def add_hooks(document: Json) -> None:
            command = shell_line(launcher.argv("hook", HOST.name))
            groups = hook_groups(EVENTS, {"command": command})
            for event in _INJECTING_EVENTS:
                groups[event]["hooks"][0]["additionalContextLimit"] = _CONTEXT_TOKENS
            groups["SessionEnd"]["hooks"][0]["timeout"] = _CLOSING_SECONDS
            json_files.add_hooks(document, groups, _is_our_hook)
            injecting = {"command": command, "additionalContextLimit": _CONTEXT_TOKENS}
            rule_hooks.add(document, CodexHook, injecting, _is_our_hook)

        return [
            Edit(
                _hooks_file(),
                "hooks",
                rewriting(add_hooks),
                rewriting(lambda document: json_files.remove_hooks(document, _is_our_hook, keep_positions=True)),
                reads_bom=False,
            ),
            Edit(
                _config_file(),
                "the MCP server, with its tools loaded up front and today's approved, except expmem_forget",
                lambda text: config_toml.add_server(text, launcher),
                config_toml.remove_server,
            ),
        ]

    def checks(self, home: Path, scratch: Path) -> list[Check]:
        document = json_files.parse(read_text(_hooks_file()))
        handlers = json_files.our_handlers(document, _is_our_hook)
        hooks = {event: shell_words(handler["command"]) for event, handler in handlers.items()}
        config = tomllib.loads(read_text(_config_file()))
        entry = config.get("mcp_servers", {}).get(SERVER, {})
        server = [entry["command"], *entry.get("args", [])] if "command" in entry else None
        checks = round_trip(HOST.name, EVENTS, hooks, server, home, scratch)
        if handlers:
            trusted = all(_trust_is_recorded(config, document, *found) for found in handlers.items())
            checks.append(Check(HOST.name, "hook trust", trusted, _trust_detail(home) if trusted else _TRUST))
        checks += rule_hooks.checks(HOST.name, document, CodexHook, _is_our_hook)
        switches = {
            "features.hooks": config.get("features", {}).get("hooks"),
            f"mcp_servers.{SERVER}.enabled": entry.get("enabled"),
        }
        if off := [name for name, value in switches.items() if value is False]:
            checks.append(Check(HOST.name, "enabled", False, f"{_config_file()} switches off {' and '.join(off)}."))
        return checks


def _hooks_file() -> Path:
    return Path(config_folder(), "hooks.json")


def _config_file() -> Path:
    return Path(config_folder(), "config.toml")


def _is_our_hook(handler: Json) -> bool:
    return " -m expmem hook codex " in str(handler.get("command")).replace("'", "")


def _trust_detail(home: Path) -> str:
    if last_start(home, "codex") >= _hooks_file().stat().st_mtime:
        return "Recorded, and Codex has run the hooks."
    return "Recorded, but no hook has run since hooks.json changed. If you have used Codex since, trust them again."


def _trust_is_recorded(config: Json, document: Json, event: str, handler: Json) -> bool:
    """Say whether config.toml lists the hook as trusted.

    Only Codex can tell whether the recorded hash is still that of the hook.
    """
    groups = document["hooks"][event]
    position = next(
        f"{outer}:{group['hooks'].index(handler)}" for outer, group in enumerate(groups) if handler in group["hooks"]
    )
    name = re.sub(r"(?<!^)(?=[A-Z])", "_", event).lower()
    states = config.get("hooks", {}).get("state", {})
    state: Json = next(
        (
            states[key]
            for path in (_hooks_file(), _hooks_file().parent.resolve() / "hooks.json")
            if (key := f"{path}:{name}:{position}") in states
        ),
        {},
    )
    return "trusted_hash" in state and state.get("enabled", True)
