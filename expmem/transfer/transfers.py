"""The five transfers that a person can ask for: backup, export, Markdown, restore and sync."""

from collections.abc import Sequence
from pathlib import Path

from expmem.core.call import AnyPath, Call
from expmem.core.store import Library
from expmem.disk.layout import USERS_FOLDER
from expmem.disk.retry import retry_on_damaged_cache
from expmem.transfer.backup import check_destination, restore_zip, write_zip
from expmem.transfer.markdown import as_markdown
from expmem.transfer.report import TransferReport
from expmem.transfer.sync import sync_store


@retry_on_damaged_cache
def back_up(call: Call, path: AnyPath, *, replace: bool = False) -> TransferReport:
    """Write the whole store, as it is at one moment, to a ZIP file. Other processes may go on writing."""
    file = check_destination(call, Path(path), replace=replace)
    report = write_zip(call, file, call.store.libraries(), with_dialogue=True, is_backup=True)
    if any((users := call.store.home / USERS_FOLDER).glob("*")):
        report.warn(f"the end users' stores in {users} are not in this backup: back up each, or copy that folder")
    return report


@retry_on_damaged_cache
def export(
    call: Call, path: AnyPath, libraries: Sequence[str] | None = None, *, dialogue: bool = True, replace: bool = False
) -> TransferReport:
    """Write some libraries, or else the one in use, to a ZIP file that `restore` takes in."""
    file = check_destination(call, Path(path), replace=replace)
    return write_zip(call, file, _named(call, libraries), with_dialogue=dialogue, is_backup=False)


@retry_on_damaged_cache
def export_markdown(call: Call, libraries: Sequence[str] | None = None) -> str:
    """Return the records of some libraries, or else of the one in use, as a page to read. It cannot be restored."""
    return as_markdown(call, _named(call, libraries))


@retry_on_damaged_cache
def restore(
    call: Call, path: AnyPath, libraries: Sequence[str] | None = None, *, into: str | None = None
) -> TransferReport:
    """Merge a backup or an export into this store: all its libraries or some, or one `into` another name.

    Nothing is doubled, later edits stay, and what has been forgotten does not come back.
    """
    return restore_zip(call, Path(path).expanduser(), _listed(libraries), into)


@retry_on_damaged_cache
def sync(
    call: Call, remote: str | None = None, *, library: str | None = None, dialogue: bool | None = None
) -> TransferReport:
    """Merge with a git remote both ways, or else with each one that has been used before.

    With `library`, the remote is for that library alone. `dialogue` sends and takes day files too. The remote
    and that choice are remembered. Forgetting removes a record from the remote's files, not from its history.
    """
    return sync_store(call, remote, library, dialogue)


def _named(call: Call, libraries: Sequence[str] | None) -> list[Library]:
    names = _listed(libraries) or [call.chosen_name]
    return [call.existing_library(name) for name in dict.fromkeys(names)]


def _listed(names: Sequence[str] | None) -> Sequence[str] | None:
    return [names] if isinstance(names, str) else names
