"""Imports GitHub Copilot CLI's global copilot-instructions.md."""

import os
from pathlib import Path

from expmem import Scan

from .instructions_file import list_file, scan_file

_NAME = "copilot-instructions.md"


def default_folder() -> Path:
    return Path(os.path.abspath(os.path.expanduser(os.environ.get("COPILOT_HOME", "").strip() or "~/.copilot")))


def list_files(folder: Path) -> list[Path]:
    return list_file(folder / _NAME)


def scan(folder: Path) -> Scan:
    return scan_file(folder / _NAME, "copilot")
