"""Whether an item is worth giving to an agent that did not ask for it.

The judgement is of the question and that one item. It uses nothing of the store, not even how rare a word is there,
so it is the same among five records as among a hundred thousand.
"""

import numpy as np

from expmem.retrieval.candidates import Candidates
from expmem.retrieval.columns import Floats
from expmem.retrieval.everyday import identifiers, telling_weight
from expmem.retrieval.tokens import terms

RECORD_THRESHOLD = 0.5
# Old conversations hold something like almost any prompt, and nobody chose to keep them.
TURN_THRESHOLD = 0.7

_WINDOW_TERMS = 120
WEIGHTS = {
    "both": {"bias": -6.0, "similarity": 11.0, "share": 3.0, "amount": 1.0, "identifier": 2.0, "length": 0.0},
    "words": {"bias": -4.0, "share": 5.0, "amount": 2.0, "identifier": 2.0, "length": 0.0},
}


def confidence(found: Candidates) -> Floats:
    """From 0 to 1, that each item is about what the question is about."""
    values = evidence(found)
    with_model, without = (sum(weight * values[name] for name, weight in WEIGHTS[kind].items()) for kind in WEIGHTS)
    trust = found.probe.question.trust * found.vectors.known
    return np.asarray(1 / (1 + np.exp(-(trust * with_model + (1 - trust) * without))))


def says_something(text: str) -> bool:
    """False for "ok, thanks" and the like."""
    return any(map(telling_weight, terms(text)))


def evidence(found: Candidates) -> dict[str, Floats]:
    question, matches = found.probe.question, found.matches
    weights = np.array([telling_weight(term) for term in question.terms])
    # Terms must occur near each other: a long text holds most words somewhere.
    window = matches.position // (_WINDOW_TERMS // 2)
    windows = int(window.max(initial=0)) + 2
    cells = np.concatenate([matches.row * windows + window + shift for shift in (0, 1)])
    pairs = np.sort(cells * len(weights) + np.tile(matches.term, 2))
    cell, term = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], max(len(weights), 1))
    amount = np.bincount(cell, weights[term], len(found.numbers) * windows).reshape(-1, windows).max(axis=1)
    named = identifiers(question.text)
    return {
        "bias": np.ones(len(amount)),
        "similarity": found.closest,
        "share": amount / (weights.sum() + 0.5),
        "amount": np.log1p(amount),
        "identifier": (matches.counts @ np.array([term in named for term in question.terms]) > 0) * 1.0,
        "length": np.log1p(matches.lengths / _WINDOW_TERMS),
    }
