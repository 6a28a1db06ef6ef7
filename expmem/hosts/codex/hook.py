"""Turns the payloads of Codex's hooks into requests."""

import json
import os
import re

from expmem.hosts.codex import config_folder
from expmem.hosts.hooks import notes as hook_notes
from expmem.hosts.hooks.event_hook import EventHook, patched_files
from expmem.hosts.hooks.payload import Payload, mapping, text
from expmem.model.hidden_errors import looks_failed

EVENTS = ("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd")

_TAIL_BYTES = 1 << 19


class CodexHook(EventHook):
    editing_tools = ("apply_patch",)

    def session_id(self, payload: Payload) -> str:
        return "" if _is_memory_agent(payload) else super().session_id(payload)

    def edited_files(self, payload: Payload) -> list[str]:
        return self._named_files(payload) if _is_patch(payload) else []

    def file_names(self, payload: Payload) -> list[str]:
        if not _is_patch(payload):
            return super().file_names(payload)
        return patched_files(text(mapping(payload, "tool_input"), "command"))

    def workspace(self, home: str, payload: Payload) -> str:
        """Return the conversation's folder.

        After a shell command, `cwd` is wherever the agent ran it. The workspace stays that of the prompt.
        """
        thread, cwd = text(payload, "agent_id") or text(payload, "session_id"), text(payload, "cwd")
        kept = hook_notes.read(home, "folder", thread)
        if text(payload, "hook_event_name") in ("PreToolUse", "PostToolUse"):
            return kept if isinstance(kept, str) else cwd
        if cwd != kept:
            hook_notes.leave(home, "folder", thread, cwd)
        return cwd

    def prompt(self, payload: Payload) -> str:
        """Return what the user wrote, without what an IDE or the app puts around it."""
        from expmem.hosts.codex.prompts import question_replies, split_prompt

        sent = text(payload, "prompt")
        return split_prompt(sent)[1] or "\n".join(text(reply, "answer") for reply in question_replies(sent))

    def error(self, payload: Payload) -> str:
        """Return the output of a failed call, or "".

        Codex has no event for a failed call, and a command's payload has no exit code. The log has it by then.
        """
        result = mapping(payload, "tool_response")
        if result.get("isError") and isinstance(result.get("content"), list):
            return "\n".join(text(block, "text") for block in result["content"] if isinstance(block, dict))
        output = text(payload, "tool_response")
        if text(payload, "tool_name") != "Bash" or not output:
            return output if re.match(r"Exit code: [1-9]", output) else ""
        exit_code = _logged_exit_code(text(payload, "transcript_path"), text(payload, "tool_use_id"))
        failed = looks_failed(output) if exit_code is None else exit_code
        return output if failed else ""


def _is_patch(payload: Payload) -> bool:
    """Say whether the call applies a patch, which a model may also do through the shell."""
    command = text(mapping(payload, "tool_input"), "command")
    return text(payload, "tool_name") == "apply_patch" or ("apply_patch" in command and "*** Begin Patch" in command)


def _is_memory_agent(payload: Payload) -> bool:
    """Say whether the payload comes from Codex's memory agent.

    Codex's memory agent fires hooks too. What we told it would flow into Codex's own memory, and back to us.
    """
    if payload.get("transcript_path"):
        return False
    parent, name = os.path.split(os.path.normpath(text(payload, "cwd")))
    in_codex_home = os.path.basename(parent) == ".codex" or os.path.realpath(parent) == os.path.realpath(
        config_folder()
    )
    return in_codex_home and name.startswith("memories")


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
