"""The tools over streamable HTTP. The SDK takes over a second to import, so the server answers before it is loaded."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import anyio
import anyio.to_thread
from starlette.types import Receive, Scope, Send

from expmem import limits
from expmem.errors import InvalidInput
from expmem.hosts.process.background import Background
from expmem.hosts.process.live_store import LiveStore
from expmem.hosts.registry import name_of_mcp_client
from expmem.web.calls import checked_workspace, placed

if TYPE_CHECKING:
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

    from expmem.tools.mcp_server import Caller, McpCall


class McpEndpoint:
    def __init__(self, store: LiveStore, background: Background) -> None:
        self._store = store
        self._background = background
        self._wanted, self._ready = anyio.Event(), anyio.Event()

    async def run(self) -> None:
        """For as long as the server lives."""
        await self._wanted.wait()
        self._manager = await anyio.to_thread.run_sync(self._load)
        async with self._manager.run():
            self._ready.set()
            await anyio.sleep_forever()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._wanted.set()
        await self._ready.wait()
        await self._manager.handle_request(scope, receive, send)

    def _load(self) -> StreamableHTTPSessionManager:
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        from expmem.tools.mcp_server import build_server

        # Stateless, so that a client goes on working when the server is restarted.
        return StreamableHTTPSessionManager(
            build_server(self._caller_of),
            stateless=True,
            json_response=True,
            max_request_body_size=limits.REQUEST_BYTES,
        )

    @contextmanager
    def _caller_of(self, mcp_call: McpCall) -> Iterator[Caller]:
        from expmem.tools.mcp_server import Caller

        address = mcp_call.request.query_params
        named = checked_workspace(mcp_call.arguments.get("workspace"))
        workspace = checked_workspace(address.get("workspace")) or named
        if mcp_call.name == "expmem_write":
            workspace = named or workspace
            if not (workspace or mcp_call.arguments.get("global") or mcp_call.arguments.get("id")):
                raise InvalidInput(
                    "name the workspace, or this would hold in every project: connect to /mcp?workspace=DIR, "
                    'or give `workspace`, or "global": true'
                )
        call = placed(self._store.call(), workspace, address.get("library"))
        with self._background.serving(call):
            yield Caller(call, name_of_mcp_client(mcp_call.client))
