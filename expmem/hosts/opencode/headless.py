"""Has OpenCode answer one request, as an agent of ours that may use no tool."""

import json
import os
from pathlib import Path
from subprocess import CompletedProcess

from expmem.cognition.reflection.endpoint import Halt
from expmem.cognition.reflection.thinker import last_words, run_program
from expmem.hosts.hooks.log_tail import count_at, value_at
from expmem.hosts.reflection.interface import SYSTEM_PROMPT, HostReply
from expmem.recall.log_reader import mapping, parsed, string

_AGENT = "expmem-reflection"
# With a title, OpenCode does not ask a model for one.
_FLAGS = ("run", "--format", "json", "--agent", _AGENT, "--title", "Reflection")
_SETTINGS = {
    "agent": {_AGENT: {"mode": "primary", "prompt": SYSTEM_PROMPT, "permission": {"*": "deny"}}},
    "share": "disabled",
    "snapshot": False,
    "compaction": {"auto": False},
}
_VARIABLES = {
    "OPENCODE_DB": ":memory:",
    "OPENCODE_PURE": "1",  # no plugins
    "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_AUTO_SHARE": None,
}


class OpenCodeHeadless:
    command = "opencode"
    hides_login = False

    def payer(self) -> str:
        return "the account of the provider whose model `opencode run` uses"

    def ask(self, program: str, request: str, folder: Path, seconds: float) -> HostReply:
        def opencode(*arguments: str, given: str = "", **more: str) -> CompletedProcess[str]:
            variables = {**_VARIABLES, "PWD": str(folder), **more}
            return run_program(self.command, [program, *arguments], given, seconds, folder=folder, variables=variables)

        # It has no one switch for its MCP servers, and would start them although the agent may not use them.
        shown = opencode("debug", "config")
        if shown.returncode:
            raise Halt(f"opencode did not show its settings: {last_words(shown.stderr)}")
        servers = {name: {"enabled": False} for name in mapping(parsed(shown.stdout).get("mcp"))}
        settings = parsed(os.environ.get("OPENCODE_CONFIG_CONTENT")) | _SETTINGS | {"mcp": servers}
        ran = opencode(*_FLAGS, given=request, OPENCODE_CONFIG_CONTENT=json.dumps(settings))
        text, tokens, error = "", 0, ""
        for event in map(parsed, ran.stdout.split("\n")):
            if event.get("type") == "text":
                text += string(value_at(event, "part", "text"))
            tokens += count_at(event, "part", "tokens", "total")
            error = string(value_at(event, "error", "data", "message")) or error
        if ran.returncode or not text:
            raise Halt(f"opencode gave no answer: {last_words(error or ran.stderr or ran.stdout)}")
        return HostReply(text, tokens)
