"""Imports OpenCode's global AGENTS.md."""

import os
from pathlib import Path

from expmem import Scan

from .instructions_file import list_file, scan_file

_NAME = "AGENTS.md"


def default_folder() -> Path:
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode")
    return Path(os.path.abspath(os.environ.get("OPENCODE_CONFIG_DIR") or usual))


def list_files(folder: Path) -> list[Path]:
    return list_file(folder / _NAME)


def scan(folder: Path) -> Scan:
    return scan_file(folder / _NAME, "opencode")
