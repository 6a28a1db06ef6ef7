"""Turns relevance into a score. Relevance chooses the items, and importance and recency reorder them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from expmem.archive.record_filter import RecordFilter
from expmem.archive.usage import MAX_HEAT, cooled
from expmem.retrieval.index.library_index import LibraryIndex
from expmem.retrieval.ranking.signals import Signals

Ranking = Literal["relevance", "paper"]

# Together they can overturn a lead of a quarter in relevance, and no more.
_IMPORTANCE_SHARE = 0.15
_RECENCY_SHARE = 0.10
_HALF_RECENT_DAYS = 30
_PAPER_HOURLY_DECAY = 0.995
_MEANING_SIGNALS = ("meaning", "passage", "unreadMeaning", "nearbyMeaning", "conversationMeaning")


@dataclass(slots=True)
class Scored:
    """A ranked record or turn whose text has not been read yet."""

    library: LibraryIndex
    is_record: bool
    n: int
    touched: float  # when it was written or last used
    relevance: float = 0.0
    confidence: float = 0.0
    signals: Signals | None = None
    row: int = 0  # among the signals' candidates
    importance: float = 0.5
    recency: float = 0.0
    score: float = 0.0

    def components(self) -> dict[str, float]:
        found = {"relevance": self.relevance, "importance": self.importance, "recency": self.recency}
        if signals := self.signals:
            found["confidence"] = self.confidence
            parts = {name: signals.weights[name] * values.item(self.row) for name, values in signals.values.items()}
            if not signals.candidates.vectors.known[self.row]:  # then the words stood in for the meaning
                parts["words"] += sum(parts.pop(name) for name in _MEANING_SIGNALS if name in parts)
            found |= {name: round(part, 3) for name, part in parts.items() if part}
        return found


def score(items: Sequence[Scored], ranking: Ranking, now: float) -> None:
    for library in {item.library for item in items if item.is_record}:
        _look_up(library, {item.n: item for item in items if item.is_record and item.library is library}, now)
    for item in items:
        hours = max(now - item.touched, 0) / 3_600
        # A hyperbola still tells two old records apart, where a half-life would have left nothing of either.
        item.recency = _PAPER_HOURLY_DECAY**hours if ranking == "paper" else 1 / (1 + hours / 24 / _HALF_RECENT_DAYS)
        penalty = _IMPORTANCE_SHARE * (1 - item.importance) + _RECENCY_SHARE * (1 - item.recency)
        item.score = item.relevance * (1 - penalty)
    if ranking == "paper" and items:
        _score_as_paper(items)


def _score_as_paper(items: Sequence[Scored]) -> None:
    """Scores as Generative Agents does: it scales each factor from 0 to 1 over the items, and adds the three."""
    factors = np.array([(item.relevance, item.importance, item.recency) for item in items])
    spread = np.ptp(factors, axis=0)
    scaled = np.where(spread > 1e-9, (factors - factors.min(axis=0)) / np.maximum(spread, 1e-9), 0.5)
    for item, values in zip(items, scaled.tolist(), strict=True):
        item.relevance, item.importance, item.recency = values
        item.score = sum(values)


def _look_up(library: LibraryIndex, records: dict[int, Scored], now: float) -> None:
    columns = ["n", "id", "importance", "updated", "pinned"]
    rows = library.archive.catalogue.select(RecordFilter(numbers=records), columns=columns, order="any")
    uses = library.usage.of_records(row["id"] for row in rows)
    for n, record_id, importance, updated, pinned in rows:
        item, use = records[n], uses.get(record_id)
        heat = cooled(use["heat"], use["used"], now) if use else 0.0
        item.importance = min(max(importance / 10 + heat / MAX_HEAT / 2, 0.0), 1.0)
        item.touched = now if pinned else max(updated, use["used"]) if use and heat > 0 else updated
