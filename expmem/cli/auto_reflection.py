"""`expmem reflect --auto`, which `setup` also offers."""

import re
import sys
from datetime import date, datetime, time, timedelta
from itertools import count
from typing import TYPE_CHECKING

import typer

from expmem.cli import options, output
from expmem.errors import ExpmemError, InvalidInput
from expmem.model.text import one_line
from expmem.workspaces.keys import ALL_WORKSPACES

if TYPE_CHECKING:
    from expmem.cognition.reflection.auto import AutoReflection, Size
    from expmem.core.call import Call
    from expmem.settings import LlmSettings

_UNITS = {"h": "hours", "d": "days", "w": "weeks"}


def run(
    call: "Call",
    since: str | None,
    all_workspaces: bool,
    *,
    yes: bool = False,
    dry_run: bool = False,
    as_json: bool = False,
) -> None:
    from expmem.cognition.reflection import auto
    from expmem.cognition.reflection.thinker import configured_thinker
    from expmem.conversations.backfilling import backfill_logs

    start = None if since is None else _start_of(since, call.now)
    settings = _without_default_caps(call.settings.llm) if start else call.settings.llm
    thinker, name = configured_thinker(settings)
    if start:
        with output.progress("Reading logs") as advance:
            backfill_logs(call, workspace=ALL_WORKSPACES if all_workspaces else None, progress=advance)
    jobs = auto.plan(call, all_workspaces=all_workspaces, since=start)
    size = auto.measure(jobs)
    if dry_run:
        return output.print_json(size._asdict()) if as_json else output.say(_size_text(size, name))
    if start and size.requests:
        print(one_line(_size_text(size, name)), file=sys.stderr if as_json else sys.stdout, flush=True)
        if not yes and sys.stdin.isatty() and not options.confirm("Send them?"):
            raise ExpmemError("nothing was sent")
    with output.progress("Reflecting") as advance:
        parts = count(1)
        advance(0, size.requests)
        done = auto.work_through(jobs, thinker, name, lambda: advance(next(parts), size.requests))
    if as_json:
        output.print_json(done.to_json())
    else:
        _print(done, hints_at_others=bool(start) and not all_workspaces)
    output.warn(*(f"left out {cause}" for cause in done.warnings))
    output.warn(*(f"run {run_id[:8]} is still open: {cause}" for run_id, cause in done.failed.items()))
    if done.failed:
        output.warn("the same command goes on where this one stopped")
        raise typer.Exit(1)
    return None


def _start_of(since: str, now: datetime) -> datetime:
    if span := re.fullmatch(r"(\d{1,4}) ?([hdw])", since.strip().lower()):
        return now - timedelta(**{_UNITS[span[2]]: int(span[1])})
    try:
        return datetime.combine(date.fromisoformat(since.strip()), time.min).astimezone()
    except (ValueError, OverflowError, OSError):
        raise InvalidInput("--since: give hours, days or weeks, such as 30d, or a date such as 2026-12-31") from None


def _without_default_caps(settings: "LlmSettings") -> "LlmSettings":
    """Lift the caps that the user did not set: a month takes more, and its size is shown first."""
    return settings.model_copy(
        update=dict.fromkeys({"max_calls", "max_tokens"} - settings.model_fields_set, sys.maxsize)
    )


def _size_text(size: "Size", name: str) -> str:
    return (
        f"{output.count(size.conversations, 'conversation')} to read: {output.count(size.requests, 'request')} "
        f"to {name}, with up to about {round(size.tokens, -3):,} tokens in all."
    )


def _print(done: "AutoReflection", *, hints_at_others: bool) -> None:
    from expmem.cli.records import report

    if not done.completed and not done.failed:
        others = " --all-workspaces also looks in other projects." if hints_at_others else ""
        return output.say(f"No run is open, and there is nothing new to reflect on.{others}")
    for committed in done.completed:
        current = [record for record in committed.insights if record.status != "superseded"]
        for record in current:
            report(record, "Saved", as_json=False)
        output.say(f"Run {committed.run.id[:8]} is completed, with {output.count(len(current), 'record')}.")
    return output.say(f"{output.count(done.calls, 'call')}, {output.count(done.tokens, 'token')}.")
