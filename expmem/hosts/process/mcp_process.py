"""`expmem mcp`: the tools on stdio, and beside them the warm process that answers the host's hooks."""

import gc
import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NoReturn

import anyio
from mcp.server import Server
from mcp.server.stdio import stdio_server

from expmem.config import is_private
from expmem.core.home_check import check_home
from expmem.errors import StoreError
from expmem.hosts.error_log import log_failure, logging_errors
from expmem.hosts.hooks import answer as hook_answer
from expmem.hosts.hooks.call_notes import CALL_KEY, call_key
from expmem.hosts.hooks.request import HookRequest
from expmem.hosts.host import ToolCaller
from expmem.hosts.process.background import Background
from expmem.hosts.process.idle_memory import use_one_heap
from expmem.hosts.process.live_store import LiveStore
from expmem.hosts.process.warm_server import listening
from expmem.hosts.registry import all_hosts, name_of_mcp_client
from expmem.tools.mcp_server import Caller, McpCall, build_server


def serve_nothing() -> None:
    """Be a server with no tools. One that merely ended would show in its host as broken."""
    anyio.run(_serve, Server("expmem"))


async def _serve(server: Server[Any]) -> None:
    async with stdio_server() as (requests, answers):
        await server.run(requests, answers, server.create_initialization_options())


class McpProcess:
    """The MCP server of one host.

    `workspace` and `library` hold for the tools. Hooks come from any conversation on this store.
    """

    def __init__(self, home: Path, workspace: str | None = None, library: str | None = None) -> None:
        check_home(home)  # before the socket's address or a failure is written there
        self._home, self._workspace, self._library = home, workspace, library
        self._folder = os.getcwd()
        self._store = LiveStore(home, model_in_child=True)
        self._background = Background(home, self._store.call)
        self._cleanup = ExitStack()
        # Hosts do not wait long for the list of tools, so nothing is loaded before it.
        self.server = build_server(self._caller_of, on_listing=self._background.start)

    def serve(self) -> NoReturn:
        use_one_heap()
        gc.freeze()  # or each full collection would walk through all that has been imported
        for name in ("SIGINT", "SIGTERM", "SIGHUP"):
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), self._end)
        with self._cleanup, logging_errors(self._home):
            try:
                if not is_private():  # or it would take every conversation that it answers for private
                    self._cleanup.enter_context(listening(self._home, self._answer_hook))
            except (OSError, StoreError) as error:
                log_failure(self._home, "mcp", f"hooks will work alone, and more slowly: {error}")
            anyio.run(_serve, self.server)
        self._end()

    def close(self) -> None:
        """Close the store, in a process that goes on. `serve` ends its own."""
        if self._background.close():
            self._store.close()

    def _end(self, *_: object) -> NoReturn:
        """Exit at once: no download or import may outlive the host, and every write survives being cut off."""
        try:
            self._cleanup.close()
        finally:
            os._exit(0)

    @contextmanager
    def _caller_of(self, mcp_call: McpCall) -> Iterator[Caller]:
        origin = self._find_tool_caller(mcp_call)
        call = self._store.call().narrowed(
            workspace=self._workspace or origin.workspace or self._folder,
            library=self._library,
            session_id=origin.session_id,
        )
        with self._background.serving(call):
            self._background.start()
            yield Caller(call, name_of_mcp_client(mcp_call.client), subagent=bool(origin.agent_id))

    def _find_tool_caller(self, mcp_call: McpCall) -> ToolCaller:
        meta = {name: value for name, value in mcp_call.meta.items() if isinstance(value, str)}
        meta[CALL_KEY] = call_key(mcp_call.client, mcp_call.name, mcp_call.arguments)
        found = (host.find_tool_caller(str(self._home), meta) for host in all_hosts())
        return next(filter(None, found), ToolCaller())

    def _answer_hook(self, fields: dict[str, Any]) -> dict[str, Any]:
        request = HookRequest(**fields)
        call = self._store.call()
        self._background.note_activity()
        if request.event == "start" or hook_answer.will_search(call, request):  # a prompt follows a start
            call.store.embedder.begin_loading()
        if hook_answer.is_quiet(call.store.conversation_states, request):
            return {"text": ""}
        call = hook_answer.call_in(call, request)
        with self._background.serving(call):
            return hook_answer.answer(call, request)._asdict()
