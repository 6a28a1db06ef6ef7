"""Which folders a Claude Code project slug stands for.

A slug cannot be decoded: `tide-table` and `tide/table` give the same one, as do any two Chinese names of equal
length. So the paths that Claude Code has recorded elsewhere are encoded and compared.
"""

import os
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import orjson

from expmem.archive.workspace_keys import claude_slug, plain_path
from expmem.model.draft import Place

from .folder import children, is_link

# A transcript names its folder in its first few lines. These bound the search in one that never does.
_OPENING_LINES = 40
_LONGEST_LINE = 1_000_000


def config_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude").expanduser().absolute()


def custom_memory_folder() -> Path | None:
    setting = _json_object(config_folder() / "settings.json").get("autoMemoryDirectory")
    folder = Path(os.path.expanduser(setting)) if isinstance(setting, str) else None
    return folder if folder and folder.is_absolute() and os.path.isdir(folder) else None


class KnownPaths:
    def __init__(self) -> None:
        self._beside: dict[Path, set[str]] = {}

    def of(self, project: Path) -> tuple[str, ...]:
        """The known paths whose slug is the name of this folder under `projects`."""
        if Place(slug=project.name).has_custom_slug:  # CLAUDE_CODE_PROJECT_DIR_NAME
            return tuple(sorted(map(plain_path, _transcript_folders(project))))
        config = project.parent.parent
        if config not in self._beside:
            self._beside[config] = _listed_projects(config / ".claude.json") | _listed_projects(
                config.parent / f"{config.name}.json"
            )
        paths = self._own | self._beside[config]
        for sibling in children(project.parent):
            # Memory is filed under the repository's root, a transcript under the folder it was started in.
            if sibling.name == project.name or sibling.name.startswith(project.name + "-"):
                for cwd in _transcript_folders(sibling):
                    paths |= {cwd, *(str(up) for up in Path(cwd).parents if os.path.exists(up / ".git"))}
        # Windows spells one folder `C:\a` in a transcript and `C:/a` in the list of projects.
        return tuple(sorted({plain_path(path) for path in paths if claude_slug(path) == project.name}))

    @cached_property
    def _own(self) -> set[str]:
        folder = config_folder() if os.environ.get("CLAUDE_CONFIG_DIR") else Path.home()
        return _listed_projects(folder / ".claude.json")


def _listed_projects(path: Path) -> set[str]:
    projects = _json_object(path).get("projects")
    return set(projects) if isinstance(projects, dict) else set()


def _transcript_folders(project: Path) -> set[str]:
    transcripts = (path for path in children(project) if path.suffix == ".jsonl" and not is_link(path))
    return {cwd for path in transcripts if os.path.isfile(path) and (cwd := _first_cwd(path))}


def _first_cwd(transcript: Path) -> str | None:
    try:
        with transcript.open("rb") as file:
            for line in islice(iter(lambda: file.readline(_LONGEST_LINE), b""), _OPENING_LINES):
                if b'"cwd"' in line and isinstance(cwd := _parse_object(line).get("cwd"), str):
                    return cwd
    except OSError:
        pass
    return None


def _json_object(path: Path) -> dict[str, Any]:
    """Claude Code's own files only add knowledge, so one that is absent or half written counts as empty."""
    try:
        return _parse_object(path.read_bytes()) if path.is_file() else {}
    except OSError:
        return {}


def _parse_object(data: bytes) -> dict[str, Any]:
    try:
        value = orjson.loads(data.decode("utf-8-sig"))
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}
