"""Chooses what an agent is told at a prompt: records first, then what earlier conversations came to."""

from collections.abc import Set
from itertools import chain, islice

from expmem.cognition.injection.at_a_failure import Search
from expmem.cognition.injection.earlier_turns import EarlierTurns
from expmem.cognition.injection.outcomes import latest_outcomes
from expmem.core.call import Call
from expmem.model.search import Hit

_LATEST_OUTCOMES = 2


def memories_for(call: Call, prompt: str, shown: Set[str], withheld: Set[str], search: Search) -> list[Hit]:
    settings = call.settings.inject
    earlier = EarlierTurns(call.personal.recall, call.session_id or "", prompt, withheld)
    resumes = settings.turns and bool(call.workspace) and earlier.takes_up_earlier_work()
    if not (resumes or earlier.has_subject()):
        return []
    hits = search(prompt, "prompt", settings.max_items, settings.turns and earlier.are_wanted())
    records = [hit for hit in hits if hit.record]
    # A lesson stands in for the turns that it was drawn from.
    told = {evidence.turn_id for hit in records if hit.record for evidence in hit.record.evidence}.union(
        shown, withheld
    )
    outcomes = latest_outcomes(call, withheld) if resumes else ()
    latest = islice((hit for hit in outcomes if hit.id not in shown), _LATEST_OUTCOMES)
    turns = (hit for hit in earlier.worth_telling(hits) if hit.id not in told)
    chosen: dict[str, Hit] = {}
    for hit in chain(records, latest, turns):
        chosen.setdefault(hit.id, hit)
        if len(chosen) == settings.max_items:
            break
    return list(chosen.values())
