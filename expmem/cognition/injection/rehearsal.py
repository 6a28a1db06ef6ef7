"""Plays the opening of a conversation through the hooks' own code, and leaves no trace of it."""

import copy
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, NamedTuple

from expmem.cognition.injection.at_the_act import objection
from expmem.cognition.injection.inject import Moment, inject
from expmem.cognition.injection.pack import _HANDOFF
from expmem.core.call import Call
from expmem.core.conversation_state import ConversationStates
from expmem.model.search import Hit, Query, Tier
from expmem.records.requests import as_query
from expmem.records.searching import run_query
from expmem.records.stopping import withheld_ids

Reason = Literal["pack", "stopped", "withdrawn", "weak", "full", "other"]

_NEAR_MISSES: dict[Tier, int] = {"archive": 3, "recall": 2}
_NEAR = 0.2  # in confidence


class Told(NamedTuple):
    text: str
    items: list[dict[str, Any]]  # the `id` and `scoreComponents` of each memory in it


class Miss(NamedTuple):
    hit: Hit
    reason: Reason
    least: float  # the confidence that it needed


class Rehearsal(NamedTuple):
    pack: Told
    then: Told
    objection: str
    misses: list[Miss]

    @property
    def handoff(self) -> str:
        """The lines of the pack that say where the last work stopped."""
        _, _, rest = self.pack.text.partition(f"\n{_HANDOFF}\n")
        return "\n".join(takewhile(lambda line: line.startswith(("- ", " ")), rest.split("\n")))


def rehearse(call: Call, moment: Moment) -> Rehearsal:
    """Return what a new conversation would be told at its start, and then at that moment."""
    start = Moment(event="start", session_id=moment.session_id, host=moment.host, loaded_memory=moment.loaded_memory)
    with _traceless(call) as stage:
        pack, then = _play(stage, start), Told("", []) if moment.event == "start" else _play(stage, moment)
        shown = stage.store.conversation_states.shown(moment.session_id)
    guarded = objection(call, moment.files, moment.commands) if moment.event == "act" else ""
    return Rehearsal(pack, then, guarded, _misses(call, moment, shown, {item["id"] for item in then.items}))


@contextmanager
def _traceless(call: Call) -> Iterator[Call]:
    """Yield the call on a store that notes what is shown in a file of its own, and opens no reflection run."""
    call.libraries()  # opened first, so that they belong to the real store
    store, settings = copy.copy(call.store), call.settings
    no_runs = settings.reflection.model_copy(update={"enabled": False})
    store.settings = settings.model_copy(update={"reflection": no_runs})
    with TemporaryDirectory() as folder, closing(ConversationStates(Path(folder))) as store.conversation_states:
        yield replace(call, store=store)


def _play(call: Call, moment: Moment) -> Told:
    states = call.store.conversation_states
    before = len(states.events(moment.session_id))
    text = inject(call, moment)
    return Told(text, [item for event in states.events(moment.session_id)[before:] for item in event.get("items", ())])


def _misses(call: Call, moment: Moment, shown: set[str], given: set[str]) -> list[Miss]:
    """Return the best matches that were not given, each with what kept it out."""
    if not (text := as_query(moment.error or moment.prompt)).strip():
        return []
    from expmem.retrieval.ranking import confidence  # loads numpy

    settings, hits = call.settings.inject, []
    for tier, most in _NEAR_MISSES.items():
        if tier == "archive" or (settings.turns and not moment.error):
            query = Query(text=text, tier=tier, limit=most, workspaces=call.keys, exclude_ids=frozenset(given))
            hits += run_query(call, call.trusted_libraries(), query).hits
    withheld, misses = withheld_ids(call), []
    for hit in (hit for hit in hits if hit.score_components["confidence"] >= _NEAR):
        at_a_prompt = confidence.RECORD_THRESHOLD if hit.record else confidence.TURN_THRESHOLD
        least = confidence.ERROR_THRESHOLD if moment.error else at_a_prompt
        reasons: dict[Reason, object] = {
            "stopped": hit.id in withheld,
            "withdrawn": hit.record and hit.record.retracted_at,
            "pack": hit.id in shown,
            "weak": hit.score_components["confidence"] < least,
            "full": len(given) >= (1 if moment.error else settings.max_items),
            "other": True,
        }
        misses.append(Miss(hit, next(reason for reason, holds in reasons.items() if holds), least))
    return misses
