"""Turns the payloads of Gemini CLI's hooks into requests."""

from typing import Any, ClassVar

from expmem.hosts.gemini.log_signs import calling_subagent, has_compacted
from expmem.hosts.gemini.texts import command_result, typed_words
from expmem.hosts.genai.hook import GenaiHook
from expmem.hosts.hooks.payload import Payload, mapping, text
from expmem.hosts.hooks.request import Event, HookRequest


class GeminiHook(GenaiHook):
    events: ClassVar[dict[str, Event]] = {
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "BeforeTool": "act",
        "AfterTool": "tool",
        "AfterAgent": "stop",
        "SessionEnd": "end",
    }
    shell_tools = ("run_shell_command",)
    editing_tools = ("replace", "write_file")
    tool_prefix = "mcp_expmem_"

    def request(self, home: str, payload: Payload) -> HookRequest | None:
        if self.event(payload) in ("act", "tool"):
            payload = payload | {"agent_id": calling_subagent(payload)}
        request = super().request(home, payload)
        if request and request.event == "start":
            # With -p, text from here goes before the prompt, and the host then drops that prompt when it resumes.
            # So the pack waits for the first prompt.
            return request._replace(can_inject=False)
        if request and request.log and request.event in ("prompt", "tool") and not request.agent_id:
            return request._replace(compacted=has_compacted(home, request.session_id, request.log))
        return request

    def stop_act(self, payload: Payload, reason: str, context: str) -> dict[str, Any]:
        """Refuse: no payload says whether there is a user to ask."""
        return {"decision": "deny", "reason": reason}

    def prompt(self, payload: Payload) -> str:
        return typed_words(text(payload, "prompt"))

    def error(self, payload: Payload) -> str:
        response = mapping(payload, "tool_response")
        output, failed = command_result(text(response, "llmContent")) if self.commands(payload) else ("", False)
        return output if failed else text(mapping(response, "error"), "message")

    def output(self, payload: Payload) -> str:
        return command_result(text(mapping(payload, "tool_response"), "llmContent"))[0]
