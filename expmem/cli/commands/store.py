"""The commands `doctor`, `relink` and `schema`."""

from typing import Annotated

import typer

from expmem.cli import options, output
from expmem.cli.options import DryRun, Home, Json, Library, Workspace


def doctor(workspace: Workspace = None, library: Library = None, home: Home = None, as_json: Json = False) -> None:
    """Check the store, the model and each host, and mend the cache. Exits with 1 if something is wrong."""
    from expmem.hosts.error_log import log_path
    from expmem.hosts.reflection import consent
    from expmem.hosts.setup.diagnosis import diagnose
    from expmem.upkeep.checkup import check_store

    with options.open_store(home, workspace, library) as call, output.progress("Embedding") as advance:
        checkup = check_store(call, advance)
        hosts = diagnose(call.store.home)
        hosts.checks.append(consent.check(call.store.home, call.settings.reflection.daily_tokens, call.now))
    checks = [{"name": name, "ok": ok, "detail": detail} for name, ok, detail in checkup.checks]
    checks += [{"name": f"{check.host} {check.name}", "ok": check.ok, "detail": check.detail} for check in hosts.checks]
    healthy = all(check["ok"] for check in checks)
    log = log_path(call.store.home)
    last = {"lastWrite": checkup.last_write, "lastInjection": checkup.last_injection, "lastHookError": hosts.last_error}
    if as_json:
        output.print_json(
            {"ok": healthy, "home": call.store.home, "checks": checks, **last, "log": log, "warnings": checkup.warnings}
        )
    else:
        output.print_table(
            ("Check", "", "Detail"), ((c["name"], "ok" if c["ok"] else "FAILED", c["detail"]) for c in checks)
        )
        output.say()
        for name, time in (("write", checkup.last_write), ("injection", checkup.last_injection)):
            output.say(f"Last {name}: {f'{time.astimezone():%Y-%m-%d %H:%M}' if time else 'none yet'}")
        output.say(f"Last hook error: {' '.join(hosts.last_error.values()) if hosts.last_error else 'none'}")
        output.say(f"Error log, with tracebacks: {log}{'' if log.exists() else ' (nothing logged yet)'}")
        output.warn(*checkup.warnings)
    if not healthy:
        raise typer.Exit(1)


def relink(
    old: Annotated[str | None, typer.Argument(help="Its former folder or its key. Leave it out for a list.")] = None,
    dry_run: DryRun = False,
    workspace: Workspace = None,
    library: Library = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Give the records of a workspace that is gone to this one.

    A fork or a copy that is still here is joined instead: the two share their memory. Name this workspace itself to
    part them again.
    """
    from expmem.upkeep import relinking

    with options.open_store(home, workspace, library) as call:
        if old:
            change = relinking.join_or_part(call, old, dry_run=dry_run)
            if change:
                ids = relinking.records_of(call, old) if change == "joined" else []
            else:
                ids = relinking.relink(call, old, dry_run=dry_run)
            if as_json:
                return output.print_json({"workspace": call.keys[0], "relinked": ids, "dryRun": dry_run})
            if change:
                whom = f"to {old}" if change == "joined" else "from the other checkouts"
                return output.say(f"{call.keys[0]} {'would be' if dry_run else 'is now'} {change} {whom}.")
            return output.say(
                f"{'Would relink' if dry_run else 'Relinked'} {output.count(len(ids), 'record')} to {call.keys[0]}."
            )
        gone = relinking.unreachable_workspaces(call)
    if as_json:
        return output.print_json({"workspaces": [{"key": key, "records": count} for key, count in gone.items()]})
    if not gone:
        return output.say("Every record's workspace is on this machine.")
    output.print_table(
        ("Records", "Workspace not found on this machine"), ((count, key) for key, count in gone.items())
    )
    return output.say("\nIn the project's present folder, run: expmem relink KEY")


def schema(home: Home = None) -> None:
    """Print the JSON Schema of a record's file, for editors."""
    from expmem.model.record import record_schema

    output.print_json(record_schema())


def register(app: typer.Typer) -> None:
    for command in (doctor, relink, schema):
        app.command()(command)
