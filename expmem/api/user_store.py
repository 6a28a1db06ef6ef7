"""An end user's store: a whole one of their own, so that no query has to remember to keep users apart."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from expmem.core.store import Store
from expmem.disk.files import store_errors, sync_folder
from expmem.disk.layout import PROJECT, USERS_FOLDER
from expmem.errors import InvalidInput, StoreError
from expmem.model.ids import text_hash
from expmem.workspaces.workspace import Workspace, Workspaces

_NAME_DIGITS = 32
_LEFT_WITHOUT_VECTORS = 200


def user_folder(home: Path, name: str) -> Path:
    """Return a user's folder. A hash suits every file system, keeps "Ada" from "ada", and does not show the name."""
    if not isinstance(name, str) or not name:
        raise InvalidInput("name: give the user's name as text that is not empty")
    return home / USERS_FOLDER / text_hash(name)[-_NAME_DIGITS:]


def without_folder(workspace: Workspace) -> Workspace:
    """Return the workspace by name alone. Its files and its own library are the owner's, and shared by all users."""
    return workspace._replace(root=None)


class _NamedWorkspaces(Workspaces):
    def __init__(self, home: Path, owners: Workspaces) -> None:
        super().__init__(home)
        self._owners = owners

    def resolve(self, place: str | os.PathLike[str]) -> Workspace:
        return without_folder(self._owners.resolve(place))


class UserStore(Store):
    """A store that borrows the owner's settings and model, and has no watcher threads."""

    def __init__(self, owner: Store, folder: Path) -> None:
        super().__init__(folder, owner.log_readers, watch=False, clock=owner.clock, embedder=owner.embedder)
        self.settings = owner.settings
        if self.settings.library == PROJECT:
            self.settings = self.settings.model_copy(update={"library": ""})
        self.workspaces = _NamedWorkspaces(folder, owner.workspaces)

    def embed_written(self) -> None:
        """Give vectors to what was just written. No background process will, and the next search may be weeks away."""
        if self.unembedded and self.embedder.ready():
            with suppress(StoreError):  # the write itself has succeeded
                for library in self.libraries():
                    if written := self.unembedded.get(library.paths.root):
                        library.embed_written()
                        if written[1]:  # earlier turns may have come before the model did
                            library.index.embed_pending("recall", limit=_LEFT_WITHOUT_VECTORS)


def erase_folder(folder: Path) -> bool:
    """Remove a user's store, and say whether there was one. It goes in one step, and repeating finishes the job."""
    doomed = folder.with_suffix(".erasing")
    with store_errors("erase", folder):
        existed = _remove(doomed)
        with suppress(FileNotFoundError):
            folder.rename(doomed)
        if existed := _remove(doomed) or existed:
            sync_folder(folder.parent)
    return existed


def _remove(folder: Path) -> bool:
    existed = False
    while os.path.lexists(folder):
        existed = True
        with suppress(FileNotFoundError):  # another process is removing it too
            shutil.rmtree(folder)
    return existed
