"""Tells which project a folder belongs to. Standard library only."""

import os
from pathlib import Path
from typing import NamedTuple

from expmem.disk.paths import is_share, native
from expmem.errors import InvalidInput
from expmem.workspaces.checkouts import Checkouts, unique
from expmem.workspaces.git import find_checkout, shared_folder
from expmem.workspaces.keys import ALL_WORKSPACES, PREFIXES, folder_keys, is_windows_path, path_key, remote_key


class Workspace(NamedTuple):
    key: str  # what a new record lists
    keys: tuple[str, ...]  # all that it answers to
    root: Path | None = None  # the top of the checkout, where it is on this machine

    @property
    def missing_folder(self) -> str | None:
        """A warning if this is known only by a path that does not exist, as a mistyped one would be."""
        folder = self.key.removeprefix("path:")
        return f"{folder} is no folder on this machine" if not self.root and folder != self.key else None


class Workspaces:
    def __init__(self, home: Path, *, share_worktrees: bool = True) -> None:
        self.checkouts = Checkouts(home)
        self._share_worktrees = share_worktrees

    def resolve(self, place: str | os.PathLike[str]) -> Workspace:
        """Return the workspace of a folder or a key. The folder need not exist, nor be of this operating system."""
        text = os.fspath(place)
        if not text.strip() or "\0" in text:
            raise InvalidInput("workspace: give a folder or a workspace key")
        if text == ALL_WORKSPACES:
            raise InvalidInput("workspace: * covers all workspaces only in a search or a list: name one workspace")
        if text.startswith(PREFIXES) and not text.startswith("path:"):
            return self._of_key(text)
        text = native(text.removeprefix("path:"))
        if is_windows_path(text) != (os.name == "nt") and (is_windows_path(text) or text.startswith("/")):
            return Workspace(path_key(text), folder_keys(text))
        given = os.path.abspath(os.path.expanduser(text))
        folder = Path(os.path.realpath(given))
        spellings = (*folder_keys(str(folder)), *folder_keys(given))
        if not os.path.isdir(folder):
            return Workspace(spellings[0], unique(spellings))
        root, git = find_checkout(folder)
        if git is None:
            return Workspace(spellings[0], unique(spellings), folder)
        here = (*folder_keys(str(root)), *spellings)
        shared = shared_folder(git)
        if shared != git and not self._share_worktrees:
            return Workspace(here[0], unique(here), root)
        keys = self.checkouts.keys_of(shared, shared.parent if shared.name == ".git" else root)
        return Workspace(keys[0], unique((*keys, *here)), root)

    def resolve_past(self, folder: str, remote: str | None = None) -> Workspace:
        """Return the workspace of a folder that a log or a note names, and that may have been deleted since.

        `remote` is the URL that its repository had then.
        """
        named = self.resolve(folder)
        if not self._share_worktrees or not named.key.startswith("path:"):
            return named
        if named.root:  # a build or an editor can leave files where a worktree was
            was_worktree = not (named.root / ".git").exists() and self.checkouts.was_worktree(named.root)
            keys = self.checkouts.keys_once_at(named.root) if was_worktree else ()
        else:
            keys = self._keys_once_at(Path(named.key.removeprefix("path:")), remote_key(remote or ""))
        return Workspace(keys[0], unique((*keys, *named.keys))) if keys else named

    def known(self) -> list[Workspace]:
        """Return the checkouts that this machine has seen and still has."""
        return [self.resolve(path) for path in self.checkouts.paths() if os.path.isdir(path)]

    def close(self) -> None:
        self.checkouts.close()

    def _of_key(self, key: str) -> Workspace:
        for path in self.checkouts.paths(key):
            if (workspace := self.resolve(path)).key == key:
                return workspace
        return Workspace(key, (key,))

    def _keys_once_at(self, missing: Path, remote: str | None) -> tuple[str, ...]:
        """Return the keys of the repository that a missing folder was in, if anything tells."""
        keys: tuple[str, ...] = ()
        for folder in (missing, *missing.parents) if missing.is_absolute() and not is_share(str(missing)) else ():
            if os.path.isdir(folder):
                # Looked for from below, so that a repository of dotfiles does not count.
                root, git = find_checkout(folder / missing.name)
                keys = self.resolve(root).keys if git else ()
                break
            if keys := self.checkouts.keys_once_at(folder):
                keys = unique((*keys, *self._of_key(keys[0]).keys))
                break
        return self._of_key(remote).keys if remote and remote not in keys else keys
