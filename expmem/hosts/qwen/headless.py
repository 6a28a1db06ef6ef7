"""Has Qwen Code answer one request. It has no one switch for its tools, so each is named."""

import json
from pathlib import Path

from expmem.cognition.reflection.endpoint import Halt
from expmem.cognition.reflection.thinker import last_words, run_program
from expmem.hosts.hooks.log_tail import count_at
from expmem.hosts.reflection.interface import SYSTEM_PROMPT, HostReply, first_set
from expmem.recall.log_reader import items, mapping, string

_TOOLS = (
    "agent artifact ask_user_question create_sub_session cron_create cron_delete cron_list edit enter_plan_mode "
    "enter_worktree exec exit_plan_mode exit_worktree get_goal glob grep_search list_agents list_directory "
    "loop_wakeup monitor notebook_edit read_file read_mcp_resource record_artifact record_source report_findings "
    "run_shell_command send_message skill task_stop todo_write tool_call tool_search update_goal web_fetch web_search "
    "workflow write_file zoom_image"
)
# Not --bare, which drops the user's choice of provider. The limit holds for a tool that a later version adds.
_FLAGS = ("--safe-mode", "--no-chat-recording", "--max-tool-calls", "0", "--output-format", "json")
# With these it would take itself for a part of the conversation whose hook started it.
_VARIABLES = dict.fromkeys(("QWEN_CODE_SESSION_ID", "QWEN_CODE_PROJECT_DIR"))


class QwenHeadless:
    command = "qwen"
    hides_login = False

    def payer(self) -> str:
        if variable := first_set("OPENAI_API_KEY", "DASHSCOPE_API_KEY", "ANTHROPIC_API_KEY"):
            return f"the account behind {variable}, unless Qwen Code is set to another provider"
        return "the provider that Qwen Code is set to"

    def ask(self, program: str, request: str, folder: Path, seconds: float) -> HostReply:
        command = [program, *_FLAGS, "--system-prompt", SYSTEM_PROMPT, "--exclude-tools", *_TOOLS.split()]
        ran = run_program(self.command, command, request, seconds, folder=folder, variables=_VARIABLES)
        try:
            result = mapping(items(json.loads(ran.stdout))[-1])
        except (ValueError, IndexError):
            result = {}
        text, error = string(result.get("result")), string(mapping(result.get("error")).get("message"))
        if ran.returncode or result.get("is_error") or not text or text.startswith("[API Error"):
            raise Halt(f"qwen gave no answer: {last_words(error or text or ran.stderr or ran.stdout)}")
        return HostReply(text, count_at(result, "usage", "input_tokens") + count_at(result, "usage", "output_tokens"))
