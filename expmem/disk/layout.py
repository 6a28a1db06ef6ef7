"""Where a library keeps its files. Standard library only."""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from expmem.errors import InvalidInput
from expmem.model.ids import derive_id

DEFAULT = "default"
SCRATCH = "scratch"
PROJECT = "project"
PROJECT_FOLDER = ".expmem"
USERS_FOLDER = "users"  # holds a whole store for each end user of a Python program

_WINDOWS_DEVICE = r"con|prn|aux|nul|com\d|lpt\d"


class LibraryPaths(NamedTuple):
    name: str
    root: Path  # the files that are the truth
    cache: Path  # derived from them
    local: Path  # this machine only

    @property
    def archive(self) -> Path:
        return self.root / "archive"

    @property
    def runs(self) -> Path:
        return self.root / "reflection-runs"

    @property
    def imports(self) -> Path:
        return self.root / "imports"

    @property
    def recall(self) -> Path:
        return self.root / "recall"

    @property
    def stopped_turns(self) -> Path:
        return self.recall / "stopped.jsonl"

    @property
    def catalogue(self) -> Path:
        return self.cache / "catalogue.sqlite"

    @property
    def lock(self) -> Path:
        """The file of the write lock. It is not in cache/, which may be deleted under a running writer."""
        return self.local / "write.lock"


def check_library_name(name: str) -> str:
    # Lower case only: two names must not share a folder on macOS or Windows.
    if not re.fullmatch(r"\w[\w-]{0,63}", name) or name != name.lower() or re.fullmatch(_WINDOWS_DEVICE, name):
        raise InvalidInput(f"{name[:80]!r} is no library name: use lower-case letters, digits, - and _")
    return name


@lru_cache(maxsize=64)  # each call of the API asks several times, and making paths is slow
def library_paths(home: Path, name: str = DEFAULT) -> LibraryPaths:
    root = home if check_library_name(name) == DEFAULT else home / "libraries" / name
    return LibraryPaths(name, root, home / "cache" / "libraries" / name, home / "local" / "libraries" / name)


@lru_cache(maxsize=64)
def project_paths(home: Path, checkout: Path) -> LibraryPaths:
    """Return a project's own library.

    Its cache stays in the home store, so that the project's folder can be committed.
    """
    name = derive_id(str(checkout))
    return LibraryPaths(
        PROJECT, checkout / PROJECT_FOLDER, home / "cache" / "projects" / name, home / "local" / "projects" / name
    )


def find_project(home: Path, checkout: Path | None) -> LibraryPaths | None:
    """Return the checkout's own library, if it has one. A home store is never taken for it, and no link is followed."""
    if checkout is None:
        return None
    paths = project_paths(home, checkout)
    if not paths.root.is_dir() or paths.root == home or checkout == Path.home().resolve():
        return None
    if (paths.root / "local").exists() or any(
        folder.is_symlink() for folder in (paths.root, paths.archive, paths.archive / "tombstones", paths.runs)
    ):
        return None
    return paths


def library_names(home: Path) -> list[str]:
    folders = (home / "libraries").glob("*/")
    named = {folder.name for folder in folders if re.fullmatch(r"\w[\w-]*", folder.name) and folder.is_dir()}
    return [DEFAULT, *sorted(name for name in named - {DEFAULT, PROJECT} if name == name.lower())]
