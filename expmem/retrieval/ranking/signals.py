"""Relevance is a weighted sum of named signals, which `--explain` shows."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from expmem.retrieval.index.columns import Floats, Mask, Numbers
from expmem.retrieval.ranking.candidates import Candidates

_LEAST_SIMILARITY = 0.2


class Signals(NamedTuple):
    candidates: Candidates
    values: dict[str, Floats]
    weights: Mapping[str, float]
    eligible: Mask  # the others only serve as context

    def total(self) -> Floats:
        return np.asarray([self.weights[name] for name in self.values] @ np.array(list(self.values.values())))


def related_to_query(candidates: Candidates) -> Mask:
    """Marks the candidates that anything at all ties to the query: a word, their meaning or their date."""
    tier_query, analysed = candidates.tier_query, candidates.tier_query.analysed
    by_words: Mask = candidates.matches.counts @ analysed.counts_as_match > 0
    by_meaning = candidates.vectors.known & (candidates.passage_similarity * analysed.model_trust >= _LEAST_SIMILARITY)
    by_date: Mask = tier_query.nearness_in_time(candidates.facts["at"]) == 1
    return np.asarray(by_words | by_meaning | by_date)


def group_maximum(groups: Numbers, values: Floats) -> Floats:
    """Returns for each item the greatest value in its group."""
    rows = np.sort(groups).searchsorted(groups)
    best = np.zeros(len(groups))
    np.maximum.at(best, rows, values)
    return best[rows]
