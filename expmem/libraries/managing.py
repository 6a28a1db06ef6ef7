"""What a person does with libraries: make them, choose between them, and move records from one to another."""

from __future__ import annotations

import builtins
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from expmem.core.call import Call
from expmem.core.store import Library
from expmem.disk.files import TEMPORARY, make_folder, write_file
from expmem.disk.layout import DEFAULT, PROJECT, SCRATCH, check_library_name, library_names, project_paths
from expmem.disk.retry import retry_on_damaged_cache
from expmem.errors import InvalidInput, NotFound
from expmem.libraries.moving import move_records
from expmem.model.base import Model
from expmem.model.record import Record
from expmem.records.requests import ContextRequest


class LibraryInfo(Model):
    name: str
    path: str
    records: int
    current: bool = Field(description="New records go here.")
    trusted: bool = Field(description="False for a project's library that is not injected yet.")
    workspaces: list[str] = Field(description="The keys of the workspaces that are bound to it.")
    conversations: list[str] = Field(description="The ids of the conversations that are bound to it.")


def existing_library(call: Call, name: str) -> Library:
    """Unlike `Store.library`, it takes a name that it does not know for a typing error."""
    if check_library_name(name) not in (PROJECT, SCRATCH, *library_names(call.store.home)):
        raise NotFound(f"no library {name!r}: create it with `expmem library create {name}`")
    return call.at(library_name=name).library


class Libraries:
    """`Memory.libraries`. `default` and `scratch` always exist, and `project` is the workspace's own `.expmem/`."""

    def __init__(self, call: Call) -> None:
        self._call = call

    def list(self) -> builtins.list[LibraryInfo]:
        """The store's libraries, and this workspace's own if it has one."""
        call = self._call
        names = [DEFAULT, *sorted({*library_names(call.store.home), SCRATCH} - {DEFAULT})]
        libraries = [*map(call.store.library, names), call.project]
        return [self._info(library) for library in libraries if library]

    def create(self, name: str) -> LibraryInfo:
        """Make a named library, unless it exists."""
        if name == PROJECT:
            raise InvalidInput(f"{PROJECT!r} names a project's own library: create that with `expmem library init`")
        library = self._call.store.library(name)
        make_folder(library.paths.archive)
        return self._info(library)

    def bind(self, name: str | None, *, session_id: str | None = None) -> None:
        """Have this workspace, or else one conversation, use a library on this machine. None lifts the binding."""
        call = self._call
        bindings = call.store.bindings
        if name is not None:
            existing_library(call, name)
        if session_id is not None:
            return bindings.bind("conversation", ContextRequest.parse({"session_id": session_id}).session_id, name)
        if not call.workspace:
            raise InvalidInput("name the workspace or the conversation to bind")
        for key in call.keys:  # it may have been bound under an earlier key
            bindings.bind("workspace", key, name if key == call.workspace.key else None)
        return None

    def move(self, ids: str | Sequence[str], to: str) -> builtins.list[Record]:
        """Move records to another library, with those that they superseded. Returns them all. They keep their ids."""
        target = existing_library(self._call, to)
        return move_records(self._call, [ids] if isinstance(ids, str) else ids, target)

    def init(self) -> LibraryInfo:
        """Create the workspace's own `.expmem/`, and trust it. One that is there already gains no trust by this."""
        call = self._call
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
        return self._info(project)

    def trust(self, trusted: bool = True) -> LibraryInfo:
        """Let the workspace's own library be injected on this machine, or stop that."""
        call = self._call
        project = existing_library(call, PROJECT)
        call.store.bindings.trust(project.paths.root, call.keys[0], trusted)
        return self._info(project)

    @retry_on_damaged_cache
    def _info(self, library: Library) -> LibraryInfo:
        call = self._call
        library.archive.refresh()
        bound = [(what, name) for what, name, chosen in call.store.bindings.all() if chosen == library.name]
        return LibraryInfo(
            name=library.name,
            path=str(library.paths.root),
            records=library.archive.catalogue.select(columns="count(*)")[0][0],
            current=library.name == call.chosen_name,
            trusted=call.trusts(library),
            workspaces=[
                key for what, key in bound if what == "workspace" and (key in call.keys or not library.is_project)
            ],
            conversations=[name for what, name in bound if what == "conversation"],
        )
