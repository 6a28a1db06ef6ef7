"""Turns the payloads of our OpenCode plugin into requests. plugin/index.mjs says when it sends which."""

import os
import re
from typing import Any, ClassVar

from expmem.hosts.hooks.call_notes import call_key, note_caller
from expmem.hosts.hooks.event_hook import EventHook
from expmem.hosts.hooks.payload import Payload, mapping, text
from expmem.hosts.hooks.request import Event, HookRequest
from expmem.hosts.host import ToolCaller
from expmem.hosts.opencode import database_path
from expmem.hosts.opencode.parts import objects, outcome, typed_words

_OUR_TOOLS = "expmem_"  # OpenCode puts the server's name before a tool's


class OpenCodeHook(EventHook):
    events: ClassVar[dict[str, Event]] = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "act",
        "Step": "tool",
        "Stop": "stop",
        "SessionEnd": "end",
    }
    shell_tools = ("bash",)
    editing_tools = ("edit", "write", "apply_patch")

    def request(self, home: str, payload: Payload) -> HookRequest | None:
        session, subagent = self.session_id(payload), payload.get("subagent") is True
        if (tool := text(payload, "tool_name")).startswith(_OUR_TOOLS):
            key = call_key(self.host.mcp_client, tool.removeprefix(_OUR_TOOLS), mapping(payload, "tool_input"))
            note_caller(home, key, ToolCaller(session, session if subagent else None, text(payload, "cwd")))
        if not (request := super().request(home, payload)):
            return None
        request = request._replace(
            log=os.path.join(database_path(), session), subagent=subagent, compacted=payload.get("compacted") is True
        )
        return self._with_calls(request, payload) if "calls" in payload else request

    def _with_calls(self, request: HookRequest, payload: Payload) -> HookRequest:
        """Add the tool calls that have run since the last request to the model."""
        parts = objects(payload, "calls")
        calls = [
            {"cwd": request.workspace, "tool_name": part.get("tool"), "tool_input": mapping(part, "state").get("input")}
            for part in parts
        ]
        errors = [printed for printed, failed in map(outcome, parts) if failed and printed]
        return request._replace(
            commands=[command for call in calls for command in self.commands(call)],
            files=list(dict.fromkeys(file for call in calls for file in self.files(call))),
            error=errors[-1] if errors else "",
        )

    def prompt(self, payload: Payload) -> str:
        words = [typed_words(part, payload) for part in objects(payload, "parts")]
        return "\n".join(filter(None, words)) or text(payload, "prompt")  # the latter from `expmem doctor`

    def file_names(self, payload: Payload) -> list[str]:
        arguments = mapping(payload, "tool_input")
        patch = text(arguments, "patchText")
        patched = re.findall(r"^\*\*\* (?:Add File|Update File|Delete File|Move to): *(.+?)\s*$", patch, re.MULTILINE)
        in_command = (os.path.join(text(arguments, "workdir"), name) for name in super().file_names(payload) if name)
        return [text(arguments, "filePath"), *patched, *in_command]

    def tell_model(self, payload: Payload, context: str) -> dict[str, Any]:
        return {"context": context}

    def stop_act(self, payload: Payload, reason: str, context: str) -> dict[str, Any]:
        return {"objection": reason, "context": context}

    def tell_user(self, notice: str) -> dict[str, Any]:
        return {"notice": notice}
