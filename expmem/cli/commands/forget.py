"""The command `forget`."""

from typing import TYPE_CHECKING, Annotated, Any, cast, get_args

import typer

from expmem.cli import options, output
from expmem.cli.options import DryRun, Home, Json, Library, Workspace, Yes
from expmem.errors import InvalidInput

if TYPE_CHECKING:
    from expmem.records.forgetting import Forgetting


def forget(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[KIND] ID", help="A unique start of the id will do.")
    ] = None,
    subject: Annotated[str | None, typer.Option(help="In place of ID: this workspace's records on a subject.")] = None,
    reason_code: Annotated[str, typer.Option(help="user-request, duplicate, incorrect or privacy.")] = "user-request",
    yes: Yes = False,
    dry_run: DryRun = False,
    workspace: Workspace = None,
    library: Library = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Remove a record's text from every file of the store, leaving a tombstone."""
    from expmem.model.record import KINDS, ReasonCode
    from expmem.records import forgetting

    if reason_code not in get_args(ReasonCode):
        raise InvalidInput(f"--reason-code: use one of {', '.join(get_args(ReasonCode))}")
    ids = list(names or ())
    kind = ids.pop(0) if ids and ids[0] in KINDS else None
    if len(ids) != (0 if subject else 1):
        raise InvalidInput("give one ID, with or without its KIND before it, or --subject")
    with options.open_store(home, workspace, library) as call:
        ids = forgetting.ids_on_subject(call, subject, kind) if subject else ids
        plans = [forgetting.plan_forgetting(call, name, kind) for name in ids]
        reports = [_report(plan, dry_run) for plan in plans]
        if not yes or dry_run:
            output.warn(*(line for plan in plans for line in _preview(plan)))
        if not dry_run and (yes or options.confirm("Forget for good?")):
            for plan, report in zip(plans, reports, strict=True):
                tombstone = forgetting.forget_record(call, plan.id, cast(ReasonCode, reason_code))
                path = f"archive/tombstones/{plan.id}.json"
                report.update(forgotten=True, kind=tombstone.kind, tombstone=tombstone.to_json(), path=path)
    if as_json:
        return output.print_json({"forgotten": reports[0]["forgotten"], "records": reports} if subject else reports[0])
    return output.say(
        f"Forgot {output.count(len(plans), 'record')}." if reports[0]["forgotten"] else "Nothing was forgotten."
    )


def _report(plan: "Forgetting", dry_run: bool) -> dict[str, Any]:
    record = plan.record
    report = {"forgotten": False, "id": plan.id, "kind": record and record.kind, "status": record and record.status}
    return report | ({"dryRun": True} if dry_run else {}) | ({"citedBy": plan.cited_by} if plan.cited_by else {})


def _preview(plan: "Forgetting") -> list[str]:
    record = plan.record
    lines = [
        f"{plan.id[:8]} ({record.status} {record.kind}): {record.title}"
        if record
        else f"{plan.id[:8]} has its tombstone"
    ]
    lines += [f"this removes {file}" for file in plan.files]
    return lines + [f"{citing[:8]} was drawn from it and stays" for citing in plan.cited_by]


def register(app: typer.Typer) -> None:
    app.command()(forget)
