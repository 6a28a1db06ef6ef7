"""Reads the one Markdown file of instructions that a host gives its model in every project."""

import os
from pathlib import Path

from expmem import Place, Scan

from .fields import split_front_matter
from .folder import read_markdown
from .notes import section_drafts


def list_file(path: Path) -> list[Path]:
    return [path] if os.path.lexists(path) else []


def scan_file(path: Path, tag: str) -> Scan:
    """Return a global draft for each section."""
    found = Scan(tags=(tag,), deletion_retracts=True, per_machine=True)
    if os.path.isdir(path.parent):
        found.folders.append(path.parent)
    found.files += [
        read_markdown(
            file,
            lambda text: section_drafts(path.name, split_front_matter(text)[1], place=Place(), untitled="Instructions"),
        )
        for file in list_file(path)
    ]
    return found
