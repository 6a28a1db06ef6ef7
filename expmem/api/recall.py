"""`Memory.recall`."""

from collections.abc import Callable, Mapping

from expmem.conversations import backfilling, listing, removal
from expmem.core.call import AnyPath, Call
from expmem.model.turn import Conversation, Turn
from expmem.recall.backfill import BackfillReport
from expmem.workspaces.keys import ALL_WORKSPACES


class Recall:
    """Past conversations. A `workspace` is a folder, a key, or "*" for all; left out, it is the memory's own."""

    def __init__(self, call: Call) -> None:
        self._call = call

    def backfill(
        self,
        hosts: Mapping[str, AnyPath | None] | None = None,
        *,
        workspace: AnyPath | None = ALL_WORKSPACES,
        progress: Callable[[int, int], object] | None = None,
    ) -> BackfillReport:
        """Take in the logs of some hosts, or of all. Each host maps to its folder, or to None for the usual one."""
        return backfilling.backfill_logs(self._call, hosts, workspace=workspace, progress=progress)

    def conversations(self, *, workspace: AnyPath | None = None, limit: int | None = None) -> list[Conversation]:
        """Newest first."""
        return listing.list_conversations(self._call, workspace=workspace, limit=limit)

    def turns(self, session_id: str, *, workspace: AnyPath | None = None) -> list[Turn]:
        """One conversation, in order."""
        return listing.list_turns(self._call, session_id, workspace=workspace)

    def forget(self, session_id: str, *, dry_run: bool = False) -> int:
        """Remove a conversation and its subagents for good. Returns the number of turns."""
        return removal.forget_conversation(self._call, session_id, dry_run=dry_run)

    def exclude(self, workspace: AnyPath | None = None, *, dry_run: bool = False) -> int:
        """Remove a workspace's conversations, and keep no more of them. Returns the number of turns."""
        return removal.exclude_workspace(self._call, workspace, dry_run=dry_run)

    def prune(self, days: int, *, dry_run: bool = False) -> int:
        """Delete this library's day files that are more than `days` old. Returns the number of turns."""
        return removal.prune_day_files(self._call, days, dry_run=dry_run)
