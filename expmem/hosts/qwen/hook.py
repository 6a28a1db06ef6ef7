"""Turns the payloads of Qwen Code's hooks into requests."""

from typing import ClassVar

from expmem.hosts.genai.hook import GenaiHook
from expmem.hosts.hooks.payload import Payload, mapping, text
from expmem.hosts.hooks.request import Event, HookRequest
from expmem.hosts.qwen.texts import printed, typed_words


class QwenHook(GenaiHook):
    # What is said at a subagent's start does not reach its model, so its rules come with its first tool result.
    events: ClassVar[dict[str, Event]] = {
        name: event for name, event in GenaiHook.events.items() if name != "SubagentStart"
    }
    shell_tools = ("run_shell_command", "monitor")
    editing_tools = ("edit", "write_file", "notebook_edit")
    tool_prefix = "mcp__expmem__"

    def event(self, payload: Payload) -> Event | None:
        event = super().event(payload)
        # Tool results are submitted too, as a prompt without words.
        return None if event == "prompt" and not self.prompt(payload) else event

    def request(self, home: str, payload: Payload) -> HookRequest | None:
        request = super().request(home, payload)
        # The pack goes into the system prompt, which is not saved with the conversation.
        return request._replace(lost_injections=True) if request and text(payload, "source") == "resume" else request

    def may_ask(self, payload: Payload) -> bool:
        return text(payload, "permission_mode") != "yolo"

    def prompt(self, payload: Payload) -> str:
        """Return what the user wrote. `prompt` has a command's template, and the other a placeholder for a paste."""
        submitted = text(payload, "submitted_prompt")
        return submitted if submitted.startswith("/") else typed_words(text(payload, "prompt"))

    def error(self, payload: Payload) -> str:
        return "" if payload.get("is_interrupt") else printed(text(payload, "error"))

    def output(self, payload: Payload) -> str:
        return printed(text(mapping(payload, "tool_response"), "llmContent"))
