"""Tells which project a folder belongs to. Standard library only."""

import os
import sqlite3
from pathlib import Path
from typing import NamedTuple

from expmem.disk.files import stamp_of
from expmem.disk.migrations import LastingDatabase, run_statements
from expmem.errors import InvalidInput
from expmem.workspaces.keys import PREFIXES, as_text, folder_keys, is_windows_path, path_key, remote_key

_GIT_SECONDS = 10

if os.name == "nt":  # or Windows would run a git.exe that came with the cloned project
    os.environ.setdefault("NoDefaultCurrentDirectoryInExePath", "1")


# Asking git costs a process, and a long history seconds, so each answer is kept until git's config changes.
def create_tables(connection: sqlite3.Connection) -> None:
    run_statements(
        connection,
        """
        CREATE TABLE IF NOT EXISTS checkouts (
            path TEXT PRIMARY KEY, inode TEXT, stamp TEXT, root_commit TEXT, key TEXT NOT NULL, keys TEXT NOT NULL
        )
        """,
    )


MIGRATIONS = [create_tables]


class Workspace(NamedTuple):
    key: str  # what a new record lists
    keys: tuple[str, ...]  # all that it answers to
    root: Path | None = None  # the top of the checkout, where it is on this machine


class Workspaces:
    def __init__(self, home: Path, *, share_worktrees: bool = True) -> None:
        self._seen = LastingDatabase(home / "local" / "checkouts.sqlite", MIGRATIONS)
        self._share_worktrees = share_worktrees

    def resolve(self, place: str | os.PathLike[str]) -> Workspace:
        """The workspace of a folder or a key. The folder need not exist, nor be of this operating system."""
        text = os.fspath(place)
        if not text.strip() or "\0" in text:
            raise InvalidInput("workspace: give a folder or a workspace key")
        if text == "*":
            raise InvalidInput("workspace: * covers all workspaces only in a search or a list: name one workspace")
        if text.startswith(PREFIXES) and not text.startswith("path:"):
            return self._of_key(text)
        text = text.removeprefix("path:")
        if is_windows_path(text) != (os.name == "nt") and (is_windows_path(text) or text.startswith("/")):
            return Workspace(path_key(text), folder_keys(text))
        given = os.path.abspath(os.path.expanduser(text))
        folder = Path(os.path.realpath(given))
        spellings = (*folder_keys(str(folder)), *folder_keys(given))
        if not os.path.isdir(folder):
            return Workspace(spellings[0], _unique(spellings))
        root, git = _find_checkout(folder)
        if git is None:
            return Workspace(spellings[0], _unique(spellings), folder)
        here = (*folder_keys(str(root)), *spellings)
        shared = _shared_folder(git)
        if shared != git and not self._share_worktrees:
            return Workspace(here[0], _unique(here), root)
        key, keys = self._identify(shared, shared.parent if shared.name == ".git" else root)
        return Workspace(key, _unique((key, *keys, *here)), root)

    def known(self) -> list[Workspace]:
        """The checkouts that this machine has seen and still has."""
        return [self.resolve(path) for path in self._seen.column("SELECT path FROM checkouts") if os.path.isdir(path)]

    def close(self) -> None:
        self._seen.close()

    def _of_key(self, key: str) -> Workspace:
        for path in self._seen.column("SELECT path FROM checkouts WHERE key = ?", (key,)):
            if (workspace := self.resolve(path)).key == key:
                return workspace
        return Workspace(key, (key,))

    def _identify(self, git: Path, main: Path) -> tuple[str, list[str]]:
        inode = str(git.stat().st_ino)
        stamp = stamp_of((git / "config").stat()) if (git / "config").exists() else ""
        path = as_text(str(main))
        rows = self._seen.query("SELECT * FROM checkouts WHERE path = ? OR inode = ?", (path, inode))
        known = next((row for row in rows if (row["path"], row["inode"]) == (path, inode)), None)
        if known and known["stamp"] == stamp and known["root_commit"]:
            return known["key"], known["keys"].split("\0")
        remote, commit = _remote(git), _git(git, "rev-list", "--max-parents=0", "--first-parent", "HEAD", "--")
        keys = [key for key in (remote, commit and f"commit:{commit}", *folder_keys(str(main))) if key]
        if commit is None and not remote:  # git did not run: what it said last still stands
            return (known["key"], known["keys"].split("\0")) if known else (keys[0], keys)
        if commit is None:  # a history too long to walk, which must not cost that wait at every command
            commit = known["root_commit"] if known and known["root_commit"] else f"unread in {inode}"
        for row in rows:
            # A path or an inode can pass to another repository. Only with the same history is it the same checkout,
            # or, where it had no history yet, with the very same untouched config.
            if (row["root_commit"] == commit != "") or (row["inode"], row["stamp"]) == (inode, stamp):
                keys += row["keys"].split("\0")
        keys = list(_unique(tuple(keys)))
        entry = (path, inode, stamp, commit, keys[0], "\0".join(keys))
        if entry not in map(tuple, rows):
            self._seen.query("INSERT OR REPLACE INTO checkouts VALUES (?, ?, ?, ?, ?, ?)", entry)
        return keys[0], keys


def _unique(keys: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(keys))


def _find_checkout(folder: Path) -> tuple[Path, Path | None]:
    """The top of the checkout that holds the folder, and its git folder."""
    home = Path(os.path.realpath(os.path.expanduser("~")))
    for root in (folder, *folder.parents):
        if root == home != folder:  # a repository of dotfiles does not make one project of everything below it
            break
        git = root / ".git"
        if os.path.isfile(git):
            git = (root / os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip()).resolve()
        if os.path.isfile(git / "HEAD"):
            return root, git
    return folder, None


def _shared_folder(git: Path) -> Path:
    pointer = git / "commondir"
    return (git / os.fsdecode(pointer.read_bytes()).strip()).resolve() if pointer.is_file() else git


def _remote(git: Path) -> str | None:
    urls = _git(git, "config", "--file", str(git / "config"), "--get-regexp", r"^remote\..*\.url$")
    lines = as_text(urls or "").splitlines()
    lines.sort(key=lambda line: not line.startswith("remote.origin.url "))
    return next((key for line in lines if (key := remote_key(line.partition(" ")[2].strip()))), None)


def _git(git: Path, *arguments: str) -> str | None:
    """What git prints, or None where it is missing or too slow."""
    import subprocess

    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            ["git", f"--git-dir={git}", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=environment,
            timeout=_GIT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return os.fsdecode(done.stdout).strip() if done.returncode == 0 else ""
