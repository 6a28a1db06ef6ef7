"""Fit and cross-validate the weights that decide whether a record is given unasked."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import harness
import injection
import numpy as np
import own_set
import stores
import tune
from corpora import Corpus
from scipy.optimize import minimize
from scipy.special import expit

from expmem.retrieval.language import key_parts
from expmem.retrieval.ranking import confidence

_FALSE_ALARM_COST = 2.0  # of a missed record
_SHRINKAGE = 1e-4
_FOLDS = 5


class Example(NamedTuple):
    """The features of the record that a prompt needs, or else of each candidate."""

    group: str
    fold: int
    wanted: bool
    features: np.ndarray


def features(store: stores.Store, parts: list[str], answers: set[int] | None, trusted: bool) -> np.ndarray:
    """A row for each record and part of the prompt, and a column for each weight."""
    rows = [np.zeros((0, sum(map(len, confidence.WEIGHTS.values()))))]
    for part in filter(confidence.says_something, parts):
        signals, positions = tune.candidates(store, part)
        values, model_trust = (
            confidence.features(signals.candidates),
            signals.candidates.tier_query.analysed.model_trust * trusted,
        )
        shares = {"with_model": model_trust, "words_alone": 1 - model_trust}
        columns = [shares[kind] * values[name] for kind, weights in confidence.WEIGHTS.items() for name in weights]
        rows.append(np.array(columns).T[signals.eligible & (answers is None or np.isin(positions, list(answers)))])
    return np.concatenate(rows)


def examples(work: Path, name: str, corpus: Corpus) -> Iterator[Example]:
    errors = {case.text: case.errors for case in own_set.cases()}
    asked = [*zip(map(key_parts.of_prompt, corpus.queries), corpus.answers, strict=True)]
    asked += [(key_parts.of_error(e), {n}) for n, text in enumerate(corpus.texts) for e in errors.get(text.text, ())]
    asked += [(key_parts.of_prompt(prompt), None) for prompts in own_set.unrelated().values() for prompt in prompts]
    asked += [(key_parts.of_error(error), None) for error in own_set.unrelated_errors()]
    with stores.opened(work, corpus) as store:
        for number, (parts, answers) in enumerate(reversed(asked)):  # an unrelated prompt has one fold in all stores
            for group, trusted in ((name, True), (f"{name}, words alone", False)):
                yield Example(group, number % _FOLDS, bool(answers), features(store, parts, answers, trusted))


def fit(training: Sequence[Example]) -> np.ndarray:
    """Logistic regression on each example's strongest row. Every group counts alike."""
    training = [example for example in training if len(example.features)]
    rows = np.concatenate([example.features for example in training])
    sizes = [len(example.features) for example in training]
    starts = np.cumsum([0, *sizes[:-1]])
    wanted = np.array([example.wanted for example in training])
    kinds = [(example.group, example.wanted) for example in training]
    counts = {kind: kinds.count(kind) for kind in set(kinds)}
    worth = np.where(wanted, 1, _FALSE_ALARM_COST) / np.array([counts[kind] for kind in kinds]) / len(counts)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        # A soft maximum, which has a slope everywhere.
        odds = np.exp(np.clip(4 * rows @ weights, -300, 300))
        sums = np.add.reduceat(odds, starts)
        strongest = np.log(sums) / 4
        slope = (odds * np.repeat(worth * (expit(strongest) - wanted) / sums, sizes)) @ rows
        cost = worth @ np.logaddexp(0, np.where(wanted, -strongest, strongest))
        return cost + _SHRINKAGE * weights @ weights, slope + 2 * _SHRINKAGE * weights

    return minimize(loss, np.zeros(rows.shape[1]), jac=True, method="L-BFGS-B").x


def cross_validate(every: Sequence[Example]) -> harness.Table:
    weights = [fit([example for example in every if example.fold != fold]) for fold in range(_FOLDS)]
    passed: dict[str, dict[str, list[bool]]] = {}
    for group, fold, wanted, rows in every:
        outcomes = passed.setdefault(group, {}).setdefault("needed" if wanted else "unrelated", [])
        outcomes.append(bool((expit(rows @ weights[fold]) >= confidence.RECORD_THRESHOLD).any()))
    return {group: {kind: np.mean(each) for kind, each in row.items()} for group, row in passed.items()}


def main() -> None:
    options = harness.arguments(__doc__, "notes").parse_args()
    harness.leave_real_homes(options.work)
    single = [(name, members[0]) for name, members in injection.store_sets(options.notes) if len(members) == 1]
    every = [example for name, corpus in single for example in examples(options.work, name, corpus)]
    fitted = iter(fit(every).round(1).tolist())
    print({kind: {name: next(fitted) for name in weights} for kind, weights in confidence.WEIGHTS.items()})
    harness.report(options.work, "share that passes the threshold", cross_validate(every))


if __name__ == "__main__":
    main()
