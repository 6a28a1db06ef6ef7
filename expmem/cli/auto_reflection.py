"""`expmem reflect --auto`, which `setup` also offers."""

import re
import sys
from datetime import date, datetime, time, timedelta
from itertools import count
from typing import TYPE_CHECKING

import typer

from expmem.cli import options, output
from expmem.errors import InvalidInput
from expmem.model.text import one_line
from expmem.workspaces.keys import ALL_WORKSPACES

if TYPE_CHECKING:
    from expmem.cognition.reflection.auto import AutoReflection, Size
    from expmem.cognition.reflection.thinker import Thinker
    from expmem.core.call import Call
    from expmem.settings import LlmSettings

_UNITS = {"h": "hours", "d": "days", "w": "weeks"}


def run(
    call: "Call", since: str | None, *, all_workspaces: bool, asks: bool, dry_run: bool = False, as_json: bool = False
) -> None:
    """Reflect with a model. With `since`, show the size first, and with `asks` wait for a yes."""
    from expmem.cognition.reflection import auto
    from expmem.cognition.reflection.thinker import without_caps
    from expmem.conversations.backfilling import backfill_logs
    from expmem.hosts.reflection.thinker import one_at_a_time

    start = None if since is None else _start_of(since, call.now)
    # A month takes more than the default caps allow, and its size is shown first.
    thinker, name, payer = _thinker(
        call, without_caps(call.settings.llm, keep_chosen=True) if start else call.settings.llm
    )
    if start:
        with output.progress("Reading logs") as advance:
            backfill_logs(call, workspace=ALL_WORKSPACES if all_workspaces else None, progress=advance, since=start)
    with one_at_a_time(call.store.home):
        jobs = auto.plan(call, all_workspaces=all_workspaces, since=start)
        size = auto.measure(jobs)
        if dry_run:
            return output.print_json(size._asdict()) if as_json else output.say(_size_text(size, name, payer))
        if start and size.requests:
            print(one_line(_size_text(size, name, payer)), file=sys.stderr if as_json else sys.stdout, flush=True)
            if asks and not options.confirm("Send them?"):
                return output.warn("nothing was sent")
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


def _thinker(call: "Call", settings: "LlmSettings") -> "tuple[Thinker, str, str]":
    """Return what is set under [llm], or else the host of background reflection; its name; and who pays, if known."""
    from expmem.cognition.reflection.background import read_state
    from expmem.cognition.reflection.thinker import configured_thinker
    from expmem.hosts.reflection.thinker import HostThinker

    if not (settings.command or settings.url) and (state := read_state(call.store.home)):
        thinker = HostThinker(call.store.home, state, settings)
        return thinker, state.host, thinker.headless.payer()
    return *configured_thinker(settings), ""


def _size_text(size: "Size", name: str, payer: str) -> str:
    return (
        f"{output.count(size.conversations, 'conversation')} to read: {output.count(size.requests, 'request')} "
        f"to {name}, with up to about {round(size.tokens, -3):,} tokens in all.{payer and f' Paid by {payer}.'}"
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
