"""Has Claude Code answer one request."""

import json
from pathlib import Path

from expmem.cognition.reflection.endpoint import Halt
from expmem.cognition.reflection.thinker import last_words, run_program
from expmem.hosts.reflection.interface import SYSTEM_PROMPT, HostReply, first_set
from expmem.recall.log_reader import mapping, string

# Not --bare, which drops a subscription's login along with the hooks.
_FLAGS = (
    "-p",
    "--safe-mode",
    "--strict-mcp-config",
    "--no-session-persistence",
    "--tools",
    "",
    "--output-format",
    "json",
)
# Without the first four, it would take itself for a part of the conversation whose hook started it.
_VARIABLES = {
    "CLAUDECODE": None,
    "CLAUDE_CODE_SESSION_ID": None,
    "CLAUDE_CODE_ENTRYPOINT": None,
    "CLAUDE_PROJECT_DIR": None,
    "CLAUDE_CODE_MAX_RETRIES": "1",
}
_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


class ClaudeHeadless:
    command = "claude"
    hides_login = False

    def payer(self) -> str:
        clouds = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
        if variable := first_set(*clouds, "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"):
            return f"the account behind {variable}, not a subscription"
        return "the account that `claude auth status` shows"

    def ask(self, program: str, request: str, folder: Path, seconds: float) -> HostReply:
        command = [program, *_FLAGS, "--system-prompt", SYSTEM_PROMPT]
        ran = run_program(self.command, command, request, seconds, folder=folder, variables=_VARIABLES)
        try:
            printed = json.loads(ran.stdout)
        except ValueError:
            printed = None
        # With `verbose` set, it prints every message, and the result last.
        result = mapping(printed[-1] if isinstance(printed, list) and printed else printed)
        text, usage = string(result.get("result")), mapping(result.get("usage"))
        if ran.returncode or result.get("is_error") or not text:
            raise Halt(f"claude gave no answer: {last_words(text or ran.stderr or ran.stdout)}")
        return HostReply(text, sum(count for name in _COUNTS if isinstance(count := usage.get(name), int)))
