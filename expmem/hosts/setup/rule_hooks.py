"""The hooks that make rules bind: before a command or an edit, and at a subagent's start.

A host that was set up without them works, so they stand beside the others, and `doctor` only mentions them.
"""

from expmem.hosts.hooks.event_hook import EventHook
from expmem.hosts.setup import json_files
from expmem.hosts.setup.interface import Check
from expmem.hosts.setup.json_files import IsOurs, Json
from expmem.hosts.setup.registration import hook_groups

_GAINS = {"PreToolUse": "guards, which stop a command or an edit", "SubagentStart": "rules at a subagent's start"}


def add(document: Json, hook: type[EventHook], command: Json, is_ours: IsOurs) -> None:
    """Append those that are missing, and update the others where they stand."""
    groups = hook_groups(_GAINS, command)
    groups["PreToolUse"]["matcher"] = f"^({'|'.join(hook.shell_tools + hook.editing_tools)})$"
    json_files.add_hooks(document, groups, is_ours)
    for event in _missing(document, hook, is_ours):  # beside a hook of ours that is for other tools
        document["hooks"][event].append(groups[event])


def checks(host: str, document: Json, hook: type[EventHook], is_ours: IsOurs) -> list[Check]:
    gains = [_GAINS[event] for event in _missing(document, hook, is_ours)]
    return [Check(host, "rules", True, f"`expmem setup {host}` would add {', and '.join(gains)}.")] if gains else []


def _missing(document: Json, hook: type[EventHook], is_ours: IsOurs) -> list[str]:
    tools = {"PreToolUse": hook.shell_tools[0]}
    return [event for event in _GAINS if not json_files.has_hook(document, event, is_ours, tools.get(event, ""))]
