"""Turns the payloads of Copilot's hooks into requests. Under these names of events, they are close to the usual."""

import json
import os
import re
from pathlib import Path
from typing import Any

from expmem.hosts.copilot import config_folder
from expmem.hosts.copilot.compaction import has_compacted, note_start_of_compaction
from expmem.hosts.hooks import notes
from expmem.hosts.hooks.event_hook import EventHook, patched_files
from expmem.hosts.hooks.payload import Payload, mapping, text
from expmem.hosts.hooks.request import HookRequest

EVENTS = (
    *("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"),
    *("PreCompact", "Stop", "SessionEnd"),
)
_EXIT_CODE = r"<[^<>\n]*(?:completed|exited) with exit code (-?\d+)>\s*\Z"


class CopilotHook(EventHook):
    editing_tools = ("Edit", "Write")
    tool_prefix = "expmem-"

    def request(self, home: str, payload: Payload) -> HookRequest | None:
        session, event = self._conversation(home, payload), text(payload, "hook_event_name")
        log = os.path.join(config_folder(), "session-state", session, "events.jsonl")
        agent_id = text(payload, "agent_id")
        if event == "SessionStart":
            return self._start(home)
        if event == "PreCompact" and not agent_id:
            note_start_of_compaction(home, session, log)
        request = super().request(home, payload | {"session_id": session, "transcript_path": log})
        if request and request.event in ("prompt", "tool") and not agent_id and has_compacted(home, session, log):
            return request._replace(compacted=True)
        return request

    def _start(self, home: str) -> HookRequest | None:
        """Begin the background work, and leave the pack to the first prompt: what is said here is lost at a resume."""
        from expmem.hosts.hooks.memory_files import request_import
        from expmem.hosts.reflection.starting import start_reflection

        request_import(Path(home), self.host.name)
        start_reflection(home)
        return None

    def _conversation(self, home: str, payload: Payload) -> str:
        """Return the id of the main conversation. A subagent has its own, and names only the agent that started it."""
        if not (parent := text(payload, "parent_agent_id")):
            return self.session_id(payload)
        above = notes.read(home, "copilot-agent", parent)
        conversation = above if isinstance(above, str) else parent
        if self.event(payload) == "prompt":
            notes.leave(home, "copilot-agent", self.session_id(payload), conversation)
        return conversation

    def error(self, payload: Payload) -> str:
        """Return the output of a failed call, or "". To Copilot, a command that has run is a success."""
        printed, failed = _result(payload)
        return printed if failed else text(payload, "error")

    def output(self, payload: Payload) -> str:
        return _result(payload)[0]

    def file_names(self, payload: Payload) -> list[str]:
        arguments = mapping(payload, "tool_input")
        patch = text(payload, "tool_input") or text(arguments, "input") or text(arguments, "patch")
        return [text(arguments, "path"), *patched_files(patch), *super().file_names(payload)]

    def tell_model(self, payload: Payload, context: str) -> dict[str, Any]:
        return {"additionalContext": context}

    def stop_act(self, payload: Payload, reason: str, context: str) -> dict[str, Any]:
        """Copilot asks even under --allow-all, and refuses where there is nobody to ask."""
        told = self.tell_model(payload, context) if context else {}
        return {"permissionDecision": "ask", "permissionDecisionReason": reason, **told}

    def tell_user(self, notice: str) -> dict[str, Any]:
        """Copilot shows only a line of progress, which comes before the answer and is no part of it."""
        print(json.dumps({"type": "progress", "message": notice}))
        return {}


def _result(payload: Payload) -> tuple[str, bool]:
    """Return what a call printed, and whether it was a command that failed."""
    output = text(mapping(payload, "tool_result"), "text_result_for_llm")
    ending = output and re.search(_EXIT_CODE, output[-200:])
    return (output.removesuffix(ending[0]).strip(), ending[1] != "0") if ending else (output, False)
