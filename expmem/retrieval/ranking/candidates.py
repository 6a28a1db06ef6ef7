"""The first stage of a search finds the candidates: a few hundred items that are then ranked."""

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
from expmem.retrieval.ranking.analysed_query import AnalysedQuery

_SEEDS = 20  # seeds by words, and as many by meaning
_SIGNS_PER_SEED = 4
_SPEAKER_WEIGHT = 0.05
_REPORTED_WITHIN = 7 * 86_400  # people report a thing for some days after it happened


class TierQuery:
    """A query with its terms weighed by their rarity in one tier.

    Rarity is counted over all libraries, so that their scores compare. The caller holds the indexes' guards.
    """

    def __init__(self, analysed: AnalysedQuery, indexes: Collection[TierIndex]) -> None:
        self.analysed = analysed
        speakers = set().union(*(index.speakers() for index in indexes))
        self.is_speaker = np.array([code in speakers for code in analysed.codes.tolist()], bool)
        self._embedded_text = self._text_without_speakers()
        analysed.start_embedding(self._embedded_text)
        items_with_term, items, length = np.zeros(len(analysed.codes)), 0, 0
        for index in indexes:
            items_with_term += index.words.frequencies(analysed.codes)
            count, total = index.totals()
            items, length = items + count, length + total
        self.mean_length = (length + 1) / (items + 1)
        rarity = np.log1p((np.maximum(items - items_with_term, 0) + 0.5) / (items_with_term + 0.5))
        # A speaker's name says whose turn is meant, and not what it is about.
        rarity[self.is_speaker] *= _SPEAKER_WEIGHT
        # A word that no item holds keeps its share, so that matching only the rest does not pass for matching all.
        self.weights: Floats = rarity * (items_with_term > 0) / (rarity.sum() or 1)

    @cached_property
    def vector(self) -> Vectors | None:
        return self.analysed.vector(self._embedded_text)

    def _text_without_speakers(self) -> str:
        speakers = set(self.analysed.codes[self.is_speaker].tolist())
        if len(speakers) in (0, len(self.is_speaker)):
            return self.analysed.text
        return re.sub(
            r"(\w+)(?:['’]s)?",
            lambda word: "" if speakers.issuperset(map(code_of, terms(word[1]))) else word[0],
            self.analysed.text,
        )

    def nearness_in_time(self, times: Floats) -> Floats:
        """Returns 1 for a time inside a period that the query names, and less the longer after it."""
        nearness: Floats = np.zeros(len(times))
        for start, end in self.analysed.periods:
            nearness = np.maximum(nearness, (times >= start) * np.exp(-np.maximum(times - end, 0) / _REPORTED_WITHIN))
        return nearness


