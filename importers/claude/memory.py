"""Reads Claude Code's memory: per project, a MEMORY.md index and one topic file per fact."""

import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from expmem import Draft, Place, Scan

from ..fields import split_front_matter
from ..folder import children, is_link, read_markdown, report_link, walk
from ..notes import note_drafts, note_type, section_drafts
from .index import Index, read_index
from .projects import KnownPaths, config_folder, custom_memory_folder


@dataclass(frozen=True)
class _MemoryFolder:
    """A folder of memory files, with the prefix of its drafts' keys and the place to which they apply."""

    folder: Path
    key: str
    place: Place
    # The link through which the folder was reached, if any.
    link: Path | None = None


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
        _read_memory(memory, found)
    return found


def _memory_folders(folder: Path) -> list[_MemoryFolder]:
    """Return the memory folders in Claude Code's folder, its `projects`, one project or one memory folder."""
    if os.path.isdir(folder / "projects") and not os.path.isfile(folder / "MEMORY.md"):
        folder = folder / "projects"
        if is_link(folder) and folder != default_folder():
            return [_MemoryFolder(folder, "", Place(), link=folder)]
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
    return [_MemoryFolder(folder, folder.as_posix(), Place((str(folder),)))]


def _project_folder(project: Path, *steps: Path) -> _MemoryFolder:
    return _MemoryFolder(project / "memory", project.name, Place(slug=project.name), next(filter(is_link, steps), None))


def _shared_folders() -> list[_MemoryFolder]:
    """Return the folders that Claude Code loads in every project: subagents' memory and `autoMemoryDirectory`."""
    memories = [
        _MemoryFolder(path, f"agent-memory/{path.name}", Place(), next(filter(is_link, (path.parent, path)), None))
        for path in children(config_folder() / "agent-memory")
        if os.path.isdir(path)
    ]
    custom = custom_memory_folder()
    return [*memories, _MemoryFolder(custom, "autoMemoryDirectory", Place())] if custom else memories


def _read_memory(memory: _MemoryFolder, found: Scan) -> None:
    paths = {path.relative_to(memory.folder).as_posix(): path for path in walk(memory.folder)}
    index_name = next((name for name in paths if name.lower() == "memory.md"), "")
    index_path = paths.pop(index_name, None)
    index = Index()

    def inline_drafts(text: str) -> list[Draft]:
        nonlocal index
        index = read_index(split_front_matter(text)[1], paths)
        return section_drafts(f"{memory.key}/MEMORY.md", index.inline, place=memory.place, untitled="Project notes")

    if index_path:
        found.files.append(read_markdown(index_path, inline_drafts, if_none="it is only an index"))
        found.warnings += [
            (index_path, "dead-link", f"it links to {link}, which is not there") for link in index.dead_links
        ]
    found.files += [read_markdown(path, partial(_topic_drafts, memory, index, name)) for name, path in paths.items()]


def _topic_drafts(memory: _MemoryFolder, index: Index, name: str, text: str) -> list[Draft]:
    fields, body = split_front_matter(text)
    path = memory.folder / name
    place = Place() if note_type(fields, path) == "user" else memory.place
    label, hint = index.labels.get(name, ""), " ".join(index.hints.get(name, ()))
    return note_drafts(f"{memory.key}/{name}", path, fields, body, place=place, label=label, remark=hint)
