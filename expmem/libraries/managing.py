"""What a person does with libraries: make them, choose between them, and move records from one to another."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from expmem.core.call import Call
from expmem.core.store import Library
from expmem.disk.files import TEMPORARY, make_folder, write_file
from expmem.disk.layout import DEFAULT, PROJECT, SCRATCH, library_names, project_paths
from expmem.disk.retry import retry_on_damaged_cache
from expmem.errors import InvalidInput
from expmem.libraries.moving import move_records
from expmem.model.base import Model
from expmem.model.record import Record
from expmem.records.requests import ContextRequest


class LibraryInfo(Model):
    """A library's name, folder and number of records, and what is bound to it."""

    name: str
    path: str
    records: int
    current: bool = Field(description="New records go here.")
    trusted: bool = Field(description="False for a project's library that is not injected yet.")
    workspaces: list[str] = Field(description="The keys of the workspaces that are bound to it.")
    conversations: list[str] = Field(description="The ids of the conversations that are bound to it.")


def list_libraries(call: Call) -> list[LibraryInfo]:
    """Return the store's libraries, and this workspace's own if it has one."""
    names = [DEFAULT, *sorted({*library_names(call.store.home), SCRATCH} - {DEFAULT})]
    libraries = [*map(call.store.library, names), call.project]
    return [_info(call, library) for library in libraries if library]


def create_library(call: Call, name: str) -> LibraryInfo:
    """Make a named library, unless it exists."""
    if name == PROJECT:
        raise InvalidInput(f"{PROJECT!r} names a project's own library: create that with `expmem library init`")
    library = call.store.library(name)
    make_folder(library.paths.archive)
    return _info(call, library)


def bind_library(call: Call, name: str | None, *, session_id: str | None = None) -> None:
    """Have this workspace, or else one conversation, use a library on this machine. None lifts the binding."""
    bindings = call.store.bindings
    if name is not None:
        call.existing_library(name)
    if session_id is not None:
        return bindings.bind("conversation", ContextRequest.parse({"session_id": session_id}).session_id, name)
    if not call.workspace:
        raise InvalidInput("name the workspace or the conversation to bind")
    for key in call.store.workspaces.checkouts.unshared(call.keys):  # it may have been bound under an earlier key
        bindings.bind("workspace", key, name if key == call.workspace.key else None)
    return None


def move_to_library(call: Call, ids: str | Sequence[str], to: str) -> list[Record]:
    """Move records to another library, with those that they superseded. Returns them all. They keep their ids."""
    target = call.existing_library(to)
    return move_records(call, [ids] if isinstance(ids, str) else ids, target)


def init_project_library(call: Call) -> LibraryInfo:
    """Create the workspace's own `.expmem/`, and trust it. One that is there already gains no trust by this."""
    if not call.workspace or not call.workspace.root:
        raise InvalidInput("a project's library needs a workspace that is a folder on this machine")
    folder = project_paths(call.store.home, call.workspace.root).root
    if not call.project:
        if folder == call.store.home or call.workspace.root == Path.home().resolve():
            raise InvalidInput(f"{folder} is the place of your own store: run this in a project's folder")
        if folder.exists() or folder.is_symlink():
            raise InvalidInput(f"{folder} cannot be a project's library: it is a file, a link or a whole store")
        call.store.bindings.trust(folder, call.workspace.key)
    project = call.store.library_at(project_paths(call.store.home, call.workspace.root))
    if call.trusts(project) and not (folder / ".gitignore").exists():
        write_file(folder / ".gitignore", f"{TEMPORARY}\n".encode())  # also gives git a file to commit
    return _info(call, project)


def trust_project_library(call: Call, trusted: bool = True) -> LibraryInfo:
    """Let the workspace's own library be injected on this machine, or stop that."""
    project = call.existing_library(PROJECT)
    call.store.bindings.trust(project.paths.root, call.keys[0], trusted)
    return _info(call, project)


@retry_on_damaged_cache
def _info(call: Call, library: Library) -> LibraryInfo:
    library.archive.refresh()
    bound = [(what, name) for what, name, chosen in call.store.bindings.all() if chosen == library.name]
    return LibraryInfo(
        name=library.name,
        path=str(library.paths.root),
        records=library.archive.catalogue.count(),
        current=library.name == call.chosen_name,
        trusted=call.trusts(library),
        workspaces=[key for what, key in bound if what == "workspace" and (key in call.keys or not library.is_project)],
        conversations=[name for what, name in bound if what == "conversation"],
    )
