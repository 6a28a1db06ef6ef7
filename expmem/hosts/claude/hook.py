"""Turns the payloads of Claude Code's hooks into requests."""

import os

from expmem.disk.paths import native
from expmem.hosts.hooks import notes
from expmem.hosts.hooks.event_hook import EventHook
from expmem.hosts.hooks.payload import Payload, text
from expmem.hosts.hooks.request import HookRequest

EVENTS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "Stop", "SessionEnd")
_WORKTREES = os.path.join(".claude", "worktrees", "")


class ClaudeHook(EventHook):
    shell_tools = ("Bash", "PowerShell", "Monitor")
    editing_tools = ("Edit", "MultiEdit", "Write", "NotebookEdit")

    def request(self, home: str, payload: Payload) -> HookRequest | None:
        if self.event(payload) == "act" and text(payload, "tool_name") not in self.shell_tools + self.editing_tools:
            # The MCP server is told only the id of a call, and finds its conversation in this note.
            caller = {
                "session_id": self.session_id(payload),
                "agent_id": text(payload, "agent_id") or None,
                "workspace": os.path.abspath(self.workspace(home, payload)),
            }
            notes.leave(home, "call", text(payload, "tool_use_id"), caller)
        if self.event(payload) == "end":
            # The log is written late, so this can be the first hook to see a compaction that later ones learn from.
            self.host.count_tokens(home, payload, self.workspace(home, payload))
        return super().request(home, payload)

    def workspace(self, home: str, payload: Payload) -> str:
        """Return the conversation's folder.

        `cwd` follows the agent's `cd`. Within the project, the workspace follows it only into a worktree.
        """
        cwd, project = native(text(payload, "cwd")), native(os.environ.get("CLAUDE_PROJECT_DIR", ""))
        if not project or not cwd.startswith(os.path.join(project, "")):
            return cwd
        return cwd if cwd.startswith(os.path.join(project, _WORKTREES)) else project

    def in_workspace(self, path: str) -> str:
        """Name a worktree's file from its root, which the agent may have entered since the last prompt."""
        _, in_worktree, rest = path.rpartition(os.sep + _WORKTREES)
        return rest.partition(os.sep)[2] if in_worktree else rest

    def may_ask(self, payload: Payload) -> bool:
        return text(payload, "permission_mode") not in ("bypassPermissions", "dontAsk")

    def prompt(self, payload: Payload) -> str:
        """Return what the user wrote. An approved plan and the end of a background job arrive as prompts too."""
        from expmem.hosts.claude.prompts import split_plan, typed_words

        return split_plan(typed_words(text(payload, "prompt")))[1]

    def error(self, payload: Payload) -> str:
        return "" if payload.get("is_interrupt") else text(payload, "error")
