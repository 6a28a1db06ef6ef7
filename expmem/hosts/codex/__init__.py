"""Codex as a host."""

from __future__ import annotations

import os

from expmem.hosts.host import ToolCaller
from expmem.light_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Mapping
    from pathlib import Path

    from expmem.hosts.hooks.payload import Payload
    from expmem.hosts.host import ContextFill, Hook, Host
    from expmem.hosts.reflection.interface import Headless
    from expmem.hosts.setup.interface import HostSetup
    from expmem.recall.log_reader import LogReader


class Codex:
    name = "codex"
    title = "Codex"
    short_title = "Codex"
    folder_variable = "CODEX_HOME"
    session_variable: str | None = "CODEX_THREAD_ID"
    mcp_client: str | None = "codex-mcp-client"
    memory_files: str | None = "Codex's home, or one memory folder."

    def hook(self) -> Hook:
        from expmem.hosts.codex.hook import CodexHook

        return CodexHook(self)

    def setup(self) -> HostSetup:
        from expmem.hosts.codex.setup import CodexSetup

        return CodexSetup()

    def log_reader(self) -> type[LogReader]:
        from expmem.hosts.codex.log_reader import CodexReader

        return CodexReader

    def headless(self) -> Headless | None:
        from expmem.hosts.codex.headless import CodexHeadless

        return CodexHeadless()

    def count_tokens(self, home: str, payload: Payload, workspace: str) -> ContextFill | None:
        from expmem.hosts.codex.token_count import count_tokens

        return count_tokens(payload, workspace)

    def loaded_memory(self, root: Path | None, log: str | None) -> str:
        from expmem.hosts.codex.loaded_memory import loaded_memory

        return loaded_memory(log)

    def find_tool_caller(self, home: str, meta: Mapping[str, str]) -> ToolCaller | None:
        # Codex names the conversation in each call, and starts one server per folder.
        session, thread = meta.get("sessionId"), meta.get("threadId")
        return ToolCaller(session, thread if thread != session else None) if session else None


HOST: Host = Codex()


def config_folder() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get(HOST.folder_variable, "").strip() or "~/.codex"))
