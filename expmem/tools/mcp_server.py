"""The tools as an MCP server, for any transport."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import anyio.to_thread
import orjson
from mcp import types
from mcp.server import Server, ServerRequestContext

from expmem import __version__
from expmem.core.call import Call
from expmem.errors import ExpmemError
from expmem.model.text import shorten
from expmem.tools import registry

# A host that defers tools would otherwise show a model only their names.
_LOAD_UP_FRONT = {"anthropic/alwaysLoad": True}
_ERROR_CHARS = 4_000


@dataclass(frozen=True)
class McpCall:
    name: str
    arguments: dict[str, Any]  # the tool gets what is left in it after its caller is found
    meta: Mapping[str, Any]
    client: str  # the name that the client gives itself
    request: Any  # over HTTP, Starlette's request


@dataclass(frozen=True)
class Caller:
    call: Call  # in the call's workspace and conversation
    host: str
    subagent: bool = False


def build_server(
    caller_of: Callable[[McpCall], AbstractContextManager[Caller]], on_listing: Callable[[], object] = lambda: None
) -> Server[Any]:
    """Build the MCP server.

    Each call runs in a worker thread, inside `caller_of`, which may refuse it with an ExpmemError.
    """

    async def list_tools(context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        tools = [types.Tool.model_validate({**tool, "_meta": _LOAD_UP_FRONT}) for tool in registry.definitions()]
        on_listing()
        return types.ListToolsResult(tools=tools)

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        client = context.session.client_params
        name = client.client_info.name if client else ""
        mcp_call = McpCall(params.name, dict(params.arguments or {}), context.meta or {}, name, context.request)
        # A call that waits for a lock must not keep the process alive once its host has gone.
        return await anyio.to_thread.run_sync(run, mcp_call, abandon_on_cancel=True)

    def run(mcp_call: McpCall) -> types.CallToolResult:
        try:
            with caller_of(mcp_call) as caller:
                answer = registry.call_tool(
                    caller.call, mcp_call.name, mcp_call.arguments, caller.host, subagent=caller.subagent
                )
        except (ExpmemError, OSError) as error:
            # A result and not a protocol error, so that the model reads it and can mend its call.
            return _result(shorten(str(error), _ERROR_CHARS), is_error=True)
        return _result(orjson.dumps(answer).decode())

    return Server(
        "expmem",
        version=__version__,
        instructions=registry.INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _result(text: str, *, is_error: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=is_error)
