"""What a search asks and what it finds."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from expmem.model.record import Record
    from expmem.model.turn import Turn

Tier = Literal["archive", "recall", "all"]


@dataclass(frozen=True, kw_only=True)
class Query:
    """Expired records never match. Filters of records leave turns alone, and the other way round."""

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
    # Turns
    session_id: str | None = None
    roles: tuple[str, ...] | None = None
    hide_context_of: str | None = None  # a conversation whose turns count only once they are compacted away


@dataclass(frozen=True, kw_only=True)
class Hit:
    """A record or a turn that a search found."""

    id: str
    text: str  # the whole content or turn
    score: float
    score_components: dict[str, float] = field(default_factory=dict)  # at least relevance, importance and recency
    excerpt: str = ""  # the passage that matched best, where the text is long
    record: Record | None = None
    turn: Turn | None = None

    @property
    def stale(self) -> list[str]:
        """The record's anchored files that have changed or gone."""
        return self.record.stale if self.record else []

    @property
    def title(self) -> str:
        if self.record:
            return self.record.title
        return (self.turn.speaker or self.turn.role) if self.turn else ""
