"""Finds where a query's terms occur in a list of texts."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from expmem.retrieval.index.columns import Floats, Mask, Numbers

Codes = NDArray[np.uint32]


class TermLists:
    """The term codes of several texts, end to end."""

    def __init__(self, texts: Sequence[bytes]) -> None:
        self.codes: Codes = np.frombuffer(b"".join(texts), "<u4")
        self.lengths = np.fromiter(map(len, texts), np.intp, len(texts)) // 4
        self.ends = self.lengths.cumsum()

    def of(self, row: int) -> Codes:
        return self.codes[self.ends[row] - self.lengths[row] : self.ends[row]]


class Matches:
    """The occurrences of a query's terms. Each has the `row` of its text, its `term`, and its `position` there."""

    def __init__(self, texts: TermLists, wanted: Codes) -> None:
        is_wanted_low_half, order = _look_up_tables(wanted.tobytes())
        (possible,) = is_wanted_low_half.take(texts.codes.view("<u2")[::2]).nonzero()
        codes = texts.codes[possible]
        term = order.take(wanted.searchsorted(codes, sorter=order), mode="clip")
        confirmed = wanted[term] == codes
        self._ends, self._places = texts.ends, possible[confirmed]
        self.lengths = texts.lengths
        self.term = term[confirmed]
        self.row = texts.ends.searchsorted(self._places, "right")
        self._shape = (len(texts.lengths), len(wanted))
        self.counts = self.sum_by_text_and_term()

    @cached_property
    def position(self) -> Numbers:
        return np.asarray(self._places - (self._ends - self.lengths)[self.row])

    def sum_by_text_and_term(self, values: Floats | None = None) -> Floats:
        """Adds up one value for each occurrence, or else 1, into a row for each text and a column for each term."""
        rows, terms = self._shape
        return np.bincount(self.row * terms + self.term, values, rows * terms).reshape(self._shape).astype(float)

    def saturated(self, mean_length: float, k: float = 1.2, b: float = 0.75) -> Floats:
        """Returns BM25's term frequencies, from 0 to 1."""
        return self.counts / (self.counts + k * (1 - b + b * self.lengths / mean_length)[:, None])

    def in_a_row(self) -> NDArray[np.bool_]:
        """Marks for each text the terms that follow the query's term before them, with at most two others between."""
        row, term, places = self.row, self.term, self._places
        follows = (term[1:] == term[:-1] + 1) & (row[1:] == row[:-1]) & (places[1:] <= places[:-1] + 3)
        found = np.zeros(self._shape, bool)
        found[row[1:][follows], term[1:][follows]] = True
        return found


@lru_cache(maxsize=2)  # a search matches its terms in several lists
def _look_up_tables(wanted: bytes) -> tuple[Mask, Numbers]:
    """Returns a mask of the terms' low 16 bits, which rules out nearly every other term, and the terms' order."""
    codes, is_wanted_low_half = np.frombuffer(wanted, np.uint32), np.zeros(2**16, bool)
    is_wanted_low_half[codes & 0xFFFF] = True
    return is_wanted_low_half, codes.argsort()
