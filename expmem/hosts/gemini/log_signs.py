"""What no hook of Gemini CLI says, and its log shows: a compaction, and a subagent at work."""

import os

from expmem.hosts.hooks import notes
from expmem.hosts.hooks.log_tail import events_backwards
from expmem.hosts.hooks.payload import Payload, mapping, text

# The reply that the host makes up to follow its summary.
AFTER_SUMMARY = "Got it. Thanks for the additional context!"
COMPACTION_MARK = f'"type":"gemini","content":[{{"text":"{AFTER_SUMMARY}"'.encode()


def has_compacted(home: str, session_id: str, log: str) -> bool:
    """Say whether the host has compacted since this was last asked."""
    seen = notes.read(home, "log-size", session_id)
    try:
        with open(log, "rb") as file:
            size = file.seek(0, os.SEEK_END)
            notes.leave(home, "log-size", session_id, size)
            start = file.seek(min(seen, size) if isinstance(seen, int) else size)
            return COMPACTION_MARK in file.read(size - start)
    except OSError:
        return False


def calling_subagent(payload: Payload) -> str:
    """Return a name for the subagent that makes this tool call, or "" for the main agent.

    A subagent's payloads are like its parent's. But the parent then waits for it, and has made no such call.
    """
    try:
        with open(text(payload, "transcript_path"), "rb") as file:
            reply: Payload = next(events_backwards(file, (b'"type":"gemini"',)), {})
    except OSError:
        return ""
    calls = reply.get("toolCalls")
    calls = [call for call in calls if isinstance(call, dict)] if isinstance(calls, list) else []
    tool, arguments = text(payload, "tool_name"), mapping(payload, "tool_input")
    if tool == "invoke_agent" or any((call.get("name"), call.get("args")) == (tool, arguments) for call in calls):
        return ""
    return next((text(call, "id") for call in calls if call.get("name") == "invoke_agent" and "result" not in call), "")
