"""The checkouts that this machine has seen, and the keys that each answers to. Standard library only.

A checkout writes under its main key: its remote, or else its root commit. It still reads under those it had before.
"""

import os
import sqlite3
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from expmem.disk.database import LISTED, as_json
from expmem.disk.files import stamp_of
from expmem.disk.migrations import LastingDatabase, run_statements
from expmem.workspaces import git
from expmem.workspaces.keys import as_text, folder_keys, path_key

_REPOSITORY_PREFIXES = ("git:", "commit:")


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


# New tables and no new columns, since expmem 0.1.0 may still be writing to `checkouts`.
def add_origins_worktrees_and_joins(connection: sqlite3.Connection) -> None:
    run_statements(
        connection,
        """
        CREATE TABLE origins (path TEXT PRIMARY KEY, birth TEXT NOT NULL, borrowed TEXT);
        CREATE TABLE worktrees (path TEXT PRIMARY KEY, checkout TEXT NOT NULL);
        CREATE TABLE joins (key TEXT PRIMARY KEY, party TEXT NOT NULL)
        """,
    )


MIGRATIONS = [create_tables, add_origins_worktrees_and_joins]


class Checkout(NamedTuple):
    path: str
    inode: str
    stamp: str
    root_commit: str
    key: str
    keys: tuple[str, ...]
    birth: str | None
    # Its main key, if another checkout had that first and this one has saved no record under it.
    borrowed: str | None


