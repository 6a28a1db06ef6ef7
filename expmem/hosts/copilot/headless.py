"""Has Copilot answer one request. It has no switch to save nothing, so it is asked to delete the conversation."""

import json
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

from expmem.cognition.reflection.endpoint import Halt
from expmem.cognition.reflection.thinker import last_words, run_program
from expmem.hosts.copilot import config_folder
from expmem.hosts.copilot.database import remove_from_index
from expmem.hosts.hooks.log_tail import count_at, value_at
from expmem.hosts.reflection.interface import SYSTEM_PROMPT, HostReply, first_set
from expmem.recall.log_reader import mapping, parsed, string

# There is no tool called "none", and an empty list would mean all.
_FLAGS = (
    *("--available-tools", "none", "--disable-builtin-mcps", "--no-custom-instructions", "--trust-folder"),
    *("--no-remote-export", "--no-auto-update", "--output-format", "json"),
)
_DELETING_SECONDS = 60


class CopilotHeadless:
    command = "copilot"
    hides_login = True

    def payer(self) -> str:
        if first_set("COPILOT_PROVIDER_BASE_URL"):
            return "the provider at COPILOT_PROVIDER_BASE_URL"
        if token := first_set("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"):
            return f"the Copilot plan of the GitHub account behind {token}"
        return "the Copilot plan of the GitHub account that Copilot is logged in to"

    def ask(self, program: str, request: str, folder: Path, seconds: float) -> HostReply:
        def copilot(*arguments: str, given: str = "") -> subprocess.CompletedProcess[str]:
            return run_program(self.command, [program, *arguments], given, seconds, folder=folder)

        _switch_hooks_off(folder)
        listed = copilot("--no-auto-update", "mcp", "list", "--json")
        if listed.returncode:
            raise Halt(f"copilot did not list its MCP servers: {last_words(listed.stderr)}")
        servers_off = [f"--disable-mcp-server={name}" for name in mapping(parsed(listed.stdout).get("mcpServers"))]
        usage = folder / "usage.json"
        ran = copilot(*_FLAGS, *servers_off, f"--usage-output-file={usage}", given=f"{SYSTEM_PROMPT}\n\n{request}")
        text, error = "", ""
        for event in map(parsed, ran.stdout.split("\n")):
            if event.get("type") == "assistant.message":
                text = string(value_at(event, "data", "content"))
            elif event.get("type") == "session.error":
                error = string(value_at(event, "data", "message"))
            elif event.get("type") == "result":
                _delete(program, session := string(event.get("sessionId")), folder)
                remove_from_index(Path(config_folder()), session)
        if ran.returncode or not text:
            raise Halt(f"copilot gave no answer: {last_words(error or ran.stderr or ran.stdout)}")
        return HostReply(text, _tokens(usage))


def _switch_hooks_off(folder: Path) -> None:
    """Make the folder a repository, since only a repository's settings can do that for one run."""
    for name in (".git/objects", ".git/refs", ".github/copilot"):
        (folder / name).mkdir(parents=True)
    (folder / ".git/HEAD").write_bytes(b"ref: refs/heads/main\n")
    (folder / ".github/copilot/settings.json").write_bytes(b'{"disableAllHooks": true}')


def _tokens(usage: Path) -> int:
    models = mapping(parsed(usage.read_text("utf-8") if usage.exists() else "").get("modelMetrics")).values()
    return sum(count_at(model, "usage", kind) for model in models for kind in ("inputTokens", "outputTokens"))


def _delete(program: str, session: str, folder: Path) -> None:
    """Ask Copilot's server, which needs its input open until it has answered. A failure costs no reply."""
    call = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "session.delete", "params": {"sessionId": session}})
    command = [program, "--headless", "--stdio", "--no-auto-update"]
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    with suppress(OSError), subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, stderr=nowhere) as server:
        assert server.stdin and server.stdout
        (timer := threading.Timer(_DELETING_SECONDS, server.kill)).start()
        try:
            server.stdin.write(f"Content-Length: {len(call)}\r\n\r\n{call}".encode())
            server.stdin.flush()
            heard = b""
            while b'"id":1,' not in heard and (more := server.stdout.read(1)):
                heard += more
            server.communicate()
        finally:
            timer.cancel()
