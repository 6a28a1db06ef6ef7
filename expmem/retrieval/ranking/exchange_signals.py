"""Computes the signals by which the turns of a coding agent's log are ranked.

A question has the words of the problem, and the answer comes later: after many steps, in the reply that ends the
exchange, or in the next exchange. So a turn is ranked with its exchange, and the last word on a matter goes first.
"""

import re
from itertools import compress

import numpy as np

from expmem.retrieval.index.columns import Floats, Numbers
from expmem.retrieval.index.exchanges import Exchanges
from expmem.retrieval.index.turn_source import TOOL, USER
from expmem.retrieval.ranking.candidates import CandidateFinder, Candidates, sorted_unique
from expmem.retrieval.ranking.signals import Signals, group_maximum, related_to_query

# Fitted by benchmarks/tune.py, but for `date`, `copy` and `work`, on which the histories have no questions.
# Recency, changed files, a reply that reports finished work, feedback from the first results and a limit on the hits
# from one exchange are no signals: none moves the cross-validated R@5 by more than two or three questions, either way.
WEIGHTS = {
    "words": 2.1,
    "inARow": 4.5,
    "passage": 1.0,
    "exchange": 2.2,
    "earlierExchange": 1.5,
    "conversation": 4.4,
    "discussed": 0.7,
    "saidLater": -1.0,
    "explains": 0.6,
    "ownWords": 1.9,
    "length": 0.9,
    "narration": -0.6,
    "failure": -0.7,
    "copy": -2.0,
    "date": 4.5,
    "work": 20.0,
}
_EXPANDED_SEEDS = 10  # the best seeds, whose exchanges give more candidates
_ASKS_OWN_WORDS = re.compile(
    r"\b(?:(?:did|was|have|had) (?:i|the user)|(?:i|user) (?:said|told|asked|wanted))\b"
    r"|(?:我|用户)(?:之前|当时)?(?:说|要求)",
    re.IGNORECASE,
)
_TURNS_PER_EXCHANGE = 3  # among the candidates, roughly


class _Groups:
    """Candidates by their exchange. A product of matrices would be shorter, but wakes a thread on every core."""

    def __init__(self, exchange: Numbers) -> None:
        self._order = exchange.argsort(kind="stable")
        self._exchanges = sorted_unique(exchange)
        self._starts = exchange[self._order].searchsorted(self._exchanges)

    def sums(self, values: Floats) -> Floats:
        """Adds up the candidates' values, into one for each group."""
        return np.add.reduceat(values[self._order], self._starts)

    def vector_sums(self, vectors: Floats) -> Floats:
        """Like `sums`, which is slow on long rows. Takes each group's first member, then its second, and so on."""
        ends = np.append(self._starts[1:], len(self._order))
        sums, places = vectors[self._order[self._starts]], self._starts + 1
        while (has_more := places < ends).any():
            sums[has_more] += vectors[self._order[places[has_more]]]
            places += 1
        return sums

    def of(self, sums: Floats, exchanges: Numbers) -> Floats:
        return _look_up(self._exchanges, sums, exchanges)


