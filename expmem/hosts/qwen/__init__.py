"""Qwen Code as a host."""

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


class Qwen:
    name = "qwen"
    title = "Qwen Code"
    short_title = "Qwen Code"
    folder_variable = "QWEN_HOME"
    session_variable: str | None = "QWEN_CODE_SESSION_ID"
    mcp_client: str | None = "qwen-cli-mcp-client-expmem"
    memory_files: str | None = "Qwen Code's folder."

    def hook(self) -> Hook:
        from expmem.hosts.qwen.hook import QwenHook

        return QwenHook(self)

    def setup(self) -> HostSetup:
        from expmem.hosts.qwen.setup import QwenSetup

        return QwenSetup()

    def log_reader(self) -> type[LogReader]:
        from expmem.hosts.qwen.log_reader import QwenReader

        return QwenReader

    def headless(self) -> Headless | None:
        from expmem.hosts.qwen.headless import QwenHeadless

        return QwenHeadless()

    def count_tokens(self, home: str, payload: Payload, workspace: str) -> ContextFill | None:
        from expmem.hosts.qwen.token_count import count_tokens

        return count_tokens(payload, workspace)

    def loaded_memory(self, root: Path | None, log: str | None) -> str:
        from expmem.hosts.qwen.loaded_memory import loaded_memory

        return loaded_memory(root)

    def find_tool_caller(self, home: str, meta: Mapping[str, str]) -> ToolCaller | None:
        from expmem.hosts.hooks.call_notes import noted_caller

        return noted_caller(home, meta)


HOST: Host = Qwen()


def config_folder() -> str:
    return _folder(HOST.folder_variable) or os.path.abspath(os.path.expanduser("~/.qwen"))


def runtime_folder() -> str:
    """Return the folder of the logs and the automatic memory."""
    return _folder("QWEN_RUNTIME_DIR") or config_folder()


def settings_files(project: str) -> list[str]:
    """Return the settings that hold in a project, the strongest first."""
    return [os.path.join(folder, "settings.json") for folder in (os.path.join(project, ".qwen"), config_folder())]


def _folder(variable: str) -> str:
    named = os.environ.get(variable, "").strip()
    return named and os.path.abspath(os.path.expanduser(named))
