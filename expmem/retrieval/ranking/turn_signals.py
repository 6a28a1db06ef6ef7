"""What speaks for a turn. Alone it often says little, so the turns around it count too."""

import re
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from expmem.retrieval.index.columns import Floats, Numbers
from expmem.retrieval.index.tier import TierIndex
from expmem.retrieval.ranking.candidates import CandidateFinder, Candidates, distinct
from expmem.retrieval.ranking.signals import Signals, has_bearing

Array = TypeVar("Array", bound=NDArray[Any])

# Fitted by benchmarks/tune.py.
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
_EXPANDED = 15  # the best seeds, whose neighbours become candidates
_ASKS_WHEN = re.compile(r"\bwhen\b|\bhow long\b|\b(?:what|which) (?:year|month|day|date)\b|什么时候|何时|哪[天年]|多久")


def turn_signals(reader: CandidateFinder) -> Signals:
    probe, question = reader.probe, reader.probe.question
    seeds = Candidates(reader, reader.seeds())
    promise = seeds.coverage + 1.5 * question.trust * seeds.overall + probe.nearness_in_time(seeds.facts["at"])
    best = seeds.numbers[np.argsort(-promise)[: max(_EXPANDED, reader.limit)]]
    numbers = distinct(np.concatenate([seeds.numbers, *_around(reader.index, best).values()]))
    found = Candidates(reader, numbers[reader.index.live()[numbers]])
    near = _Neighbours(found, _around(reader.index, found.numbers))

    words = found.matches.saturated(probe.usual_length) @ probe.weights
    meaning = found.overall * question.trust
    present = found.matches.counts > 0
    exchange = present | near.of(present, -1)
    nearby = exchange | near.of(present, -2) | near.of(present, 1) | near.of(present, 2)
    facts = found.facts
    asks_when = bool(_ASKS_WHEN.search(question.text.lower())) + 0.4 * bool(question.periods)
    values = {
        "words": words,
        "exchangeWords": exchange @ probe.weights,
        "nearbyWords": nearby @ probe.weights,
        "earlierWords": near.of(words, -2),
        "meaning": meaning,
        "nearbyMeaning": near.blended_similarity() * question.trust,
        "answers": near.of(np.maximum(meaning - 0.15, 0) * facts["asks"], -1),
        "conversationWords": _best_of_each(facts["conversation"], words),
        "conversationMeaning": _best_of_each(facts["conversation"], meaning),
        "speaker": (facts["speaker"][:, None] == question.codes[probe.names]).any(axis=1) * 1.0,
        "date": probe.nearness_in_time(facts["at"]),
        "tellsTime": facts["tells_time"] * float(asks_when),
        "length": np.log1p(np.minimum(facts["length"], 60)),
        "specifics": np.log1p(facts["specifics"].astype(float)),
        "asks": facts["asks"] * 1.0,
        "opens": (facts["previous"] == 0) * 1.0,
    }
    bearing = has_bearing(found)
    bearing = bearing | near.of(bearing, -1) | near.of(bearing, -2) | near.of(bearing, 1)
    return Signals(found, values, WEIGHTS, eligible=bearing & reader.allowed[found.numbers])


class _Neighbours:
    """Looks up a value of the turn so many steps away. One that is no candidate has nothing to add."""

    def __init__(self, found: Candidates, around: dict[int, Numbers]) -> None:
        self._found = found
        self._rows = {}
        for step, numbers in around.items():
            rows = np.minimum(np.searchsorted(found.numbers, numbers), len(numbers) - 1)
            self._rows[step] = (rows, found.numbers[rows] != numbers)

    def of(self, values: Array, step: int) -> Array:
        rows, absent = self._rows[step]
        taken: Array = values[rows]  # type: ignore[assignment]
        taken[absent] = 0
        return taken

    def blended_similarity(self) -> Floats:
        """Of the turn read together with the one before it and the one after."""
        found, vectors = self._found, self._found.vectors.whole
        if found.probe.vector is None:
            return found.similarity(None)
        blend = vectors + 0.5 * self.of(vectors, -1) + 0.3 * self.of(vectors, 1)
        return found.similarity(blend @ found.probe.vector / np.sqrt(np.einsum("ij,ij->i", blend, blend) + 1e-9))


def _around(index: TierIndex, numbers: Numbers) -> dict[int, Numbers]:
    """The numbers of the two turns on either side, or 0."""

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


def _best_of_each(groups: Numbers, values: Floats) -> Floats:
    """For each item, the greatest value in its group."""
    rows = np.searchsorted(np.sort(groups), groups)
    best = np.zeros(len(groups))
    np.maximum.at(best, rows, values)
    return best[rows]
