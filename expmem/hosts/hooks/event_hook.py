"""The hook of a host that starts a command for each event, with JSON on standard input and output.

The defaults follow the payloads that most such hosts share. A host's subclass overrides what it does differently.
"""

import os
import re

from expmem.disk.paths import native, path_from
from expmem.hosts.hooks.payload import Payload, mapping, text
from expmem.hosts.hooks.request import Event, HookRequest
from expmem.hosts.host import Host, ToolCaller
from expmem.light_typing import Any, ClassVar

_MAX_FILES = 20
_MAX_COMMAND_CHARACTERS = 2000


class EventHook:
    # Our name for each of the host's events. Any other event gets no answer.
    events: ClassVar[dict[str, Event]] = {
        "SessionStart": "start",
        "SubagentStart": "start",
        "UserPromptSubmit": "prompt",
        "PreToolUse": "act",
        "PostToolUse": "tool",
        "PostToolUseFailure": "tool",
        "Stop": "stop",
        "SessionEnd": "end",
    }
    # The host's tools that run a line of shell, and those that change a file.
    shell_tools: ClassVar[tuple[str, ...]] = ("Bash",)
    editing_tools: ClassVar[tuple[str, ...]] = ()
    # What comes before the names of our tools, in a host that does not tell the MCP server who calls.
    tool_prefix: ClassVar[str] = ""

    def __init__(self, host: Host) -> None:
        self.host = host

    def run(self, home: str) -> int:
        from expmem.hosts.hooks.runner import answer_one_event

        return answer_one_event(home, self)

    def event(self, payload: Payload) -> Event | None:
        return self.events.get(text(payload, "hook_event_name"))

    def session_id(self, payload: Payload) -> str:
        """Return the conversation's id, or "" for a payload that is to be ignored."""
        return text(payload, "session_id")

    def request(self, home: str, payload: Payload) -> HookRequest | None:
        """Turn the payload into a request. Nothing past this point sees a host's own fields."""
        if not (event := self.event(payload)):
            return None
        if event == "act" and self.tool_prefix and text(payload, "tool_name").startswith(self.tool_prefix):
            self._note_caller(home, payload)
        commands = self.commands(payload) if event in ("act", "tool") else []
        files = self.files(payload) if event == "tool" else self.edited_files(payload) if event == "act" else []
        if event == "act" and not (commands or files):
            return None
        workspace, log = os.path.abspath(native(self.workspace(home, payload))), text(payload, "transcript_path")
        agent_id = text(payload, "agent_id") or None
        # At a compaction the log still shows the old count, and a subagent's count is not its parent's.
        has_count = event not in ("start", "act", "end") and not agent_id
        used, limit = (has_count and self.host.count_tokens(home, payload, workspace)) or (None, None)
        return HookRequest(
            self.host.name,
            event,
            self.session_id(payload),
            workspace=workspace,
            log=log and os.path.abspath(os.path.expanduser(native(log))),
            agent_id=agent_id,
            prompt=self.prompt(payload) if event == "prompt" else "",
            error=(self.error(payload) or self._hidden_error(payload, commands)) if event == "tool" else "",
            files=[self.in_workspace(path) for path in files],
            commands=commands,
            used_tokens=used,
            limit_tokens=limit,
            compacted=event == "start" and text(payload, "source") == "compact",
        )

    def caller(self, home: str, payload: Payload) -> ToolCaller:
        workspace = os.path.abspath(native(self.workspace(home, payload)))
        return ToolCaller(self.session_id(payload), text(payload, "agent_id") or None, workspace)

    def _note_caller(self, home: str, payload: Payload) -> None:
        from expmem.hosts.hooks.call_notes import call_key, note_caller

        tool = text(payload, "tool_name").removeprefix(self.tool_prefix)
        key = call_key(self.host.mcp_client, tool, mapping(payload, "tool_input"))
        note_caller(home, key, self.caller(home, payload))

    def tell_model(self, payload: Payload, context: str) -> dict[str, Any]:
        """Return the output that puts `context` before the model."""
        return {"hookSpecificOutput": {"hookEventName": text(payload, "hook_event_name"), "additionalContext": context}}

    def stop_act(self, payload: Payload, reason: str, context: str) -> dict[str, Any]:
        """Return the output that keeps a tool call from running unasked."""
        decision = {
            "permissionDecision": "ask" if self.may_ask(payload) else "deny",
            "permissionDecisionReason": reason,
        }
        told = {"additionalContext": context} if context else {}
        return {"hookSpecificOutput": {"hookEventName": text(payload, "hook_event_name"), **decision, **told}}

    def may_ask(self, payload: Payload) -> bool:
        """Say whether the host would put a hook's question to the user. If not, a guard refuses."""
        return False

    def tell_user(self, notice: str) -> dict[str, Any]:
        """Return the output that shows `notice` to the user alone."""
        return {"systemMessage": notice}

    def workspace(self, home: str, payload: Payload) -> str:
        return text(payload, "cwd")

    def prompt(self, payload: Payload) -> str:
        return text(payload, "prompt")

    def error(self, payload: Payload) -> str:
        return text(payload, "error")

    def output(self, payload: Payload) -> str:
        """Return what a command printed that the host takes for a success."""
        streams = mapping(payload, "tool_response")
        return text(payload, "tool_response") or f"{text(streams, 'stdout')}\n{text(streams, 'stderr')}"

    def _hidden_error(self, payload: Payload, commands: list[str]) -> str:
        if not commands:
            return ""
        from expmem.model.hidden_errors import hides_an_error

        output = self.output(payload)
        return output if any(hides_an_error(command, output) for command in commands) else ""

    def commands(self, payload: Payload) -> list[str]:
        command = text(mapping(payload, "tool_input"), "command")
        return [command] if command and text(payload, "tool_name") in self.shell_tools else []

    def edited_files(self, payload: Payload) -> list[str]:
        """Return the files that a tool call is about to change or create, by absolute path."""
        return self._named_files(payload) if text(payload, "tool_name") in self.editing_tools else []

    def in_workspace(self, path: str) -> str:
        """Return a file's absolute path, or its path from the top of the workspace."""
        return path

    def files(self, payload: Payload) -> list[str]:
        """Return the existing files that a tool call names, by absolute path."""
        return [path for path in self._named_files(payload) if os.path.isfile(path)][:_MAX_FILES]

    def _named_files(self, payload: Payload) -> list[str]:
        paths = (path_from(text(payload, "cwd"), name) for name in self.file_names(payload) if name)
        return list(dict.fromkeys(os.path.normpath(path) for path in paths if path))

    def file_names(self, payload: Payload) -> list[str]:
        """Return what may be a file's name in a tool call. Agents read files through the shell too."""
        arguments = mapping(payload, "tool_input")
        command = text(arguments, "command")[:_MAX_COMMAND_CHARACTERS]
        words = re.findall(r"""'([^']*)'|"([^"]*)"|([^\s'"|&;<>()]+)""", command) if command else []
        return [text(arguments, "file_path"), text(arguments, "notebook_path"), *map("".join, words)]


def patched_files(patch: str) -> list[str]:
    """Return the files that a patch for the tool `apply_patch` names."""
    if "*** " not in patch:  # which spares most calls the compiling of the pattern
        return []
    return re.findall(r"^\*\*\* (?:Add File|Update File|Delete File|Move to): *(.+?)\s*$", patch, re.MULTILINE)
