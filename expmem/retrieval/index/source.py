"""What a tier gives to its index."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

from expmem.model.search import Query
from expmem.retrieval.index.columns import Columns, Mask
from expmem.retrieval.language.references import Reference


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
        """Return the entries that come after that generation and number, in that order. A short batch is the last."""

    def texts(self, numbers: Sequence[int]) -> dict[int, str]:
        """Return what the embedding model reads of each item that still exists."""

    def working_on(self, reference: Reference) -> Iterable[int]:
        """Return one item for each piece of work on a file or the like, newest first."""

    def hidden(self, query: Query) -> Collection[int]:
        """Return the items that the asker has in its context already."""

    def allowed(self, query: Query, now: float, facts: Columns) -> Mask:
        """Return the items that pass the query's filters."""
