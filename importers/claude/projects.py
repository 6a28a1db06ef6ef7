"""Finds the folders that a Claude Code project slug stands for.

A slug cannot be decoded: `tide-table` and `tide/table` give the same one, as do any two Chinese names of equal
length. So the paths that Claude Code has recorded elsewhere are encoded and compared.
"""

import os
from bisect import bisect_left
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

from expmem import Place

from ..folder import children
from ..logged_folders import logged_folders, parse_object, with_repositories


def config_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").expanduser().absolute()


def custom_memory_folder() -> Path | None:
    setting = _json_object(config_folder() / "settings.json").get("autoMemoryDirectory")
    folder = Path(os.path.expanduser(setting)) if isinstance(setting, str) else None
    return folder if folder and folder.is_absolute() and os.path.isdir(folder) else None


class KnownPaths:
    """Finds a project's folders in Claude Code's files. Each file is read on demand, and once at most."""

    def __init__(self) -> None:
        self._listed = cache(_listed_by_slug)
        self._names = cache(lambda projects: sorted(path.name for path in children(projects)))
        self._started_in = cache(logged_folders)

    def folders_of(self, project: Path) -> tuple[str, ...]:
        """Return the known paths whose slug is the name of this folder under `projects`."""
        projects, slug = project.parent, project.name
        if Place(slug=slug).has_custom_slug:  # CLAUDE_CODE_PROJECT_DIR_NAME
            return tuple(sorted(set(map(Place.normalize, self._started_in(project)))))
        # Memory is filed under the repository's root, a transcript under the folder it was started in.
        names = self._names(projects)
        below = names[bisect_left(names, f"{slug}-") : bisect_left(names, f"{slug}.")]
        paths = set(self._listed(projects.parent).get(slug, ()))
        for cwd in {cwd for name in (slug, *below) for cwd in self._started_in(projects / name)}:
            paths |= with_repositories(cwd)
        # Windows spells one folder `C:\a` in a transcript and `C:/a` in the list of projects.
        return tuple(sorted({Place.normalize(path) for path in paths if Place.slug_of(path) == slug}))


def _listed_by_slug(config: Path) -> dict[str, list[str]]:
    """Return, by slug, the projects listed by this machine's Claude Code and by the one that is being imported."""
    own = config_folder() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
    by_slug = defaultdict(list)
    for file in {own / ".claude.json", config / ".claude.json", config.parent / f"{config.name}.json"}:
        for path in _listed_projects(file):
            by_slug[Place.slug_of(path)].append(path)
    return by_slug


def _listed_projects(path: Path) -> set[str]:
    projects = _json_object(path).get("projects")
    return set(projects) if isinstance(projects, dict) else set()


def _json_object(path: Path) -> dict[str, Any]:
    """Read a JSON object. A missing or half-written file counts as empty, since the import works without it."""
    try:
        return parse_object(path.read_bytes()) if path.is_file() else {}
    except OSError:
        return {}
