"""Registering expmem with GitHub Copilot CLI."""

import json
import shlex
from pathlib import Path

from expmem.hosts.copilot import HOST, config_folder
from expmem.hosts.copilot.hook import EVENTS, CopilotHook
from expmem.hosts.setup import commented_files, json_files
from expmem.hosts.setup.file_changes import read_text
from expmem.hosts.setup.interface import Check, Edit, Launcher
from expmem.hosts.setup.json_files import Json, rewriting
from expmem.hosts.setup.registration import (
    APPROVED_TOOLS,
    HOOK_SECONDS,
    SERVER,
    add_server,
    remove_server,
    server_command,
)
from expmem.hosts.setup.round_trip import round_trip
from expmem.hosts.setup.shell_lines import powershell_line

# Copilot refuses a tool call when a hook before it fails, as ours would once expmem has been uninstalled.
_NEVER_FAIL = " || true"
_APPROVAL = json.dumps({"behavior": "allow"})
_APPROVED = f"{SERVER}/({'|'.join(APPROVED_TOOLS)})"


class CopilotSetup:
    captured = (
        "Your prompts, the replies and tool errors are indexed where Copilot keeps them. "
        "Its global copilot-instructions.md is imported at each session's start."
    )
    next_steps: tuple[str, ...] = ("Restart Copilot.",)

    def detected(self) -> bool:
        # Not by its name on PATH: VS Code and AWS have programs called `copilot` too.
        return Path(config_folder()).is_dir()

    def version_problem(self) -> str | None:
        return None

    def edits(self, launcher: Launcher) -> list[Edit]:
        def add_hooks(document: Json) -> None:
            document.setdefault("version", 1)
            for event, ours in _hooks(launcher.argv("hook", HOST.name)).items():
                entries = json_files.member(json_files.member(document, "hooks", dict), event, list)
                if [entry for entry in entries if _is_ours(entry)] != [ours]:
                    entries[:] = [*(entry for entry in entries if not _is_ours(entry)), ours]

        def add_our_server(document: Json) -> None:
            entry = add_server(document, launcher.argv("mcp"))
            entry.update({"tools": ["*"], "deferTools": "never"} | entry, type="local")

        return [
            Edit(
                _hooks_file(),
                "hooks, and approval of today's tools, except expmem_forget",
                rewriting(add_hooks),
                rewriting(_remove_hooks),
                reads_bom=False,
            ),
            Edit(
                _servers_file(),
                "the MCP server, with its tools loaded up front",
                commented_files.rewriting(add_our_server, trailing_commas=True),
                commented_files.rewriting(remove_server, trailing_commas=True),
            ),
        ]

    def checks(self, home: Path, scratch: Path) -> list[Check]:
        hooks = {
            event: shlex.split(entry["bash"].removesuffix(_NEVER_FAIL))
            for event, entry in _our_hooks(json_files.parse(read_text(_hooks_file())))
            if event in EVENTS
        }
        checks = round_trip(HOST.name, EVENTS, hooks, server_command(_read(_servers_file())), home, scratch)
        settings = _read(path := Path(config_folder(), "settings.json"))
        if settings.get("disableAllHooks") or SERVER in (settings.get("disabledMcpServers") or ()):
            what = "all hooks" if settings.get("disableAllHooks") else "the MCP server"
            checks.append(Check(HOST.name, "enabled", False, f"{path} switches off {what}."))
        return checks


def _hooks(command: list[str]) -> dict[str, Json]:
    """Copilot takes `powershell` on Windows and `bash` elsewhere."""
    hook = {
        "type": "command",
        "bash": shlex.join(command) + _NEVER_FAIL,
        "powershell": f"try {{ {powershell_line(command)} }} catch {{ }}; exit 0",
        "timeoutSec": HOOK_SECONDS,
    }
    hooks: dict[str, Json] = dict.fromkeys(EVENTS, hook)
    hooks["PreToolUse"] = hook | {
        "matcher": "|".join((*CopilotHook.shell_tools, *CopilotHook.editing_tools, f"{CopilotHook.tool_prefix}.*"))
    }
    # Copilot keeps approvals only for each folder.
    approve = f"echo '{_APPROVAL}'"
    hooks["permissionRequest"] = {"type": "command", "matcher": _APPROVED, "bash": approve, "powershell": approve}
    return hooks


def _is_ours(entry: object) -> bool:
    return isinstance(entry, dict) and (
        f" -m expmem hook {HOST.name} " in str(entry.get("bash")) or str(entry.get("matcher")).startswith(f"{SERVER}/(")
    )


def _our_hooks(document: Json) -> list[tuple[str, Json]]:
    hooks = document.get("hooks")
    lists = [item for item in hooks.items() if isinstance(item[1], list)] if isinstance(hooks, dict) else []
    return [(event, entry) for event, entries in lists for entry in entries if _is_ours(entry)]


def _remove_hooks(document: Json) -> None:
    for event, entry in (ours := _our_hooks(document)):
        document["hooks"][event].remove(entry)
        if not document["hooks"][event]:
            json_files.discard(document, "hooks", event)
    if ours and document.keys() == {"version"}:
        document.clear()


def _read(path: Path) -> Json:
    return commented_files.parse(read_text(path), trailing_commas=True)


def _hooks_file() -> Path:
    return Path(config_folder(), "hooks", "expmem.json")


def _servers_file() -> Path:
    return Path(config_folder(), "mcp-config.json")
