"""`Memory.libraries`."""

from __future__ import annotations

import builtins
from collections.abc import Sequence

from expmem.core.call import Call
from expmem.libraries import managing
from expmem.libraries.managing import LibraryInfo
from expmem.model.record import Record


class Libraries:
    """`default` and `scratch` always exist, and `project` is the workspace's own `.expmem/`."""

    def __init__(self, call: Call) -> None:
        self._call = call

    def list(self) -> builtins.list[LibraryInfo]:
        """The store's libraries, and this workspace's own if it has one."""
        return managing.list_libraries(self._call)

    def create(self, name: str) -> LibraryInfo:
        """Make a named library, unless it exists."""
        return managing.create_library(self._call, name)

    def bind(self, name: str | None, *, session_id: str | None = None) -> None:
        """Have this workspace, or else one conversation, use a library on this machine. None lifts the binding."""
        managing.bind_library(self._call, name, session_id=session_id)

    def move(self, ids: str | Sequence[str], to: str) -> builtins.list[Record]:
        """Move records to another library, with those that they superseded. Returns them all. They keep their ids."""
        return managing.move_to_library(self._call, ids, to)

    def init(self) -> LibraryInfo:
        """Create the workspace's own `.expmem/`, and trust it. One that is there already gains no trust by this."""
        return managing.init_project_library(self._call)

    def trust(self, trusted: bool = True) -> LibraryInfo:
        """Let the workspace's own library be injected on this machine, or stop that."""
        return managing.trust_project_library(self._call, trusted)
