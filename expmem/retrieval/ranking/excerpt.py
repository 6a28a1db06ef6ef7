"""The part of a long text that a hit shows."""

from expmem.retrieval.language.passages import passages
from expmem.retrieval.ranking.candidates import Candidates

_WHOLE_CHARS = 500
_PIECE_BYTES = 200
_PIECES = 3


def excerpt(text: str, found: Candidates, row: int) -> str:
    """The sentences that hold most of the question's words, or else the passage nearest in meaning."""
    if len(text) <= _WHOLE_CHARS:
        return ""
    probe = found.probe
    pieces = passages(text, _PIECE_BYTES)
    # A stem begins its word, but for the "i" that stands for a final "y".
    stems = {
        term.removesuffix("i") or term: weight
        for term, weight, count in zip(probe.question.terms, probe.weights, found.matches.counts[row], strict=True)
        if count
    }
    holds = [{stem for stem in stems if stem in piece} for piece in map(str.lower, pieces)]
    # The first piece must match too, since a reader may be shown only the excerpt's start.
    worth = [
        sum(map(stems.__getitem__, [*first, *first.union(*holds[start : start + _PIECES])]))
        for start, first in enumerate(holds)
    ]
    if max(worth) > 0 or probe.vector is None:
        start = worth.index(max(worth))
        return "".join(pieces[start : start + _PIECES]).strip()
    embedded = passages(text)
    return embedded[min(found.vectors.closest_passage(row, probe.vector), len(embedded) - 1)].strip()
