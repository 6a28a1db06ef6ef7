"""Imports Gemini CLI's memory: the global GEMINI.md, to which its agent writes, and each project's private folder."""

import os
from pathlib import Path

from expmem import Draft, Place, Scan, SourceFile

from . import limits
from .fields import split_front_matter
from .folder import Unreadable, children, is_link, read_markdown, read_text, walk
from .memory_folder import MemoryFolder, read_memory
from .notes import section_drafts

_GLOBAL = "GEMINI.md"


def default_folder() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME", "").strip() or "~", ".gemini").expanduser().absolute()


def list_files(folder: Path) -> list[Path]:
    return [*_global_file(folder), *(path for memory in _memory_folders(folder) for path in walk(memory))]


def scan(folder: Path) -> Scan:
    found = Scan(tags=("gemini-cli",), deletion_retracts=True, per_machine=True)
    found.folders += [folder] if os.path.isdir(folder) else []
    found.files += [read_markdown(path, _global_drafts) for path in _global_file(folder)]
    for memory in _memory_folders(folder):
        try:
            project = read_text(memory.parent / ".project_root", limits.MARKDOWN_BYTES).strip()
            if not project:
                raise Unreadable("it is empty")
        except Unreadable as error:
            reason = f"its project is unknown, since .project_root does not say: {error}"
            found.files += [SourceFile(path, reason=reason, failed=True) for path in walk(memory)]
        else:
            read_memory(MemoryFolder(memory, Place.slug_of(project), Place((project,))), found)
    return found


def _global_file(folder: Path) -> list[Path]:
    return [folder / _GLOBAL] if os.path.lexists(folder / _GLOBAL) else []


def _global_drafts(text: str) -> list[Draft]:
    return section_drafts(_GLOBAL, split_front_matter(text)[1], place=Place(), untitled="Preferences")


def _memory_folders(folder: Path) -> list[Path]:
    memories = (project / "memory" for project in children(folder / "tmp") if not is_link(project))
    return [memory for memory in memories if os.path.isdir(memory) and not is_link(memory)]
