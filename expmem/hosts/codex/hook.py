"""What is particular to Codex's hooks."""

from __future__ import annotations

import json
import os
import re

from expmem.hosts.hooks import notes as hook_notes
from expmem.hosts.hooks.payload import files_touched, mapping, text
from expmem.hosts.hooks.token_count import read_usage

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expmem.hosts.hooks.payload import Payload

EVENTS = ("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd")

_LIMIT_KEY = "model_auto_compact_token_limit"
_TAIL_BYTES = 1 << 19
_LOOKS_FAILED = (
    r"(?m)^(?:\S+:? ){0,2}(?:fatal|error|Error|ERROR|ERR!|FAILED|panic|Traceback|\w+(?:Error|Exception))(?:[:\[ ]|$)"
    r"|: (?:command not found|not found|No such file or directory|Permission denied)$"
)


def config_folder() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get("CODEX_HOME") or "~/.codex"))


def is_ignored(payload: Payload) -> bool:
    """Codex's memory agent fires hooks too. What we told it would flow into Codex's own memory, and back to us."""
    if payload.get("transcript_path"):
        return False
    parent, name = os.path.split(os.path.normpath(text(payload, "cwd")))
    in_codex_home = os.path.basename(parent) == ".codex" or os.path.realpath(parent) == os.path.realpath(
        config_folder()
    )
    return in_codex_home and name.startswith("memories")


def workspace(home: str, payload: Payload) -> str:
    """After a shell command, `cwd` is wherever the agent ran it. The workspace stays that of the prompt."""
    thread, cwd = text(payload, "agent_id") or text(payload, "session_id"), text(payload, "cwd")
    kept = hook_notes.read(home, "folder", thread)
    if text(payload, "hook_event_name") == "PostToolUse":
        return kept if isinstance(kept, str) else cwd
    if cwd != kept:
        hook_notes.leave(home, "folder", thread, cwd)
    return cwd


def files(payload: Payload) -> list[str]:
    return files_touched(payload)


def prompt(payload: Payload) -> str:
    return text(payload, "prompt")


def error(payload: Payload) -> str:
    """Codex has no event for a failed call, and a command's payload has no exit code. The log has it by then."""
    result = mapping(payload, "tool_response")
    if result.get("isError") and isinstance(result.get("content"), list):
        return "\n".join(text(block, "text") for block in result["content"] if isinstance(block, dict))
    output = text(payload, "tool_response")
    if text(payload, "tool_name") != "Bash" or not output:
        return output if re.match(r"Exit code: [1-9]", output) else ""
    exit_code = _logged_exit_code(text(payload, "transcript_path"), text(payload, "tool_use_id"))
    failed = re.search(_LOOKS_FAILED, output[-4000:]) if exit_code is None else exit_code
    return output if failed else ""


def pressure(home: str, payload: Payload, project: str) -> tuple[int, int] | None:
    """The tokens in use, and those at which Codex will compact."""
    usage = read_usage("codex", text(payload, "transcript_path"))
    if usage is None or not usage.window:
        return None
    return usage.used, compaction_point(usage.window, project)


def compaction_point(window: int, project: str) -> int:
    # The log gives 95% of the model's window, and Codex compacts at 90% of it.
    point = window * 90 // 95
    return min(point, _configured_limit(os.path.join(project, ".codex")) or _configured_limit(config_folder()) or point)


def _configured_limit(folder: str) -> int | None:
    try:
        with open(os.path.join(folder, "config.toml"), encoding="utf-8-sig") as file:
            config = file.read()
        if _LIMIT_KEY not in config:
            return None
        import tomllib

        limit = tomllib.loads(config).get(_LIMIT_KEY)
    except (OSError, ValueError):
        return None
    return limit if isinstance(limit, int) and limit > 0 else None


def _logged_exit_code(log: str, call_id: str) -> int | None:
    try:
        with open(log, "rb") as file:
            file.seek(max(0, os.path.getsize(log) - _TAIL_BYTES))
            lines = file.readlines()
    except OSError:
        return None
    for line in reversed(lines):
        if b'"exit_code"' in line and json.dumps(call_id).encode() in line:
            try:
                event = json.loads(line)["payload"]
                return int(event.get("item", event)["exit_code"])
            except (ValueError, LookupError, TypeError, AttributeError):
                continue
    return None
