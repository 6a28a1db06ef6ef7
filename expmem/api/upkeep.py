"""`Memory.upkeep`."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from expmem.core.call import AnyPath, Call
from expmem.model.record import Kind, Record
from expmem.upkeep import pruning
from expmem.upkeep.consolidating import consolidate
from expmem.upkeep.heat import change_heat
from expmem.upkeep.review import pairs, review
from expmem.upkeep.review.report import Review, ReviewItemType

if TYPE_CHECKING:
    from expmem.cognition.reflection.auto import AutoReflection


class Upkeep:
    """Finds what needs a decision, and carries decisions out. Nothing is merged or deleted by similarity alone."""

    def __init__(self, call: Call) -> None:
        self._call = call

    def review(
        self, *, types: Sequence[ReviewItemType] | None = None, limit: int = 20, workspace: AnyPath | None = None
    ) -> Review:
        """Health, and up to `limit` items of each type. `types=()` is health alone; `workspace="*"` covers all."""
        return review.review_archive(self._call, types=types, limit=limit, workspace=workspace)

    def keep(self, id: str, other: str) -> None:
        """Both records hold as they are: reviews pass over the pair until the text of either changes."""
        pairs.keep_both(self._call, id, other)

    def consolidate(
        self,
        ids: Sequence[str],
        content: str,
        title: str | None = None,
        kind: Kind = "insight",
        importance: int | None = None,
    ) -> Record:
        """Save a record that sums up two or more others, which stay. By default it is as important as they are."""
        return consolidate(self._call, ids, content, title, kind, importance)

    def prunable(self, *, idle_days: float | None = None, workspace: AnyPath | None = None) -> list[Record]:
        """Expired records, and with `idle_days` minor ones unused for that long. None is verified or pinned."""
        return pruning.prunable(self._call, idle_days, self._call.keys_for(workspace))

    def prune(self, ids: Collection[str], *, idle_days: float | None = None) -> list[str]:
        """Forget those of these whole ids that `prunable` still lists, and return them."""
        return pruning.prune(self._call, ids, idle_days)

    def heat(self, id: str, by: float = 0) -> float:
        """A record's heat, from -10 to 10, after adding `by`. Heat reorders search hits, and halves in 30 days."""
        return change_heat(self._call, id, by)

    def reflect(self, *, all_workspaces: bool = False) -> "AutoReflection":
        """Complete the open reflection runs through the endpoint under `[llm]`. Those in `failed` are as they were."""
        from expmem.cognition.reflection.auto import reflect_automatically  # the HTTP client is slow to import

        return reflect_automatically(self._call, all_workspaces=all_workspaces)
