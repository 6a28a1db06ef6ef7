"""`Memory.libraries`."""

from __future__ import annotations

import builtins
from collections.abc import Sequence

from expmem.api.handle import StoreUser
from expmem.libraries import managing
from expmem.libraries.managing import LibraryInfo
from expmem.model.record import Record


class Libraries(StoreUser):
    """`Memory.libraries`: separate sets of records within a store.

    "default" and "scratch" always exist, and "project" is the workspace's own `.expmem/` folder.
    """

    def list(self) -> builtins.list[LibraryInfo]:
        """List the store's libraries, and this workspace's own if it has one.

        Returns:
            The libraries, with "default" first.

        Raises:
            StoreError: The store cannot be read.
        """
        return managing.list_libraries(self._call)

    def create(self, name: str) -> LibraryInfo:
        """Create a library, unless it exists.

        Args:
            name: Lower-case letters, digits, `-` and `_`.

        Returns:
            The new or existing library.

        Raises:
            InvalidInput: The name is invalid, or is "project".

        Example:
            >>> work = memory.libraries.create("work")
            >>> memory.libraries.bind("work")
            >>> memory.add("Invoices go out on the first").library
            'work'
        """
        return managing.create_library(self._call, name)

    def bind(self, name: str | None, *, session_id: str | None = None) -> None:
        """Make this workspace, or one conversation, use a library on this machine.

        Args:
            name: The library. None removes the binding.
            session_id: Bind this conversation instead of the workspace.

        Raises:
            NotFound: There is no such library.
            InvalidInput: The name is invalid, or there is neither a workspace nor a `session_id`.
        """
        managing.bind_library(self._call, name, session_id=session_id)

    def move(self, ids: str | Sequence[str], to: str) -> builtins.list[Record]:
        """Move records to another library, together with those that they superseded. They keep their ids.

        Args:
            ids: One id or several, or unique starts of them.
            to: The library to move them to.

        Returns:
            All records that were moved.

        Raises:
            NotFound: A record or the library does not exist.
            InvalidInput: A record was forgotten in that library, or belongs to another project than that library.
        """
        return managing.move_to_library(self._call, ids, to)

    def init(self) -> LibraryInfo:
        """Create the workspace's own library in `.expmem/`, and trust it. One that already exists gains no trust.

        Returns:
            The project's library.

        Raises:
            InvalidInput: The workspace is no folder on this machine, or its `.expmem` is a file, a link or a store.
        """
        return managing.init_project_library(self._call)

    def trust(self, trusted: bool = True) -> LibraryInfo:
        """Allow or forbid injection from the workspace's own library on this machine.

        Args:
            trusted: False takes the trust back.

        Returns:
            The project's library.

        Raises:
            NotFound: The workspace has no library of its own.
        """
        return managing.trust_project_library(self._call, trusted)
