"""Train the classifier that tells lasting statements from other sentences, and write its weights into the package.

The text in learning_text/ was written for this purpose by a language model. No user's history goes into the weights.
"""

import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from harness import arguments, leave_real_homes, report
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from expmem.cognition.learning.classifier import WEIGHTS, Odds
from expmem.cognition.learning.cues import HAN
from expmem.cognition.learning.features import features_of
from expmem.retrieval.embedding.embedder import Embedder
from expmem.settings import Settings

TEXT = Path(__file__).with_name("learning_text")
RULE, HOW, REQUEST, OTHER = range(len(Odds._fields))
VECTOR_SCALE = 0.5
STRENGTH = 30

LASTING = """
always {}|always {}|from now on {}|from now on, {}|{} from now on|going forward, {}|{} going forward|in future {}
in the future, please {}|next time {}|please always {}|you should always {}|we always {}|remember to always {}
make sure you always {}|{}, always|{} every time|as a rule, {}|in this repo, {}
{} in this project|I want you to always {}
I'd like you to {} from now on|I need you to {} in all your code|remember: {}|rule: {}|{} in everything you write
it's important that you always {}|I told you to {}|moving forward, I expect you to {}|whenever you write code, {}
ensure that you {} consistently|it matters to me that you {}|remember to {} going forward|make a note that we {}
be sure to {} in all your work|our convention is to {}|{}. Remember that|I'd like you to {} in your code|by default, {}
"""
DENYING = """
never {}|never {}|don't ever {}|from now on don't {}|please never {}|we never {}|we don't {} here|you should never {}
do not {} in this repo|don't {} anymore|going forward, do not {}|I told you not to {}|I want you to never {}
remember: don't {}|never {} again|you must not {}|in the future don't {}|we don't {} in this project
"""
LASTING_CHINESE = """
以后{}|以后都{}|今后{}|从现在开始，{}|记住，{}|记住：{}|每次都要{}|一律{}|这个项目里统一{}|我们约定{}
下次记得{}|请始终{}
"""
DENYING_CHINESE = (
    "以后不要{}|永远不要{}|以后别再{}|记住，不要{}|禁止{}|千万别{}|我们从来不{}|任何时候都不要{}|说过了不要{}"
)
# Any of the first can be asked for in any of the second.
CONVENTIONS = """
use type annotations|include assertions|add doc comments|include error handling|use try and catch blocks|add logging
use keyword arguments|include a 'TODO' owner|put a number|include the word 'raw'|use lowercase letters
avoid side effects
add the '@cached' decorator|use guard statements|include explanatory comments|import the 'logging' module|use camelCase
"""
PLACES = """
in your functions|in your methods|in your classes|in your code|in your scripts|in all your modules
in your variable names
in your parameter names|in your field names|for functions|for methods|in class definitions|in test files|in handlers
"""
LEAD_INS = "no, |also, |ok, |and |btw |hmm, |great. |one more thing, |additionally, |now, |yes, |first, |so "
REASONS = """
, it makes reviews easier|, otherwise things break| because it bit us before|, it's cleaner| so that we stay consistent
, thanks|, even if it seems unnecessary| since that's what the team expects| to keep things readable
"""


class Example(NamedTuple):
    text: str
    label: int
    source: str  # the line that it was made from


def options(text: str) -> list[str]:
    return text.strip("\n").replace("\n", "|").split("|")


def lines_of(name: str) -> list[str]:
    lines = (TEXT / f"{name}.txt").read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def framed(order: str, chance: random.Random, count: int) -> list[str]:
    """Return a bare imperative in some of the frames that make it last."""
    is_chinese = bool(HAN.search(order))
    denial = next((word for word in ("don't ", "不要", "别") if order.startswith(word)), "")
    frames = [[LASTING, DENYING], [LASTING_CHINESE, DENYING_CHINESE]][is_chinese][bool(denial)]
    return [frame.format(order.removeprefix(denial)) for frame in chance.sample(options(frames), count)]


def examples() -> Iterator[Example]:
    chance = random.Random(0)

    def varied(text: str) -> str:
        """Add what people put around any sentence, so that it tells nothing."""
        if HAN.search(text):
            return chance.choice(["", "另外，", "对了，", "不对，"]) + text
        reason = chance.choice(options(REASONS)) if chance.random() < 0.3 else ""
        return chance.choice(options(LEAD_INS)) + text.rstrip(".") + reason

    for label, name in enumerate(Odds._fields):
        for line in lines_of(name):
            yield from (Example(text, label, line) for text in (line, varied(line)))
    # People run their sentences together, and two that do not last make none that does.
    passing = [line.rstrip(".") for line in lines_of("other") if not HAN.search(line)]
    for line in passing:
        yield Example(
            line + chance.choice([", ", " and ", " but ", ", so ", " - "]) + chance.choice(passing), OTHER, line
        )
    for place in options(PLACES):
        for line in (f"{convention} {place}" for convention in chance.sample(options(CONVENTIONS), 6)):
            yield from (Example(text, RULE, line) for text in map(varied, framed(line, chance, 1)))
            yield Example(line, RULE if "your" in place else REQUEST, line)
    for name, label in (("request", RULE), ("advice", OTHER), ("behaviour", OTHER)):
        for line in lines_of(name):
            first, *others = framed(line, chance, 4)
            yield from (Example(text, label, line) for text in (varied(first), *others))
            if label == OTHER:
                yield Example(line, label, line)


def exported(model: LogisticRegression, names: list[str]) -> dict[str, object]:
    rows = model.coef_.T.round(1) + 0.0
    features = {name: row.tolist() for name, row in zip(names, rows, strict=False) if abs(row).max() >= 0.3}
    weights = {"bias": model.intercept_.round(2).tolist(), "features": features}
    return weights | (
        {"vector": (rows[len(names) :] * VECTOR_SCALE).round(2).tolist()} if len(rows) > len(names) else {}
    )


def main() -> None:
    work = arguments(__doc__).parse_args().work
    leave_real_homes(work)
    embedder = Embedder(Settings().model)
    embedder.fetch()
    texts, labels, sources = map(np.array, zip(*examples(), strict=True))
    counter = CountVectorizer(analyzer=features_of, min_df=2)
    words = (sparse.diags([len(features_of(text)) ** -0.5 for text in texts]) @ counter.fit_transform(texts)).tocsr()
    english = np.array([not HAN.search(text) for text in texts])
    with_vectors = sparse.hstack([words[english], embedder.embed(list(texts[english])) * VECTOR_SCALE]).tocsr()

    weights: dict[str, object] = {"model": embedder.model}
    table = {}
    for name, rows, chosen in (("words", words, slice(None)), ("meaning", with_vectors, english)):
        model, truth = LogisticRegression(C=STRENGTH, max_iter=500), labels[chosen]
        odds = cross_val_predict(model, rows, truth, groups=sources[chosen], cv=GroupKFold(5), method="predict_proba")
        found, lasting = odds[:, [RULE, HOW]].sum(axis=1) >= 0.75, truth <= HOW
        table[name] = {"examples": len(truth), "precision": lasting[found].mean(), "recall": found[lasting].mean()}
        weights[name] = exported(model.fit(rows, truth), list(counter.get_feature_names_out()))
    WEIGHTS.write_text(json.dumps(weights, ensure_ascii=False, separators=(",", ":")) + "\n", "utf-8")
    report(work, "cross-validation", table)


if __name__ == "__main__":
    main()
