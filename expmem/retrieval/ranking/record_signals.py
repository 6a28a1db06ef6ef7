"""What speaks for a record."""

import numpy as np

from expmem.retrieval.ranking.candidates import CandidateFinder, Candidates
from expmem.retrieval.ranking.signals import Signals, has_bearing

# Fitted by benchmarks/tune.py, but for `date`, on which the notes have no queries.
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


def record_signals(reader: CandidateFinder) -> Signals:
    probe, question = reader.probe, reader.probe.question
    found = Candidates(reader, reader.seeds())
    # A record that keeps returning to a term is about it, so repeats count for longer than in usual BM25.
    repeated = found.matches.saturated(probe.usual_length, k=6, b=0.9)
    # Chinese makes about twice as many terms of the same text.
    span = _OPENING_TERMS * (1 + question.is_cjk[found.matches.term])
    early = found.matches.tally(np.exp(-found.matches.position / span))
    values = {
        "words": repeated @ probe.weights,
        "coverage": found.coverage,
        "opening": early / (early + 1) @ probe.weights,
        "characters": repeated @ (probe.weights * question.is_character),
        "passage": found.closest * question.trust,
        "meaning": found.overall * question.trust,
        "unreadMeaning": found.overall * (1 - question.trust),
        "date": probe.nearness_in_time(found.facts["at"]) ** 4,
    }
    return Signals(found, values, WEIGHTS, eligible=has_bearing(found))
