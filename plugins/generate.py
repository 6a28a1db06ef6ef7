"""Writes the plugins for Claude Code and Codex, from the hooks and the server that `expmem setup` registers.

A plugin cannot know where Python is, so it runs the `expmem` on the PATH. Run this after a change to either setup.
"""

import json
import tomllib
from pathlib import Path
from typing import Any

from expmem import __version__
from expmem.hosts.registry import get_host
from expmem.hosts.setup.interface import Launcher
from expmem.hosts.setup.registration import SERVER

ABOUT = "Long-term memory, kept as JSON files that you can read and edit. Needs the `expmem` command on your PATH."
MANIFEST = {"name": "expmem", "version": __version__, "description": ABOUT, "license": "MIT"}


def _registered(host: str) -> list[str]:
    return [edit.add("") for edit in get_host(host).setup().edits(Launcher(Path("home")))]


def _hooks(text: str, line: str) -> dict[str, Any]:
    hooks = json.loads(text.replace(f"mcp__{SERVER}__", f"mcp__plugin_expmem_{SERVER}__"))["hooks"]
    for group in (group for groups in hooks.values() for group in groups):
        group["hooks"] = [handler | {"command": line} for handler in group["hooks"]]
        for handler in group["hooks"]:
            handler.pop("args", None)
    return {"hooks": hooks}


def _server(host: str, entry: dict[str, Any]) -> dict[str, Any]:
    return {"mcpServers": {SERVER: entry | {"command": "expmem", "args": ["mcp", "--plugin", host]}}}


def files() -> dict[str, str]:
    """Return each file's text, by its path from the top of the repository."""
    settings, state = _registered("claude")
    hooks, config = _registered("codex")
    codex_server = tomllib.loads(config)["mcp_servers"][SERVER]
    codex_server["env_vars"].append("EXPMEM_HOME")  # setup names the store in its arguments
    documents = {
        ".claude-plugin/marketplace.json": {
            "name": "expmem",
            "owner": {"name": "expmem"},
            "plugins": [{"name": "expmem", "source": "./plugins/claude", "description": ABOUT}],
        },
        "plugins/claude/.claude-plugin/plugin.json": MANIFEST,
        "plugins/claude/.mcp.json": _server("claude", json.loads(state)["mcpServers"][SERVER]),
        # Other hosts install this plugin too. They drop a hook's `args`, and stop a tool call when a hook fails.
        "plugins/claude/hooks/hooks.json": _hooks(settings, "expmem hook claude --plugin; exit 0"),
        ".agents/plugins/marketplace.json": {
            "name": "expmem",
            "plugins": [
                {
                    "name": "expmem",
                    "source": {"source": "local", "path": "./plugins/codex"},
                    "policy": {"installation": "AVAILABLE", "authentication": "ON_INSTALL"},
                    "category": "Productivity",
                }
            ],
        },
        "plugins/codex/.codex-plugin/plugin.json": MANIFEST
        | {"mcpServers": "./.mcp.json", "hooks": "./hooks/hooks.json"},
        "plugins/codex/.mcp.json": _server("codex", codex_server),
        "plugins/codex/hooks/hooks.json": _hooks(hooks, "expmem hook codex --plugin"),
    }
    return {path: json.dumps(document, indent=2) + "\n" for path, document in documents.items()}


if __name__ == "__main__":
    for name, text in files().items():
        (path := Path(__file__).resolve().parents[1] / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8", newline="\n")
