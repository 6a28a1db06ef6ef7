"""Recall by day, and one conversation: its turns, its pressure, and what it saved and was given."""

import sqlite3
from datetime import UTC, date, datetime, time

from pydantic import Field

from expmem.core.call import Call
from expmem.errors import NotFound
from expmem.model.text import shorten
from expmem.model.turn import Turn
from expmem.recall.recall import LibraryRecall
from expmem.recall.turn_table import Keys
from expmem.web.briefs import PREVIEW_CHARS, briefs_of, everywhere
from expmem.web.calls import Json, PageBody

_RECENT = 6
_OF_A_DAY = 200
_TURNS = 40  # on either side
_TURN_CHARS = 20_000
_EVENTS = 200
_PROMPT_SECONDS = 120


class OneDay(PageBody):
    day: date | None = Field(None, ge=date(1971, 1, 1), le=date(2999, 1, 1))


class OneConversation(PageBody):
    session: str | None = None
    turn: str | None = None  # the one to open at


def by_day(call: Call, asked: OneDay) -> Json:
    """Days are this machine's, which is also the browser's."""
    recall, keys = call.personal.recall, asked.keys(call)
    recall.catch_up()
    days = [dict(row) for row in recall.table.turns_per_day(keys, local=True)]
    day = asked.day or (date.fromisoformat(days[0]["day"]) if days else None)
    listed = _on_day(recall, day, keys) if day else []
    return {"days": days, "day": day, "conversations": listed, "recent": _recently_served(call, keys)}


def _on_day(recall: LibraryRecall, day: date, keys: Keys) -> list[Json]:
    span = [datetime.combine(day, moment).timestamp() for moment in (time.min, time.max)]
    rows = recall.table.conversations_between(span[0], span[1], keys, _OF_A_DAY)
    return [
        _heading(recall, row["session_id"], row["host"], row["at"])
        | {"turns": row["turns"], "subagent": bool(row["parent"])}
        | {"turn": row["first_turn"] if row["last_at"] > span[1] else None}  # one that went on opens at this day
        for row in rows
    ]


def _recently_served(call: Call, keys: Keys) -> list[Json]:
    """Conversations that asked for memory lately, also those whose turns are not kept."""
    rows = call.store.conversation_states.latest_first()
    here = [row for row in rows if keys is None or row["workspace"] in (None, *keys)][:_RECENT]
    return [
        _heading(_call_of(call, row["id"], row).personal.recall, row["id"], row["host"], row["touched"])
        | {"pressure": row["pressure"]}
        for row in here
    ]


def _heading(recall: LibraryRecall, session: str, host: str | None, at: float) -> Json:
    first = recall.table.first_prompt(session)
    title = shorten(" ".join(first.text[:1_000].split()), 120) if first else ""
    return {"session": session, "host": host, "title": title, "at": datetime.fromtimestamp(max(at, 0), UTC)}


def _call_of(call: Call, session: str, state: sqlite3.Row | None) -> Call:
    """Where the conversation itself stands, whatever the page is showing."""
    return Call(call.store, session_id=session).at(workspace=state["workspace"] if state else None)


def show(call: Call, asked: OneConversation) -> Json:
    recall, session = _find(call, asked)
    states = call.store.conversation_states
    state = states.get(session)
    last = recall.table.last_turn(session)
    if not state and not last:
        raise NotFound(f"no conversation {session[:80]!r}: it may have been forgotten")
    own = _call_of(call, session, state)
    if last and not state:
        own = own.at(workspace=next(iter(last.workspaces), None))
    host, at = (last.host, last.at.timestamp()) if last else (state["host"], state["touched"]) if state else ("", 0)
    events = states.events(session)
    return _heading(recall, session, host, at) | {
        "workspace": own.workspace and own.workspace.key,
        "library": own.chosen_name,
        "boundTo": call.store.bindings.library_for(session, ()),
        "threshold": call.settings.pressure.ratio,
        "pressure": [event for event in events if event["type"] in ("pressure", "compaction")],
        "events": _explained(own, recall, session, [event for event in events if event["type"] != "pressure"]),
        **_window(recall, (asked.turn and recall.get(asked.turn)) or last),
    }


def _find(call: Call, asked: OneConversation) -> tuple[LibraryRecall, str]:
    """The library that has the turn, or else the conversation."""
    call.personal.recall.catch_up()
    recalls = [candidate.personal.recall for candidate in everywhere(call)]
    for recall in recalls:
        recall.refresh()
        if asked.turn and (turn := recall.get(asked.turn)):
            return recall, turn.session_id
    if not asked.session:
        raise NotFound("that turn is no longer kept")
    having = (recall for recall in recalls if recall.table.last_turn(asked.session))
    return next(having, recalls[0]), asked.session


def _window(recall: LibraryRecall, middle: Turn | None) -> Json:
    """The turns around one, and the turns just outside, from which the page moves on."""
    if not middle:
        return {"turns": []}
    before, after = recall.neighbours(middle, _TURNS + 1, _TURNS + 1)
    turns = [*before[-_TURNS:], middle, *after[:_TURNS]]
    return {
        "turns": [turn.to_json() | {"text": shorten(turn.text, _TURN_CHARS)} for turn in turns],
        "earlier": before[0].id if len(before) > _TURNS else None,
        "later": after[-1].id if len(after) > _TURNS else None,
    }


def _explained(call: Call, recall: LibraryRecall, session: str, events: list[Json]) -> list[Json]:
    """Newest first, with the memories that each names, and the prompt that called for them."""
    events = events[::-1][:_EVENTS]
    for event in events:
        event["items"] = event.get("items") or [{"id": name} for name in event.pop("ids", ())[:_TURNS]]
    briefs = briefs_of(call, (item["id"] for event in events for item in event["items"]))
    for event in events:
        event["items"] = [briefs[item["id"]] | {"factors": item.get("scoreComponents")} for item in event["items"]]
        if event.get("why") == "prompt":
            event["prompt"] = _prompt_at(recall, session, event["at"])
    return events


def _prompt_at(recall: LibraryRecall, session: str, at: float) -> Json | None:
    """The log of injections holds no text, so the prompt is the user's turn that is nearest in time."""
    found = recall.table.prompt_nearest(session, at, _PROMPT_SECONDS)
    return {"id": found.id, "text": shorten(found.text, PREVIEW_CHARS // 2)} if found else None
