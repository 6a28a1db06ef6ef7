"""Reads a memory folder of the shape that several hosts keep: a MEMORY.md index, and one topic file per fact."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from expmem import Draft, Place, Scan

from .fields import split_front_matter
from .folder import read_markdown, walk
from .index import Index, read_index
from .notes import note_drafts, note_type, section_drafts


@dataclass(frozen=True)
class MemoryFolder:
    """A folder of memory files, with the prefix of its drafts' keys and the place to which they apply."""

    folder: Path
    key: str
    place: Place
    # The link through which the folder was reached, if any.
    link: Path | None = None


def read_memory(memory: MemoryFolder, found: Scan) -> None:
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


def _topic_drafts(memory: MemoryFolder, index: Index, name: str, text: str) -> list[Draft]:
    fields, body = split_front_matter(text)
    path = memory.folder / name
    place = Place() if note_type(fields, path) == "user" else memory.place
    label, hint = index.labels.get(name, ""), " ".join(index.hints.get(name, ()))
    return note_drafts(f"{memory.key}/{name}", path, fields, body, place=place, label=label, remark=hint)
