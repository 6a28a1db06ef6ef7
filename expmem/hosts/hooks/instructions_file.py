"""Reads the one file of instructions that a host gives its model in every project."""

import os

from expmem import limits


def read_instructions(folder: str, name: str) -> str:
    """Return the file's text, or "" if the host could not read it either."""
    try:
        with open(os.path.join(folder, name), encoding="utf-8-sig", errors="replace") as file:
            return file.read(limits.FILE_BYTES)
    except OSError:
        return ""
