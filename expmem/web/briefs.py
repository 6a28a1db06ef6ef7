"""Records and turns as the page lists them, and where to find one that a link names."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from expmem.core.call import Call
from expmem.core.store import Library
from expmem.disk.layout import DEFAULT, find_project
from expmem.errors import NotFound
from expmem.model.base import utc_now
from expmem.model.record import Record
from expmem.model.search import Hit
from expmem.model.text import shorten
from expmem.model.turn import Turn
from expmem.records.reading import UNTRUSTED, locate
from expmem.web.calls import Json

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


def each_library(call: Call) -> dict[Library, Call]:
    """Return every library, the projects' own too, with a call that reads it. The call's own come first."""
    found: dict[Library, Call] = {}
    for candidate in _everywhere(call):
        for library in candidate.libraries():
            found.setdefault(library, candidate)
    return found


def _everywhere(call: Call) -> Iterator[Call]:
    """Yield a call in each personal library, then in each project known here that has a library of its own."""
    yield from in_each_library(call)
    store = call.store
    checkouts = map(Path, store.workspaces.checkouts.paths())
    for folder in dict.fromkeys([*checkouts, *(own.parent for own in store.bindings.trusted_folders())]):
        if find_project(store.home, folder):
            yield call.at(workspace=folder, library_name=DEFAULT)


def in_each_library(call: Call) -> list[Call]:
    """Return this call, then the same in each other library: a link can lead out of the one that is on show."""
    others = [library.name for library in call.store.libraries() if library is not call.personal]
    return [call, *(call.at(library_name=name) for name in others)]


def call_for_record(call: Call, record_id: str) -> Call:
    """Return the call in which the record's own library and workspace are at hand, to check its anchors and its key."""
    for candidate in _everywhere(call):
        with suppress(NotFound):
            library, whole_id = locate(candidate, record_id)
            record = library.archive.view(whole_id)
            if not record or library.is_project or not set(record.workspaces).isdisjoint(candidate.keys):
                return candidate
            return candidate.at(workspace=next(iter(record.workspaces), None), library_name=library.name)
    locate(call, record_id)  # for its message, which tells a forgotten record from an unknown one
    return call


def briefs_of(call: Call, ids: Iterable[str]) -> dict[str, Json]:
    """Return records and turns by their whole ids. One that is found nowhere has the kind "gone"."""
    found: dict[str, Json] = {}
    wanted = list(dict.fromkeys(ids))
    for library in (library for candidate in _everywhere(call) for library in candidate.libraries()):
        if len(found) == len(wanted):
            break
        for name in set(wanted).difference(found):
            if record := library.archive.view(name):
                found[name] = record_brief(record)
            elif not library.is_project and (turn := library.recall.get(name)):
                found[name] = turn_brief(turn)
    return {name: found.get(name, {"id": name, "kind": "gone"}) for name in wanted}
