"""`Memory.transfer`."""

from collections.abc import Sequence

from expmem.core.call import AnyPath, Call
from expmem.transfer import transfers
from expmem.transfer.report import TransferReport


class Transfer:
    """Backups, exports and sync. They deal in whole libraries, with the records of every workspace."""

    def __init__(self, call: Call) -> None:
        self._call = call

    def backup(self, path: AnyPath, *, replace: bool = False) -> TransferReport:
        """Write the whole store, as it is at one moment, to a ZIP file. Other processes may go on writing."""
        return transfers.back_up(self._call, path, replace=replace)

    def export(
        self, path: AnyPath, libraries: Sequence[str] | None = None, *, dialogue: bool = True, replace: bool = False
    ) -> TransferReport:
        """Write some libraries, or else the one in use, to a ZIP file that `restore` takes in."""
        return transfers.export(self._call, path, libraries, dialogue=dialogue, replace=replace)

    def markdown(self, libraries: Sequence[str] | None = None) -> str:
        """The records of some libraries, or else of the one in use, as a page to read. It cannot be restored."""
        return transfers.export_markdown(self._call, libraries)

    def restore(
        self, path: AnyPath, libraries: Sequence[str] | None = None, *, into: str | None = None
    ) -> TransferReport:
        """Merge a backup or an export into this store: all its libraries or some, or one `into` another name.

        Nothing is doubled, later edits stay, and what has been forgotten does not come back.
        """
        return transfers.restore(self._call, path, libraries, into=into)

    def sync(
        self, remote: str | None = None, *, library: str | None = None, dialogue: bool | None = None
    ) -> TransferReport:
        """Merge with a git remote both ways, or else with each one that has been used before.

        With `library`, the remote is for that library alone. `dialogue` sends and takes day files too. The remote
        and that choice are remembered. Forgetting removes a record from the remote's files, not from its history.
        """
        return transfers.sync(self._call, remote, library=library, dialogue=dialogue)
