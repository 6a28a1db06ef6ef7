"""What the hook payloads of Claude Code and Codex have in common."""

from __future__ import annotations

import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Payload = dict[str, Any]

_MAX_FILES = 20
_MAX_COMMAND_CHARACTERS = 2000


def text(payload: Payload, key: str) -> str:
    value = payload.get(key)
    return value if isinstance(value, str) else ""


def mapping(payload: Payload, key: str) -> Payload:
    value = payload.get(key)
    return value if isinstance(value, dict) else {}


def files_touched(payload: Payload) -> list[str]:
    """The existing files that a tool call names, by absolute path. Codex reads files only through its shell."""
    arguments = mapping(payload, "tool_input")
    command = text(arguments, "command")
    names = [text(arguments, "file_path"), text(arguments, "notebook_path")]
    if text(payload, "tool_name") == "apply_patch":
        names += re.findall(r"^\*\*\* (?:Add File|Update File|Move to): (.+?)\r?$", command, re.MULTILINE)
    elif command:
        words = re.findall(r"""'([^']*)'|"([^"]*)"|([^\s'"|&;<>()]+)""", command[:_MAX_COMMAND_CHARACTERS])
        names += ["".join(word) for word in words]
    paths = dict.fromkeys(os.path.normpath(os.path.join(text(payload, "cwd"), name)) for name in names if name)
    return [path for path in paths if os.path.isfile(path)][:_MAX_FILES]
