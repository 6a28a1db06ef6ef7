"""Tells lasting statements from other sentences, with weights from benchmarks/train_learning.py."""

import math
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from expmem.cognition.learning import cues
from expmem.cognition.learning.features import features_of
from expmem.retrieval.embedding.embedder import Embedder

WEIGHTS = Path(__file__).with_name("weights.json")
# Most sentences end here, and so never wait for the embedding model.
_SURELY_OTHER = 0.9


class Odds(NamedTuple):
    """How likely a sentence is to be of each class. They add up to 1."""

    rule: float  # a lasting preference or correction
    how: float  # a lasting fact of the project
    request: float  # a way of working, with no sign that it lasts
    other: float

    @property
    def lasting(self) -> float:
        return self.rule + self.how


def classify(sentence: str, embedder: Embedder | None) -> Odds:
    """Judge by the words, and also by the meaning if the model that the weights were made for is at hand."""
    weights, features = _weights(), features_of(sentence)
    from_words = _sums(weights["words"], features)
    odds = _odds(from_words)
    if odds.other >= _SURELY_OTHER or cues.has_chinese(sentence):
        return odds
    if not embedder or embedder.model != weights["model"] or not embedder.ready():
        return odds
    meaning = weights["meaning"]
    with_vector = (embedder.embed([sentence]) @ meaning["vector"])[0] + _sums(meaning, features)
    return _odds(((with_vector + from_words) / 2).tolist())


@cache
def _weights() -> Any:
    return orjson.loads(WEIGHTS.read_bytes())


def _sums(weights: Any, features: set[str]) -> list[float]:
    rows = list(filter(None, map(weights["features"].get, features)))
    # Or a long sentence would gather certainty from its length alone.
    scale = 1 / math.sqrt(len(features))
    return [bias + scale * math.fsum(row[place] for row in rows) for place, bias in enumerate(weights["bias"])]


def _odds(sums: list[float]) -> Odds:
    powers = [math.exp(value - max(sums)) for value in sums]
    return Odds(*(power / sum(powers) for power in powers))
