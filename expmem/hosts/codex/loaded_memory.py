"""What Codex gives its model of its own Markdown memory."""

import tomllib
from pathlib import Path

from expmem.hosts.codex import config_folder
from expmem.hosts.hooks.payload import mapping


def loaded_memory(log: str | None) -> str:
    """Return memory_summary.md while Codex's memory is switched on. Codex loads no other file."""
    # The log shows the host's folder even to a process that another host started.
    home = next((up.parent for up in Path(log or "").parents if up.name == "sessions"), Path(config_folder()))
    try:
        config = tomllib.loads((home / "config.toml").read_text("utf-8-sig"))
        memories = mapping(config, "memories")
        if not mapping(config, "features").get("memories") or memories.get("use_memories") is False:
            return ""
        is_first_layout = memories.get("version") == "v1" or not (home / "memories_v2").is_dir()
        folder = home / ("memories" if is_first_layout else "memories_v2")
        return (folder / "memory_summary.md").read_text("utf-8", errors="replace")
    except (OSError, ValueError):
        return ""
