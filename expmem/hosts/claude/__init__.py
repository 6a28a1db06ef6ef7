"""Claude Code as a host."""

from __future__ import annotations

import os

from expmem.hosts.hooks import notes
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


class Claude:
    name = "claude"
    title = "Claude Code"
    short_title = "Claude Code"
    folder_variable = "CLAUDE_CONFIG_DIR"
    session_variable: str | None = "CLAUDE_CODE_SESSION_ID"
    mcp_client: str | None = "claude-code"
    memory_files: str | None = "Claude Code's folder, its projects, or one memory folder."

    def hook(self) -> Hook:
        from expmem.hosts.claude.hook import ClaudeHook

        return ClaudeHook(self)

    def setup(self) -> HostSetup:
        from expmem.hosts.claude.setup import ClaudeSetup

        return ClaudeSetup()

    def log_reader(self) -> type[LogReader]:
        from expmem.hosts.claude.log_reader import ClaudeReader

        return ClaudeReader

    def headless(self) -> Headless | None:
        from expmem.hosts.claude.headless import ClaudeHeadless

        return ClaudeHeadless()

    def count_tokens(self, home: str, payload: Payload, workspace: str) -> ContextFill | None:
        from expmem.hosts.claude.token_count import count_tokens

        return count_tokens(home, payload, workspace)

    def loaded_memory(self, root: Path | None, log: str | None) -> str:
        from expmem.hosts.claude.loaded_memory import loaded_memory

        return loaded_memory(root, log) if root else ""

    def find_tool_caller(self, home: str, meta: Mapping[str, str]) -> ToolCaller | None:
        if not (call_id := meta.get("claudecode/toolUseId")):
            return None
        # Our PreToolUse hook left the note. The variable goes stale at `/clear`.
        if isinstance(note := notes.take(home, "call", call_id), dict):
            return ToolCaller(note.get("session_id"), note.get("agent_id"), note.get("workspace"))
        return ToolCaller(os.environ.get("CLAUDE_CODE_SESSION_ID"))


HOST: Host = Claude()


def config_folder() -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get(HOST.folder_variable, "").strip() or "~/.claude"))
