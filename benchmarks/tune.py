"""Fit the weights of the ranking signals, cross-validate them, and show what each signal adds.

Turns: each conversation is scored with weights fitted on the others. Records: each fifth of the queries likewise.
Agents' logs: each history likewise.
"""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import corpora
import harness
import numpy as np
import own_set
import questions
import stores
from scipy.optimize import minimize

from expmem.model.search import Query
from expmem.retrieval.ranking import exchange_signals, record_signals, turn_signals
from expmem.retrieval.ranking.analysed_query import AnalysedQuery
from expmem.retrieval.ranking.signals import Signals
from expmem.retrieval.search import gather_signals

# In the order in which the table adds them.
TURN_STEPS = {
    "the turn's words": ["words"],
    "its meaning": ["meaning"],
    "neighbouring turns": ["exchangeWords", "nearbyWords", "earlierWords", "nearbyMeaning", "answers"],
    "the whole conversation": ["conversationWords", "conversationMeaning"],
    "dates": ["date", "tellsTime"],
    "the speaker": ["speaker"],
    "length and kind of turn": ["length", "specifics", "asks", "opens"],
}
EXCHANGE_STEPS = {
    "the turn's words and meaning": ["words", "inARow", "passage"],
    "its exchange, and the one before": ["exchange", "earlierExchange"],
    "the conversation around it": ["conversation", "discussed"],
    "the last word goes first": ["saidLater"],
    "length and kind of turn": ["explains", "ownWords", "length", "narration", "failure"],
}
RECORD_STEPS = {
    "the record's words": ["words", "coverage", "characters"],
    "words near its start": ["opening"],
    "the best passage's meaning": ["passage"],
    "the whole record's meaning": ["meaning", "unreadMeaning"],
}
_SHRINKAGE = 1e-3  # of weights in units of their signal's spread
_FEW_QUERIES = 200  # get ten times the shrinkage
_PHRASE_WORTH = 0.15  # of a question. Phrases are easy, and are there so that they stay so


class Example(NamedTuple):
    """One query's candidates."""

    corpus: str
    fold: int
    values: dict[str, np.ndarray]
    right: np.ndarray
    answers: int  # those that are no candidates count as missed
    worth: float = 1


def candidates(store: stores.Store, text: str) -> tuple[Signals, np.ndarray]:
    """With the position of each candidate's text in its corpus."""
    call = store.memory._call
    [index] = call.personal.index.tiers(store.tier)
    index.update()
    analysed = AnalysedQuery(text, datetime.now(UTC), call.store.embedder)
    tiers = ([index], []) if store.tier == "archive" else ([], [index])
    signals = gather_signals(*tiers, analysed, Query(text=text))[index]
    return signals, store.numbered[signals.candidates.numbers]


def examples(work: Path, corpus: corpora.Corpus, fold: int | None = None) -> Iterator[Example]:
    with stores.opened(work, corpus) as store:
        for number, (query, answers) in enumerate(zip(corpus.queries, corpus.answers, strict=True)):
            signals, positions = candidates(store, query)
            values = {name: column[signals.eligible] for name, column in signals.values.items()}
            right = np.isin(positions[signals.eligible], list(answers))
            yield Example(corpus.name, number % 5 if fold is None else fold, values, right, len(answers))


def history_examples(work: Path, history: Path, fold: int) -> Iterator[Example]:
    labels = questions.labels_of(history)
    asked = zip(
        (one["question"] for one in labels["questions"]), questions.evidence_turns(history, labels), strict=True
    )
    with questions.opened(work, history) as call:
        index, table = call.personal.index.turns, call.personal.recall.table
        for kind, worth, queries in (("questions", 1, asked), ("phrases", _PHRASE_WORTH, questions.phrases(call))):
            for text, ids in queries:
                analysed = AnalysedQuery(text, datetime.now(UTC), call.store.embedder)
                signals = gather_signals([], [index], analysed, Query(text=text, workspaces=None))[index]
                values = {name: column[signals.eligible] for name, column in signals.values.items()}
                answers = [row["n"] for row in table.rows_by_id(ids).values()]
                right = np.isin(signals.candidates.numbers[signals.eligible], answers)
                yield Example(kind, fold, values, right, max(right.sum(), 1), worth)


