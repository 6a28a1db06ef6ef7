"""What a person does with Recall as a whole: fill it, look through it, and take things out of it."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from expmem.conversations.side_indexer import SideIndexer
from expmem.core.call import ALL_WORKSPACES, Place, Scope
from expmem.core.store import Library
from expmem.disk.layout import DEFAULT, SCRATCH
from expmem.disk.retry import recovering
from expmem.disk.sync_scratch import remove_sync_leftovers
from expmem.errors import InvalidInput, NotFound
from expmem.model.turn import Conversation, Turn
from expmem.recall.backfill import BackfillReport, backfill
from expmem.recall.readers import READERS
from expmem.recall.recall import Recall
from expmem.workspaces.workspace import Workspace

_MAX_DAYS = 36_500
_SHORTEST_PREFIX = 8


class History:
    """`Memory.recall`. A `workspace` is a folder, a key, or "*" for all; left out, it is the memory's own."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    @recovering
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

        with SideIndexer(scope.store.home) as indexer:
            only = scope.keys_for(workspace)
            report = backfill(folders, route, scope.store.workspaces, only, progress, indexer.keep_up)
        for library in libraries.values():
            library.recall.storage.drop_deleted_logs()
            library.index.catch_up("recall")
        return report

    @recovering
    def conversations(self, *, workspace: Place | None = None, limit: int | None = None) -> list[Conversation]:
        """Newest first."""
        return self._fresh().conversations(self._scope.keys_for(workspace), limit)

    @recovering
    def turns(self, session_id: str, *, workspace: Place | None = None) -> list[Turn]:
        """One conversation, in order."""
        return self._fresh().turns(session_id, keys=self._scope.keys_for(workspace))

    @recovering
    def forget(self, session_id: str, *, dry_run: bool = False) -> int:
        """Remove a conversation and its subagents for good. Returns the number of turns."""
        holders = [library for library in _libraries(self._scope) if library.recall.knows(session_id)]
        if not holders:
            raise _no_conversation(session_id)
        if dry_run:
            return sum(library.recall.forget(session_id, dry_run=True) for library in holders)
        return self._remove(holders, lambda recall: recall.forget(session_id))

    @recovering
    def exclude(self, workspace: Place | None = None, *, dry_run: bool = False) -> int:
        """Remove a workspace's conversations, and keep no more of them. Returns the number of turns."""
        if not (place := self._scope.at(workspace=workspace).workspace):
            raise InvalidInput("name the one workspace to exclude")
        counts = {library: library.recall.exclude(place, dry_run=True) for library in _libraries(self._scope)}
        if dry_run:
            return sum(counts.values())
        holders = [library for library, count in counts.items() if count]
        return self._remove([self._scope.personal, *holders], lambda recall: recall.exclude(place))

    @recovering
    def prune(self, days: int, *, dry_run: bool = False) -> int:
        """Delete this library's day files that are more than `days` old. Returns the number of turns."""
        if not 1 <= days <= _MAX_DAYS:
            raise InvalidInput(f"days: give a number from 1 to {_MAX_DAYS}")
        library = self._scope.personal
        count = library.recall.prune(days, dry_run=dry_run)
        if not dry_run:
            self._purge([library])
        return count

    def _fresh(self) -> Recall:
        recall = self._scope.personal.recall
        recall.catch_up()
        return recall

    def _remove(self, holders: list[Library], remove: Callable[[Recall], int]) -> int:
        # Each library notes it in its own file, which travels with it. The default library's file binds all the
        # others, so it comes last, when they have counted their turns.
        everywhere = _libraries(self._scope)
        named = [library for library in dict.fromkeys(holders) if library.name != DEFAULT]
        count = sum(remove(library.recall) for library in named)
        count += sum(remove(library.recall) for library in everywhere if library.name == DEFAULT)
        count += sum(library.recall.storage.sync() for library in everywhere)
        self._purge(everywhere)
        return count

    def _purge(self, libraries: list[Library]) -> None:
        for library in libraries:
            library.index.purge()
        remove_sync_leftovers(self._scope.store.home)


@recovering
def whole_id(scope: Scope, name: str) -> str:
    """The id of the one conversation that is called so, or whose id starts so."""
    recalls = [library.recall for library in _libraries(scope)]
    for recall in recalls:
        recall.catch_up()
    if any(recall.knows(name) for recall in recalls):
        return name
    found = {each.session_id for recall in recalls for each in recall.conversations(prefix=name)}
    if len(name) < _SHORTEST_PREFIX or not found:
        raise _no_conversation(name)
    if len(found) > 1:
        raise InvalidInput(f"{name} is the start of {len(found)} conversations' ids: give more of it")
    return found.pop()


def _no_conversation(name: str) -> NotFound:
    return NotFound(f"no conversation {name[:80]!r}: `expmem recall list` gives the ids")


def _libraries(scope: Scope) -> list[Library]:
    """A conversation can have been in several. What is done in `scratch` touches no other."""
    own = scope.personal
    return [own] if own.name == SCRATCH else list(dict.fromkeys([own, *scope.store.libraries()]))


def _folder_of(host: str, folder: Place | None) -> Path:
    if host not in READERS:
        raise InvalidInput(f"unknown host {host!r}: use {', '.join(READERS)}")
    if folder is None:
        return READERS[host].default_folder()
    if not os.path.isdir(path := Path(folder).expanduser()):
        raise InvalidInput(f"{path} is not a folder")
    return path
