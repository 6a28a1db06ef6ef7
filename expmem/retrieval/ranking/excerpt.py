"""Chooses the part of a long text that a hit shows."""

from expmem.retrieval.language.passages import passages
from expmem.retrieval.language.tokens import letters_of
from expmem.retrieval.ranking.candidates import Candidates

_WHOLE_CHARS = 500
_PIECE_BYTES = 200
_PIECES = 3


def excerpt(text: str, candidates: Candidates, row: int) -> str:
    """Returns the sentences that hold most of the query's words, or else the passage nearest in meaning."""
    if len(text) <= _WHOLE_CHARS:
        return ""
    tier_query = candidates.tier_query
    pieces = passages(text, _PIECE_BYTES)
    stems = {
        letters_of(term): weight
        for term, weight, count in zip(
            tier_query.analysed.terms, tier_query.weights, candidates.matches.counts[row], strict=True
        )
        if count
    }
    stems_by_piece = [{stem for stem in stems if stem in piece} for piece in map(str.lower, pieces)]
    # The first piece must match too, since a reader may be shown only the excerpt's start.
    scores = [
        sum(map(stems.__getitem__, [*first, *first.union(*stems_by_piece[start : start + _PIECES])]))
        for start, first in enumerate(stems_by_piece)
    ]
    if max(scores) > 0 or tier_query.vector is None:
        start = scores.index(max(scores))
        return "".join(pieces[start : start + _PIECES]).strip()
    embedded = passages(text)
    return embedded[min(candidates.vectors.closest_passage(row, tier_query.vector), len(embedded) - 1)].strip()
