"""Runs the app on a socket."""

import asyncio
import socket
from contextlib import suppress
from pathlib import Path

import uvicorn
from starlette.types import Receive, Scope, Send

from expmem.hosts.error_log import logging_errors
from expmem.hosts.process.background import Background
from expmem.hosts.process.live_store import LiveStore
from expmem.web.app import build_app
from expmem.web.calls import json_response
from expmem.web.page.review import is_comparing

_CLOSING_SECONDS = 2


class Server(uvicorn.Server):
    def __init__(self, home: Path) -> None:
        self._store = LiveStore(home)
        self._background = Background(home, self._store.call)
        self._app = build_app(self._store, self._background)
        self._has_cut_off = False
        super().__init__(
            uvicorn.Config(
                self._answer,
                interface="asgi3",
                lifespan="on",
                ws="none",
                log_config=None,  # only warnings and errors are printed, and no address is logged
                access_log=False,
                proxy_headers=False,
                timeout_graceful_shutdown=_CLOSING_SECONDS,
            )
        )

    def serve_on(self, listener: socket.socket) -> None:
        """Serve until a signal comes, or until `should_exit` is set."""
        try:
            with logging_errors(self._store.home):
                self.run([listener])
        finally:
            # The thread of a request that was cut off, or of a review, may still be in the store.
            if self._background.close() and not self._has_cut_off and not is_comparing():
                self._store.close()

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._app(scope, receive, send)
        except asyncio.CancelledError:  # uvicorn would answer Ctrl-C with a traceback
            self._has_cut_off = True
            if scope["type"] == "http":
                with suppress(RuntimeError):  # its answer has begun
                    await json_response({"error": "the server is stopping"}, 503)(scope, receive, send)
