"""`Memory.recall`."""

from collections.abc import Callable, Mapping

from expmem.api.handle import StoreUser
from expmem.conversations import backfilling, listing, removal
from expmem.core.call import AnyPath
from expmem.model.turn import Conversation, Turn
from expmem.recall.backfill import BackfillReport
from expmem.workspaces.keys import ALL_WORKSPACES


class Recall(StoreUser):
    """`Memory.recall`: past conversations, kept word for word."""

    def backfill(
        self,
        hosts: Mapping[str, AnyPath | None] | None = None,
        *,
        workspace: AnyPath | None = ALL_WORKSPACES,
        progress: Callable[[int, int], object] | None = None,
    ) -> BackfillReport:
        """Read the logs that hosts have already written into Recall. Repeating it reads only what is new.

        Args:
            hosts: Maps a host's name, as `expmem setup` takes it, to the folder of its logs, or to None for the
                usual folder. None is every host.
            workspace: Only the conversations of this folder or workspace key. "*" is all; None is this memory's.
            progress: Called with the number of logs done and the number of all logs.

        Returns:
            The numbers of logs and turns that were read, and of logs that were skipped.

        Raises:
            InvalidInput: A host is unknown, or a folder that you named does not exist.
        """
        return backfilling.backfill_logs(self._call, hosts, workspace=workspace, progress=progress)

    def conversations(self, *, workspace: AnyPath | None = None, limit: int | None = None) -> list[Conversation]:
        """List the conversations of a workspace and the global ones, without those of subagents.

        Args:
            workspace: A folder, a workspace key, or "*" for all. None is this memory's workspace.
            limit: The most conversations to return. None is all.

        Returns:
            The conversations, newest first.

        Raises:
            InvalidInput: The workspace is invalid.
        """
        return listing.list_conversations(self._call, workspace=workspace, limit=limit)

    def turns(self, session_id: str, *, workspace: AnyPath | None = None) -> list[Turn]:
        """Return the turns of one conversation.

        Args:
            session_id: The conversation's whole id.
            workspace: A folder, a workspace key, or "*" for all. None is this memory's workspace.

        Returns:
            The turns in order, or none if the workspace has no such conversation.

        Raises:
            InvalidInput: The workspace is invalid.

        Example:
            >>> asked = memory.observe("monday", "user", "Which port?")
            >>> answered = memory.observe("monday", "assistant", "6543")
            >>> [turn.text for turn in memory.recall.turns("monday")]
            ['Which port?', '6543']
        """
        return listing.list_turns(self._call, session_id, workspace=workspace)

    def forget(self, session_id: str, *, dry_run: bool = False) -> int:
        """Remove a conversation and those of its subagents for good. Later turns of it are not kept either.

        Args:
            session_id: The conversation's whole id.
            dry_run: Only count, and change nothing.

        Returns:
            The number of turns removed.

        Raises:
            NotFound: There is no such conversation.
        """
        return removal.forget_conversation(self._call, session_id, dry_run=dry_run)

    def exclude(self, workspace: AnyPath | None = None, *, dry_run: bool = False) -> int:
        """Remove a workspace's conversations for good, and keep none of its later ones.

        Args:
            workspace: A folder or a workspace key. None is this memory's workspace.
            dry_run: Only count, and change nothing.

        Returns:
            The number of turns removed.

        Raises:
            InvalidInput: There is no workspace, or it is "*".
        """
        return removal.exclude_workspace(self._call, workspace, dry_run=dry_run)

    def prune(self, days: int, *, dry_run: bool = False) -> int:
        """Delete this library's old turns, of every workspace.

        Args:
            days: Delete the day files that are more than this many days old.
            dry_run: Only count, and change nothing.

        Returns:
            The number of turns deleted.

        Raises:
            InvalidInput: `days` is not from 1 to 36,500.
        """
        return removal.prune_day_files(self._call, days, dry_run=dry_run)
