"""Reads Claude Code's memory: per project, a MEMORY.md index and one topic file per fact."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from expmem import Place, Scan

from ..folder import children, is_link, report_link, walk
from ..memory_folder import MemoryFolder, read_memory
from .projects import KnownPaths, config_folder, custom_memory_folder


def default_folder() -> Path:
    return config_folder() / "projects"


def list_files(folder: Path) -> list[Path]:
    return [path for memory in _memory_folders(folder) if not memory.link for path in walk(memory.folder)]


def scan(folder: Path) -> Scan:
    found, known = Scan(tags=("claude-code",), deletion_retracts=True, per_machine=True), KnownPaths()
    for memory in _memory_folders(folder):
        if memory.link:
            found.files.append(report_link(memory.link, f"--claude-dir {memory.folder}"))
            continue
        if memory.place.slug:
            memory = replace(
                memory, place=replace(memory.place, find_paths=partial(known.folders_of, memory.folder.parent))
            )
        found.folders.append(memory.folder)
        read_memory(memory, found)
    return found


def _memory_folders(folder: Path) -> list[MemoryFolder]:
    """Return the memory folders in Claude Code's folder, its `projects`, one project or one memory folder."""
    if os.path.isdir(folder / "projects") and not os.path.isfile(folder / "MEMORY.md"):
        folder = folder / "projects"
        if is_link(folder) and folder != default_folder():
            return [MemoryFolder(folder, "", Place(), link=folder)]
    if folder.name == "memory":
        return [_project_folder(folder.parent)] if os.path.isdir(folder) else []
    if os.path.isdir(folder / "memory") and folder.name != "projects":
        return [_project_folder(folder, folder / "memory")]
    projects = [path for path in children(folder) if os.path.isdir(path / "memory")]
    memories = [_project_folder(path, path, path / "memory") for path in projects]
    if folder == default_folder():
        return memories + _shared_folders()
    is_claudes_own = folder.name in ("projects", ".claude") or folder == config_folder()
    if memories or is_claudes_own or not os.path.isdir(folder):
        return memories
    # Nothing says which project these notes are for, so they belong to the one in which they lie.
    return [MemoryFolder(folder, folder.as_posix(), Place((str(folder),)))]


def _project_folder(project: Path, *steps: Path) -> MemoryFolder:
    return MemoryFolder(project / "memory", project.name, Place(slug=project.name), next(filter(is_link, steps), None))


def _shared_folders() -> list[MemoryFolder]:
    """Return the folders that Claude Code loads in every project: subagents' memory and `autoMemoryDirectory`."""
    memories = [
        MemoryFolder(path, f"agent-memory/{path.name}", Place(), next(filter(is_link, (path.parent, path)), None))
        for path in children(config_folder() / "agent-memory")
        if os.path.isdir(path)
    ]
    custom = custom_memory_folder()
    return [*memories, MemoryFolder(custom, "autoMemoryDirectory", Place())] if custom else memories
