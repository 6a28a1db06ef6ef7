"""What Claude Code gives its model of its own Markdown memory."""

import json
import os
from contextlib import suppress
from pathlib import Path

from expmem.hosts.claude import config_folder
from expmem.hosts.hooks.indexed_memory import bytes_of, indexed_memory
from expmem.workspaces.keys import folder_slug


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
    return indexed_memory(folder)


def _main_checkout(root: Path) -> Path:
    main, is_worktree, _ = os.fsdecode(bytes_of(root / ".git")).removeprefix("gitdir: ").partition("/.git/worktrees/")
    return (root / main).resolve() if is_worktree else root


def _settings(*files: Path) -> dict[str, object]:
    settings: dict[str, object] = {}
    for file in files:
        with suppress(ValueError, TypeError):
            settings |= json.loads(bytes_of(file))
    return settings
