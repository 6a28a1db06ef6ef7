"""Computes the signals by which records are ranked."""

import numpy as np

from expmem.retrieval.ranking.candidates import CandidateFinder, Candidates
from expmem.retrieval.ranking.signals import Signals, related_to_query

# Fitted by benchmarks/tune.py, but for `date`, on which the notes have no queries.
# Adjacent words, the best window of words, the first passage, the best three passages and length are no signals:
# each moves the cross-validated R@1 by one query at most, either way.
WEIGHTS = {
    "words": 15.6,
    "coverage": 3.3,
    "opening": 5.6,
    "characters": 72.2,
    "passage": 8.7,
    "meaning": 11.3,
    "unreadMeaning": 8.2,
    "date": 5.0,
}
_OPENING_TERMS = 160


def record_signals(finder: CandidateFinder) -> Signals:
    tier_query, analysed = finder.tier_query, finder.tier_query.analysed
    candidates = Candidates(finder, finder.seeds())
    # A record that keeps returning to a term is about it, so repeats count for longer than in usual BM25.
    repeated = candidates.matches.saturated(tier_query.mean_length, k=6, b=0.9)
    # Chinese makes about twice as many terms of the same text.
    span = _OPENING_TERMS * (1 + analysed.is_cjk[candidates.matches.term])
    early = candidates.matches.sum_by_text_and_term(np.exp(-candidates.matches.position / span))
    values = {
        "words": repeated @ tier_query.weights,
        "coverage": candidates.coverage,
        "opening": early / (early + 1) @ tier_query.weights,
        "characters": repeated @ (tier_query.weights * analysed.is_character),
        "passage": candidates.passage_similarity * analysed.model_trust,
        "meaning": candidates.whole_similarity * analysed.model_trust,
        "unreadMeaning": candidates.whole_similarity * (1 - analysed.model_trust),
        "date": tier_query.nearness_in_time(candidates.facts["at"]) ** 4,
    }
    return Signals(candidates, values, WEIGHTS, eligible=related_to_query(candidates))
