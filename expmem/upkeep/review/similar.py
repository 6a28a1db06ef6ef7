"""Finds texts that share most of their words, at a cost that grows with their number and not with its square.

Min-hashes put alike texts next to each other in several sort orders, and only such neighbours are compared.
"""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize

from expmem.retrieval.language.english import FUNCTION_WORDS
from expmem.retrieval.language.tokens import code_of, codes

Positions = NDArray[np.int64]
Matches = list[tuple[int, float]]

ALIKE = 0.5  # cosine
OPENING_CHARS = 2_000  # of a longer text, only so much counts here
_HASHES, _ORDERS, _NEIGHBOURS = 64, 32, 2
_MATCHES = 4
_TERMS_AT_ONCE = 2_000_000
_FUNCTION_CODES = frozenset(map(code_of, FUNCTION_WORDS))
# Read as "use", so that "we use A" and "we switched to B" look alike.
_CHANGE = re.compile(r"\b(?:[Ss]witched|[Cc]hanged|[Mm]oved|[Mm]igrated|[Uu]pgraded) to\b")
# Left out, so that two values for one fact look alike however rare each value is.
_NUMBER = re.compile(r"(?<![A-Za-z])[A-Za-z]*\d[A-Za-z\d]*")


def earlier_matches(texts: Iterable[str]) -> dict[int, Matches]:
    """Map each text's position to those of a few earlier texts that are alike, with their cosines, best first."""
    if (matrix := term_matrix(texts)) is None:
        return {}
    later, earlier = _neighbours(matrix)
    cosines = _cosines(matrix, later, earlier)
    alike = np.flatnonzero(cosines >= ALIKE)
    alike = alike[np.lexsort((-earlier[alike], -cosines[alike], later[alike]))]
    rank = np.arange(len(alike)) - np.searchsorted(later[alike], later[alike])
    best = alike[rank < _MATCHES]
    matches: dict[int, Matches] = {}
    for text, other, cosine in zip(later[best].tolist(), earlier[best].tolist(), cosines[best].tolist(), strict=True):
        matches.setdefault(text, []).append((other, cosine))
    return matches


def term_matrix(texts: Iterable[str]) -> Any:
    """Return a sparse unit row for each text, or None if there is not one word in them."""
    try:
        counts = CountVectorizer(analyzer=_terms, dtype=np.float32).fit_transform(texts)
    except ValueError as error:
        if "empty vocabulary" in str(error):
            return None
        raise
    # The root: with full IDF the one rare word in which two texts differ would outweigh all that they share.
    counts.data = np.sqrt(TfidfTransformer().fit(counts).idf_, dtype=np.float32)[counts.indices]
    counts.sort_indices()
    return normalize(counts, copy=False)


def _terms(text: str) -> set[int]:
    plain = _CHANGE.sub("use", _NUMBER.sub(" ", text[:OPENING_CHARS]))
    return set(memoryview(codes(plain)).cast("I")) - _FUNCTION_CODES


def _neighbours(matrix: Any) -> tuple[Positions, Positions]:
    """Return the pairs worth comparing, as the later text's position and the earlier one's."""
    random = np.random.default_rng(0)
    texts = np.flatnonzero(np.diff(matrix.indptr))
    hashes = _min_hashes(matrix, texts, random)
    pairs = []
    for _ in range(_ORDERS):
        # Two hashes must agree. Where many texts get that far, two more bring the closest together.
        first, second, third, fourth = hashes[random.choice(_HASHES, 4, replace=False)].astype(np.uint64)
        bucket = first << 16 | second
        order = np.argsort(bucket << 32 | third << 16 | fourth, kind="stable")
        for step in range(1, _NEIGHBOURS + 1):
            together = bucket[order[step:]] == bucket[order[:-step]]
            one, other = texts[order[step:][together]], texts[order[:-step][together]]
            pairs.append(np.maximum(one, other) * matrix.shape[0] + np.minimum(one, other))
    return np.divmod(np.unique(np.concatenate(pairs)), matrix.shape[0])


def _min_hashes(matrix: Any, texts: Positions, random: np.random.Generator) -> NDArray[np.uint16]:
    """Return, for each hash and text, the term that wins a race in which rarer terms tend to be faster."""
    rarity = np.log((matrix.shape[0] + 1) / np.bincount(matrix.indices)) + 1
    terms, starts = matrix.indices.astype(np.intp), matrix.indptr[texts]
    hashes = np.empty((_HASHES, len(texts)), np.uint16)
    places = np.empty(len(rarity), np.int32)
    for row in hashes:
        places[np.argsort(random.exponential(1 / rarity))] = np.arange(len(rarity))
        row[:] = np.minimum.reduceat(places[terms], starts) & 0xFFFF
    return hashes


def _cosines(matrix: Any, later: Positions, earlier: Positions) -> NDArray[np.float32]:
    cosines = np.empty(len(later), np.float32)
    step = max(_TERMS_AT_ONCE * matrix.shape[0] // matrix.nnz, 1)
    for start in range(0, len(later), step):
        part = slice(start, start + step)
        cosines[part] = np.asarray(matrix[later[part]].multiply(matrix[earlier[part]]).sum(axis=1)).ravel()
    return cosines
