"""OpenCode as a host."""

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


class OpenCode:
    name = "opencode"
    title = "OpenCode"
    short_title = "OpenCode"
    folder_variable = "XDG_CONFIG_HOME"  # the folder above OpenCode's
    session_variable: str | None = "OPENCODE_SESSION_ID"  # set by our plugin
    mcp_client: str | None = "opencode"
    memory_files: str | None = "The folder of OpenCode's global AGENTS.md."

    def hook(self) -> Hook:
        from expmem.hosts.opencode.hook import OpenCodeHook

        return OpenCodeHook(self)

    def setup(self) -> HostSetup:
        from expmem.hosts.opencode.setup import OpenCodeSetup

        return OpenCodeSetup()

    def log_reader(self) -> type[LogReader]:
        from expmem.hosts.opencode.log_reader import OpenCodeReader

        return OpenCodeReader

    def headless(self) -> Headless | None:
        from expmem.hosts.opencode.headless import OpenCodeHeadless

        return OpenCodeHeadless()

    def count_tokens(self, home: str, payload: Payload, workspace: str) -> ContextFill | None:
        from expmem.hosts.opencode.token_count import count_tokens

        return count_tokens(payload)

    def loaded_memory(self, root: Path | None, log: str | None) -> str:
        from expmem.hosts.hooks.indexed_memory import read_instructions

        return read_instructions(os.environ.get("OPENCODE_CONFIG_DIR") or config_folder(), "AGENTS.md")

    def find_tool_caller(self, home: str, meta: Mapping[str, str]) -> ToolCaller | None:
        from expmem.hosts.hooks.call_notes import noted_caller

        return noted_caller(home, meta)


HOST: Host = OpenCode()


def config_folder() -> str:
    return _xdg_folder(HOST.folder_variable, "~/.config")


def data_folder() -> str:
    return _xdg_folder("XDG_DATA_HOME", "~/.local/share")


def database_path() -> str:
    return os.path.join(data_folder(), os.environ.get("OPENCODE_DB") or "opencode.db")


def _xdg_folder(variable: str, default: str) -> str:
    """OpenCode uses these on Windows and macOS too."""
    return os.path.abspath(os.path.join(os.environ.get(variable) or os.path.expanduser(default), "opencode"))
