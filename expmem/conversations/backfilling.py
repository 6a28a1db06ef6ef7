"""Takes the logs that hosts have already written into Recall, each in the library that it belongs to."""

import gc
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from expmem.conversations.side_indexer import SideIndexer
from expmem.core.call import AnyPath, Call
from expmem.disk.retry import retry_on_damaged_cache
from expmem.errors import InvalidInput
from expmem.recall.backfill import BackfillReport, backfill
from expmem.recall.log_reader import LogReaders
from expmem.recall.recall import LibraryRecall
from expmem.workspaces.keys import ALL_WORKSPACES
from expmem.workspaces.workspace import Workspace


@retry_on_damaged_cache
def backfill_logs(
    call: Call,
    hosts: Mapping[str, AnyPath | None] | None = None,
    *,
    workspace: AnyPath | None = ALL_WORKSPACES,
    progress: Callable[[int, int], object] | None = None,
    since: datetime | None = None,
) -> BackfillReport:
    """Take in the logs of some hosts, or of all. Each host maps to its folder, or to None for the usual one."""
    readers = call.store.log_readers()
    folders = {host: _folder_of(readers, host, folder) for host, folder in (hosts or dict.fromkeys(readers)).items()}
    libraries = {call.personal.name: call.personal}
    by_binding: dict[str | None, LibraryRecall] = {}

    def route(session_id: str, place: Workspace) -> LibraryRecall:
        # A binding says where a conversation belongs, whichever library this call was made in.
        bindings = call.store.bindings
        bound = bindings.library_for(session_id, ()) or bindings.library_for(None, place.keys)
        if bound not in by_binding:
            library = call.at(workspace=place, session_id=session_id, library_name=bound or call.library_name).personal
            by_binding[bound] = libraries.setdefault(library.name, library).recall
        return by_binding[bound]

    with _collector_paused(), SideIndexer(call.store.home) as indexer:
        only = call.keys_for(workspace)
        report = backfill(readers, folders, route, call.store.workspaces, only, progress, indexer.keep_up, since)
        indexer.finish()
        indexes = [library.index for library in libraries.values()]  # their modules load while the indexer finishes
    for library, index in zip(libraries.values(), indexes, strict=True):
        library.recall.storage.drop_deleted_logs()
        index.catch_up("recall")
    return report


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Reading logs makes millions of objects and no cycles. Looking for some would take a twentieth of its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _folder_of(readers: LogReaders, host: str, folder: AnyPath | None) -> Path:
    if host not in readers:
        raise InvalidInput(f"unknown host {host!r}: use {', '.join(readers)}")
    if folder is None:
        return readers[host].default_folder()
    if not os.path.isdir(path := Path(folder).expanduser()):
        raise InvalidInput(f"{path} is not a folder")
    return path
