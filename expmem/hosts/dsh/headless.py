"""Has DSH answer one request, in its headless profile under a patch of ours."""

import json
from pathlib import Path

from expmem.cognition.reflection.endpoint import Halt
from expmem.cognition.reflection.thinker import last_words, run_program
from expmem.hosts.reflection.interface import SYSTEM_PROMPT, HostReply, first_set

_NO_TOOLS = Path(__file__).with_name("plugin") / "no-tools.mjs"
# Our plugin, and what would make further calls, add to the request or keep a trace of the conversation.
_ROWS_OFF = (
    *("expmem-setup", "expmem-bundle", "session-title-llm", "llm-retry"),
    *("agent-instructions", "tool-skill", "session-log-deepseek", "session-projection-cache"),
)


class DshHeadless:
    command = "dsh"
    hides_login = False

    def payer(self) -> str:
        if first_set("DEEPSEEK_API_KEY"):
            return "the account behind DEEPSEEK_API_KEY, unless DSH is set to another provider"
        return "the account of the API key that is saved in DSH"

    def ask(self, program: str, request: str, folder: Path, seconds: float) -> HostReply:
        rows = [
            *({"id": row, "disabled": True} for row in _ROWS_OFF),
            # The headless profile would otherwise not use the key that the user saved on DSH's page.
            {"id": "credentials", "disabled": False},
            {"id": "session-persistence-jsonl", "config": {"root": str(folder / "sessions")}},
            {"insert": [{"id": "expmem-no-tools", "name": _NO_TOOLS.as_uri(), "config": {"prompt": SYSTEM_PROMPT}}]},
        ]
        lines = [f"- {json.dumps(row, ensure_ascii=False)}" for row in rows]
        # Before 0.2, DSH takes its task only as an argument, which is too small and which other users can see.
        task = "process.getBuiltinModule('fs').readFileSync('request.txt', 'utf8')"
        lines.append(f'- {{id: headless-runner, config: {{task: !!js "{task}"}}}}')
        (folder / "request.txt").write_text(request, encoding="utf-8")
        (patch := folder / "patch.yml").write_text("\n".join(lines), encoding="utf-8")
        command = [program, "--profile", "headless", "--patch", str(patch), "reflect"]
        ran = run_program(self.command, command, "", seconds, folder=folder)
        if ran.returncode or not ran.stdout.strip():
            raise Halt(f"dsh gave no answer: {last_words(ran.stderr or ran.stdout)}")
        return HostReply(ran.stdout)