class CandidateFinder:
    """Finds candidates in one index, and reads their terms and vectors once. The caller holds the index's guard."""

    def __init__(self, index: TierIndex, tier_query: TierQuery, query: Query) -> None:
        self.index = index
        self.tier_query = tier_query
        self.limit = query.limit
        self.allowed = index.allowed(query, tier_query.analysed.now)
        self._seed_count = max(_SEEDS, query.limit)
        self._terms: dict[int, bytes] = {}
        self._vectors: dict[int, bytes] = {}
        # Words are looked up now, while the query is still being embedded.
        self._best_by_words = self._by_words(self.allowed, self._seed_count)
        self.terms(self._best_by_words)
        self._stored_vectors(self._best_by_words)
        self._embedded = index.embedded() if tier_query.analysed.encoder else self.allowed

    def seeds(self) -> Numbers:
        """Returns the best items by words and by meaning, both overall and within a period that the query names."""
        seeds = [self._best_by_words, self._by_meaning(self.allowed, self._seed_count)]
        if periods := self.tier_query.analysed.periods:
            times, inside = self.index.facts["at"], np.zeros(len(self.allowed), bool)
            for start, end in periods:
                inside |= (times >= start) & (times < end + _REPORTED_WITHIN / 2)
            inside &= self.allowed
            half, latest = self._seed_count // 2, np.flatnonzero(inside)[-self._seed_count // 2 :]
            seeds += [self._by_words(inside, half), self._by_meaning(inside, half), latest]
        return sorted_unique(np.concatenate(seeds))

    @cached_property
    def named_work(self) -> dict[int, float]:
        """The latest exchanges that worked on what the query names, each with the share of the query that names it."""
        shares: dict[int, float] = {}
        for reference in self.tier_query.analysed.references:
            found: set[int] = set()
            for n in self.index.source.working_on(reference):
                if n < len(self.allowed) and self.allowed[n]:
                    found.add(n)
                if len(found) >= self._seed_count:
                    break
            shares |= {n: min(shares.get(n, 0) + reference.share, 1) for n in found}
        return shares

    def terms(self, numbers: Numbers) -> TermLists:
        listed = numbers.tolist()
        if missing := [n for n in listed if n not in self._terms]:
            self._terms.update(zip(missing, self.index.items.terms(np.array(missing)), strict=True))
        return TermLists([self._terms[n] for n in listed])

    def vectors(self, numbers: Numbers) -> Embedded:
        if self.tier_query.vector is None:
            return Embedded([None] * len(numbers), 1)
        return Embedded(self._stored_vectors(numbers), len(self.tier_query.vector))

    def _stored_vectors(self, numbers: Numbers) -> list[bytes | None]:
        keys = self.index.facts["text"][numbers].tolist()
        if self.tier_query.analysed.encoder and (missing := [key for key in keys if key not in self._vectors]):
            self._vectors |= self.index.vectors.read(missing)
        return list(map(self._vectors.get, keys))

    def _by_words(self, allowed: Mask, count: int) -> Numbers:
        return self.index.words.best(self.tier_query.analysed.codes, self.tier_query.weights, allowed, count)

    def _by_meaning(self, allowed: Mask, count: int) -> Numbers:
        if (vector := self.tier_query.vector) is None:
            return np.zeros(0, np.intp)
        near = self.index.vectors.nearest(vector, allowed & self._embedded, count * _SIGNS_PER_SEED)
        return near[(-self.vectors(near).closest(vector)).argsort()[:count]]


class Candidates:
    """Items of one index, with all that ranking needs to know. Arrays have a row for each of `numbers`.

    `fields` names the facts that are needed, if not all are.
    """

    def __init__(self, finder: CandidateFinder, numbers: Numbers, fields: Collection[str] = ()) -> None:
        self.tier_query = finder.tier_query
        self.numbers = numbers
        self.facts: dict[str, NDArray[Any]] = finder.index.facts.rows(numbers, fields)
        self.terms = finder.terms(numbers)
        self.matches = Matches(self.terms, self.tier_query.analysed.codes)
        self.vectors = finder.vectors(numbers)

    @cached_property
    def coverage(self) -> Floats:
        """The share of the query's term weights that each candidate holds."""
        return (self.matches.counts > 0) @ self.tier_query.weights

    @cached_property
    def passage_similarity(self) -> Floats:
        """The similarity of each candidate's best passage to the query."""
        return self.similarity(None if self.tier_query.vector is None else self.vectors.closest(self.tier_query.vector))

    @cached_property
    def whole_similarity(self) -> Floats:
        """The similarity of each candidate's whole text to the query."""
        return self.similarity(None if self.tier_query.vector is None else self.vectors.whole @ self.tier_query.vector)

    def similarity(self, cosines: Floats | None) -> Floats:
        """Turns cosines into similarities.

        An item with no vector yet gets a guess from its words, so that it is not outranked for being new.
        """
        guess = 0.1 + 0.45 * self.coverage
        if cosines is None or not (encoder := self.tier_query.analysed.encoder):
            return guess
        return np.where(self.vectors.known, encoder.similarity(cosines), guess)


def sorted_unique(numbers: Numbers) -> Numbers:
    """Stands in for numpy.unique, which imports a module that takes longer to load than a search takes."""
    ordered = np.sort(numbers)
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]], dtype=np.intp)
