"""Whether an item is worth giving to an agent that did not ask for it.

The judgement is of the question and that one item. It uses nothing of the store, not even how rare a word is there,
so it is the same among five records as among a hundred thousand.
"""

import numpy as np

from expmem.retrieval.index.columns import Floats
from expmem.retrieval.language.term_weights import subject
from expmem.retrieval.ranking.candidates import Candidates, distinct

RECORD_THRESHOLD = 0.5
# Old conversations hold something like almost any prompt, and nobody chose to keep them.
TURN_THRESHOLD = 0.7
# Tools fail all the time, and in the same few words.
ERROR_THRESHOLD = 0.7

_WINDOW_TERMS = 120
# Log-odds, with the model's opinion and without it. Fitted by benchmarks/tune_confidence.py.
WEIGHTS = {
    "both": {"bias": -7.6, "similarity": 11.3, "share": 4.1, "amount": 1.7, "identifier": 0.6, "length": -0.6},
    "words": {"bias": -7.1, "share": 6.7, "amount": 3.9, "chinese": 1.4, "identifier": 2.0, "length": -0.9},
}


def confidence(found: Candidates) -> Floats:
    """From 0 to 1, that each item is about what the question is about."""
    values = evidence(found)
    with_model, without = (sum(weight * values[name] for name, weight in WEIGHTS[kind].items()) for kind in WEIGHTS)
    trust = found.probe.question.trust * found.vectors.known
    return np.asarray(1 / (1 + np.exp(-(trust * with_model + (1 - trust) * without))))


def says_something(text: str) -> bool:
    """False for "ok, thanks" and the like."""
    return bool(subject(text))


def evidence(found: Candidates) -> dict[str, Floats]:
    question, matches = found.probe.question, found.matches
    units = question.subject
    weights = np.array([weight for weight, _ in units])
    stands_for = np.array([[term in matching for _, matching in units] for term in question.terms], np.float32)
    # Terms must occur near each other: a long text holds most words somewhere.
    window = matches.position // (_WINDOW_TERMS // 2)
    windows = int(window.max(initial=0)) + 2
    cells = np.concatenate([matches.row * windows + window + shift for shift in (0, 1)])
    first = np.searchsorted(used := distinct(cells), cells)
    present = np.zeros((len(used), len(question.terms)), np.float32)
    present[first, np.tile(matches.term, 2)] = 1
    amount = np.zeros(len(found.numbers))
    np.maximum.at(
        amount, used // windows, (present @ stands_for.reshape(len(question.terms), len(units)) > 0) @ weights
    )
    return {
        "bias": np.ones(len(amount)),
        "similarity": found.closest,
        "share": amount / (weights.sum() + 0.5),
        "amount": np.log1p(amount),
        "identifier": (matches.counts @ np.array([term in question.identifiers for term in question.terms]) > 0) * 1.0,
        "chinese": np.full(len(amount), question.is_cjk.any() * 1.0),
        "length": np.log1p(matches.lengths / _WINDOW_TERMS),
    }
