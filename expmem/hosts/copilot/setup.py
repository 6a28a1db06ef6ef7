"""Registering expmem with GitHub Copilot CLI."""

import json
import re
import shlex
from pathlib import Path

from expmem.hosts.copilot import HOST, config_folder, mcp_config
from expmem.hosts.copilot.hook import EVENTS, OUR_TOOLS, CopilotHook
from expmem.hosts.setup import json_files
from expmem.hosts.setup.file_changes import read_text
from expmem.hosts.setup.interface import Check, Edit, Launcher
from expmem.hosts.setup.json_files import Json, rewriting
from expmem.hosts.setup.registration import APPROVED_TOOLS, SERVER
from expmem.hosts.setup.round_trip import round_trip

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
                lambda text: mcp_config.add_server(text, launcher.argv("mcp")),
                mcp_config.remove_server,
            ),
        ]

    def checks(self, home: Path, scratch: Path) -> list[Check]:
        hooks = {
            event: shlex.split(entry["bash"].removesuffix(_NEVER_FAIL))
            for event, entry in _our_hooks(json_files.parse(read_text(_hooks_file())))
            if event in EVENTS
        }
        entry = mcp_config.our_entry(read_text(_servers_file()))
        server = [entry["command"], *entry.get("args", [])] if "command" in entry else None
        checks = round_trip(HOST.name, EVENTS, hooks, server, home, scratch)
        settings = mcp_config.parse(read_text(path := Path(config_folder(), "settings.json")))
        if settings.get("disableAllHooks") or SERVER in (settings.get("disabledMcpServers") or ()):
            what = "all hooks" if settings.get("disableAllHooks") else "the MCP server"
            checks.append(Check(HOST.name, "enabled", False, f"{path} switches off {what}."))
        return checks


def _hooks(command: list[str]) -> dict[str, Json]:
    """Copilot takes `powershell` on Windows and `bash` elsewhere."""
    # PowerShell ends a string at a typographic quote too.
    quoted = " ".join("'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'" for word in command)
    hook = {
        "type": "command",
        "bash": shlex.join(command) + _NEVER_FAIL,
        "powershell": f"try {{ & {quoted} }} catch {{ }}; exit 0",
        "timeoutSec": 15,  # the hook gives up by itself sooner
    }
    hooks: dict[str, Json] = dict.fromkeys(EVENTS, hook)
    hooks["PreToolUse"] = hook | {
        "matcher": "|".join((*CopilotHook.shell_tools, *CopilotHook.editing_tools, f"{OUR_TOOLS}.*"))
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


def _hooks_file() -> Path:
    return Path(config_folder(), "hooks", "expmem.json")


def _servers_file() -> Path:
    return Path(config_folder(), "mcp-config.json")
