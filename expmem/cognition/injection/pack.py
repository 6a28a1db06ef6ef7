"""What a session starts with: pinned records, the strongest habits, and where work stopped."""

from collections.abc import Sequence
from itertools import filterfalse, islice
from typing import NamedTuple

from expmem.archive.record_filter import RecordFilter
from expmem.cognition.injection.host_memory import HostMemory
from expmem.core.call import Call
from expmem.core.store import Library
from expmem.model.search import Hit
from expmem.records.local_exceptions import exceptions_in
from expmem.records.reading import is_outranked, present

_PINNED, _HABITS = 50, 5
_WEAKEST_HABIT = 5  # importance


class PackSection(NamedTuple):
    heading: str
    hits: list[Hit]
    item_chars: int


def pack_sections(call: Call, libraries: Sequence[Library], loaded: HostMemory, *, resuming: bool) -> list[PackSection]:
    """Return the sections of the pack, in the order in which they get room."""
    here = RecordFilter(also_superseded=exceptions_in(call, call.keys).keys())
    habits = here._replace(kinds=["habit"], pinned=False, verified_or_importance=_WEAKEST_HABIT)
    return [
        PackSection("Pinned:", _strongest(call, libraries, loaded, here._replace(pinned=True), _PINNED), 400),
        PackSection("The last conversation here ended with:", _last_exchange(call) if resuming else [], 280),
        PackSection("The user's habits:", _strongest(call, libraries, loaded, habits, _HABITS), 260),
    ]


def _strongest(
    call: Call, libraries: Sequence[Library], loaded: HostMemory, wanted: RecordFilter, most: int
) -> list[Hit]:
    wanted = wanted._replace(
        visible_from=call.keys,
        statuses=("candidate", "verified"),
        unexpired_at=call.now.timestamp(),
        retracted=False,
    )
    hits = []
    for library in libraries:
        catalogue = library.archive.catalogue
        # What the host has loaded does not count towards the limit, or it would crowd out all others.
        spare = catalogue.count(wanted._replace(imported_from=call.host)) if call.host else 0
        rows = catalogue.select(wanted, order="strongest", limit=most + spare)
        records = (record for row in rows for record in library.archive.views([row]))
        for record in islice(filterfalse(loaded.holds, records), most):
            if not is_outranked(call, libraries, library, record, call.keys):
                strength = record.importance + 10 * (record.status == "verified")
                hits.append(
                    Hit(id=record.id, text=record.content, score=strength, record=present(call, library, record))
                )
    return sorted(hits, key=lambda hit: -hit.score)[:most]


def _last_exchange(call: Call) -> list[Hit]:
    if not call.workspace or not call.settings.inject.turns:
        return []
    recall = call.personal.recall
    recall.refresh()
    for conversation in recall.conversations(call.keys, limit=10):
        if conversation.session_id != call.session_id and conversation.workspaces and conversation.user_turns:
            last = {turn.role: turn for turn in recall.turns(conversation.session_id)}
            turns = sorted((last[role] for role in ("user", "assistant") if role in last), key=lambda turn: turn.at)
            return [Hit(id=turn.id, text=turn.text, score=0, turn=turn) for turn in turns]
    return []
