"""What a person does with Recall as a whole: fill it, look through it, and take things out of it."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from expmem.archive.layout import DEFAULT, SCRATCH
from expmem.archive.workspace import Workspace
from expmem.cognition.scope import ALL_WORKSPACES, Place, Scope
from expmem.cognition.store import Library
from expmem.errors import InvalidInput, NotFound
from expmem.model.turn import Conversation, Turn
from expmem.recall.backfill import BackfillReport, backfill
from expmem.recall.readers import READERS
from expmem.recall.recall import Recall

_MAX_DAYS = 36_500


class History:
    """`Memory.recall`. A `workspace` is a folder, a key, or "*" for all; left out, it is the memory's own."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def backfill(
        self,
        hosts: Mapping[str, Place | None] | None = None,
        *,
        workspace: Place | None = ALL_WORKSPACES,
        progress: Callable[[int, int], object] | None = None,
    ) -> BackfillReport:
        """Take in the logs of some hosts, or of all. Each host maps to its folder, or to None for the usual one."""
        scope = self._scope
        folders = {host: _folder_of(host, folder) for host, folder in (hosts or dict.fromkeys(READERS)).items()}
        libraries = {scope.personal.name: scope.personal}

        def route(session_id: str, place: Workspace) -> Recall:
            # A binding says where a conversation belongs, whichever library this call was made in.
            bound = scope.store.bindings.library_for(session_id, place.keys)
            library = scope.at(
                workspace=place, session_id=session_id, library_name=bound or scope.library_name
            ).personal
            return libraries.setdefault(library.name, library).recall

        report = backfill(folders, route, scope.store.workspaces, scope.keys_for(workspace), progress)
        for library in libraries.values():
            library.recall.storage.drop_deleted_logs()
            library.index.catch_up("recall")
        return report

    def conversations(self, *, workspace: Place | None = None, limit: int | None = None) -> list[Conversation]:
        """Newest first."""
        return self._fresh().conversations(self._scope.keys_for(workspace), limit)

    def turns(self, session_id: str, *, workspace: Place | None = None) -> list[Turn]:
        """One conversation, in order."""
        return self._fresh().turns(session_id, keys=self._scope.keys_for(workspace))

    def forget(self, session_id: str) -> int:
        """Remove a conversation and its subagents for good. Returns the number of turns."""
        libraries = self._libraries()
        holders = [library for library in libraries if library.recall.knows(session_id)]
        if not holders:
            raise NotFound(f"no conversation {session_id[:80]!r}: `expmem recall list` gives the ids")
        return self._remove(holders, lambda recall: recall.forget(session_id))

    def exclude(self, workspace: Place | None = None) -> int:
        """Remove a workspace's conversations, and keep no more of them. Returns the number of turns."""
        if workspace == ALL_WORKSPACES or not (place := self._scope.at(workspace=workspace).workspace):
            raise InvalidInput("name the one workspace to exclude")
        holders = [library for library in self._libraries() if _holds(library.recall, place)]
        return self._remove([self._scope.personal, *holders], lambda recall: recall.exclude(place))

    def prune(self, days: int) -> int:
        """Delete this library's day files that are more than `days` old. Returns the number of turns."""
        if not 1 <= days <= _MAX_DAYS:
            raise InvalidInput(f"days: give a number from 1 to {_MAX_DAYS}")
        library = self._scope.personal
        count = library.recall.prune(days)
        library.index.purge()
        return count

    def _fresh(self) -> Recall:
        recall = self._scope.personal.recall
        recall.catch_up()
        return recall

    def _libraries(self) -> list[Library]:
        """A conversation can have been in several. What is done in `scratch` touches no other."""
        own = self._scope.personal
        return [own] if own.name == SCRATCH else self._scope.store.libraries()

    def _remove(self, holders: list[Library], remove: Callable[[Recall], int]) -> int:
        # Each library notes it in its own file, which travels with it. The default library's file binds all the
        # others, so it comes last, when they have counted their turns.
        everywhere = self._libraries()
        named = [library for library in dict.fromkeys(holders) if library.name != DEFAULT]
        count = sum(remove(library.recall) for library in named)
        count += sum(remove(library.recall) for library in everywhere if library.name == DEFAULT)
        for library in everywhere:
            count += library.recall.storage.sync()
            library.index.purge()
        return count


def _holds(recall: Recall, workspace: Workspace) -> bool:
    recall.refresh()
    return any(conversation.workspaces for conversation in recall.conversations(workspace.keys))


def _folder_of(host: str, folder: Place | None) -> Path:
    if host not in READERS:
        raise InvalidInput(f"unknown host {host!r}: use {', '.join(READERS)}")
    if folder is None:
        return READERS[host].default_folder()
    if not os.path.isdir(path := Path(folder).expanduser()):
        raise InvalidInput(f"{path} is not a folder")
    return path
