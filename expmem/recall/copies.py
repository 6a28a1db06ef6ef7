"""Copies of day files and of forgotten.jsonl, as a sync tool leaves them after a conflict, or an editor as a backup."""

import os
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from expmem.disk.files import store_errors

# Every tool adds something else to the name, in the user's language, before or after the extension.
_ORIGINAL = re.compile(r"\d{4}-\d\d-\d\d|forgotten")


def find_copies(folder: Path) -> dict[Path, str]:
    """Return each copy in the folder, with the name of the file that it is a copy of."""
    with store_errors("read", folder), suppress(FileNotFoundError, NotADirectoryError):
        named = _named_as_copies(tuple(os.listdir(folder)))
        return {folder / name: original for name, original in named if (folder / name).is_file()}
    return {}


@lru_cache(maxsize=4)  # every search asks, and a year has hundreds of files
def _named_as_copies(names: tuple[str, ...]) -> list[tuple[str, str]]:
    stems = ((name, _ORIGINAL.search(name)) for name in sorted(names) if ".jsonl" in name.lower())
    return [(name, f"{stem[0]}.jsonl") for name, stem in stems if stem and name != f"{stem[0]}.jsonl"]


def is_plain_copy(path: Path) -> bool:
    """Say whether a copy is safe to treat as lines. A hidden one is a swap file, a placeholder or half a download."""
    return not path.name.startswith(".")
