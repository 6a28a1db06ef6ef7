"""Builds the command line, and turns every failure into one line."""

import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

import expmem
from expmem.cli import output
from expmem.errors import ExpmemError

# Each module's commands, in the order of --help.
COMMANDS = {
    "setup": ("setup",),
    "importing": ("import",),
    "writing": ("add", "edit"),
    "reading": ("search", "list", "show", "lookup"),
    "lifecycle": ("verify", "dispute", "resolve", "confirm"),
    "stop": ("stop",),
    "forget": ("forget",),
    "reflect": ("reflect",),
    "upkeep": ("review", "consolidate", "prune", "heat"),
    "serve": ("serve", "ui"),
    "store": ("doctor", "relink", "schema"),
    "transfer": ("backup", "restore", "export", "sync"),
    "mcp": ("mcp", "hook"),
    "library": ("move", "library"),
    "recall": ("recall",),
}


def _version(wanted: bool) -> None:
    if wanted:
        print(f"expmem {expmem.__version__}")
        raise typer.Exit


def _top(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Long-term memory for coding agents, kept as JSON files that you can read and edit.

    Start with `expmem setup`, which connects your agents and imports their memory.
    """
    if context.invoked_subcommand is None:
        print(context.get_help())


def build(command: str | None = None) -> typer.Typer:
    """Build the command line.

    For a known command only its module is loaded, since building them all takes several Python start-ups.
    """
    # Plain help: drawing it with rich would take longer than all else that --help does.
    app = typer.Typer(
        name="expmem",
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110},
    )
    app.callback(invoke_without_command=True)(_top)
    for module in [module for module, names in COMMANDS.items() if command in names] or COMMANDS:
        import_module(f"expmem.cli.commands.{module}").register(app)
    return app


def main(arguments: Sequence[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a pipe on Windows would get the local code page
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        code = build(*arguments[:1])(args=list(arguments), prog_name="expmem", standalone_mode=False)
        sys.stdout.flush()
    except typer.TyperException as error:
        message = error.format_message()
        output.warn(f"{message}: put a text of several words in quotes" if "extra argument" in message else message)
        return error.exit_code
    except (typer.Abort, KeyboardInterrupt):
        return 130
    except BrokenPipeError:  # `expmem list | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (ExpmemError, OSError) as error:
        output.warn(str(error))
        return 1
    return code if isinstance(code, int) else 0
