"""What Gemini CLI gives its model of its own memory: the global GEMINI.md, and the project's private folder."""

from pathlib import Path

from expmem.hosts.gemini import config_folder
from expmem.hosts.hooks.indexed_memory import bytes_of, indexed_memory


def loaded_memory(log: str | None) -> str:
    everywhere = bytes_of(Path(config_folder(), "GEMINI.md")).decode(errors="replace")
    return f"{everywhere}\n{indexed_memory(Path(log).parent.parent / 'memory')}" if log else everywhere