def fit(training: Sequence[Example], names: Sequence[str]) -> dict[str, float]:
    """Maximises the probability that a softmax over each query's candidates gives to its answers."""
    training = [example for example in training if example.right.any()]
    values = np.array([np.concatenate([example.values[name] for example in training]) for name in names], float).T
    spread = values.std(axis=0) + 1e-9
    values /= spread
    sizes = [len(example.right) for example in training]
    starts = np.cumsum([0, *sizes[:-1]])
    wanted = np.concatenate([example.right * example.worth / example.answers for example in training])
    worth = np.add.reduceat(wanted, starts)

    shrinkage = _SHRINKAGE * (10 if len(training) < _FEW_QUERIES else 1)
    count = sum(example.worth for example in training)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = np.exp(scores := values @ weights)
        sums = np.add.reduceat(odds, starts)
        slope = (odds * np.repeat(worth / sums, sizes) - wanted) @ values / count
        cost = (worth @ np.log(sums) - wanted @ scores) / count
        return cost + shrinkage * weights @ weights, slope + 2 * shrinkage * weights

    best = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B", tol=1e-6).x
    return dict(zip(names, (best / spread).tolist(), strict=True))


def recall(example: Example, weights: dict[str, float], k: int) -> float:
    total = sum(weight * example.values[name] for name, weight in weights.items())
    return example.right[np.argsort(-total, kind="stable")[:k]].sum() / example.answers


Measure = Callable[[list[tuple[Example, dict[str, float]]]], dict[str, float]]


def turn_measures(scored: list[tuple[Example, dict[str, float]]]) -> dict[str, float]:
    return {f"R@{k}": np.mean([recall(*pair, k) for pair in scored]) for k in (5, 10)}


def history_measures(scored: list[tuple[Example, dict[str, float]]]) -> dict[str, float]:
    return {
        f"{kind} R@{k}": np.mean([recall(*pair, k) > 0 for pair in scored if pair[0].corpus == kind])
        for kind in ("questions", "phrases")
        for k in (1, 5)
    }


def record_measures(scored: list[tuple[Example, dict[str, float]]]) -> dict[str, float]:
    names = dict.fromkeys(example.corpus for example, _ in scored)
    return {f"{name} R@1": np.mean([recall(*pair, 1) for pair in scored if pair[0].corpus == name]) for name in names}


def cross_validate(every: Sequence[Example], names: Sequence[str], measure: Measure) -> dict[str, float]:
    folds = {example.fold for example in every}
    weights = {fold: fit([example for example in every if example.fold != fold], names) for fold in folds}
    return measure([(example, weights[example.fold]) for example in every])


def ablation(
    every: Sequence[Example], steps: dict[str, list[str]], shipped: dict[str, float], measure: Measure
) -> harness.Table:
    table, names = {}, []
    for step, added in steps.items():
        names += added
        table[f"+ {step}"] = cross_validate(every, names, measure)
    print({name: round(weight, 1) for name, weight in fit(every, names).items()})
    return table | {"the shipped weights": measure([(example, shipped) for example in every])}


def main() -> None:
    parser = harness.arguments(__doc__, "locomo", "notes")
    parser.add_argument("--histories", type=Path, nargs="+", help="fit the signals of agents' logs to these instead")
    options = parser.parse_args()
    harness.leave_real_homes(work := options.work)
    if options.histories:
        logged = [
            one for fold, history in enumerate(options.histories) for one in history_examples(work, history, fold)
        ]
        table = ablation(logged, EXCHANGE_STEPS, exchange_signals.WEIGHTS, history_measures)
        harness.report(work, "exchange signals", table)
        return
    conversations = enumerate(corpora.locomo(options.locomo))
    turns = [example for fold, corpus in conversations for example in examples(work, corpus, fold)]
    harness.report(work, "turn signals", ablation(turns, TURN_STEPS, turn_signals.WEIGHTS, turn_measures))
    sets = [*corpora.notes(options.notes), own_set.corpus()]
    records = [example for corpus in sets for example in examples(work, corpus)]
    harness.report(work, "record signals", ablation(records, RECORD_STEPS, record_signals.WEIGHTS, record_measures))


if __name__ == "__main__":
    main()
