"""Has Codex answer one request. It has no one switch for its tools, so each source of them is turned off."""

import json
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

from expmem.cognition.reflection.endpoint import Halt
from expmem.cognition.reflection.thinker import last_words, run_program
from expmem.hosts.codex import config_folder
from expmem.hosts.reflection.interface import SYSTEM_PROMPT, HostReply, first_set
from expmem.hosts.setup.file_changes import read_text
from expmem.recall.log_reader import mapping, string

# Not --ignore-user-config, which would lose the user's provider too.
_FLAGS = ("exec", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only", "--json")
_FEATURES = (
    *("hooks", "codex_hooks", "memories", "plugins", "apps", "shell_snapshot", "unbounded_connection_retries"),
    *("shell_tool", "view_image", "image_generation", "browser_use", "computer_use", "sleep_tool", "tool_suggest"),
    *("multi_agent", "multi_agent_v2", "goals", "code_mode", "code_mode_only", "code_mode_host"),
)
_SETTINGS = (
    'approval_policy="never"',
    'web_search="disabled"',
    "notify=[]",
    "project_doc_max_bytes=0",
    "agents.enabled=false",
    "skills.include_instructions=false",
    "tools.experimental_request_user_input.enabled=false",
    f"instructions={json.dumps(SYSTEM_PROMPT)}",
)
# The tools that come with a model, whatever the settings say.
_MODEL_WITHOUT_TOOLS: dict[str, object] = {
    "apply_patch_tool_type": None,
    "tool_mode": None,
    "multi_agent_version": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}

Ask = Callable[..., CompletedProcess[str]]


class CodexHeadless:
    command = "codex"
    hides_login = False

    def payer(self) -> str:
        if first_set("CODEX_API_KEY"):
            return "the account behind CODEX_API_KEY, not a subscription"
        return "the account that `codex login status` shows, or the provider in Codex's config.toml"

    def ask(self, program: str, request: str, folder: Path, seconds: float) -> HostReply:
        def codex(*arguments: str, given: str = "") -> CompletedProcess[str]:
            return run_program(self.command, [program, *arguments], given, seconds, folder=folder)

        settings = [*_SETTINGS, *_features_off(codex), *_servers_off(), *_models_without_tools(codex, folder)]
        ran = codex(*_FLAGS, *(word for setting in settings for word in ("-c", setting)), "-", given=request)
        text, tokens, error = "", 0, ""
        for event in _events(ran.stdout):
            if (item := mapping(event.get("item"))).get("type") == "agent_message":
                text = string(item.get("text"))
            counts = (mapping(event.get("usage")).get(name) for name in ("input_tokens", "output_tokens"))
            tokens += sum(count for count in counts if isinstance(count, int))
            error = string(mapping(event.get("error")).get("message")) or error
        if ran.returncode or not text:
            raise Halt(f"codex gave no answer: {last_words(error or ran.stderr or ran.stdout)}")
        return HostReply(text, tokens)


def _features_off(codex: Ask) -> list[str]:
    """Codex refuses the name of a feature that its version does not have."""
    listed = codex("features", "list")
    if listed.returncode:
        raise Halt(f"codex did not list its features: {last_words(listed.stderr)}")
    known = {line.partition(" ")[0] for line in listed.stdout.splitlines()}
    return [f"features.{name}=false" for name in _FEATURES if name in known]


def _servers_off() -> list[str]:
    path = Path(config_folder(), "config.toml")
    try:
        servers = mapping(tomllib.loads(read_text(path)).get("mcp_servers"))
    except ValueError as error:
        raise Halt(f"{path}: {error}") from None
    tables = ",".join(f"{json.dumps(name, ensure_ascii=False)}={{enabled=false}}" for name in servers)
    return [f"mcp_servers={{{tables}}}"] if servers else []


def _models_without_tools(codex: Ask, folder: Path) -> list[str]:
    """Without this, as in a version that cannot list its models, `apply_patch` remains, in a read-only sandbox."""
    try:
        models = [model | _MODEL_WITHOUT_TOOLS for model in json.loads(codex("debug", "models").stdout)["models"]]
    except (ValueError, LookupError, TypeError):
        return []
    (path := folder / "models.json").write_text(json.dumps({"models": models}), encoding="utf-8")
    return [f"model_catalog_json={json.dumps(str(path), ensure_ascii=False)}"]


def _events(output: str) -> Iterator[dict[str, Any]]:
    for line in output.split("\n"):
        with suppress(ValueError):
            yield mapping(json.loads(line))
