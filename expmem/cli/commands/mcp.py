"""The commands `mcp` and `hook`."""

from typing import Annotated

import typer

from expmem.cli.options import HOST_NAMES, Home, Library, Workspace


def mcp(
    workspace: Workspace = None,
    library: Library = None,
    home: Home = None,
    plugin: Annotated[str | None, typer.Option(hidden=True, help="The host whose plugin starts this.")] = None,
) -> None:
    """Serve the tools to an agent, over MCP on standard input and output."""
    from expmem.config import find_home
    from expmem.disk.layout import check_library_name
    from expmem.hosts.plugins import is_set_up
    from expmem.hosts.process.mcp_process import McpProcess, serve_nothing

    if plugin and is_set_up(plugin):
        serve_nothing()
    else:
        McpProcess(find_home(home), workspace, library and check_library_name(library)).serve()


def hook(host: Annotated[str, typer.Argument(help=f"{HOST_NAMES}.")], home: Home = None) -> None:
    """Answer a host's hook on standard input and output. `expmem setup` registers it."""
    from expmem.hosts.hook_command import main

    raise typer.Exit(main([host, *(["--home", str(home)] if home else [])]))


def register(app: typer.Typer) -> None:
    for command in (mcp, hook):
        app.command()(command)
