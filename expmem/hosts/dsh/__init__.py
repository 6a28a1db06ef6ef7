"""DeepSeek Harness as a host."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from expmem.hosts.host import ContextFill

if TYPE_CHECKING:
    from collections.abc import Mapping
    from pathlib import Path

    from expmem.hosts.hooks.payload import Payload
    from expmem.hosts.host import Hook, Host, ToolCaller
    from expmem.hosts.reflection.interface import Headless
    from expmem.hosts.setup.interface import HostSetup
    from expmem.recall.log_reader import LogReader


class Dsh:
    name = "dsh"
    title = "DeepSeek Harness"
    short_title = "DSH"
    folder_variable = "DSH_HOME"
    session_variable: str | None = "DSH_SESSION_ID"
    mcp_client: str | None = None
    memory_files: str | None = None

    def hook(self) -> Hook:
        from expmem.hosts.dsh.bridge import BridgeHook

        return BridgeHook()

    def setup(self) -> HostSetup:
        from expmem.hosts.dsh.setup import DshSetup

        return DshSetup()

    def log_reader(self) -> type[LogReader]:
        from expmem.hosts.dsh.log_reader import DshReader

        return DshReader

    def headless(self) -> Headless | None:
        from expmem.hosts.dsh.headless import DshHeadless

        return DshHeadless()

    def count_tokens(self, home: str, payload: Payload, workspace: str) -> ContextFill | None:
        # The plugin asks DSH for both numbers: see plugin/steps.mjs.
        used, limit = payload.get("used_tokens"), payload.get("limit_tokens")
        return ContextFill(used, limit) if used is not None and limit else None

    def loaded_memory(self, root: Path | None, log: str | None) -> str:
        return ""

    def find_tool_caller(self, home: str, meta: Mapping[str, str]) -> ToolCaller | None:
        return None  # its tools go through the plugin, not through MCP


HOST: Host = Dsh()


def config_folder() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get(HOST.folder_variable, "").strip() or "~/.dsh"))
