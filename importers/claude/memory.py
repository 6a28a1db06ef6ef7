"""Claude Code's memory: per project, a MEMORY.md index and one topic file per fact."""

import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from expmem.model.draft import Draft, Place, Scan

from ..fields import split_front_matter
from ..folder import children, is_link, read_markdown, unfollowed, walk
from ..notes import note, note_type, section_drafts
from .index import Index, read_index
from .projects import KnownPaths, config_folder, custom_memory_folder


@dataclass(frozen=True)
class _Memory:
    """One folder of memory."""

    folder: Path
    key: str
    place: Place
    # The link through which the folder was reached, if any.
    link: Path | None = None


def default_folder() -> Path:
    return config_folder() / "projects"


def list_files(folder: Path) -> list[Path]:
    return [path for memory in _memories(folder) if not memory.link for path in walk(memory.folder)]


def scan(folder: Path) -> Scan:
    found, known = Scan(tags=("claude-code",), deletion_retracts=True), KnownPaths()
    for memory in _memories(folder):
        if memory.link:
            found.files.append(unfollowed(memory.link, f"--claude-dir {memory.folder}"))
            continue
        if memory.place.slug:
            memory = replace(memory, place=replace(memory.place, find_paths=partial(known.of, memory.folder.parent)))
        found.folders.append(memory.folder)
        _read_memory(memory, found)
    return found


def _memories(folder: Path) -> list[_Memory]:
    """The memory below Claude Code's own folder, its `projects`, one project, or a memory folder itself."""
    if os.path.isdir(folder / "projects") and not os.path.isfile(folder / "MEMORY.md"):
        folder = folder / "projects"
        if is_link(folder) and folder != default_folder():
            return [_Memory(folder, "", Place(), link=folder)]
    if folder.name == "memory":
        return [_project_memory(folder.parent)] if os.path.isdir(folder) else []
    if os.path.isdir(folder / "memory") and folder.name != "projects":
        return [_project_memory(folder, folder / "memory")]
    projects = [path for path in children(folder) if os.path.isdir(path / "memory")]
    memories = [_project_memory(path, path, path / "memory") for path in projects]
    if folder == default_folder():
        return memories + _shared_memories()
    is_claudes_own = folder.name in ("projects", ".claude") or folder == config_folder()
    if memories or is_claudes_own or not os.path.isdir(folder):
        return memories
    # Nothing says which project these notes are for, so they belong to the one in which they lie.
    return [_Memory(folder, folder.as_posix(), Place((str(folder),)))]


def _project_memory(project: Path, *steps: Path) -> _Memory:
    return _Memory(project / "memory", project.name, Place(slug=project.name), next(filter(is_link, steps), None))


def _shared_memories() -> list[_Memory]:
    """What Claude Code loads in every project: subagents' memory, and the folder set as `autoMemoryDirectory`."""
    memories = [
        _Memory(path, f"agent-memory/{path.name}", Place(), next(filter(is_link, (path.parent, path)), None))
        for path in children(config_folder() / "agent-memory")
        if os.path.isdir(path)
    ]
    custom = custom_memory_folder()
    return [*memories, _Memory(custom, "autoMemoryDirectory", Place())] if custom else memories


def _read_memory(memory: _Memory, found: Scan) -> None:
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
    found.files += [read_markdown(path, partial(_topic, memory, index, name)) for name, path in paths.items()]


def _topic(memory: _Memory, index: Index, name: str, text: str) -> list[Draft]:
    fields, body = split_front_matter(text)
    path = memory.folder / name
    place = Place() if note_type(fields, path) == "user" else memory.place
    label, hint = index.labels.get(name, ""), " ".join(index.hints.get(name, ()))
    return note(f"{memory.key}/{name}", path, fields, body, place=place, label=label, remark=hint)
