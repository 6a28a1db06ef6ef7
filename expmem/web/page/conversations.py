"""One conversation: its turns, its pressure, what it saved and was told, and forgetting it."""

from collections.abc import Sequence
from itertools import groupby

from expmem.conversations import removal
from expmem.conversations.pressure import logged_fills, pressure_points
from expmem.conversations.whole import OutlinedTurn, WholeConversation, all_recalls
from expmem.core.call import Call
from expmem.disk.layout import DEFAULT
from expmem.errors import NotFound
from expmem.model.text import one_line, shorten
from expmem.recall.turn_table import time_of
from expmem.web.calls import Json, PageBody, Paged
from expmem.web.page.briefs import PREVIEW_CHARS, briefs_of

EVENTS = 20  # on a page
_TURNS = 40  # on either side
_TURN_CHARS = 20_000
_TITLE_CHARS = 120
_JUMP_CHARS = 60


class Named(PageBody):
    session: str


class OneConversation(Paged):
    session: str | None = None
    turn: str | None = None  # the one to open at


def heading(whole: WholeConversation) -> Json:
    first, last, state = whole.opening(), whole.last_turn, whole.state
    return {
        "session": whole.session_id,
        "title": _line(first.text, _TITLE_CHARS) if first else "",
        "host": last.host if last else state and state["host"],
        "at": last.at.timestamp() if last else state and state["touched"],
        "workspaces": last.workspaces if last else [state["workspace"]] if state and state["workspace"] else [],
        "parent": whole.parent,
    }


def _line(text: str, chars: int) -> str:
    return shorten(one_line(text[: chars * 8]), chars)


def _find(call: Call, session: str | None, turn_id: str | None = None) -> WholeConversation:
    recalls = all_recalls(call)
    for recall in recalls:
        recall.catch_up()
    if turn := turn_id and next(filter(None, (recall.get(turn_id) for recall in recalls)), None):
        session = turn.session_id
    if not session:
        raise NotFound("that turn is no longer kept")
    whole = WholeConversation(call, session, recalls)
    if not whole.state and not whole.last_turn:
        raise NotFound(f"no conversation {session[:80]!r}: it may have been forgotten")
    return whole


def _events(call: Call, whole: WholeConversation) -> list[Json]:
    return call.store.conversation_states.events(whole.state["id"]) if whole.state else []


def show(call: Call, asked: OneConversation) -> Json:
    whole = _find(call, asked.session, asked.turn)
    state, last = whole.state, whole.last_turn
    workspace = (state and state["workspace"]) or (last and next(iter(last.workspaces), None))
    # In the conversation's own workspace and library, whatever the page is showing.
    own = Call(call.store, session_id=whole.session_id).at(workspace=workspace or None)
    events = _events(call, whole)[::-1]
    told, paging = asked.cut([event for event in events if event["type"] in ("injected", "fetched")], EVENTS)
    saved = (name for event in events if event["type"] == "saved" for name in event["ids"])
    return heading(whole) | {
        "workspace": own.workspace and own.workspace.key,
        "library": own.chosen_name,
        "boundTo": call.store.bindings.library_for(whole.session_id, ()),
        "subagents": [heading(WholeConversation(call, name, whole.recalls)) for name in whole.subagents()],
        "recorded": bool(state),
        "told": _explained(own, whole, told),
        "paging": paging,
        "saved": list(briefs_of(own, saved).values()),
        "outline": _outline(whole.outline),
        **_window(whole.outline, asked.turn),
    }


def _outline(places: list[OutlinedTurn]) -> list[Json]:
    """Return where one can jump to: on each day, its first turn and every prompt."""
    return [
        {
            "day": day,
            "places": [
                {"id": place.id, "at": place.at, "text": _line(place.opening or "", _JUMP_CHARS)}
                for number, place in enumerate(of_day)
                if place.opening or not number
            ],
        }
        for day, of_day in groupby(places, key=lambda place: time_of(max(place.at, 0)).astimezone().date())
    ]


def _window(places: list[OutlinedTurn], turn_id: str | None) -> Json:
    """Return the turns around one, or else the last. From the turns just outside, the page moves on."""
    middle = next((n for n, place in enumerate(places) if turn_id and place.id.startswith(turn_id)), len(places) - 1)
    start, end = max(middle - _TURNS, 0), middle + _TURNS + 1
    turns = filter(None, (place.recall.get(place.id) for place in places[start:end]))
    return {
        "turns": [turn.to_json() | {"text": shorten(turn.text, _TURN_CHARS)} for turn in turns],
        "turnsBefore": start,
        "turnsInAll": len(places),
        "earlier": places[start - 1].id if start else None,
        "later": places[end].id if end < len(places) else None,
    }


def _explained(call: Call, whole: WholeConversation, events: Sequence[Json]) -> Sequence[Json]:
    """Give each event the text that was sent, the memories that it names as they are today, and its prompt."""
    texts = call.store.conversation_states.texts_of(event["n"] for event in events)
    for event in events:
        event["items"] = event.get("items") or [{"id": name} for name in event.pop("ids", ())]
    briefs = briefs_of(call, (item["id"] for event in events for item in event["items"]))
    for event in events:
        event["items"] = [briefs[item["id"]] | {"factors": item.get("scoreComponents")} for item in event["items"]]
        # A record whose file was deleted by hand has no tombstone that would have erased the text.
        event["text"] = None if any(item["kind"] == "gone" for item in event["items"]) else texts.get(event["n"])
        prompt = whole.prompt_marked(event["prompt"], event["at"]) if "prompt" in event else None
        event["prompt"] = prompt and {"id": prompt.id, "text": shorten(prompt.opening or "", PREVIEW_CHARS // 2)}
    return events


def pressure(call: Call, asked: Named) -> Json:
    """A call of its own, since a host's log can be long."""
    whole = _find(call, asked.session)
    fills = next(filter(None, (logged_fills(recall.storage, whole.session_id) for recall in whole.recalls)), [])
    points = pressure_points(fills, _events(call, whole))
    return {"points": [point._asdict() for point in points], "threshold": call.settings.pressure.ratio}


def forget(call: Call, asked: Named) -> Json:
    everywhere = Call(call.store, library_name=DEFAULT)  # `scratch` alone would leave its other parts
    removal.forget_conversation(everywhere, asked.session)
    return {"warnings": removal.files_to_check(everywhere)}
