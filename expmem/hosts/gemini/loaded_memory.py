"""What Gemini CLI gives its model of its own memory: the global GEMINI.md, and the project's private folder."""

from pathlib import Path

from expmem.hosts.gemini import config_folder
from expmem.hosts.hooks.indexed_memory import indexed_memory, read_instructions


def loaded_memory(log: str | None) -> str:
    everywhere = read_instructions(config_folder(), "GEMINI.md")
    return f"{everywhere}\n{indexed_memory(Path(log).parent.parent / 'memory')}" if log else everywhere
