"""Runs the app on a socket."""

import socket
from pathlib import Path

import uvicorn

from expmem.hosts.background import Background
from expmem.hosts.live_store import LiveStore
from expmem.web.app import build_app

_CLOSING_SECONDS = 2


class Server(uvicorn.Server):
    def __init__(self, home: Path) -> None:
        self._store = LiveStore(home)
        self._background = Background(home, self._store.memory)
        super().__init__(
            uvicorn.Config(
                build_app(self._store, self._background),
                lifespan="on",
                ws="none",
                log_config=None,  # only warnings and errors are printed, and no address is logged
                access_log=False,
                proxy_headers=False,
                timeout_graceful_shutdown=_CLOSING_SECONDS,
            )
        )

    def serve_on(self, listener: socket.socket) -> None:
        """Until a signal, or until `should_exit` is set."""
        try:
            self.run([listener])
        finally:
            if self._background.close():
                self._store.close()
