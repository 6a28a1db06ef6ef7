"""Imports Qwen Code's automatic memory: a folder for each project, and one for the user."""

import os
from functools import partial
from pathlib import Path

from expmem import Place, Scan

from .folder import children, is_link, walk
from .logged_folders import logged_folders, with_repositories
from .memory_folder import MemoryFolder, read_memory


def default_folder() -> Path:
    named = (os.environ.get(name, "").strip() for name in ("QWEN_RUNTIME_DIR", "QWEN_HOME"))
    return Path(next(filter(None, named), "~/.qwen")).expanduser().absolute()


def list_files(folder: Path) -> list[Path]:
    return [path for memory in _memory_folders(folder) for path in walk(memory.folder)]


def scan(folder: Path) -> Scan:
    found = Scan(tags=("qwen-code",), deletion_retracts=True, per_machine=True)
    for memory in _memory_folders(folder):
        found.folders.append(memory.folder)
        read_memory(memory, found)
    return found


def _memory_folders(folder: Path) -> list[MemoryFolder]:
    memories = [MemoryFolder(folder / "memories", "memories", Place())]
    for project in (path for path in children(folder / "projects") if not is_link(path)):
        place = Place(slug=project.name, find_paths=partial(_folders_of, project))
        memories.append(MemoryFolder(project / "memory", project.name, place))
    return [memory for memory in memories if os.path.isdir(memory.folder) and not is_link(memory.folder)]


def _folders_of(project: Path) -> tuple[str, ...]:
    """Return the paths whose slug is the folder's name. Memory is filed under the repository, a log where it began."""
    beside = (path for path in children(project.parent) if f"{path.name}-".startswith(f"{project.name}-"))
    paths = {path for other in beside for cwd in logged_folders(other / "chats") for path in with_repositories(cwd)}
    # On Windows the slug is in lower case.
    named = (path for path in paths if project.name in (Place.slug_of(path), Place.slug_of(path).lower()))
    return tuple(sorted(set(map(Place.normalize, named))))