class Checkouts:
    def __init__(self, home: Path) -> None:
        self._database = LastingDatabase(home / "local" / "checkouts.sqlite", MIGRATIONS)

    def paths(self, key: str | None = None) -> list[str]:
        """Return the folders of all checkouts, or of those with that main key."""
        return self._database.column("SELECT path FROM checkouts WHERE key = coalesce(?, key)", (key,))

    def keys_of(self, git_folder: Path, main: Path) -> tuple[str, ...]:
        """Return all that a checkout answers to, its main key first."""
        checkout = self._identify(git_folder, main)
        if folders := [as_text(str(folder)) for folder in git.worktrees(git_folder)]:
            known = self._database.column("SELECT path FROM worktrees WHERE checkout = ?", (checkout.path,))
            if new := [(folder, checkout.path) for folder in folders if folder not in known]:
                self._database.execute_many("INSERT OR REPLACE INTO worktrees VALUES (?, ?)", new)
        return self._answered_by(checkout)

    def was_worktree(self, folder: Path) -> bool:
        return bool(self._database.value("SELECT 1 FROM worktrees WHERE path = ?", (as_text(str(folder)),)))

    def keys_once_at(self, folder: Path) -> tuple[str, ...]:
        """Return the keys of the checkout that was in this folder, or whose worktree was."""
        path = as_text(str(folder))
        found = self._select("path = coalesce((SELECT checkout FROM worktrees WHERE path = ?), ?)", path, path)
        return self._answered_by(found[0]) if found else ()

    def unshared(self, keys: Sequence[str]) -> list[str]:
        """Return a workspace's main key, and those of its other keys that stand for no other workspace."""
        party = self._party(keys[0]) if keys else []
        shared = set()
        for other in self._select(f"key NOT IN {LISTED}", as_json(party)):
            if path_key(other.path) not in keys:
                shared.add(f"commit:{other.root_commit}")
                shared.update(key for key in other.keys if key.startswith("git:") and os.path.isdir(other.path))
        return [key for key in keys if key in party or key not in shared]

    def note_saved(self, keys: Sequence[str]) -> None:
        """Note that a checkout has saved a record under its main key, and so must go on answering to it."""
        for checkout in self._select("borrowed = ?", keys[0]):
            if path_key(checkout.path) in keys:
                self._database.query("UPDATE origins SET borrowed = NULL WHERE path = ?", (checkout.path,))

    def share_history(self, key: str, other_key: str) -> bool:
        commits = [{each.root_commit for each in self._select("key = ?", name)} for name in (key, other_key)]
        return any(commits[0] & commits[1])

    def join(self, key: str, other_key: str) -> None:
        members = [*self._party(key), *self._party(other_key)]
        party = os.urandom(8).hex()
        self._database.execute_many("INSERT OR REPLACE INTO joins VALUES (?, ?)", [(each, party) for each in members])

    def is_joined(self, key: str) -> bool:
        return len(self._party(key)) > 1

    def part(self, key: str) -> None:
        self._database.query("DELETE FROM joins WHERE key = ?", (key,))

    def close(self) -> None:
        self._database.close()

    def _select(self, condition: str, *parameters: object) -> list[Checkout]:
        sql = f"SELECT checkouts.*, birth, borrowed FROM checkouts LEFT JOIN origins USING (path) WHERE {condition}"
        rows = self._database.query(sql, parameters)
        return [Checkout(**{**dict(row), "keys": tuple(row["keys"].split("\0"))}) for row in rows]

    def _party(self, key: str) -> list[str]:
        """Return the key, and those that the user has joined to it."""
        sql = "SELECT key FROM joins WHERE party = (SELECT party FROM joins WHERE key = ?) AND key != ?"
        return [key, *self._database.column(sql, (key, key))]

    def _answered_by(self, checkout: Checkout) -> tuple[str, ...]:
        party = self._party(checkout.key)
        keys = [*checkout.keys, *party]
        relatives = self._select(f"key IN {LISTED} OR root_commit = ?", as_json(party), checkout.root_commit)
        for other in relatives:
            if other.key in party and other.key.startswith("git:"):
                keys += (key for key in other.keys if key.startswith(_REPOSITORY_PREFIXES))
        # Another machine may have written under the root commit before there was a remote. That is this project's,
        # unless a template or a fork could claim it too.
        if checkout.root_commit and all(each.key in party or path_key(each.path) in keys for each in relatives):
            keys.append(f"commit:{checkout.root_commit}")
        return unique(keys)

    def _identify(self, git_folder: Path, main: Path) -> Checkout:
        path, inode, config = as_text(str(main)), str(git_folder.stat().st_ino), git_folder / "config"
        stamp = stamp_of(config.stat()) if config.exists() else ""
        seen = self._select("path = ? OR inode = ?", path, inode)
        known = next((each for each in seen if (each.path, each.inode) == (path, inode)), None)
        if known and known.stamp == stamp and known.root_commit:
            return known
        remote, commit = git.remote(git_folder), git.root_commit(git_folder)
        if commit and not remote:
            remote = self._remote_that_parts(main, inode, commit)
        key = remote or (f"commit:{commit}" if commit else path_key(str(main)))
        now = Checkout(path, inode, stamp, commit or "", key, (key, *folder_keys(path)), git.birth(git_folder), None)
        if commit is None and not remote:  # git did not run: what it said last still stands
            return known or now
        if commit is None:  # a history too long to walk, which must not cost that wait at every command
            now = now._replace(root_commit=(known and known.root_commit) or f"unread in {inode}")
        earlier = [each for each in seen if _is_same(each, now)]
        kept = (name for each in earlier for name in each.keys if name != each.borrowed or not self._is_in_use(each))
        now = now._replace(keys=unique((key, *folder_keys(str(main)), *kept)), borrowed=key)
        if not self._is_in_use(now) or any(key in each.keys and key != each.borrowed for each in earlier):
            now = now._replace(borrowed=None)
        if now not in seen:
            self._save(now)
        return now

    def _remote_that_parts(self, main: Path, inode: str, commit: str) -> str | None:
        """Return the key of a remote that is a folder, if a checkout with another such remote has the root commit's.

        Otherwise the root commit is the better key, since the folder may have another path on another machine.
        """
        relatives = self._select("root_commit = ?", commit)
        if not relatives or not (remote := git.folder_remote(main)):
            return None
        if any(each.key == remote for each in relatives):
            return remote
        first = (each for each in relatives if each.key == f"commit:{commit}" != each.borrowed and each.inode != inode)
        return remote if any(git.folder_remote(Path(each.path)) not in (None, remote) for each in first) else None

    def _is_in_use(self, checkout: Checkout) -> bool:
        """Say whether another checkout, still on this machine, has or had this one's main key as its own."""
        others = self._select("path != ? AND inode != ?", checkout.path, checkout.inode)
        return any(
            checkout.key in each.keys and each.borrowed != checkout.key and os.path.isdir(each.path) for each in others
        )

    def _save(self, checkout: Checkout) -> None:
        with self._database.transaction() as connection:
            row = (*checkout[:5], "\0".join(checkout.keys))
            connection.execute("INSERT OR REPLACE INTO checkouts VALUES (?, ?, ?, ?, ?, ?)", row)
            origin = (checkout.path, checkout.birth, checkout.borrowed)
            connection.execute("INSERT OR REPLACE INTO origins VALUES (?, ?, ?)", origin)


def unique(keys: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(keys))


def _is_same(seen: Checkout, now: Checkout) -> bool:
    """Say whether a checkout is the one that was seen with its path or its inode, both of which can pass to another."""
    if (seen.inode, seen.stamp) == (now.inode, now.stamp):
        return True
    if not now.root_commit or seen.root_commit != now.root_commit:
        return False
    # A fork has the same history, so another remote counts as a renamed one only in the very same repository.
    if seen.key == now.key or (seen.path == now.path and not seen.key.startswith("git:")):
        return True
    return seen.inode == now.inode and seen.birth in (None, now.birth)
