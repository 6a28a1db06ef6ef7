"""Chooses what an agent is told at a prompt: records, then the user's objections, then what came of earlier work."""

from collections.abc import Iterator, Sequence, Set
from itertools import chain, islice
from math import inf

from expmem.cognition.injection.at_a_failure import Search
from expmem.cognition.injection.cures import is_about
from expmem.cognition.injection.earlier_turns import EarlierTurns
from expmem.cognition.injection.objections import earlier_objections
from expmem.cognition.injection.outcomes import latest_outcomes
from expmem.cognition.injection.signatures import signatures_of
from expmem.cognition.lessons import is_distilled
from expmem.core.call import Call
from expmem.model.record import Record
from expmem.model.search import Hit

_LATEST_OUTCOMES = 2
_MOST_LESSONS, _TURNS_BESIDE_A_LESSON = 2, 1
# The confidence that a lesson needs when a prompt brings up something new in mid-conversation.
_AT_A_QUESTION, _AT_A_REQUEST = 0.7, 0.95


def memories_for(call: Call, prompt: str, shown: Set[str], withheld: Set[str], search: Search) -> list[Hit]:
    settings = call.settings.inject
    earlier = EarlierTurns(call.personal.recall, call.session_id or "", prompt, withheld)
    resumes = settings.turns and bool(call.workspace) and earlier.takes_up_earlier_work()
    if not (resumes or earlier.has_subject()):
        return []
    hits = search(prompt, "prompt", settings.max_items, settings.turns and earlier.are_wanted())
    objections = earlier_objections(call, prompt, withheld) if settings.turns else ()
    records = list(_worth_giving(call, prompt, hits, earlier))
    # A lesson stands in for the turns that it was drawn from.
    told = {evidence.turn_id for hit in records if hit.record for evidence in hit.record.evidence}.union(
        shown, withheld
    )
    outcomes = latest_outcomes(call, withheld) if resumes else ()
    latest = islice((hit for hit in outcomes if hit.id not in shown), _LATEST_OUTCOMES)
    turns = (hit for hit in earlier.worth_telling(hits) if hit.id not in told)
    verbatim: Iterator[Hit] = chain(latest, turns)
    if any(hit.record and is_distilled(hit.record) for hit in records):
        verbatim = islice(verbatim, _TURNS_BESIDE_A_LESSON)
    chosen: dict[str, Hit] = {}
    for hit in chain(records, (hit for hit in objections if hit.id not in told), verbatim):
        chosen.setdefault(hit.id, hit)
        if len(chosen) == settings.max_items:
            break
    return list(chosen.values())


def _worth_giving(call: Call, prompt: str, hits: Sequence[Hit], earlier: EarlierTurns) -> Iterator[Hit]:
    """Yield the records. A project gathers hundreds of lessons, and some resemble any prompt about its work."""
    places = _MOST_LESSONS
    for hit in hits:
        if not (record := hit.record):
            continue
        if not is_distilled(record) or _is_fix_for(call, record, prompt):
            yield hit
        elif places and hit.score_components["confidence"] >= _least_confidence(earlier):
            places -= 1 if earlier.lacks_context else places
            yield hit


def _is_fix_for(call: Call, record: Record, prompt: str) -> bool:
    """Say whether the user has pasted the error that the record is about."""
    return any(is_about(call.personal.recall, record, signature) for signature in signatures_of(prompt))


def _least_confidence(earlier: EarlierTurns) -> float:
    if earlier.lacks_context:
        return 0
    return inf if earlier.is_on_work_in_hand else _AT_A_QUESTION if earlier.asks else _AT_A_REQUEST
