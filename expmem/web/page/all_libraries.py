"""The libraries on this machine, and which of them holds a record that a link names."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from expmem.core.call import Call
from expmem.core.store import Library
from expmem.disk.layout import DEFAULT, find_project
from expmem.errors import NotFound
from expmem.records.reading import locate


def each_library(call: Call) -> dict[Library, Call]:
    """Return every library, the projects' own too, with a call that reads it. The call's own come first."""
    found: dict[Library, Call] = {}
    for candidate in everywhere(call):
        for library in candidate.libraries():
            found.setdefault(library, candidate)
    return found


def everywhere(call: Call) -> Iterator[Call]:
    """Yield a call in each personal library, then in each project known here that has a library of its own."""
    yield from in_each_library(call)
    store = call.store
    checkouts = map(Path, store.workspaces.checkouts.paths())
    for folder in dict.fromkeys([*checkouts, *(own.parent for own in store.bindings.trusted_folders())]):
        if find_project(store.home, folder):
            yield call.at(workspace=folder, library_name=DEFAULT)


def in_each_library(call: Call) -> list[Call]:
    """Return this call, then the same in each other library: a link can lead out of the one that is on show."""
    others = [library.name for library in call.store.libraries() if library is not call.personal]
    return [call, *(call.at(library_name=name) for name in others)]


def call_for_record(call: Call, record_id: str) -> Call:
    """Return the call in which the record's own library and workspace are at hand, to check its anchors and its key."""
    for candidate in everywhere(call):
        with suppress(NotFound):
            library, whole_id = locate(candidate, record_id)
            record = library.archive.view(whole_id)
            if not record or library.is_project or not set(record.workspaces).isdisjoint(candidate.keys):
                return candidate
            return candidate.at(workspace=next(iter(record.workspaces), None), library_name=library.name)
    locate(call, record_id)  # for its message, which tells a forgotten record from an unknown one
    return call
