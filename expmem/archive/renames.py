"""Finds where a workspace's files have gone: by what git knows, and else by their content."""

import os
import subprocess
from collections.abc import Collection, Iterator, Mapping
from functools import cache, partial
from itertools import islice
from pathlib import Path, PurePosixPath

from expmem.archive.anchors import file_hash, read_workspace_file
from expmem.model.ids import text_hash

_GIT_SECONDS = 2
_MOST_COMMITS, _MOST_RENAMES_IN_A_ROW = 200, 5
_MOST_LISTED, _MOST_READ = 20_000, 500
_DIFF = ("--find-renames", "--name-status", "-z", "--no-ext-diff")


def find_renames(root: Path, gone: Mapping[str, Collection[str]]) -> dict[str, str]:
    """Return the new path of those files that have one. `gone` gives the hashes that each is known to have had."""
    changes = _changes(_git(root, "diff", *_DIFF, "HEAD", "--"))
    is_there = cache(lambda path: os.path.isfile(root / path))
    names = {path: path for path in gone}
    for _ in range(_MOST_RENAMES_IN_A_ROW):
        if lost := [name for name in names.values() if not is_there(name) and name not in changes]:
            log = _git(root, "log", f"-{_MOST_COMMITS}", "--format=", "--full-diff", *_DIFF, "--", *lost)
            changes = {name: new for name, new in _changes(log).items() if name in lost} | changes
        following = {path: name if is_there(name) else changes.get(name) or name for path, name in names.items()}
        if following == names:
            break
        names = following
    found = {path: name for path, name in names.items() if is_there(name)}
    if len(found) < len(names):
        search = _ContentSearch(root)
        moved = ((path, search.find(names[path], gone[path], names[path] in changes)) for path in names.keys() - found)
        found |= {path: new for path, new in moved if new}
    return found


class _ContentSearch:
    """Looks for a file that was moved without git."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.hash_of = cache(partial(file_hash, root))
        self.untracked = _git(root, "ls-files", "-z", "--others", "--exclude-standard")
        self.tracked = _git(root, "ls-files", "-z")
        if not self.untracked and not self.tracked:
            self.untracked = list(islice(_walk(root), _MOST_LISTED))

    def find(self, path: str, hashes: Collection[str], was_tracked: bool) -> str | None:
        # A twin that git had all along is not where a tracked file went.
        files, old = self.untracked + ([] if was_tracked else self.tracked), PurePosixPath(path)
        files = sorted(files, key=lambda file: (not file.endswith(old.name), not file.endswith(old.suffix)))[
            :_MOST_READ
        ]
        wanted = set(hashes) - {text_hash(b"")}
        same = [file for file in files if self.hash_of(file) in wanted]
        if not same and was_tracked:
            lines = set("\0".join(_git(self.root, "cat-file", "blob", f"HEAD:{path}")).split("\n")) - {""}
            same = [file for file in files if lines and self._is_like(file, lines)]
        same = [file for file in same if PurePosixPath(file).name == old.name] or same
        return same[0] if len(same) == 1 else None

    def _is_like(self, file: str, lines: set[str]) -> bool:
        """Say whether most lines are the same, as git would for a file that it tracks."""
        own = set((read_workspace_file(self.root, file) or b"").decode(errors="replace").split("\n")) - {""}
        return len(own & lines) * 2 > max(len(own), len(lines))


def _walk(root: Path) -> Iterator[str]:
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "node_modules"]
        yield from (Path(folder, name).relative_to(root).as_posix() for name in files)


def _changes(fields: list[str]) -> dict[str, str | None]:
    """Read git's list of changes, newest first: each file's new name, or None for another change."""
    changes: dict[str, str | None] = {}
    rest = iter(fields)
    for status in rest:
        path = next(rest, "")
        changes.setdefault(path, next(rest, "") if status.strip().startswith("R") else None)
    return changes


def _git(root: Path, *arguments: str) -> list[str]:
    """Return the fields that git prints, or none where it is missing, too slow, or the folder is no checkout."""
    if not (root / ".git").exists():
        return []
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    command = ["git", "--no-optional-locks", "--literal-pathspecs", "-c", "log.follow=false", *arguments]
    try:
        done = subprocess.run(
            command, cwd=root, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return []
    return [field for field in done.stdout.decode(errors="replace").split("\0") if field]
