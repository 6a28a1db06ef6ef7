"""verify, dispute, resolve, confirm"""

from typing import Annotated

import typer

from expmem.cli import options, records
from expmem.cli.options import Home, Json, Library, RecordId, Workspace

Supersedes = Annotated[list[str] | None, typer.Option(metavar="ID", help="A record that this one replaces.")]
Note = Annotated[str | None, typer.Option(help="Why.")]


def verify(
    record_id: RecordId,
    supersedes: Supersedes = None,
    note: Note = None,
    workspace: Workspace = None,
    library: Library = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Vouch for a record yourself. This also ends its dispute."""
    with options.open_store(home, workspace, library) as memory:
        records.report(
            memory.transition(record_id, "verified", supersedes=supersedes or (), note=note), "Verified", as_json
        )


def dispute(
    record_id: RecordId,
    rivals: Annotated[
        list[str] | None, typer.Option("--conflicts-with", metavar="ID", help="A record that disagrees.")
    ] = None,
    note: Note = None,
    workspace: Workspace = None,
    library: Library = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Mark a record as in doubt."""
    with options.open_store(home, workspace, library) as memory:
        records.report(
            memory.transition(record_id, "disputed", conflicts_with=rivals or (), note=note), "Disputed", as_json
        )


def resolve(
    record_id: RecordId,
    supersedes: Supersedes = None,
    note: Note = None,
    workspace: Workspace = None,
    library: Library = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Make a record a plain candidate again, ending its dispute or its verification."""
    with options.open_store(home, workspace, library) as memory:
        record = memory.transition(record_id, "candidate", supersedes=supersedes or (), note=note)
        records.report(record, "Resolved" if record.status == "candidate" else "Could not resolve", as_json)


def confirm(
    record_id: RecordId, workspace: Workspace = None, library: Library = None, home: Home = None, as_json: Json = False
) -> None:
    """Say that a record still holds, which renews its anchors and stops its fading."""
    with options.open_store(home, workspace, library) as memory:
        records.report(memory.confirm(record_id), "Confirmed", as_json)


def register(app: typer.Typer) -> None:
    for command in (verify, dispute, resolve, confirm):
        app.command()(command)
