"""Where a query's terms occur in a list of texts."""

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
    """Each occurrence as the `row` of its text, the query's `term`, and its `position` in the text."""

    def __init__(self, texts: TermLists, wanted: Codes) -> None:
        # The low 16 bits rule out nearly every term at the cost of one look-up.
        sieve = np.zeros(2**16, bool)
        sieve[wanted & 0xFFFF] = True
        suspects = np.flatnonzero(sieve.take(texts.codes.view("<u2")[::2]))
        order = wanted.argsort()
        term = order[np.minimum(np.searchsorted(wanted, texts.codes[suspects], sorter=order), len(wanted) - 1)]
        real = wanted[term] == texts.codes[suspects]
        self.lengths = texts.lengths
        self.term = term[real]
        self.row = np.searchsorted(texts.ends, suspects[real], side="right")
        self.position = suspects[real] - (texts.ends - texts.lengths)[self.row]
        self._shape = (len(texts.lengths), len(wanted))
        self.counts = self.tally(np.ones(len(self.row)))

    def tally(self, worth: Floats) -> Floats:
        """The sum of each occurrence's worth, by text and term."""
        rows, terms = self._shape
        return np.bincount(self.row * terms + self.term, worth, rows * terms).reshape(self._shape).astype(float)

    def saturated(self, usual_length: float, k: float = 1.2, b: float = 0.75) -> Floats:
        """BM25's term frequencies, from 0 to 1."""
        return self.counts / (self.counts + k * (1 - b + b * self.lengths / usual_length)[:, None])
