"""Stops a record or a turn from being injected, and undoes that. Nothing is removed.

A stop travels with what it is about. A record's is a field of its file. A turn may lie only in its host's log, so its
stop is a line of recall/stopped.jsonl. Lines are only added and the latest counts, so two copies merge by union.
"""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path

import orjson

from expmem.archive.documents import parse_document
from expmem.archive.record_filter import RecordFilter
from expmem.core.call import Call
from expmem.core.store import Library
from expmem.disk.retry import retry_on_damaged_cache
from expmem.errors import InvalidInput, NotFound
from expmem.model.base import Model, Time
from expmem.model.record import Record
from expmem.model.turn import Turn
from expmem.recall.jsonl import append_lines, read_lines, stamp
from expmem.records import links
from expmem.records.reading import locate, view


class _TurnStop(Model):
    turn_id: str
    session_id: str | None = None  # so that the line stops travelling once its conversation is forgotten
    at: Time = datetime.fromtimestamp(0, UTC)
    undone: bool = False


@retry_on_damaged_cache
def set_stopped(call: Call, prefix: str, stopped: bool) -> Record | Turn:
    """Stop the record or turn whose id starts so, or undo that."""
    try:
        library, record_id = locate(call, prefix)
    except NotFound:
        call.personal.recall.refresh()
        if not (turn := call.personal.recall.get(prefix.strip())):
            raise NotFound(f"no record or turn {prefix[:80]!r}") from None
        if not stopped and (record_id := turns_of_stopped_records(call.libraries()).get(turn.id, "")):
            raise InvalidInput(f"this turn is held back with record {record_id[:8]}: undo the stop of that") from None
        _set_turn(call, turn, stopped)
        return turn
    with library.archive.writing():
        record = links.read(library, record_id)
        if stopped != bool(record.stopped_at):
            library.archive.save([record.revised(call.now, stopped_at=call.now if stopped else None)])
    return view(call, library, record_id)


@retry_on_damaged_cache
def list_stopped(call: Call) -> list[Record | Turn]:
    """Return what the user has stopped in the call's libraries, in any workspace."""
    recall = call.personal.recall
    recall.refresh()
    records = [view(call, library, name) for library in call.libraries() for name in stopped_records(library)]
    return [*records, *filter(None, map(recall.get, sorted(stopped_turns(call.personal))))]


def withheld_turns(call: Call) -> set[str]:
    """Return the ids of the turns that no agent is given."""
    return {*stopped_turns(call.personal), *turns_of_stopped_records(call.trusted_libraries())}


def withheld_ids(call: Call) -> frozenset[str]:
    """Return the ids of the records and turns that no agent is given."""
    return frozenset(withheld_turns(call)).union(*map(stopped_records, call.libraries()))


def stopped_records(library: Library) -> list[str]:
    return library.archive.catalogue.ids(RecordFilter(stopped=True), order="any")


def stopped_turns(library: Library) -> set[str]:
    return {turn_id for turn_id, stop in _latest_stops(library).items() if not stop.undone}


def turns_of_stopped_records(libraries: Iterable[Library]) -> dict[str, str]:
    """Return the turns that stopped records rest on, each with its record. They would bring the same advice back."""
    return {turn: record for library in libraries for record, turn in library.archive.catalogue.all_links("withholds")}


def _latest_stops(library: Library) -> dict[str, _TurnStop]:
    return _read_stops(library.paths.stopped_turns, stamp(library.paths.stopped_turns))


@lru_cache(maxsize=4)
def _read_stops(path: Path, file_stamp: str) -> dict[str, _TurnStop]:
    stops = []
    for line in read_lines(path):
        with suppress(InvalidInput):  # a blank line, or what a merge of git has left
            stops.append(_TurnStop.parse(parse_document(line)))
    return {stop.turn_id: stop for stop in sorted(stops, key=lambda stop: (stop.at, not stop.undone))}


def _set_turn(call: Call, turn: Turn, stopped: bool) -> None:
    library = call.personal
    with library.recall.storage.lock.held():
        last = _latest_stops(library).get(turn.id) or _TurnStop(turn_id=turn.id, undone=True)
        if last.undone == stopped:
            at = max(call.now, last.at + timedelta(milliseconds=1))  # another machine's clock may be ahead
            stop = _TurnStop(turn_id=turn.id, session_id=turn.session_id, at=at, undone=not stopped)
            append_lines(library.paths.stopped_turns, [orjson.dumps(stop.to_json())])
