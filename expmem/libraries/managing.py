"""What a person does with libraries: make them, choose between them, and move records from one to another."""

from __future__ import annotations

import builtins
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from expmem.core.call import Scope
from expmem.core.store import Library
from expmem.disk.files import TEMPORARY, make_folder, write_file
from expmem.disk.layout import DEFAULT, PROJECT, SCRATCH, check_library_name, library_names, project_paths
from expmem.disk.retry import recovering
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


def existing_library(scope: Scope, name: str) -> Library:
    """Unlike `Store.library`, it takes a name that it does not know for a typing error."""
    if check_library_name(name) not in (PROJECT, SCRATCH, *library_names(scope.store.home)):
        raise NotFound(f"no library {name!r}: create it with `expmem library create {name}`")
    return scope.at(library_name=name).library


class Libraries:
    """`Memory.libraries`. `default` and `scratch` always exist, and `project` is the workspace's own `.expmem/`."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def list(self) -> builtins.list[LibraryInfo]:
        """The store's libraries, and this workspace's own if it has one."""
        scope = self._scope
        names = [DEFAULT, *sorted({*library_names(scope.store.home), SCRATCH} - {DEFAULT})]
        libraries = [*map(scope.store.library, names), scope.project]
        return [self._info(library) for library in libraries if library]

    def create(self, name: str) -> LibraryInfo:
        """Make a named library, unless it exists."""
        if name == PROJECT:
            raise InvalidInput(f"{PROJECT!r} names a project's own library: create that with `expmem library init`")
        library = self._scope.store.library(name)
        make_folder(library.paths.archive)
        return self._info(library)

    def bind(self, name: str | None, *, session_id: str | None = None) -> None:
        """Have this workspace, or else one conversation, use a library on this machine. None lifts the binding."""
        scope = self._scope
        bindings = scope.store.bindings
        if name is not None:
            existing_library(scope, name)
        if session_id is not None:
            return bindings.bind("conversation", ContextRequest.parse({"session_id": session_id}).session_id, name)
        if not scope.workspace:
            raise InvalidInput("name the workspace or the conversation to bind")
        for key in scope.keys:  # it may have been bound under an earlier key
            bindings.bind("workspace", key, name if key == scope.workspace.key else None)
        return None

    def move(self, ids: str | Sequence[str], to: str) -> builtins.list[Record]:
        """Move records to another library, with those that they superseded. Returns them all. They keep their ids."""
        target = existing_library(self._scope, to)
        return move_records(self._scope, [ids] if isinstance(ids, str) else ids, target)

    def init(self) -> LibraryInfo:
        """Create the workspace's own `.expmem/`, and trust it. One that is there already gains no trust by this."""
        scope = self._scope
        if not scope.workspace or not scope.workspace.root:
            raise InvalidInput("a project's library needs a workspace that is a folder on this machine")
        folder = project_paths(scope.store.home, scope.workspace.root).root
        if not scope.project:
            if folder == scope.store.home or scope.workspace.root == Path.home().resolve():
                raise InvalidInput(f"{folder} is the place of your own store: run this in a project's folder")
            if folder.exists() or folder.is_symlink():
                raise InvalidInput(f"{folder} cannot be a project's library: it is a file, a link or a whole store")
            scope.store.bindings.trust(folder, scope.workspace.key)
        project = scope.store.library_at(project_paths(scope.store.home, scope.workspace.root))
        if scope.trusts(project) and not (folder / ".gitignore").exists():
            write_file(folder / ".gitignore", f"{TEMPORARY}\n".encode())  # also gives git a file to commit
        return self._info(project)

    def trust(self, trusted: bool = True) -> LibraryInfo:
        """Let the workspace's own library be injected on this machine, or stop that."""
        scope = self._scope
        project = existing_library(scope, PROJECT)
        scope.store.bindings.trust(project.paths.root, scope.keys[0], trusted)
        return self._info(project)

    @recovering
    def _info(self, library: Library) -> LibraryInfo:
        scope = self._scope
        library.archive.refresh()
        bound = [(what, name) for what, name, chosen in scope.store.bindings.all() if chosen == library.name]
        return LibraryInfo(
            name=library.name,
            path=str(library.paths.root),
            records=library.archive.catalogue.select(columns="count(*)")[0][0],
            current=library.name == scope.chosen_name,
            trusted=scope.trusts(library),
            workspaces=[
                key for what, key in bound if what == "workspace" and (key in scope.keys or not library.is_project)
            ],
            conversations=[name for what, name in bound if what == "conversation"],
        )
