"""Copies of day files and of forgotten.jsonl, as a sync tool leaves them after a conflict, or an editor as a backup."""

import os
import re
from contextlib import suppress
from pathlib import Path

from expmem.disk.files import store_errors

# Every tool adds something else to the name, in the user's language, before or after the extension.
_ORIGINAL = re.compile(r"\d{4}-\d\d-\d\d|forgotten")


def find_copies(folder: Path) -> dict[Path, str]:
    """Return each copy in the folder, with the name of the file that it is a copy of."""
    copies = {}
    with store_errors("read", folder), suppress(FileNotFoundError, NotADirectoryError):
        for name in sorted(os.listdir(folder)):
            stem = _ORIGINAL.search(name) if ".jsonl" in name.lower() else None
            if stem and name != (original := f"{stem[0]}.jsonl") and (folder / name).is_file():
                copies[folder / name] = original
    return copies


def is_plain_copy(path: Path) -> bool:
    """Say whether a copy is safe to treat as lines. A hidden one is a swap file, a placeholder or half a download."""
    return not path.name.startswith(".")