def exchange_signals(finder: CandidateFinder, seeds: Numbers, rough_scores: Floats) -> Signals:
    tier_query, model_trust = finder.tier_query, finder.tier_query.analysed.model_trust
    exchanges = finder.index.exchanges
    exchanges.update(finder.index.facts)
    work = finder.named_work
    best = seeds[(-rough_scores).argsort()[: max(_EXPANDED_SEEDS, finder.limit)]]
    numbers = sorted_unique(np.concatenate([seeds, np.array(list(work), np.intp), _around(exchanges, best)]))
    candidates = Candidates(finder, numbers := numbers[finder.index.live()[numbers]])
    facts, exchange = candidates.facts, exchanges.of_turn[numbers].astype(np.intp)

    words = candidates.matches.saturated(tier_query.mean_length) @ tier_query.weights
    passage = candidates.passage_similarity * model_trust
    own = words + passage
    groups = _Groups(exchange)
    _, before, after = nearby = np.array([exchange, exchanges.before[exchange], exchanges.after[exchange]])
    in_exchange, in_earlier = groups.of(_match_together(candidates, groups), nearby[:2])
    around = [1, 0.7, 0.7] @ groups.of(groups.sums(np.exp(5 * (own - own.max(initial=0)))), nearby)
    ends = exchanges.last_reply[exchange] == numbers
    following = np.where(ends, after, exchanges.last_reply[exchange])
    allowed = finder.allowed[numbers]
    texts = list(zip(facts["text"].tolist(), numbers.tolist(), strict=True))
    last_with_text = dict(compress(texts, allowed))
    values = {
        # A few of the words are better judged in the whole exchange.
        "words": words * (candidates.coverage / (tier_query.weights.sum() or 1)) ** 4,
        "inARow": candidates.matches.in_a_row() @ tier_query.weights,
        "passage": passage,
        "exchange": in_exchange,
        "earlierExchange": np.where(before > 0, in_earlier, in_exchange),
        "conversation": group_maximum(facts["conversation"], in_exchange),
        "discussed": np.log1p(around),
        "saidLater": _look_up(numbers, own, following),
        "explains": facts["explains"] * 1.0,
        "ownWords": (facts["role"] == USER) * float(bool(_ASKS_OWN_WORDS.search(tier_query.analysed.text))),
        "length": np.log1p(np.minimum(facts["length"], 60)),
        "narration": facts["narrates"] * ~ends * 1.0,
        "failure": (facts["role"] == TOOL) * 1.0,
        "copy": np.array([last_with_text.get(text, n) != n for text, n in texts], float),
        "date": tier_query.nearness_in_time(facts["at"]),
        "work": np.array([work.get(n, 0) for n in numbers.tolist()], float),
    }
    related = groups.sums(related_to_query(candidates) * 1.0)
    has_bearing = groups.of(related, nearby[:2]).sum(axis=0) + values["work"] > 0
    return Signals(candidates, values, WEIGHTS, eligible=has_bearing & allowed)


def _look_up(keys: Numbers, values: Floats, wanted: Numbers) -> Floats:
    """Returns the value of each wanted key, or 0. The keys are sorted."""
    rows = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
    return np.asarray(values[rows] * (keys[rows] == wanted))


def _around(exchanges: Exchanges, turns: Numbers) -> Numbers:
    """Returns the prompts and last replies of the turns' exchanges and the next two, and the reply before them."""
    own = exchanges.of_turn[turns]
    prompts = np.concatenate([own, exchanges.after[own], exchanges.after[exchanges.after[own]]])
    return np.concatenate([prompts, exchanges.last_reply[prompts], exchanges.last_reply[exchanges.before[own]]])


def _match_together(candidates: Candidates, groups: _Groups) -> Floats:
    """Returns for each group of candidates how well they match as one text, by words and by meaning."""
    tier_query, lengths = candidates.tier_query, candidates.facts["length"].astype(np.float32)
    counts, length = groups.sums(candidates.matches.counts), groups.sums(lengths)
    saturation = 1.2 * (0.25 + 0.75 * length / (_TURNS_PER_EXCHANGE * tier_query.mean_length))
    # As for a single turn, words stand in for a vector that is not there yet.
    by_meaning = 0.1 + 0.45 * ((counts > 0) @ tier_query.weights)
    if tier_query.vector is not None and (encoder := tier_query.analysed.encoder):
        blend = groups.vector_sums(candidates.vectors.whole * np.log1p(lengths)[:, None])
        squares = np.einsum("ij,ij->i", blend, blend)
        by_meaning = np.where(
            squares > 0, encoder.similarity(blend @ tier_query.vector / np.sqrt(squares + 1e-9)), by_meaning
        )
    by_meaning *= tier_query.analysed.model_trust
    return np.asarray(counts / (counts + saturation[:, None]) @ tier_query.weights + by_meaning)
