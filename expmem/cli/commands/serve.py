"""The commands `serve` and `ui`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from expmem.cli import options, output
from expmem.cli.options import Home

Port = Annotated[
    int | None,
    typer.Option(min=1, max=65_535, metavar="N", help="The loopback port. Default: the `port` setting, 7717."),
]


def serve(port: Port = None, home: Home = None) -> None:
    """Serve the page, the list of records and MCP on this machine, until Ctrl-C. Nothing else needs it."""
    from expmem.web.access import token_file

    def explain(store: Path, address: str) -> None:
        output.say(f"  Page   run `expmem ui`\n  MCP    {address}/mcp?workspace=DIR\n  Token  {token_file(store)}")

    _start_or_reuse(home, port, explain)


def ui(
    port: Port = None,
    no_open: Annotated[bool, typer.Option("--no-open", help="Print the link, and open no browser.")] = False,
    home: Home = None,
) -> None:
    """Open the page in your browser, signed in. Starts the server unless it is running."""
    import threading
    import webbrowser
    from urllib.parse import urlencode

    from expmem.web.access import TICKET_SECONDS, new_ticket

    with options.open_store(home) as call:
        workspace = call.keys[0]

    def sign_in(store: Path, address: str) -> None:
        link = f"{address}/#/?{urlencode({'ticket': new_ticket(store), 'workspace': workspace})}"
        output.say(f"This link signs in once, within {TICKET_SECONDS // 60} minutes:\n  {link}")
        if not no_open:  # some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=(link,)).start()

    _start_or_reuse(home, port, sign_in)


def _start_or_reuse(home: Path | None, port: int | None, when_listening: Callable[[Path, str], None]) -> None:
    from expmem.config import find_home
    from expmem.core.home_check import check_home
    from expmem.settings import load_settings
    from expmem.web.access import read_token
    from expmem.web.port import LOOPBACK, claim

    store = find_home(home)
    check_home(store)
    usual_port = load_settings(store).port
    address = f"http://{LOOPBACK}:{port or usual_port}"
    read_token(store)
    with claim(store, port or usual_port) as listener:
        if listener:
            output.say(f"Serving {store} at {address}. Ctrl-C stops it.")
        else:
            output.say(f"The server for {store} is already running at {address}: reusing it.")
        when_listening(store, address)
        sys.stdout.flush()
        if listener:
            from expmem.web.server import Server

            Server(store).serve_on(listener)


def register(app: typer.Typer) -> None:
    for command in (serve, ui):
        app.command()(command)
