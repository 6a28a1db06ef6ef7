"""What a tier gives to its index."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from expmem.model.search import Query
from expmem.retrieval.index.columns import Columns, Mask


class SourceItem(NamedTuple):
    n: int
    generation: int
    text: str | None  # None when the item is gone
    facts: Mapping[str, float]  # "at", and the source's own `fields`


class IndexSource(Protocol):
    fields: Mapping[str, str]  # numpy types by name
    most_passages: int  # that are embedded of one item

    def refresh(self) -> str:
        """Look at the files. Returns the epoch, within which an item keeps its number."""

    def changes(self, generation: int, n: int, limit: int) -> list[SourceItem]:
        """The entries that come after that generation and number, in that order."""

    def texts(self, numbers: Sequence[int]) -> dict[int, str]:
        """What the embedding model reads of each item that still exists."""

    def allowed(self, query: Query, now: float, facts: Columns) -> Mask:
        """The items that pass the query's filters."""
