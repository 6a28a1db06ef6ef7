"""Registering expmem with Qwen Code."""

import sys
from typing import ClassVar

from expmem.hosts.genai.setup import GenaiSetup
from expmem.hosts.qwen import HOST, config_folder
from expmem.hosts.qwen.hook import QwenHook
from expmem.hosts.setup.commented_files import rewriting
from expmem.hosts.setup.interface import Edit, Launcher
from expmem.hosts.setup.json_files import Json
from expmem.hosts.setup.registration import HOOK_SECONDS, allow_tools, disallow_tools


class QwenSetup(GenaiSetup):
    captured = (
        "Your prompts, the replies and tool errors are indexed where Qwen Code keeps them. "
        "Its memory files are imported at each session's start."
    )
    next_steps: tuple[str, ...] = ("Restart Qwen Code.",)
    server_fields: ClassVar[Json] = {"alwaysLoadTools": True}

    def __init__(self) -> None:
        super().__init__(QwenHook(HOST), config_folder())

    def hook_fields(self) -> Json:
        # Left to itself, it picks cmd, PowerShell or Git Bash by the terminal, and no line suits all three.
        return {"timeout": HOOK_SECONDS} | ({"shell": "powershell"} if sys.platform == "win32" else {})

    def edits(self, launcher: Launcher) -> list[Edit]:
        purpose = "approval of today's tools, except expmem_forget"
        approval = Edit(self.settings_file, purpose, rewriting(allow_tools), rewriting(disallow_tools))
        return [*super().edits(launcher), approval]

    def switched_off(self, settings: Json) -> list[str]:
        return ["disableAllHooks"] if settings.get("disableAllHooks") else []
