"""What Claude Code and Codex are both told: the server's name, the approved tools and the hooks."""

from collections.abc import Iterable

from expmem.hosts.setup.json_files import Json
from expmem.tools.registry import definitions

SERVER = "expmem"
GUARDED_TOOL = "expmem_forget"
APPROVED_TOOLS = [tool["name"] for tool in definitions() if tool["name"] != GUARDED_TOOL]


def hook_groups(events: Iterable[str], command: Json) -> dict[str, Json]:
    """Keep these stable: any change to a hook makes its user trust it again in Codex."""
    groups: dict[str, Json] = {}
    for event in events:
        handler = {"type": "command", **command, "timeout": 15}  # the hook gives up by itself sooner
        only_our_tools = {"matcher": f"mcp__{SERVER}__.*"} if event == "PreToolUse" else {}
        groups[event] = {**only_our_tools, "hooks": [handler]}
    return groups
