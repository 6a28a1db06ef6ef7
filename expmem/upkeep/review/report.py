"""What a review says."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

from expmem.model.record import Record
from expmem.model.text import shorten

ReviewItemType = Literal["conflict", "disagreement", "duplicate", "stale", "fading", "lesson", "expired"]
ITEM_TYPES: tuple[ReviewItemType, ...] = get_args(ReviewItemType)
ReviewAction = Literal["verify", "resolve", "keep", "confirm", "pin", "cool", "forget", "edit", "renew"]

_PREVIEW_CHARS = 300
_OF_A_RECORD = {"id", "kind", "status", "importance", "key", "pinned", "updatedAt", "stale", "library", "warnings"}


@dataclass(frozen=True)
class ReviewChoice:
    """One way to settle an item: an action on the record `id`, which may supersede or stay beside `other`."""

    label: str
    command: str
    action: ReviewAction
    id: str
    other: str | None = None


@dataclass(frozen=True)
class ReviewItem:
    """Something that needs a decision. The first choice is the likeliest."""

    type: ReviewItemType
    reason: str
    records: list[Record]
    choices: list[ReviewChoice]

    def to_json(self) -> dict[str, Any]:
        """Return the item as JSON data, with its records shortened."""
        return {
            "type": self.type,
            "reason": self.reason,
            "records": [_brief(record) for record in self.records],
            "command": self.choices[0].command,
            "choices": [{name: value for name, value in vars(choice).items() if value} for choice in self.choices],
        }


@dataclass(frozen=True)
class Review:
    """The result of a review. `totals` counts the items of each type, including those beyond the limit."""

    health: dict[str, Any]
    totals: dict[str, int]
    items: list[ReviewItem]
    warnings: list[str]

    def to_json(self) -> dict[str, Any]:
        """Return the review as JSON data."""
        return vars(self) | {"items": [item.to_json() for item in self.items]}


def _brief(record: Record) -> dict[str, Any]:
    fields = {name: value for name, value in record.to_json().items() if name in _OF_A_RECORD}
    return fields | {"title": shorten(record.title, _PREVIEW_CHARS), "text": shorten(record.content, _PREVIEW_CHARS)}
