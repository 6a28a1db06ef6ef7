"""The remotes that this machine syncs with, and what it last shared with each. They live in local/sync/."""

from contextlib import suppress
from pathlib import Path

from pydantic import Field, ValidationError

from expmem.archive.documents import dump_document, read_document
from expmem.disk.files import store_errors, write_file
from expmem.errors import InvalidInput
from expmem.model.base import Model
from expmem.model.ids import derive_id
from expmem.transfer.git import shown
from expmem.transfer.sync_base import SyncBase


class Remote(Model):
    url: str
    library: str | None = Field(None, description="None stands for every library that has no remote of its own.")
    dialogue: bool = False


class _RemotesFile(Model):
    remotes: list[Remote] = Field(default_factory=list)


class Remotes:
    def __init__(self, home: Path) -> None:
        self._folder = home / "local" / "sync"
        self._path = self._folder / "remotes.json"
        try:
            with store_errors("read", self._path):
                known = _RemotesFile.parse(read_document(self._path) if self._path.exists() else {})
        except InvalidInput as error:
            raise InvalidInput(f"{self._path}: {error}") from None
        self.by_library = {remote.library: remote for remote in known.remotes}

    def remember(self, remote: Remote) -> None:
        remote = remote.changed(url=shown(remote.url))
        if self.by_library.get(remote.library) != remote:
            self.by_library[remote.library] = remote
            write_file(self._path, dump_document(_RemotesFile(remotes=list(self.by_library.values()))))

    def base(self, remote: Remote, library: str) -> SyncBase:
        """Return what the library and the remote last had in common.

        A merge that has lost its base keeps every text all the same.
        """
        with suppress(OSError, ValidationError):
            return SyncBase.model_validate_json(self._base_path(remote, library).read_bytes())
        return SyncBase()

    def save_base(self, remote: Remote, library: str, base: SyncBase) -> None:
        write_file(self._base_path(remote, library), base.model_dump_json().encode())

    def _base_path(self, remote: Remote, library: str) -> Path:
        return self._folder / f"{derive_id(shown(remote.url), library)}.json"
