"""Records and turns as the page lists them."""

from collections.abc import Iterable

from expmem.core.call import Call
from expmem.model.base import utc_now
from expmem.model.record import Record
from expmem.model.search import Hit
from expmem.model.text import shorten
from expmem.model.turn import Turn
from expmem.records.reading import UNTRUSTED
from expmem.web.calls import Json
from expmem.web.page.all_libraries import everywhere

PREVIEW_CHARS = 280
_LISTED = {"id", "kind", "status", "importance", "tags", "workspaces", "key", "pinned", "guard", "stale", "library"}


def record_brief(record: Record, excerpt: str = "") -> Json:
    return record.model_dump(mode="json", by_alias=True, include=_LISTED) | {
        "title": shorten(record.title, PREVIEW_CHARS),
        "text": "" if record.content == record.title else shorten(excerpt or record.content, PREVIEW_CHARS),
        "hasOwnTitle": record.has_own_title,
        "at": record.updated_at,
        "expired": record.is_expired(utc_now()),
        "withdrawn": bool(record.retracted_at),
        "untrusted": UNTRUSTED in record.warnings,
    }


def turn_brief(turn: Turn, excerpt: str = "") -> Json:
    return turn.to_json() | {"kind": "turn", "text": shorten(excerpt or turn.text, PREVIEW_CHARS)}


def hit_brief(hit: Hit) -> Json:
    if hit.record:
        return record_brief(hit.record, hit.excerpt)
    return turn_brief(hit.turn, hit.excerpt) if hit.turn else {}


def briefs_of(call: Call, ids: Iterable[str]) -> dict[str, Json]:
    """Return records and turns by their whole ids. One that is found nowhere has the kind "gone"."""
    found: dict[str, Json] = {}
    wanted = list(dict.fromkeys(ids))
    for library in (library for candidate in everywhere(call) for library in candidate.libraries()):
        if len(found) == len(wanted):
            break
        for name in set(wanted).difference(found):
            if record := library.archive.view(name):
                found[name] = record_brief(record)
            elif not library.is_project and (turn := library.recall.get(name)):
                found[name] = turn_brief(turn)
    return {name: found.get(name, {"id": name, "kind": "gone"}) for name in wanted}
