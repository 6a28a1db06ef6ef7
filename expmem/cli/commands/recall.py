"""The commands under `expmem recall`."""

from collections.abc import Callable
from typing import Annotated, NamedTuple

import typer

from expmem.cli import options, output
from expmem.cli.options import HOST_NAMES, AllWorkspaces, DryRun, Home, Json, Library, Workspace, Yes
from expmem.errors import NotFound
from expmem.model.text import one_line
from expmem.workspaces.keys import ALL_WORKSPACES

SessionId = Annotated[
    str, typer.Argument(metavar="ID", help="A conversation's id, or a unique start of 8 or more characters.")
]


def backfill(
    hosts: Annotated[list[str] | None, typer.Argument(metavar="[HOST]...", help=f"{HOST_NAMES}. Default: all.")] = None,
    workspace: Annotated[
        str, typer.Option(metavar="DIR", help="Only this project's conversations; * is all.")
    ] = ALL_WORKSPACES,
    library: Library = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Take in the conversations that your hosts have logged. Run it again to go on where it stopped."""
    from expmem.conversations.backfilling import backfill_logs

    with options.open_store(home, library=library) as call, output.progress("Reading logs") as advance:
        report = backfill_logs(call, dict.fromkeys(hosts or ()), workspace=workspace, progress=advance)
    if as_json:
        return output.print_json(vars(report))
    output.say(f"Read {output.count(report.logs, 'log')} and found {output.count(report.turns, 'new turn')}.")
    for reason, number in report.skipped.most_common():
        output.say(f"Skipped {output.count(number, 'log')}: {reason}.")
    return output.warn(*report.warnings)


def list_conversations(
    limit: Annotated[int | None, typer.Option(min=1, help="Conversations at most. Default: all.")] = None,
    workspace: Workspace = None,
    all_workspaces: AllWorkspaces = False,
    library: Library = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """List conversations, newest first."""
    from expmem.conversations import listing

    workspace, covered = options.coverage(workspace, all_workspaces)
    with options.open_store(home, workspace, library) as call:
        found = listing.list_conversations(call, workspace=covered, limit=limit)
        warnings = call.personal.recall.warnings()
    if as_json:
        return output.print_json({"conversations": [each.to_json() for each in found], "warnings": warnings})
    if found:
        rows = (
            (one_line(c.session_id), c.last_at.astimezone().date(), one_line(c.host), c.turns, c.title) for c in found
        )
        output.print_table(("Id", "Date", "Host", "Turns", "Begins"), rows)
    else:
        elsewhere = "" if all_workspaces else " --all-workspaces also looks in other projects."
        output.say(f"No conversations. `expmem recall backfill` takes in past ones.{elsewhere}")
    return output.warn(*warnings)


def show(name: SessionId, library: Library = None, home: Home = None, as_json: Json = False) -> None:
    """Print one conversation."""
    from expmem.conversations.listing import list_turns, whole_id

    with options.open_store(home, library=library) as call:
        session_id = whole_id(call, name)
        turns = list_turns(call, session_id, workspace=ALL_WORKSPACES)
    if not turns:
        raise NotFound(f"conversation {session_id} has no turns here: it was forgotten, or is in another library")
    if as_json:
        return output.print_json({"sessionId": session_id, "turns": [turn.to_json() for turn in turns]})
    for turn in turns:
        who = f"{turn.role} ({one_line(turn.speaker)})" if turn.speaker else turn.role
        output.say(f"{turn.id[:8]}  {turn.at.astimezone():%Y-%m-%d %H:%M}  {who}")
        # Indented, so that no text can pass for another turn's heading.
        output.say("".join(f"    {line}\n" for line in turn.text.splitlines()))
    return None


def forget(
    name: SessionId,
    yes: Yes = False,
    dry_run: DryRun = False,
    library: Library = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Remove a conversation and its subagents for good. The host's own log stays."""
    from expmem.conversations.listing import whole_id
    from expmem.conversations.removal import files_to_check, forget_conversation

    with options.open_store(home, library=library) as call:
        session_id = whole_id(call, name)
        removal = _ask_and_remove(
            f"Forget conversation {session_id}",
            lambda dry: forget_conversation(call, session_id, dry_run=dry),
            yes,
            dry_run,
        )
        output.warn(*files_to_check(call))
    _report(removal, as_json, sessionId=session_id)


def exclude(
    folder: Annotated[
        str | None, typer.Argument(help="A project's folder or key. Default: the current folder's.")
    ] = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    library: Library = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Remove a workspace's conversations for good, and keep no more of them."""
    from expmem.conversations.removal import exclude_workspace, files_to_check

    with options.open_store(home, library=library) as call:
        excluded = call.store.workspaces.resolve(folder or ".")
        key = excluded.key
        if excluded.missing_folder:
            output.warn(f"{excluded.missing_folder}: check its spelling")
        removal = _ask_and_remove(
            f"Exclude {key}", lambda dry: exclude_workspace(call, folder, dry_run=dry), yes, dry_run
        )
        output.warn(*files_to_check(call))
    _report(removal, as_json, workspace=key)


def prune(
    days: Annotated[int, typer.Option(help="Keep this many days. The setting recall.days does so all the time.")],
    yes: Yes = False,
    dry_run: DryRun = False,
    library: Library = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Delete the day files that are older than some days."""
    from expmem.conversations.removal import prune_day_files

    with options.open_store(home, library=library) as call:
        action = f"Delete the day files older than {output.count(days, 'day')}"
        removal = _ask_and_remove(action, lambda dry: prune_day_files(call, days, dry_run=dry), yes, dry_run)
        output.warn(*call.personal.recall.warnings())
    _report(removal, as_json, days=days)


class _Removal(NamedTuple):
    turns: int
    done: bool
    dry_run: bool


def _ask_and_remove(action: str, remove: Callable[[bool], int], yes: bool, dry_run: bool) -> _Removal:
    """Ask the user, then remove. The argument of `remove` says whether to count only."""
    if dry_run or not yes:
        turns = remove(True)
        if dry_run or not options.confirm(f"{one_line(action)}? This removes {output.count(turns, 'turn')} for good."):
            return _Removal(turns, False, dry_run)
    return _Removal(remove(False), True, False)


def _report(removal: _Removal, as_json: bool, **target: object) -> None:
    if as_json:
        output.print_json({**target, "turns": removal.turns, "removed": removal.done, "dryRun": removal.dry_run})
    elif removal.done or removal.dry_run:
        output.say(f"{'Removed' if removal.done else 'Would remove'} {output.count(removal.turns, 'turn')}.")
    else:
        output.say("Nothing was removed.")


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Fill, read and thin out Recall, which holds what was said.", rich_markup_mode=None)
    group.command()(backfill)
    group.command("list")(list_conversations)
    for command in (show, forget, exclude, prune):
        group.command()(command)
    app.add_typer(group, name="recall", no_args_is_help=True)
