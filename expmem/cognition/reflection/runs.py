"""Opens reflection runs. A workspace has one open run at a time, which takes in whatever else falls due."""

import sqlite3
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from expmem.archive.record_filter import RecordFilter
from expmem.core.call import Call
from expmem.errors import InvalidInput
from expmem.model.ids import derive_id
from expmem.model.run import Run, RunSource, RunTrigger, TurnSpan
from expmem.model.turn import Conversation
from expmem.records.local_exceptions import exceptions_in

MOST_SOURCES = 200
_RECENT_CONVERSATIONS = 50


class NewTurns(NamedTuple):
    conversation: Conversation
    span: TurnSpan
    user_turns: int


def open_if_due(call: Call) -> Run | None:
    """Return the open run, opening one if enough importance has gathered outside imports, insights and lessons."""
    settings = call.settings.reflection
    if not settings.enabled:
        return None
    if run := call.personal.runs.open_in(call.keys):
        return run
    library = call.personal
    catalogue = library.archive.catalogue
    # Only a change makes a record unreflected again, so the rows below the oldest unreflected one need no second look.
    mark, generation = (catalogue.epoch, "".join(call.keys[:1])), catalogue.generation
    first = library.reflected_below.get(mark, 0)
    counted = RecordFilter(
        from_generation=first, imported=False, reflective=False, learned=False, belonging_to=call.keys
    )
    rows = _unreflected(call, counted, cancelled_too=False)
    library.reflected_below[mark] = min((row["generation"] for row in rows), default=generation)
    return start(call, "importance") if sum(row["importance"] for row in rows) >= settings.importance else None


def open_over_conversations(call: Call) -> Run | None:
    """Open a run over ended conversations, if enough was said in them. Most end long before their context fills."""
    if not call.settings.reflection.enabled:
        return None
    found = [
        new
        for new in new_conversations(call, call.keys)
        if new.conversation.ended
        and new.conversation.session_id != call.session_id
        and bool(new.conversation.workspaces) == bool(call.keys)
    ]
    is_enough = sum(new.user_turns for new in found) >= call.settings.reflection.turns
    return start(call, "conversations", [new.span for new in found]) if is_enough else None


def new_conversations(call: Call, keys: Sequence[str] | None, since: datetime | None = None) -> list[NewTurns]:
    """Return what no run has taken up of the latest conversations that were captured as they happened.

    With `since`, return all that went on after that time and that no run has read or is about to read.
    """
    recall, covered = call.personal.recall, _covered(call, read_only=bool(since))
    found = []
    for conversation in recall.conversations(keys, limit=None if since else _RECENT_CONVERSATIONS):
        session, until = conversation.session_id, covered.get(conversation.session_id)
        # One that carries out a plan may have no word of the user's.
        is_live = conversation.live_user_turns or not (conversation.backfilled or conversation.user_turns)
        if not (conversation.last_at >= since if since else is_live) or (until and until >= conversation.last_at):
            continue
        new = [turn for turn in recall.turns(session) if turn.at > until] if until else []
        span = TurnSpan.parse(
            {"session_id": session, "since": new[0].at if new else conversation.first_at, "until": conversation.last_at}
        )
        user_turns = sum(turn.role == "user" for turn in new) if until else conversation.live_user_turns
        if user_turns or not until:  # a reply that was logged late waits for the next prompt
            found.append(NewTurns(conversation, span, user_turns))
    return found


def in_workspace_of(call: Call, workspaces: Sequence[str]) -> Call:
    """Return a call in the workspace of a run or a conversation, which can be reflected on from anywhere."""
    if not set(workspaces).isdisjoint(call.keys):
        return call
    workspace = call.store.workspaces.resolve(workspaces[0]) if workspaces else None
    if workspace and workspaces[0] not in workspace.keys:
        workspace = workspace._replace(keys=(*workspace.keys, workspaces[0]))
    return replace(call, workspace=workspace, library_name=call.personal.name)


def own_turns(call: Call, *, in_context: bool) -> list[TurnSpan]:
    """Return the turns of the call's conversation that no run has taken up; with `in_context`, only this cycle's."""
    if not call.session_id:
        return []
    until = _covered(call).get(call.session_id)
    turns = call.personal.recall.turns(call.session_id, in_context=in_context)
    times = [turn.at for turn in turns if not until or turn.at > until]
    return [TurnSpan(session_id=call.session_id, since=min(times), until=max(times))] if times else []


