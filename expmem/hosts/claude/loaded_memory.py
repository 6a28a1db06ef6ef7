"""What Claude Code gives its model of its own Markdown memory."""

import json
import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from expmem.hosts.claude import config_folder
from expmem.workspaces.keys import folder_slug

_INDEX_LINES, _INDEX_BYTES = 200, 25_000


def loaded_memory(root: Path, log: str | None) -> str:
    """Return the opening of this project's MEMORY.md, and the topic files to which that points the model."""
    # The log shows the host's folder even to a process that another host started.
    config = next((up.parent for up in Path(log or "").parents if up.name == "projects"), Path(config_folder()))
    settings = _settings(config / "settings.json", root / ".claude/settings.json", root / ".claude/settings.local.json")
    if settings.get("autoMemoryEnabled") is False:
        return ""
    custom = settings.get("autoMemoryDirectory")
    usual = config / "projects" / folder_slug(str(_main_checkout(root))) / "memory"
    folder = Path(os.path.expanduser(custom)) if isinstance(custom, str) and custom else usual
    opening = b"\n".join(_read(folder / "MEMORY.md")[:_INDEX_BYTES].split(b"\n")[:_INDEX_LINES])
    index = opening.decode(errors="replace")
    links = unquote(index)
    topics = [_read(path) for path in folder.rglob("*.md") if path.name in links and path.name != "MEMORY.md"]
    return b"\n".join([opening, *topics]).decode(errors="replace")


def _main_checkout(root: Path) -> Path:
    main, is_worktree, _ = os.fsdecode(_read(root / ".git")).removeprefix("gitdir: ").partition("/.git/worktrees/")
    return (root / main).resolve() if is_worktree else root


def _settings(*files: Path) -> dict[str, object]:
    settings: dict[str, object] = {}
    for file in files:
        with suppress(ValueError, TypeError):
            settings |= json.loads(_read(file))
    return settings


def _read(path: Path) -> bytes:
    with suppress(OSError):
        return path.read_bytes() if path.is_file() else b""
    return b""
