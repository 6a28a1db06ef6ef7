"""What these hosts' hooks have in common."""

import os
from typing import Any, ClassVar

from expmem.hosts.hooks.call_notes import call_key, note_caller
from expmem.hosts.hooks.event_hook import EventHook
from expmem.hosts.hooks.payload import Payload, mapping, text
from expmem.hosts.hooks.request import HookRequest
from expmem.hosts.host import ToolCaller


class GenaiHook(EventHook):
    # What the host puts before the names of our tools.
    tool_prefix: ClassVar[str]

    def request(self, home: str, payload: Payload) -> HookRequest | None:
        tool = text(payload, "tool_name")
        if self.event(payload) == "act" and tool.startswith(self.tool_prefix):
            # The MCP server is not told which conversation calls it.
            key = call_key(self.host.mcp_client, tool.removeprefix(self.tool_prefix), mapping(payload, "tool_input"))
            workspace = os.path.abspath(self.workspace(home, payload))
            note_caller(home, key, ToolCaller(self.session_id(payload), text(payload, "agent_id") or None, workspace))
        request = super().request(home, payload)
        # The host drops what is said before a tool, so the rules of an act come with its result.
        return request._replace(can_inject=False) if request and request.event == "act" else request

    def tell_model(self, payload: Payload, context: str) -> dict[str, Any]:
        # The host escapes angle brackets. A tag that we have escaped in stored text would then look like our own.
        return super().tell_model(payload, context.replace("&lt;", "&amp;lt;"))

    def output(self, payload: Payload) -> str:
        return text(mapping(payload, "tool_response"), "returnDisplay")
