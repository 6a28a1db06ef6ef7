"""Relevance is a weighted sum of named signals, which `--explain` shows."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from expmem.retrieval.index.columns import Floats, Mask
from expmem.retrieval.ranking.candidates import Candidates

_LEAST_SIMILARITY = 0.2


class Signals(NamedTuple):
    candidates: Candidates
    values: dict[str, Floats]
    weights: Mapping[str, float]
    eligible: Mask  # the others only serve as context

    def total(self) -> Floats:
        return np.asarray([self.weights[name] for name in self.values] @ np.array(list(self.values.values())))


def has_bearing(found: Candidates) -> Mask:
    """Whether anything at all ties an item to the question: a word, its meaning or its date."""
    probe, question = found.probe, found.probe.question
    # One character of a longer Chinese word is no match.
    pairs = [term for term, cjk in zip(question.terms, question.is_cjk, strict=True) if cjk and len(term) == 2]
    telling = ~question.is_character | np.array([term not in "".join(pairs) for term in question.terms], bool)
    by_words: Mask = found.matches.counts @ telling > 0
    by_meaning = found.vectors.known & (found.closest * question.trust >= _LEAST_SIMILARITY)
    by_date: Mask = probe.nearness_in_time(found.facts["at"]) == 1
    return np.asarray(by_words | by_meaning | by_date)
