"""The command `stop`."""

from typing import TYPE_CHECKING, Annotated

import typer

from expmem.cli import options, output
from expmem.cli.options import Home, Json, Library, Workspace
from expmem.errors import InvalidInput
from expmem.model.text import one_line, shorten

if TYPE_CHECKING:
    from expmem.model.record import Record
    from expmem.model.turn import Turn

_PREVIEW_CHARS = 100


def stop(
    name: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Of a record or a turn. With none, list what is stopped.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Let it be injected again.")] = False,
    workspace: Workspace = None,
    library: Library = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Keep a wrong or useless record or turn from agents, without removing it."""
    from expmem.records import stopping

    if undo and name is None:
        raise InvalidInput("--undo needs an ID: `expmem stop` lists them")
    with options.open_store(home, workspace, library) as call:
        if name is None:
            return _print_list(stopping.list_stopped(call), as_json)
        item = stopping.set_stopped(call, name, not undo)
    if as_json:
        return output.print_json({"id": item.id, "stopped": not undo})
    short_id, kind, text = _row(item)
    output.say(f"{'No longer stopped:' if undo else 'Stopped'} {short_id} ({kind}): {text}")
    return None if undo else output.say(f"To undo: expmem stop {short_id} --undo")


def _print_list(items: "list[Record | Turn]", as_json: bool) -> None:
    if as_json:
        return output.print_json({"stopped": [item.to_json() for item in items]})
    return output.print_table(("Id", "Kind", "Text"), map(_row, items)) if items else output.say("Nothing is stopped.")


def _row(item: "Record | Turn") -> tuple[str, str, str]:
    from expmem.model.turn import Turn

    kind, text = ("turn", item.text) if isinstance(item, Turn) else (item.kind, item.title)
    return item.id[:8], kind, shorten(one_line(text), _PREVIEW_CHARS)


def register(app: typer.Typer) -> None:
    app.command()(stop)
