"""Registering expmem with Gemini CLI."""

import json
import re

from expmem.hosts.gemini import HOST, config_folder
from expmem.hosts.gemini.hook import GeminiHook
from expmem.hosts.genai.setup import GenaiSetup
from expmem.hosts.setup.interface import Edit, Launcher
from expmem.hosts.setup.json_files import Json
from expmem.hosts.setup.registration import APPROVED_TOOLS, HOOK_SECONDS, SERVER

_FIRST_LINE = "# Added by `expmem setup gemini`.\n"
# The lowest priority, so that any rule of the user's wins.
_RULE = f"""{_FIRST_LINE}[[rule]]
mcpName = "{SERVER}"
toolName = {json.dumps(APPROVED_TOOLS)}
decision = "allow"
priority = 0
"""


class GeminiSetup(GenaiSetup):
    captured = (
        "Your prompts, the replies and tool errors are indexed, and the dialogue is copied into the store, since "
        "Gemini CLI deletes its logs after 30 days. Its memory files are imported at each session's start."
    )
    next_steps: tuple[str, ...] = ("Restart Gemini CLI. It runs hooks and MCP servers only in folders that you trust.",)

    def __init__(self) -> None:
        super().__init__(GeminiHook(HOST), config_folder())

    def hook_fields(self) -> Json:
        return {"timeout": HOOK_SECONDS * 1000}

    def edits(self, launcher: Launcher) -> list[Edit]:
        policy = self.folder / "policies" / f"{SERVER}.toml"
        approval = Edit(policy, "approval of today's tools, except expmem_forget", _with_rule, _without_rule)
        return [*super().edits(launcher), approval]

    def switched_off(self, settings: Json) -> list[str]:
        hooks = settings.get("hooksConfig", {})
        switches = {"enabled": hooks.get("enabled") is False, "disabled": SERVER in hooks.get("disabled", ())}
        return [f"hooksConfig.{name}" for name, is_off in switches.items() if is_off]


def _with_rule(text: str) -> str:
    return text if _FIRST_LINE in text else f"{text}\n{_RULE}" if text else _RULE


def _without_rule(text: str) -> str:
    return re.sub(rf"\n?{re.escape(_FIRST_LINE)}\[\[rule]]\n(?:\w+ = .*\n?)*", "", text)
