"""Gemini CLI as a host."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping
    from pathlib import Path

    from expmem.hosts.hooks.payload import Payload
    from expmem.hosts.host import ContextFill, Hook, Host, ToolCaller
    from expmem.hosts.reflection.interface import Headless
    from expmem.hosts.setup.interface import HostSetup
    from expmem.recall.log_reader import LogReader


class Gemini:
    name = "gemini"
    title = "Gemini CLI"
    short_title = "Gemini CLI"
    folder_variable = "GEMINI_CLI_HOME"
    session_variable: str | None = None
    mcp_client: str | None = "gemini-cli-mcp-client"
    memory_files: str | None = "Gemini CLI's folder, `.gemini`."

    def hook(self) -> Hook:
        from expmem.hosts.gemini.hook import GeminiHook

        return GeminiHook(self)

    def setup(self) -> HostSetup:
        from expmem.hosts.gemini.setup import GeminiSetup

        return GeminiSetup()

    def log_reader(self) -> type[LogReader]:
        from expmem.hosts.gemini.log_reader import GeminiReader

        return GeminiReader

    def headless(self) -> Headless | None:
        from expmem.hosts.gemini.headless import GeminiHeadless

        return GeminiHeadless()

    def count_tokens(self, home: str, payload: Payload, workspace: str) -> ContextFill | None:
        from expmem.hosts.gemini.token_count import count_tokens

        return count_tokens(payload, workspace)

    def loaded_memory(self, root: Path | None, log: str | None) -> str:
        from expmem.hosts.gemini.loaded_memory import loaded_memory

        return loaded_memory(log)

    def find_tool_caller(self, home: str, meta: Mapping[str, str]) -> ToolCaller | None:
        from expmem.hosts.hooks.call_notes import noted_caller

        return noted_caller(home, meta)


HOST: Host = Gemini()


# Reflection runs the host in a folder of this name, and its log is no conversation of the user's.
REFLECTION_FOLDER = "expmem-reflection"


def config_folder() -> str:
    """The variable stands in for the user's home folder."""
    home = os.environ.get(HOST.folder_variable, "").strip() or "~"
    return os.path.abspath(os.path.join(os.path.expanduser(home), ".gemini"))
