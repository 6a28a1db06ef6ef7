"""Finds where a query's terms occur in a list of texts."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from expmem.retrieval.index.columns import Floats

Codes = NDArray[np.uint32]


class TermLists:
    """The term codes of several texts, end to end."""

    def __init__(self, texts: Sequence[bytes]) -> None:
        self.codes: Codes = np.frombuffer(b"".join(texts), "<u4")
        self.lengths = np.array([len(text) // 4 for text in texts], np.intp)
        self.ends = self.lengths.cumsum()

    def of(self, row: int) -> Codes:
        return self.codes[self.ends[row] - self.lengths[row] : self.ends[row]]


class Matches:
    """The occurrences of a query's terms. Each has the `row` of its text, its `term`, and its `position` there."""

    def __init__(self, texts: TermLists, wanted: Codes) -> None:
        # The low 16 bits rule out nearly every term at the cost of one look-up.
        is_wanted_low_half = np.zeros(2**16, bool)
        is_wanted_low_half[wanted & 0xFFFF] = True
        possible = np.flatnonzero(is_wanted_low_half.take(texts.codes.view("<u2")[::2]))
        order = wanted.argsort()
        term = order[np.minimum(np.searchsorted(wanted, texts.codes[possible], sorter=order), len(wanted) - 1)]
        confirmed = wanted[term] == texts.codes[possible]
        self.lengths = texts.lengths
        self.term = term[confirmed]
        self.row = np.searchsorted(texts.ends, possible[confirmed], side="right")
        self.position = possible[confirmed] - (texts.ends - texts.lengths)[self.row]
        self._shape = (len(texts.lengths), len(wanted))
        self.counts = self.sum_by_text_and_term(np.ones(len(self.row)))

    def sum_by_text_and_term(self, values: Floats) -> Floats:
        """Adds up one value for each occurrence, into a row for each text and a column for each term."""
        rows, terms = self._shape
        return np.bincount(self.row * terms + self.term, values, rows * terms).reshape(self._shape).astype(float)

    def saturated(self, mean_length: float, k: float = 1.2, b: float = 0.75) -> Floats:
        """Returns BM25's term frequencies, from 0 to 1."""
        return self.counts / (self.counts + k * (1 - b + b * self.lengths / mean_length)[:, None])

    def in_a_row(self) -> NDArray[np.bool_]:
        """Marks for each text the terms that follow the query's term before them, with at most two others between."""
        follows = (np.diff(self.term) == 1) & (np.diff(self.row) == 0) & (np.diff(self.position) <= 3)
        found = np.zeros(self._shape, bool)
        found[self.row[1:][follows], self.term[1:][follows]] = True
        return found
