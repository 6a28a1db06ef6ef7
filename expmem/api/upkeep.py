"""`Memory.upkeep`."""

from collections.abc import Collection, Sequence

import expmem
from expmem.api.handle import StoreUser
from expmem.cognition.injection.pack import pack_warnings
from expmem.core.call import AnyPath
from expmem.model.record import Kind, Record
from expmem.upkeep import pruning
from expmem.upkeep.consolidating import consolidate
from expmem.upkeep.heat import change_heat
from expmem.upkeep.review import pairs, review
from expmem.upkeep.review.report import Review, ReviewItemType


class Upkeep(StoreUser):
    """`Memory.upkeep`: finds what needs a decision, and carries it out. Similarity alone never merges or deletes."""

    def review(
        self, *, types: Sequence[ReviewItemType] | None = None, limit: int = 20, workspace: AnyPath | None = None
    ) -> Review:
        """Report on the store's health, and list the records that need a decision. No record is changed.

        Args:
            types: The types of item to look for. None is all, and an empty list gives the health alone.
            limit: The most items of each type.
            workspace: A folder, a workspace key, or "*" for all. None is this memory's workspace.

        Returns:
            The health figures, and the items with their choices.

        Raises:
            InvalidInput: A type is unknown, or `limit` is negative.

        Example:
            >>> record = memory.add("The cache is safe to delete")
            >>> disputed = memory.transition(record.id, "disputed")
            >>> [(item.type, item.reason) for item in memory.upkeep.review().items]
            [('conflict', 'it is disputed')]
        """
        return review.review_archive(
            self._call, types=types, limit=limit, workspace=workspace, other_warnings=pack_warnings
        )

    def keep(self, id: str, other: str) -> None:
        """Decide that two records both hold. That ends their conflict, and reviews skip them until a text changes.

        Args:
            id: One record's id, or a unique start of it.
            other: The other record's.

        Raises:
            NotFound: One of the records does not exist.
            InvalidInput: The ids name the same record, or two values of one key.
        """
        pairs.keep_both(self._call, id, other)

    def consolidate(
        self,
        ids: Sequence[str],
        content: str,
        title: str | None = None,
        kind: Kind = "insight",
        importance: int | None = None,
    ) -> Record:
        """Save a record that sums up others, which stay as they are.

        Args:
            ids: The ids of two or more records, or unique starts of them.
            content: The summary.
            title: A short title. None is the start of the text.
            kind: The new record's kind.
            importance: From 1 to 10. None is the highest importance among the records.

        Returns:
            The new record, whose `consolidates` lists the others.

        Raises:
            NotFound: One of the records does not exist.
            InvalidInput: There are fewer than two records, one belongs to another workspace, or a value is invalid.
        """
        return consolidate(self._call, ids, content, title, kind, importance)

    def prunable(self, *, idle_days: float | None = None, workspace: AnyPath | None = None) -> list[Record]:
        """List the records that `prune` would forget. None of them is verified or pinned.

        Args:
            idle_days: Besides expired records, list minor ones that have not been used for this many days.
            workspace: A folder, a workspace key, or "*" for all. None is this memory's workspace.

        Returns:
            The records, oldest first within each library.

        Raises:
            InvalidInput: `idle_days` is not from 1 to 36,500.
        """
        return pruning.prunable(self._call, idle_days, self._call.keys_for(workspace))

    def prune(self, ids: Collection[str], *, idle_days: float | None = None) -> list[str]:
        """Forget those of the given records that are still prunable. The others are left alone.

        Args:
            ids: Whole ids, from `prunable`.
            idle_days: The value that was given to `prunable`.

        Returns:
            The ids of the records that were forgotten.

        Raises:
            InvalidInput: `ids` is no collection of ids, or `idle_days` is not from 1 to 36,500.

        Example:
            >>> old = memory.add("An old remark", importance=2, created_at="2020-01-01")
            >>> due = [record.id for record in memory.upkeep.prunable(idle_days=365)]
            >>> memory.upkeep.prune(due, idle_days=365) == [old.id]
            True
        """
        return pruning.prune(self._call, ids, idle_days)

    def heat(self, id: str, by: float = 0) -> float:
        """Read or change a record's heat, which reorders search hits and halves in 30 days.

        Args:
            id: The record's id, or a unique start of it.
            by: The amount to add, from -20 to 20.

        Returns:
            The heat after the change, from -10 to 10.

        Raises:
            NotFound: There is no such record.
            InvalidInput: The id is the start of several, or `by` is out of range.
        """
        return change_heat(self._call, id, by)

    def reflect(self, *, all_workspaces: bool = False) -> "expmem.AutoReflection":
        """Have the model that is set under `[llm]` distil new conversations and complete the open reflection runs.

        Args:
            all_workspaces: Take the runs of every workspace, not only this one's and the global ones.

        Returns:
            The completed runs, and the cause for each that failed. A failed run stays open and keeps its place.

        Raises:
            InvalidInput: The `[llm]` settings are missing or invalid.
        """
        from expmem.cognition.reflection.auto import reflect_automatically  # the HTTP client is slow to import

        return reflect_automatically(self._call, all_workspaces=all_workspaces)
