"""The query of a search, and its hits."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from expmem.model.record import Record
from expmem.model.turn import Turn

Tier = Literal["archive", "recall", "all"]


@dataclass(frozen=True, kw_only=True)
class Query:
    """A search's text and filters. Record filters do not apply to turns, nor turn filters to records."""

    text: str  # blank lists the newest
    tier: Tier = "archive"
    limit: int = 10
    workspaces: tuple[str, ...] | None = ()  # these keys and global; None is every workspace
    since: datetime | None = None
    until: datetime | None = None
    exclude_ids: frozenset[str] = frozenset()  # records or turns
    # Records
    kinds: tuple[str, ...] | None = None
    statuses: tuple[str, ...] = ("candidate", "verified", "disputed")
    tags: tuple[str, ...] = ()  # all of them
    scope: str | None = None  # a prefix
    among: frozenset[str] | None = None  # only these ids
    expired_too: bool = False
    # Turns
    session_id: str | None = None
    roles: tuple[str, ...] | None = None
    hide_context_of: str | None = None  # a conversation whose turns count only once they are compacted away


@dataclass(frozen=True, kw_only=True)
class Hit:
    """A record or a turn that a search found.

    Attributes:
        id: The record's or the turn's id.
        text: The whole content or turn.
        score: The value by which the hits are ordered, highest first.
        score_components: The parts of the score: at least relevance, importance and recency.
        excerpt: The passage that matched best, where the text is long.
        record: The record, or None for a turn.
        turn: The turn, or None for a record.
    """

    id: str
    text: str
    score: float
    score_components: dict[str, float] = field(default_factory=dict)
    excerpt: str = ""
    record: Record | None = None
    turn: Turn | None = None

    @property
    def stale(self) -> list[str]:
        """The record's anchored files that have changed or gone."""
        return self.record.stale if self.record else []

    @property
    def title(self) -> str:
        """The record's title, or the turn's speaker or role."""
        if self.record:
            return self.record.title
        return (self.turn.speaker or self.turn.role) if self.turn else ""


class Hits(list[Hit]):
    """The hits of a search, best first.

    Attributes:
        warnings: Names broken files, and says if the search was by words alone.
    """

    warnings: list[str]