def start(call: Call, trigger: RunTrigger, spans: Sequence[TurnSpan] = ()) -> Run:
    """Open a run, or widen the open one. On request it also takes up imports, global records and what was cancelled."""
    library = call.personal
    requested = trigger == "request"
    with library.archive.writing():
        now, run = call.now, call.personal.runs.open_in(call.keys)
        wanted = (
            RecordFilter(visible_from=call.keys, also_superseded=exceptions_in(call, call.keys).keys())
            if requested
            else RecordFilter(belonging_to=call.keys, imported=False)
        )
        if requested:
            spans = [*spans, *_cancelled_turns(call)]
        rows = _unreflected(call, wanted, cancelled_too=requested)
        rows.sort(key=lambda row: (row["importance"], row["updated"]), reverse=True)
        sources = {source.memory_id: source for source in (run.source_memories if run else ())}
        for row in rows:
            if row["id"] in sources or len(sources) < MOST_SOURCES:
                sources[row["id"]] = RunSource(
                    memory_id=row["id"], claim_sha256=row["claim"], importance=row["importance"]
                )
        if not run and not sources and not spans and requested:
            raise InvalidInput("nothing to reflect on: every record here has been through a run")
        before = run or Run(id=_fresh_id(call, sources, spans), trigger=trigger, created_at=now, updated_at=now)
        after = before.changed(
            workspaces=before.workspaces or list(call.keys[:1]),
            source_memories=[sources[record_id] for record_id in sorted(sources)],
            source_turns=joined_spans([*before.source_turns, *spans]),
            total_importance=sum(source.importance for source in sources.values()),
        )
        return after if after == run else library.runs.save(after.changed(updated_at=now))


def _unreflected(call: Call, wanted: RecordFilter, *, cancelled_too: bool) -> list[sqlite3.Row]:
    library = call.personal
    done: set[tuple[str, str]] = set()
    for run in library.runs.all():
        consumed = set(run.consumed_source_memory_ids)
        dropped = run.status == "cancelled" and not cancelled_too  # or a cancelled run would open again at once
        done.update(
            (source.memory_id, source.claim_sha256)
            for source in run.source_memories
            if dropped or source.memory_id in consumed
        )
    standing = wanted._replace(current=True, unexpired_at=call.now.timestamp(), retracted=False)
    columns = ["id", "claim", "importance", "updated", "generation"]
    rows = library.archive.catalogue.select(standing, columns=columns, order="least recently changed")
    return [row for row in rows if (row["id"], row["claim"]) not in done]


def _cancelled_turns(call: Call) -> list[TurnSpan]:
    """Return the turns of this workspace's cancelled runs that are still kept, and that no other run has taken up."""
    library = call.personal
    taken = [span for run in library.runs.all() if run.status != "cancelled" for span in run.source_turns]

    def is_taken(session_id: str, at: datetime) -> bool:
        return any(span.session_id == session_id and span.since <= at <= span.until for span in taken)

    cancelled = (run for run in library.runs.of_workspace(call.keys) if run.status == "cancelled")
    return [
        span
        for run in cancelled
        for span in run.source_turns
        if not (is_taken(span.session_id, span.since) and is_taken(span.session_id, span.until))
        and library.recall.turns(span.session_id)
    ]


def _covered(call: Call, *, read_only: bool = False) -> dict[str, datetime]:
    """Return, per conversation, the time up to which a run has its turns.

    `read_only` leaves out what a run has ended without reading: it was cancelled, or it only asked questions.
    """
    runs = call.personal.runs.all()
    spans = [span for run in runs for span in run.source_turns if run.is_open or span.is_read or not read_only]
    return {span.session_id: span.until for span in joined_spans(spans)}


def joined_spans(spans: Sequence[TurnSpan]) -> list[TurnSpan]:
    joined: dict[str, TurnSpan] = {}
    for span in spans:
        known = joined.get(span.session_id, span)
        joined[span.session_id] = known.changed(since=min(known.since, span.since), until=max(known.until, span.until))
    return list(joined.values())


def _fresh_id(call: Call, sources: dict[str, RunSource], spans: Sequence[TurnSpan]) -> str:
    """Derive a new run's id from its sources, so that two machines that open the same run agree on it."""
    claims = sorted(f"{source.memory_id}:{source.claim_sha256}" for source in sources.values())
    run_id = derive_id("run", *call.keys[:1], *claims, *(f"{span.session_id}:{span.until}" for span in spans))
    while call.personal.runs.exists(run_id):
        run_id = derive_id("run", run_id)
    return run_id
