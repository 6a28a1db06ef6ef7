"""Computes the signals by which turns are ranked. A turn alone often says little, so its neighbours count too."""

import re
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from expmem.retrieval.index.columns import Floats, Numbers
from expmem.retrieval.index.tier import TierIndex
from expmem.retrieval.ranking.candidates import CandidateFinder, Candidates, sorted_unique
from expmem.retrieval.ranking.exchange_signals import exchange_signals
from expmem.retrieval.ranking.signals import Signals, group_maximum, related_to_query

Array = TypeVar("Array", bound=NDArray[Any])

# Fitted by benchmarks/tune.py. Feedback from the first results, phrases, pronouns and the first mention of a word
# are no signals: they add at most 0.002 to R@10 on LoCoMo.
WEIGHTS = {
    "words": 1.5,
    "exchangeWords": 1.8,
    "nearbyWords": 3.4,
    "earlierWords": 0.8,
    "meaning": 3.4,
    "nearbyMeaning": 1.5,
    "answers": 3.0,
    "conversationWords": 1.6,
    "conversationMeaning": 5.1,
    "speaker": 2.4,
    "date": 4.5,
    "tellsTime": 2.2,
    "length": 0.2,
    "specifics": 0.9,
    "asks": -0.5,
    "opens": 0.8,
}
_EXPANDED_SEEDS = 15  # the best seeds, whose neighbours become candidates
_ASKS_WHEN = re.compile(r"\bwhen\b|\bhow long\b|\b(?:what|which) (?:year|month|day|date)\b|什么时候|何时|哪[天年]|多久")


def turn_signals(finder: CandidateFinder) -> Signals:
    tier_query, analysed = finder.tier_query, finder.tier_query.analysed
    seeds = Candidates(finder, finder.seeds(), fields=("at", "logged"))
    rough_scores = (
        seeds.coverage
        + 1.5 * analysed.model_trust * seeds.whole_similarity
        + tier_query.nearness_in_time(seeds.facts["at"])
    )
    # People's talk and an agent's log have little in common, and a store mostly holds one of them.
    if 2 * np.count_nonzero(seeds.facts["logged"]) > len(seeds.numbers) or finder.named_work:
        return exchange_signals(finder, seeds.numbers, rough_scores)
    best = seeds.numbers[np.argsort(-rough_scores)[: max(_EXPANDED_SEEDS, finder.limit)]]
    numbers = sorted_unique(np.concatenate([seeds.numbers, *_neighbour_numbers(finder.index, best).values()]))
    candidates = Candidates(finder, numbers[finder.index.live()[numbers]])
    neighbours = _Neighbours(candidates, _neighbour_numbers(finder.index, candidates.numbers))

    words = candidates.matches.saturated(tier_query.mean_length) @ tier_query.weights
    meaning = candidates.whole_similarity * analysed.model_trust
    present = candidates.matches.counts > 0
    exchange = present | neighbours.of(present, -1)
    nearby = exchange | neighbours.of(present, -2) | neighbours.of(present, 1) | neighbours.of(present, 2)
    facts = candidates.facts
    asks_when = bool(_ASKS_WHEN.search(analysed.text.lower())) + 0.4 * bool(analysed.periods)
    values = {
        "words": words,
        "exchangeWords": exchange @ tier_query.weights,
        "nearbyWords": nearby @ tier_query.weights,
        "earlierWords": neighbours.of(words, -2),
        "meaning": meaning,
        "nearbyMeaning": neighbours.blended_similarity() * analysed.model_trust,
        "answers": neighbours.of(np.maximum(meaning - 0.15, 0) * facts["asks"], -1),
        "conversationWords": group_maximum(facts["conversation"], words),
        "conversationMeaning": group_maximum(facts["conversation"], meaning),
        "speaker": (facts["speaker"][:, None] == analysed.codes[tier_query.is_speaker]).any(axis=1) * 1.0,
        "date": tier_query.nearness_in_time(facts["at"]),
        "tellsTime": facts["tells_time"] * float(asks_when),
        "length": np.log1p(np.minimum(facts["length"], 60)),
        "specifics": np.log1p(facts["specifics"].astype(float)),
        "asks": facts["asks"] * 1.0,
        "opens": (facts["previous"] == 0) * 1.0,
    }
    related = related_to_query(candidates)
    related = related | neighbours.of(related, -1) | neighbours.of(related, -2) | neighbours.of(related, 1)
    return Signals(candidates, values, WEIGHTS, eligible=related & finder.allowed[candidates.numbers])


class _Neighbours:
    """Looks up a value of the turn so many steps away. One that is no candidate has nothing to add."""

    def __init__(self, candidates: Candidates, neighbour_numbers: dict[int, Numbers]) -> None:
        self._candidates = candidates
        self._rows = {}
        for step, numbers in neighbour_numbers.items():
            rows = np.minimum(np.searchsorted(candidates.numbers, numbers), len(numbers) - 1)
            self._rows[step] = (rows, candidates.numbers[rows] != numbers)

    def of(self, values: Array, step: int) -> Array:
        rows, absent = self._rows[step]
        taken: Array = values[rows]  # type: ignore[assignment]
        taken[absent] = 0
        return taken

    def blended_similarity(self) -> Floats:
        """Returns the query's similarity to each turn blended with the one before it and the one after."""
        candidates, vectors = self._candidates, self._candidates.vectors.whole
        if candidates.tier_query.vector is None:
            return candidates.similarity(None)
        blend = vectors + 0.5 * self.of(vectors, -1) + 0.3 * self.of(vectors, 1)
        return candidates.similarity(
            blend @ candidates.tier_query.vector / np.sqrt(np.einsum("ij,ij->i", blend, blend) + 1e-9)
        )


def _neighbour_numbers(index: TierIndex, numbers: Numbers) -> dict[int, Numbers]:
    """Returns the numbers of the two turns on either side, by their step. A turn that does not exist is 0."""

    def links() -> tuple[Numbers, Numbers]:
        previous = index.facts["previous"].astype(np.intp)
        previous[previous >= len(previous)] = 0  # not read yet, in the middle of catching up
        following = np.zeros(len(previous), np.intp)
        following[previous] = np.arange(len(previous))
        following[0] = 0
        return previous, following

    previous, following = index.derived("links", links)
    before, after = previous[numbers], following[numbers]
    return {-2: previous[before], -1: before, 1: after, 2: following[after]}
