"""What a person does with Recall as a whole: fill it, look through it, and take things out of it."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from expmem.conversations.side_indexer import SideIndexer
from expmem.core.call import ALL_WORKSPACES, AnyPath, Call
from expmem.core.store import Library
from expmem.disk.layout import DEFAULT, SCRATCH
from expmem.disk.retry import retry_on_damaged_cache
from expmem.disk.sync_scratch import remove_sync_leftovers
from expmem.errors import InvalidInput, NotFound
from expmem.model.turn import Conversation, Turn
from expmem.recall.backfill import BackfillReport, backfill
from expmem.recall.readers import READERS
from expmem.recall.recall import LibraryRecall
from expmem.workspaces.workspace import Workspace

_MAX_DAYS = 36_500
_SHORTEST_PREFIX = 8


class History:
    """`Memory.recall`. A `workspace` is a folder, a key, or "*" for all; left out, it is the memory's own."""

    def __init__(self, call: Call) -> None:
        self._call = call

    @retry_on_damaged_cache
    def backfill(
        self,
        hosts: Mapping[str, AnyPath | None] | None = None,
        *,
        workspace: AnyPath | None = ALL_WORKSPACES,
        progress: Callable[[int, int], object] | None = None,
    ) -> BackfillReport:
        """Take in the logs of some hosts, or of all. Each host maps to its folder, or to None for the usual one."""
        call = self._call
        folders = {host: _folder_of(host, folder) for host, folder in (hosts or dict.fromkeys(READERS)).items()}
        libraries = {call.personal.name: call.personal}

        def route(session_id: str, place: Workspace) -> LibraryRecall:
            # A binding says where a conversation belongs, whichever library this call was made in.
            bound = call.store.bindings.library_for(session_id, place.keys)
            library = call.at(workspace=place, session_id=session_id, library_name=bound or call.library_name).personal
            return libraries.setdefault(library.name, library).recall

        with SideIndexer(call.store.home) as indexer:
            only = call.keys_for(workspace)
            report = backfill(folders, route, call.store.workspaces, only, progress, indexer.keep_up)
        for library in libraries.values():
            library.recall.storage.drop_deleted_logs()
            library.index.catch_up("recall")
        return report

    @retry_on_damaged_cache
    def conversations(self, *, workspace: AnyPath | None = None, limit: int | None = None) -> list[Conversation]:
        """Newest first."""
        return self._fresh().conversations(self._call.keys_for(workspace), limit)

    @retry_on_damaged_cache
    def turns(self, session_id: str, *, workspace: AnyPath | None = None) -> list[Turn]:
        """One conversation, in order."""
        return self._fresh().turns(session_id, keys=self._call.keys_for(workspace))

    @retry_on_damaged_cache
    def forget(self, session_id: str, *, dry_run: bool = False) -> int:
        """Remove a conversation and its subagents for good. Returns the number of turns."""
        holders = [library for library in _libraries(self._call) if library.recall.knows(session_id)]
        if not holders:
            raise _no_conversation(session_id)
        if dry_run:
            return sum(library.recall.forget(session_id, dry_run=True) for library in holders)
        return self._remove(holders, lambda recall: recall.forget(session_id))

    @retry_on_damaged_cache
    def exclude(self, workspace: AnyPath | None = None, *, dry_run: bool = False) -> int:
        """Remove a workspace's conversations, and keep no more of them. Returns the number of turns."""
        if not (place := self._call.at(workspace=workspace).workspace):
            raise InvalidInput("name the one workspace to exclude")
        counts = {library: library.recall.exclude(place, dry_run=True) for library in _libraries(self._call)}
        if dry_run:
            return sum(counts.values())
        holders = [library for library, count in counts.items() if count]
        return self._remove([self._call.personal, *holders], lambda recall: recall.exclude(place))

    @retry_on_damaged_cache
    def prune(self, days: int, *, dry_run: bool = False) -> int:
        """Delete this library's day files that are more than `days` old. Returns the number of turns."""
        if not 1 <= days <= _MAX_DAYS:
            raise InvalidInput(f"days: give a number from 1 to {_MAX_DAYS}")
        library = self._call.personal
        count = library.recall.prune(days, dry_run=dry_run)
        if not dry_run:
            self._purge([library])
        return count

    def _fresh(self) -> LibraryRecall:
        recall = self._call.personal.recall
        recall.catch_up()
        return recall

    def _remove(self, holders: list[Library], remove: Callable[[LibraryRecall], int]) -> int:
        # Each library notes it in its own file, which travels with it. The default library's file binds all the
        # others, so it comes last, when they have counted their turns.
        everywhere = _libraries(self._call)
        named = [library for library in dict.fromkeys(holders) if library.name != DEFAULT]
        count = sum(remove(library.recall) for library in named)
        count += sum(remove(library.recall) for library in everywhere if library.name == DEFAULT)
        count += sum(library.recall.storage.sync() for library in everywhere)
        self._purge(everywhere)
        return count

    def _purge(self, libraries: list[Library]) -> None:
        for library in libraries:
            library.index.purge()
        remove_sync_leftovers(self._call.store.home)


@retry_on_damaged_cache
def whole_id(call: Call, name: str) -> str:
    """The id of the one conversation that is called so, or whose id starts so."""
    recalls = [library.recall for library in _libraries(call)]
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


def _libraries(call: Call) -> list[Library]:
    """A conversation can have been in several. What is done in `scratch` touches no other."""
    own = call.personal
    return [own] if own.name == SCRATCH else list(dict.fromkeys([own, *call.store.libraries()]))


def _folder_of(host: str, folder: AnyPath | None) -> Path:
    if host not in READERS:
        raise InvalidInput(f"unknown host {host!r}: use {', '.join(READERS)}")
    if folder is None:
        return READERS[host].default_folder()
    if not os.path.isdir(path := Path(folder).expanduser()):
        raise InvalidInput(f"{path} is not a folder")
    return path
