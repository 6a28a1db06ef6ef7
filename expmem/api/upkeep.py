"""Keeps an Archive true as it ages."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from pydantic import Field

from expmem.archive.usage import MAX_HEAT
from expmem.core.call import AnyPath, Call
from expmem.disk.retry import retry_on_damaged_cache
from expmem.errors import InvalidInput
from expmem.model.base import Request
from expmem.model.record import Kind, Record
from expmem.records import saving
from expmem.records.reading import locate, view
from expmem.records.requests import Labels
from expmem.upkeep import pruning
from expmem.upkeep.review import pairs, review
from expmem.upkeep.review.report import Review, ReviewItemType

if TYPE_CHECKING:
    from expmem.cognition.reflection.auto import AutoReflection


class _Asked(Request):
    ids: Labels = Field(default_factory=list)
    by: float = Field(0, ge=-2 * MAX_HEAT, le=2 * MAX_HEAT)


class Upkeep:
    """Finds what needs a decision, and carries decisions out. Nothing is merged or deleted by similarity alone."""

    def __init__(self, call: Call) -> None:
        self._call = call

    def review(
        self, *, types: Sequence[ReviewItemType] | None = None, limit: int = 20, workspace: AnyPath | None = None
    ) -> Review:
        """Health, and up to `limit` items of each type. `types=()` is health alone; `workspace="*"` covers all."""
        return review.review(self._call, types, limit, workspace)

    def keep(self, id: str, other: str) -> None:
        """Both records hold as they are: reviews pass over the pair until the text of either changes."""
        pairs.keep_both(self._call, id, other)

    @retry_on_damaged_cache
    def consolidate(
        self,
        ids: Sequence[str],
        content: str,
        title: str | None = None,
        kind: Kind = "insight",
        importance: int | None = None,
    ) -> Record:
        """Save a record that sums up two or more others, which stay. By default it is as important as they are."""
        located = dict.fromkeys(locate(self._call, prefix) for prefix in _Asked.parse({"ids": ids}).ids)
        sources = [view(self._call, *source) for source in located]
        if len(sources) < 2:
            raise InvalidInput("name two or more records to consolidate")
        library, _ = next(iter(located))
        # It belongs where its sources do, so that a project's facts never become global this way.
        places = [source.workspaces for source in sources if source.workspaces]
        if library.is_project or (places and all(not set(keys).isdisjoint(self._call.keys) for keys in places)):
            call = self._call.at(library_name=library.name)
        elif not places:
            call = replace(self._call, workspace=None, library_name=library.name)
        else:
            raise InvalidInput("a record belongs to another workspace: consolidate it there")
        fields = {
            "content": content,
            "title": title,
            "kind": kind,
            "importance": max(source.importance for source in sources) if importance is None else importance,
            "consolidates": [source.id for source in sources],
        }
        return saving.add_records(call, [fields])[0]

    def prunable(self, *, idle_days: float | None = None, workspace: AnyPath | None = None) -> list[Record]:
        """Expired records, and with `idle_days` minor ones unused for that long. None is verified or pinned."""
        return pruning.prunable(self._call, idle_days, self._call.keys_for(workspace))

    def prune(self, ids: Collection[str], *, idle_days: float | None = None) -> list[str]:
        """Forget those of these whole ids that `prunable` still lists, and return them."""
        return pruning.prune(self._call, ids, idle_days)

    @retry_on_damaged_cache
    def heat(self, id: str, by: float = 0) -> float:
        """A record's heat, from -10 to 10, after adding `by`. Heat reorders search hits, and halves in 30 days."""
        by = _Asked.parse({"by": by}).by
        library, record_id = locate(self._call, id)
        now = self._call.now.timestamp()
        if by:
            library.usage.warm([record_id], now, by)
        return library.usage.heat(record_id, now)

    def reflect(self, *, all_workspaces: bool = False) -> "AutoReflection":
        """Complete the open reflection runs through the endpoint under `[llm]`. Those in `failed` are as they were."""
        from expmem.cognition.reflection.auto import reflect_automatically  # the HTTP client is slow to import

        return reflect_automatically(self._call, all_workspaces=all_workspaces)
