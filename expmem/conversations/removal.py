"""Takes conversations out of Recall for good: one, those of a workspace, or the old ones."""

from collections.abc import Callable

from expmem.conversations.listing import libraries_to_search, no_conversation
from expmem.core.call import AnyPath, Call
from expmem.core.sent import erase_forgotten
from expmem.core.store import Library
from expmem.disk.layout import DEFAULT
from expmem.disk.retry import retry_on_damaged_cache
from expmem.disk.sync_scratch import remove_sync_leftovers
from expmem.errors import InvalidInput
from expmem.recall.recall import LibraryRecall
from expmem.records.new_lessons import forgetting_their_lessons, unreviewed_lessons

_MAX_DAYS = 36_500


@retry_on_damaged_cache
def forget_conversation(call: Call, session_id: str, *, dry_run: bool = False) -> int:
    """Remove a conversation and its subagents for good. Returns the number of turns."""
    holders = [library for library in libraries_to_search(call) if library.recall.knows(session_id)]
    if not holders and call.store.conversation_states.get(session_id):  # it was told things, but its turns are not kept
        holders = [call.personal]
    if not holders:
        raise no_conversation(session_id)
    if dry_run:
        return sum(library.recall.forget(session_id, dry_run=True) for library in holders)
    return _remove(call, holders, lambda recall: recall.forget(session_id))


@retry_on_damaged_cache
def exclude_workspace(call: Call, workspace: AnyPath | None = None, *, dry_run: bool = False) -> int:
    """Remove a workspace's conversations, and keep no more of them. Returns the number of turns."""
    if not (place := call.at(workspace=workspace).workspace):
        raise InvalidInput("name the one workspace to exclude")
    counts = {library: library.recall.exclude(place, dry_run=True) for library in libraries_to_search(call)}
    if dry_run:
        return sum(counts.values())
    holders = [library for library, count in counts.items() if count]
    return _remove(call, [call.personal, *holders], lambda recall: recall.exclude(place))


@retry_on_damaged_cache
def prune_day_files(call: Call, days: int, *, dry_run: bool = False) -> int:
    """Delete this library's day files that are more than `days` old. Returns the number of turns."""
    if not 1 <= days <= _MAX_DAYS:
        raise InvalidInput(f"days: give a number from 1 to {_MAX_DAYS}")
    library = call.personal
    count = library.recall.prune(days, dry_run=dry_run)
    if not dry_run:
        _erase_from_caches(call, [library])
    return count


def files_to_check(call: Call) -> list[str]:
    """Return the warnings about Recall's files in every library. Such a file may still hold what was removed."""
    return list(dict.fromkeys(text for library in libraries_to_search(call) for text in library.recall.warnings()))


def count_unreviewed_lessons(call: Call) -> int:
    return sum(len(unreviewed_lessons(library)) for library in libraries_to_search(call))


def _remove(call: Call, holders: list[Library], remove: Callable[[LibraryRecall], int]) -> int:
    # Each library notes it in its own file, which travels with it. The default library's file binds all the
    # others, so it comes last, when they have counted their turns.
    everywhere = libraries_to_search(call)
    named = [library for library in dict.fromkeys(holders) if library.name != DEFAULT]
    with forgetting_their_lessons(call, everywhere):
        count = sum(remove(library.recall) for library in named)
        count += sum(remove(library.recall) for library in everywhere if library.name == DEFAULT)
        count += sum(library.recall.storage.sync() for library in everywhere)
    _erase_from_caches(call, everywhere)
    return count


def _erase_from_caches(call: Call, libraries: list[Library]) -> None:
    for library in libraries:
        library.index.purge()
        erase_forgotten(call.store, library)
    remove_sync_leftovers(call.store.home)
