"""Has Gemini CLI answer one request, in a project of ours whose settings turn the rest off."""

import json
import os
import shutil
from pathlib import Path

from expmem.cognition.reflection.endpoint import Halt
from expmem.cognition.reflection.thinker import last_words, run_program
from expmem.hosts.gemini import REFLECTION_FOLDER, config_folder
from expmem.hosts.gemini.log_reader import project_of
from expmem.hosts.hooks.log_tail import count_at
from expmem.hosts.reflection.interface import SYSTEM_PROMPT, HostReply, first_set
from expmem.recall.log_reader import mapping, parsed, string

_SETTINGS = {
    "hooksConfig": {"enabled": False},
    "tools": {"core": []},
    "skills": {"enabled": False},
    "experimental": {"enableAgents": False, "autoMemory": False},
    "context": {"includeDirectoryTree": False},
    "general": {"maxAttempts": 1},
}
# An empty list of servers would allow them all.
_FLAGS = ("--output-format", "json", "--extensions", "none", "--allowed-mcp-server-names", "expmem-wants-none")


class GeminiHeadless:
    command = "gemini"
    hides_login = False

    def payer(self) -> str:
        if variable := first_set("GEMINI_API_KEY", "GOOGLE_API_KEY"):
            return f"the account behind {variable}, unless Gemini CLI is set to sign in otherwise"
        return "the account that Gemini CLI is signed in to"

    def ask(self, program: str, request: str, folder: Path, seconds: float) -> HostReply:
        project = folder / REFLECTION_FOLDER
        (own := project / ".gemini").mkdir(parents=True)
        (own / "settings.json").write_text(json.dumps(_SETTINGS), encoding="utf-8")
        (own / "system.md").write_text(SYSTEM_PROMPT, encoding="utf-8")
        variables = {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_SYSTEM_MD": str(own / "system.md")}
        try:
            ran = run_program(self.command, [program, *_FLAGS], request, seconds, folder=project, variables=variables)
        finally:
            _delete_logs(project)
        result = parsed(ran.stdout)
        if ran.returncode or not (text := string(result.get("response"))):
            raise Halt(f"gemini gave no answer: {last_words(ran.stderr or ran.stdout)}")
        models = mapping(mapping(result.get("stats")).get("models")).values()
        return HostReply(text, sum(count_at(model, "tokens", "total") for model in models))


def _delete_logs(project: Path) -> None:
    """The host has no way to leave a conversation unsaved."""
    for folder in Path(config_folder()).glob(f"tmp/{REFLECTION_FOLDER}*"):
        if os.path.normcase(project_of(folder)) == os.path.normcase(project.resolve()):
            shutil.rmtree(folder / "chats", ignore_errors=True)
