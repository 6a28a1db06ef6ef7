"""The first stage of a search: the few hundred items that deserve a close look."""

import re
from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from expmem.model.search import Query
from expmem.retrieval.embedding.encoder import Vectors
from expmem.retrieval.index.columns import Floats, Mask, Numbers
from expmem.retrieval.index.matches import Matches, TermLists
from expmem.retrieval.index.tier import TierIndex
from expmem.retrieval.index.vectors import Embedded
from expmem.retrieval.language.tokens import code_of, terms
from expmem.retrieval.ranking.question import AnalysedQuery

_DEPTH = 20  # seeds by words, and as many by meaning
_SIGNS_PER_SEED = 4
_NAME_WEIGHT = 0.05
_TOLD_WITHIN = 7 * 86_400  # people report a thing for some days after it happened


class Probe:
    """A question as one tier sees it. Terms are weighed over all libraries, so that their scores compare.

    The caller holds the indexes' guards.
    """

    def __init__(self, question: AnalysedQuery, indexes: Collection[TierIndex]) -> None:
        self.question = question
        speakers = set().union(*(index.speakers() for index in indexes))
        self.names = np.array([code in speakers for code in question.codes.tolist()], bool)
        self._wording = self._without_names()
        question.begin_vector(self._wording)
        holding, items, length = np.zeros(len(question.codes)), 0, 0
        for index in indexes:
            holding += index.words.frequencies(question.codes)
            count, total = index.totals()
            items, length = items + count, length + total
        self.usual_length = (length + 1) / (items + 1)
        rarity = np.log1p((np.maximum(items - holding, 0) + 0.5) / (holding + 0.5))
        # A speaker's name says whose turn is meant, and not what it is about.
        rarity[self.names] *= _NAME_WEIGHT
        # A word that no item holds keeps its share, so that matching only the rest does not pass for matching all.
        self.weights: Floats = rarity * (holding > 0) / (rarity.sum() or 1)

    @cached_property
    def vector(self) -> Vectors | None:
        return self.question.vector(self._wording)

    def _without_names(self) -> str:
        names = set(self.question.codes[self.names].tolist())
        if len(names) in (0, len(self.names)):
            return self.question.text
        return re.sub(
            r"(\w+)(?:['’]s)?",
            lambda word: "" if names.issuperset(map(code_of, terms(word[1]))) else word[0],
            self.question.text,
        )

    def nearness_in_time(self, times: Floats) -> Floats:
        """1 inside a period that the question names, fading after it."""
        nearness: Floats = np.zeros(len(times))
        for start, end in self.question.periods:
            nearness = np.maximum(nearness, (times >= start) * np.exp(-np.maximum(times - end, 0) / _TOLD_WITHIN))
        return nearness


class CandidateFinder:
    """Reads each item's terms and vectors once in a search. The caller holds the index's guard."""

    def __init__(self, index: TierIndex, probe: Probe, query: Query) -> None:
        self.index = index
        self.probe = probe
        self.limit = query.limit
        self.allowed = index.allowed(query, probe.question.now)
        self._depth = max(_DEPTH, query.limit)
        self._terms: dict[int, bytes] = {}
        self._vectors: dict[int, bytes] = {}
        # Now, while the question is still being embedded.
        self._best_by_words = self._by_words(self.allowed, self._depth)
        self.terms(self._best_by_words)
        self._stored_vectors(self._best_by_words)

    def seeds(self) -> Numbers:
        """The best by words and the best by meaning, and those again within a period that the question names."""
        found = [self._best_by_words, self._by_meaning(self.allowed, self._depth)]
        if periods := self.probe.question.periods:
            times, inside = self.index.facts["at"], np.zeros(len(self.allowed), bool)
            for start, end in periods:
                inside |= (times >= start) & (times < end + _TOLD_WITHIN / 2)
            inside &= self.allowed
            half, latest = self._depth // 2, np.flatnonzero(inside)[-self._depth // 2 :]
            found += [self._by_words(inside, half), self._by_meaning(inside, half), latest]
        return distinct(np.concatenate(found))

    def terms(self, numbers: Numbers) -> TermLists:
        listed = numbers.tolist()
        if missing := [n for n in listed if n not in self._terms]:
            self._terms.update(zip(missing, self.index.items.terms(np.array(missing)), strict=True))
        return TermLists([self._terms[n] for n in listed])

    def vectors(self, numbers: Numbers) -> Embedded:
        if self.probe.vector is None:
            return Embedded([None] * len(numbers), 1)
        return Embedded(self._stored_vectors(numbers), len(self.probe.vector))

    def _stored_vectors(self, numbers: Numbers) -> list[bytes | None]:
        keys = self.index.facts["text"][numbers].tolist()
        if self.probe.question.encoder and (missing := [key for key in keys if key not in self._vectors]):
            self._vectors |= self.index.vectors.read(np.array(missing))
        return list(map(self._vectors.get, keys))

    def _by_words(self, allowed: Mask, depth: int) -> Numbers:
        return self.index.words.best(self.probe.question.codes, self.probe.weights, allowed, depth)

    def _by_meaning(self, allowed: Mask, depth: int) -> Numbers:
        if (vector := self.probe.vector) is None:
            return np.zeros(0, np.intp)
        near = self.index.vectors.nearest(vector, allowed & self.index.embedded(), depth * _SIGNS_PER_SEED)
        return near[np.argsort(-self.vectors(near).closest(vector))[:depth]]


class Candidates:
    """Items of one index, with all that ranking needs to know. Arrays have a row for each of `numbers`."""

    def __init__(self, reader: CandidateFinder, numbers: Numbers) -> None:
        self.probe = reader.probe
        self.numbers = numbers
        self.facts: dict[str, NDArray[Any]] = reader.index.facts.rows(numbers)
        self.terms = reader.terms(numbers)
        self.matches = Matches(self.terms, self.probe.question.codes)
        self.vectors = reader.vectors(numbers)

    @cached_property
    def coverage(self) -> Floats:
        """The share of the question's weight whose terms occur."""
        return (self.matches.counts > 0) @ self.probe.weights

    @cached_property
    def closest(self) -> Floats:
        """The similarity of the best passage."""
        return self.similarity(None if self.probe.vector is None else self.vectors.closest(self.probe.vector))

    @cached_property
    def overall(self) -> Floats:
        """The similarity of the whole text."""
        return self.similarity(None if self.probe.vector is None else self.vectors.whole @ self.probe.vector)

    def similarity(self, cosines: Floats | None) -> Floats:
        """Where there is no vector yet, words give a guess, so that a new item is not outranked for being new."""
        guess = 0.1 + 0.45 * self.coverage
        if cosines is None or not (encoder := self.probe.question.encoder):
            return guess
        return np.where(self.vectors.known, encoder.similarity(cosines), guess)


def distinct(numbers: Numbers) -> Numbers:
    """Sorted. numpy.unique imports a module that takes longer than a search."""
    return np.array(sorted(set(numbers.tolist())), np.intp)
