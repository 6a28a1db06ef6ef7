"""Chooses what an agent is told when a tool call fails: a record about the error, or else the cure from Recall."""

from collections.abc import Callable, Collection, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from expmem.cognition.injection.cures import Recurrence, best_cure, is_about, recurrences
from expmem.core.call import Call
from expmem.model.ids import derive_id
from expmem.model.search import Hit
from expmem.records.stopping import withheld_turns

# Takes the text, how sure a hit must be, how many are wanted, and whether turns count.
Search = Callable[[str, Literal["prompt", "error"] | None, int, bool], list[Hit]]

_MOST = 2


class Remedy(NamedTuple):
    hit: Hit
    mark: str  # under which it is noted as shown. An error that comes again in this context then brings nothing


def remedies(call: Call, error: str, commands: Sequence[str], shown: Collection[str], search: Search) -> list[Remedy]:
    found: dict[str, Remedy] = {}
    recall, was_told, is_a_message = call.personal.recall, False, False
    recall.refresh()
    for recurrence in recurrences(recall, call.keys, call.session_id or "", commands, error):
        is_a_message = recurrence.signature.kind == "message"
        if (mark := f"error:{derive_id(recurrence.signature.text)}") in shown:
            was_told = True
        elif len(found) < _MOST and (hit := _record(call, recurrence, search) or _cure(call, recurrence, shown)):
            found.setdefault(hit.id, Remedy(hit, mark))
    if was_told or any(remedy.hit.record for remedy in found.values()):
        return list(found.values())
    # A record need not quote the error. But of a project's many lessons, some resemble any red test or complaint.
    wanted = (None, "fix", "how") if is_a_message else (None,)
    similar = (hit for hit in search(error, "error", 1, False) if hit.record and hit.record.lesson in wanted)
    return [*(Remedy(hit, hit.id) for hit in islice(similar, 1)), *found.values()][:_MOST]


def _record(call: Call, recurrence: Recurrence, search: Search) -> Hit | None:
    if recurrence.signature.kind == "code" and not recurrence.failures:
        return None
    recall, signature = call.personal.recall, recurrence.signature
    hits = search(signature.text, None, _MOST, False)
    return next((hit for hit in hits if hit.record and is_about(recall, hit.record, signature)), None)


def _cure(call: Call, recurrence: Recurrence, shown: Collection[str]) -> Hit | None:
    if not call.settings.inject.turns or not (
        cure := best_cure(call.personal.recall, recurrence, withheld_turns(call))
    ):
        return None
    turn = cure.said[0][0] if cure.said else cure.failure
    return None if turn.id in shown else Hit(id=turn.id, text=cure.text(recurrence.signature), score=0, turn=turn)
