"""`Memory.transfer`."""

from collections.abc import Sequence

from expmem.api.handle import StoreUser
from expmem.core.call import AnyPath
from expmem.transfer import transfers
from expmem.transfer.report import TransferReport


class Transfer(StoreUser):
    """`Memory.transfer`: backup, export and sync of whole libraries, with the records of every workspace."""

    def backup(self, path: AnyPath, *, replace: bool = False) -> TransferReport:
        """Write the whole store, as it is at one moment, to a ZIP file. Other processes may go on writing.

        Args:
            path: The file to write, outside the store.
            replace: Overwrite the file if it exists.

        Returns:
            A report whose `sent` counts what was written.

        Raises:
            InvalidInput: The path is inside the store, is a folder, or exists and `replace` is False.

        Example:
            >>> record = memory.add("Backups run at night")
            >>> memory.transfer.backup("memory.zip").sent.added
            1
            >>> with Memory("another-store") as other:
            ...     other.transfer.restore("memory.zip").received.added
            1
        """
        return transfers.back_up(self._call, path, replace=replace)

    def export(
        self, path: AnyPath, libraries: Sequence[str] | None = None, *, dialogue: bool = True, replace: bool = False
    ) -> TransferReport:
        """Write some libraries to a ZIP file that `restore` reads.

        Args:
            path: The file to write, outside the store.
            libraries: The libraries' names. None is the library in use.
            dialogue: Include the conversations.
            replace: Overwrite the file if it exists.

        Returns:
            A report whose `sent` counts what was written.

        Raises:
            NotFound: A library does not exist.
            InvalidInput: The path is refused as by `backup`, or a library is a project's.
        """
        return transfers.export(self._call, path, libraries, dialogue=dialogue, replace=replace)

    def markdown(self, libraries: Sequence[str] | None = None) -> str:
        """Render the records of some libraries as a page to read. It cannot be restored.

        Args:
            libraries: The libraries' names. None is the library in use.

        Returns:
            The Markdown text.

        Raises:
            NotFound: A library does not exist.
        """
        return transfers.export_markdown(self._call, libraries)

    def restore(
        self, path: AnyPath, libraries: Sequence[str] | None = None, *, into: str | None = None
    ) -> TransferReport:
        """Merge a backup or an export into this store.

        No record is doubled, later edits stay, and what has been forgotten does not come back.

        Args:
            path: The ZIP file.
            libraries: The libraries to take from it. None is all.
            into: Merge the one chosen library into the library of this name.

        Returns:
            A report whose `received` counts what changed here, and whose `conflicts` need a decision.

        Raises:
            NotFound: The file holds no library of a given name.
            InvalidInput: The file is damaged or is no backup or export, or `into` is given for several libraries.
        """
        return transfers.restore(self._call, path, libraries, into=into)

    def sync(
        self, remote: str | None = None, *, library: str | None = None, dialogue: bool | None = None
    ) -> TransferReport:
        """Merge with a git remote in both directions.

        Forgetting a record removes it from the remote's files, but not from the remote's history.

        Args:
            remote: A git URL or folder, which is remembered. None is each remote that has been used before.
            library: Use the remote for this library alone.
            dialogue: Whether conversations are synced too, which is remembered. None keeps the choice, at first no.

        Returns:
            A report of what was `sent` and `received`, and of the `conflicts` that need a decision.

        Raises:
            InvalidInput: No remote is known, the remote holds other files, or the library is never synced.
            NotFound: The library exists neither here nor at the remote.
            StoreError: git is missing, or cannot reach the remote.
        """
        return transfers.sync(self._call, remote, library=library, dialogue=dialogue)
