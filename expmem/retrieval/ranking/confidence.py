"""Confidence decides whether an item is worth giving to an agent that did not ask for it.

It compares the query with that one item. It uses nothing of the store, not even how rare a word is there,
so it is the same among five records as among a hundred thousand.
"""

import numpy as np

from expmem.retrieval.index.columns import Floats
from expmem.retrieval.language.term_weights import topic_words
from expmem.retrieval.ranking.candidates import Candidates, sorted_unique

RECORD_THRESHOLD = 0.5
# Old conversations hold something like almost any prompt, and nobody chose to keep them.
TURN_THRESHOLD = 0.7
# Tools fail all the time, and in the same few words.
ERROR_THRESHOLD = 0.7

_ENOUGH_WORDS = 2.0
_WINDOW_TERMS = 120
# The weights add up to log-odds. Fitted by benchmarks/tune_confidence.py.
WEIGHTS = {
    "with_model": {
        "bias": -7.6,
        "similarity": 11.3,
        "matched_share": 4.1,
        "matched_weight": 1.7,
        "identifier": 0.6,
        "length": -0.6,
    },
    "words_alone": {
        "bias": -7.1,
        "matched_share": 6.7,
        "matched_weight": 3.9,
        "chinese": 1.4,
        "identifier": 2.0,
        "length": -0.9,
    },
}


def estimate(candidates: Candidates, *, words_suffice: bool = False) -> Floats:
    """Returns the confidence, from 0 to 1, that each candidate is on the query's topic.

    With `words_suffice`, one that holds all the telling words close together reaches `TURN_THRESHOLD`. One sentence in
    a long turn on something else leaves no trace in its vectors.
    """
    values = features(candidates)
    weights = np.array([[of_kind.get(name, 0) for name in values] for of_kind in WEIGHTS.values()])
    with_model, words_alone = weights @ np.array(list(values.values()))
    model_trust = candidates.tier_query.analysed.model_trust * candidates.vectors.known
    estimates = np.asarray(1 / (1 + np.exp(-(model_trust * with_model + (1 - model_trust) * words_alone))))
    if words_suffice and (whole := candidates.tier_query.analysed.topic_weights.sum()) >= _ENOUGH_WORDS:
        holds_all = values["matched_weight"] > np.log1p(whole) - 1e-6
        return np.asarray(np.maximum(estimates, holds_all * TURN_THRESHOLD))
    return estimates


def says_something(text: str) -> bool:
    """Tells whether the text has a topic to search for, which "ok, thanks" and the like have not."""
    return bool(topic_words(text))


def features(candidates: Candidates) -> dict[str, Floats]:
    """Returns each candidate's value for each name in `WEIGHTS`."""
    analysed, matches = candidates.tier_query.analysed, candidates.matches
    weights = analysed.topic_weights
    # Terms must occur near each other: a long text holds most words somewhere.
    window = matches.position // (_WINDOW_TERMS // 2)
    windows = int(window.max(initial=0)) + 2
    cells = matches.row * windows + window + [[0], [1]]  # windows overlap by half
    used = sorted_unique(cells.ravel())
    present = np.zeros((len(used), len(analysed.terms)), np.float32)
    present[used.searchsorted(cells), matches.term] = 1
    matched_weight = np.zeros(len(candidates.numbers))
    np.maximum.at(matched_weight, used // windows, (present @ analysed.matches_topic_word > 0) @ weights)
    return {
        "bias": np.ones(len(matched_weight)),
        "similarity": candidates.passage_similarity,
        "matched_share": matched_weight / (weights.sum() + 0.5),
        "matched_weight": np.log1p(matched_weight),
        "identifier": (matches.counts @ analysed.is_identifier > 0) * 1.0,
        "chinese": np.full(len(matched_weight), analysed.is_cjk.any() * 1.0),
        "length": np.log1p(matches.lengths / _WINDOW_TERMS),
    }
