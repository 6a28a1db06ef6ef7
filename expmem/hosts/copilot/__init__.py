"""GitHub Copilot CLI as a host."""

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


class Copilot:
    name = "copilot"
    title = "GitHub Copilot CLI"
    short_title = "Copilot"
    folder_variable = "COPILOT_HOME"
    session_variable: str | None = "COPILOT_AGENT_SESSION_ID"
    mcp_client: str | None = "copilot-cli"
    memory_files: str | None = "Copilot's folder, with its copilot-instructions.md."

    def hook(self) -> Hook:
        from expmem.hosts.copilot.hook import CopilotHook

        return CopilotHook(self)

    def setup(self) -> HostSetup:
        from expmem.hosts.copilot.setup import CopilotSetup

        return CopilotSetup()

    def log_reader(self) -> type[LogReader]:
        from expmem.hosts.copilot.log_reader import CopilotReader

        return CopilotReader

    def headless(self) -> Headless | None:
        from expmem.hosts.copilot.headless import CopilotHeadless

        return CopilotHeadless()

    def count_tokens(self, home: str, payload: Payload, workspace: str) -> ContextFill | None:
        from expmem.hosts.copilot.token_count import count_tokens

        return count_tokens(payload)

    def loaded_memory(self, root: Path | None, log: str | None) -> str:
        from expmem.hosts.hooks.indexed_memory import read_instructions

        return read_instructions(config_folder(), "copilot-instructions.md")

    def find_tool_caller(self, home: str, meta: Mapping[str, str]) -> ToolCaller | None:
        from expmem.hosts.hooks.call_notes import noted_caller

        return noted_caller(home, meta)


HOST: Host = Copilot()


def config_folder() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get(HOST.folder_variable, "").strip() or "~/.copilot"))
