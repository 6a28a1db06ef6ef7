"""Our entry in Codex's config.toml, added and removed without moving anything of the user's."""

import difflib
import tomllib
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from expmem.hosts.registry import hosts_with_memory_files
from expmem.hosts.setup.interface import Launcher
from expmem.hosts.setup.registration import APPROVED_TOOLS, SERVER

# Codex waits one second for a server's tools, and ours would miss the first request. `required = true` waits too,
# but then a broken expmem would keep Codex from starting.
_GRACE_KEY = "mcp_optional_startup_grace_ms"
_GRACE_LINE = f"{_GRACE_KEY} = 8000 # added by expmem setup\n"
# Codex hides from a server every variable that is not named.
_VARIABLES = [
    *("EXPMEM_OFF", "EXPMEM_MODEL", "EXPMEM_LIBRARY"),
    *(host.folder_variable for host in hosts_with_memory_files()),
    *("HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_ENDPOINT", "XDG_CACHE_HOME", "HTTPS_PROXY", "https_proxy"),
]


def add_server(text: str, launcher: Launcher) -> str:
    present = tomllib.loads(text)
    config = tomlkit.parse(text)
    servers = _table(config, "mcp_servers", header=False)
    if SERVER in servers or isinstance(servers, InlineTable):
        _fill(_table(servers, SERVER), launcher)
        text = tomlkit.dumps(config)
    else:
        # At the very end. tomlkit would put it after the last server, between the next table and its comment.
        ours = tomlkit.document()
        _fill(_table(_table(ours, "mcp_servers", header=False), SERVER), launcher)
        text = text.removesuffix("\n") + "\n\n" + tomlkit.dumps(ours)
    return _checked(text if _GRACE_KEY in present else _with_grace(text))


def remove_server(text: str) -> str:
    servers = tomllib.loads(text).get("mcp_servers")
    text = text.replace(_GRACE_LINE, "")
    if not isinstance(servers, dict) or SERVER not in servers:
        return text
    config: Any = tomlkit.parse(text)
    del config["mcp_servers"][SERVER]
    if len(servers) == 1:
        config.pop("mcp_servers", None)
    return _checked(_with_comments_of(text, tomlkit.dumps(config)))


def _fill(entry: Any, launcher: Launcher) -> None:
    command, *args = launcher.argv("mcp")
    passed = list(dict.fromkeys([*map(str, entry.get("env_vars", [])), *_VARIABLES]))
    entry.pop("url", None)
    for key, value in {"command": command, "args": args, "env_vars": passed}.items():
        if entry.get(key) != value:
            entry[key] = value
    # What the user has chosen for these stands.
    entry.setdefault("omit_tools_from", ["deferred", "code_mode"])
    _approve_tools(entry)


def _approve_tools(entry: Any) -> None:
    tools = _table(entry, "tools", header=False)
    has_our_list = any(
        _table(tools, tool).get("approval_mode") == "approve" for tool in APPROVED_TOOLS if tool in tools
    )
    # Earlier setups wrote "approve", which would also cover any tool that is added later. Without a default, Codex
    # runs every tool unasked that calls itself harmless. Any other default is the user's choice.
    if not has_our_list and entry.get("default_tools_approval_mode", "approve") == "approve":
        entry["default_tools_approval_mode"], has_our_list = "prompt", True
    for tool in APPROVED_TOOLS if has_our_list else ():
        _table(tools, tool).setdefault("approval_mode", "approve")
    _table(tools, "expmem_forget").setdefault("approval_mode", "prompt")


def _table(parent: Any, key: str, *, header: bool = True) -> Any:
    if key not in parent:
        inline = isinstance(parent, InlineTable)
        parent[key] = tomlkit.inline_table() if inline else tomlkit.table(is_super_table=not header)
    if not isinstance(parent[key], dict):
        raise ValueError(f'"{key}" is not a table')
    return parent[key]


def _with_grace(text: str) -> str:
    # Top-level keys come before any table, but after a `#:schema` line, which editors look for at the very top.
    start = text.find("\n") + 1 if text.startswith("#:schema") else 0
    return text[:start] + _GRACE_LINE + text[start:]


def _with_comments_of(before: str, after: str) -> str:
    """To tomlkit, the comment above a table is the end of the table before it, and goes when that one does."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    lines = []
    for kind, old_start, old_end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            lines += [line for line in old[old_start:old_end] if line.lstrip().startswith("#")]
        lines += new[new_start:new_end]
    return "".join(lines)


def _checked(text: str) -> str:
    """Codex does not start on a config.toml that it cannot parse, so none is ever written."""
    tomllib.loads(text)
    return text
