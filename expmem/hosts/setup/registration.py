"""What setup registers alike in several hosts: the server's name, the approved tools and the hooks."""

from collections.abc import Iterable

from expmem.hosts.setup.json_files import Json, discard, member

SERVER = "expmem"
# A host runs these without asking. Any other tool, such as expmem_forget, needs the user's approval at each call.
APPROVED_TOOLS = ("expmem_search", "expmem_get", "expmem_write", "expmem_transition", "expmem_reflect", "expmem_review")
HOOK_SECONDS = 15  # the hook gives up by itself sooner
_PERMISSIONS = [f"mcp__{SERVER}__{tool}" for tool in APPROVED_TOOLS]


def hook_groups(events: Iterable[str], command: Json) -> dict[str, Json]:
    """Keep these stable: in a host that has its user trust each hook, any change asks for that again."""
    groups: dict[str, Json] = {}
    for event in events:
        handler = {"type": "command", **command, "timeout": HOOK_SECONDS}
        only_our_tools = {"matcher": f"mcp__{SERVER}__.*"} if event == "PreToolUse" else {}
        groups[event] = {**only_our_tools, "hooks": [handler]}
    return groups


def add_server(settings: Json, command: list[str]) -> Json:
    """Point our entry in `mcpServers` at the command, and return it. What the user has added to it stays."""
    entry: Json = member(member(settings, "mcpServers", dict), SERVER, dict)
    for key in ("url", "httpUrl", "headers"):
        entry.pop(key, None)
    entry.update(command=command[0], args=command[1:])
    return entry


def remove_server(settings: Json) -> None:
    discard(settings, "mcpServers", SERVER)


def server_command(settings: Json) -> list[str] | None:
    entry = settings.get("mcpServers", {}).get(SERVER, {})
    return [entry["command"], *entry.get("args", [])] if "command" in entry else None


def allow_tools(settings: Json) -> None:
    """Approve the tools, in a host that lists such under `permissions.allow`."""
    allowed = member(member(settings, "permissions", dict), "allow", list)
    allowed.extend([rule for rule in _PERMISSIONS if rule not in allowed])


def disallow_tools(settings: Json) -> None:
    permissions = settings.get("permissions")
    if permissions and isinstance(permissions, dict):
        discard(permissions, "allow", *_PERMISSIONS)
        if not permissions:
            del settings["permissions"]
