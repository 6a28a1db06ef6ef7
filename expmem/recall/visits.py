"""The workspaces that a conversation has worked in. Their exclusions and bindings follow it wherever it goes next."""

from collections.abc import Callable, Sequence
from pathlib import Path

from expmem.disk.database import asked_once
from expmem.recall.log_reader import Header
from expmem.workspaces.bindings import Bindings
from expmem.workspaces.keys import is_windows_path, path_key
from expmem.workspaces.workspace import Workspace, Workspaces


def is_full_path(folder: str) -> bool:
    return "\0" not in folder and (folder.startswith("/") or is_windows_path(folder))


def workspace_of(header: Header, path: Path, workspaces: Workspaces) -> Workspace:
    """Return a log's workspace. A log that names no folder gets a workspace of its own: unresolved is not global."""
    if is_full_path(header.cwd):
        place = (header.cwd, header.remote)
        return asked_once(("workspace", workspaces, *place), lambda: workspaces.resolve_past(*place))
    return Workspace(key := path_key(str(path.parent)), (key,))


class Visits:
    """Notes which workspaces each conversation enters, and says when that bars it from a library."""

    def __init__(
        self, workspaces: Workspaces, bindings: Bindings, is_excluded: Callable[[Sequence[str]], object]
    ) -> None:
        self._workspaces = workspaces
        self._bindings = bindings
        self._is_excluded = is_excluded

    def note_start(self, header: Header, workspace: Workspace) -> None:
        """Note where a conversation began, and which one it descends from."""
        if (source := header.parent or header.forked_from) or header.first_message:
            self._bindings.note_source(header.session_id, source, header.first_message)
        self.note(header.session_id, workspace)

    def note(self, session_id: str, workspace: Workspace) -> None:
        self._bindings.note_visit(session_id, workspace.keys, was_excluded=bool(self._is_excluded(workspace.keys)))

    def note_folder(self, session_id: str, folder: str) -> None:
        if is_full_path(folder):
            self.note(session_id, self._workspaces.resolve_past(folder))

    def refusal(self, session_id: str, library: str) -> str | None:
        """Return why a library must take no more of a conversation."""
        if any(map(self._is_excluded, self._bindings.visits(session_id))):
            return "excluded"
        return None if self._bindings.admits(session_id, library) else "other library"
