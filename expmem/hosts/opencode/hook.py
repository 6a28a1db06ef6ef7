"""Turns the payloads of our OpenCode plugin into requests. plugin/index.mjs says when it sends which."""

import os
from typing import Any, ClassVar

from expmem.hosts.hooks.event_hook import EventHook, patched_files
from expmem.hosts.hooks.payload import Payload, mapping, text
from expmem.hosts.hooks.request import Event, HookRequest
from expmem.hosts.host import ToolCaller
from expmem.hosts.opencode import database_path
from expmem.hosts.opencode.parts import objects, outcome, typed_words
from expmem.model.hidden_errors import hides_an_error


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
    tool_prefix = "expmem_"

    def request(self, home: str, payload: Payload) -> HookRequest | None:
        session, subagent = self.session_id(payload), payload.get("subagent") is True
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
        errors = [
            printed
            for call, (printed, failed) in zip(calls, map(outcome, parts), strict=True)
            if printed and (failed or any(hides_an_error(command, printed) for command in self.commands(call)))
        ]
        return request._replace(
            commands=[command for call in calls for command in self.commands(call)],
            files=list(dict.fromkeys(file for call in calls for file in self.files(call))),
            error=errors[-1] if errors else "",
        )

    def caller(self, home: str, payload: Payload) -> ToolCaller:
        caller = super().caller(home, payload)
        return caller._replace(agent_id=caller.session_id) if payload.get("subagent") is True else caller

    def prompt(self, payload: Payload) -> str:
        words = [typed_words(part, payload) for part in objects(payload, "parts")]
        return "\n".join(filter(None, words)) or text(payload, "prompt")  # the latter from `expmem doctor`

    def file_names(self, payload: Payload) -> list[str]:
        arguments = mapping(payload, "tool_input")
        in_command = (os.path.join(text(arguments, "workdir"), name) for name in super().file_names(payload) if name)
        return [text(arguments, "filePath"), *patched_files(text(arguments, "patchText")), *in_command]

    def tell_model(self, payload: Payload, context: str) -> dict[str, Any]:
        return {"context": context}

    def stop_act(self, payload: Payload, reason: str, context: str) -> dict[str, Any]:
        return {"objection": reason, "context": context}

    def tell_user(self, notice: str) -> dict[str, Any]:
        return {"notice": notice}
