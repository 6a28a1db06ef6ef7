"""The commands `verify`, `dispute`, `resolve` and `confirm`."""

from typing import TYPE_CHECKING, Annotated

import typer

from expmem.cli import options, records
from expmem.cli.options import Home, Json, Library, RecordId, Workspace

if TYPE_CHECKING:
    from expmem.core.call import Call
    from expmem.model.record import Record

Supersedes = Annotated[list[str] | None, typer.Option(metavar="ID", help="A record that this one replaces.")]
Note = Annotated[str | None, typer.Option(help="Why. It is added to the earlier notes.")]


def verify(
    record_id: RecordId,
    supersedes: Supersedes = None,
    note: Note = None,
    workspace: Workspace = None,
    library: Library = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Vouch for a record yourself. This also ends its dispute, or brings it back if it is superseded."""
    with options.open_store(home, workspace, library) as call:
        records.report(
            _transition(call, record_id, status="verified", supersedes=supersedes, evidence_text=note),
            "Verified",
            as_json,
        )


def dispute(
    record_id: RecordId,
    conflicting: Annotated[
        list[str] | None, typer.Option("--conflicts-with", metavar="ID", help="A record that disagrees.")
    ] = None,
    note: Note = None,
    workspace: Workspace = None,
    library: Library = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Mark a record as in doubt."""
    with options.open_store(home, workspace, library) as call:
        records.report(
            _transition(call, record_id, status="disputed", conflicts_with=conflicting, evidence_text=note),
            "Disputed",
            as_json,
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
    """Make a record a plain candidate again, ending its dispute or its verification.

    A superseded record comes back as it was.
    """
    with options.open_store(home, workspace, library) as call:
        record = _transition(call, record_id, status="candidate", supersedes=supersedes, evidence_text=note)
        records.report(record, "Could not resolve" if record.status == "disputed" else "Resolved", as_json)


def confirm(
    record_id: RecordId, workspace: Workspace = None, library: Library = None, home: Home = None, as_json: Json = False
) -> None:
    """Say that a record still holds, which renews its anchors and stops its fading."""
    from expmem.records.editing import confirm_record

    with options.open_store(home, workspace, library) as call:
        records.report(confirm_record(call, record_id), "Confirmed", as_json)


def _transition(call: "Call", record_id: str, **fields: object) -> "Record":
    from expmem.records.lifecycle import transition_record

    return transition_record(call, record_id, fields)


def register(app: typer.Typer) -> None:
    for command in (verify, dispute, resolve, confirm):
        app.command()(command)
