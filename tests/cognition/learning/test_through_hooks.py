"""Learning from an agent that calls no tool."""

import io
import json
import shutil
from pathlib import Path
from uuid import uuid4

import pytest
from hook_driver import Conversation, context
from support import open_memory, run_cli

from expmem.hosts.dsh.bridge import Bridge
from expmem.hosts.hooks import answer as hook_answer
from expmem.hosts.process.mcp_process import McpProcess
from expmem.hosts.process.warm_server import listening

RULE = "Never commit directly to the zebra branch."


@pytest.fixture(params=["claude", "codex"])
def chat(request, home):
    conversation = Conversation(request.param, home)
    conversation.fire("SessionStart")
    return conversation


def lessons(home):
    with open_memory(home, workspace=Path.cwd(), watch=False) as memory:
        return [hit.record.content for hit in memory.search("", tier="archive")]


def run(chat, command, output="", failed=False):
    name = str(uuid4())
    if chat.host == "codex":
        item = {"type": "CommandExecution", "id": name, "command": ["/bin/bash", "-lc", command]}
        item |= {"aggregated_output": output, "exit_code": int(failed)}
        return chat.write({"type": "event_msg", "payload": {"type": "item_completed", "item": item}})
    call = {"type": "tool_use", "id": name, "name": "Bash", "input": {"command": command}}
    chat.write({"type": "assistant", "message": {"content": [call]}})
    result = {"type": "tool_result", "tool_use_id": name, "content": output, "is_error": failed}
    return chat.write({"type": "user", "message": {"content": [result]}})


def test_a_correction_is_asked_for_then_learned_and_told_to_the_user_once(chat, home):
    assert '<expmem kind="correction">' in chat.prompt(RULE)
    chat.say(RULE)
    output, _ = chat.run("Stop")
    assert list(output) == ["systemMessage"]
    assert RULE in output["systemMessage"]
    assert chat.fire("Stop") == {}
    assert RULE not in chat.prompt("What about the zebra branch?")
    assert run_cli(*output["systemMessage"].rstrip(")").split()[-2:], "--yes").code == 0
    assert lessons(home) == []


def test_a_warm_process_passes_the_notice_on(chat, home, monkeypatch):
    chat.say(RULE)
    process = McpProcess(home)
    monkeypatch.setattr(hook_answer, "answer_alone", None)
    with listening(home, process._answer_hook):
        assert RULE in chat.fire("Stop")["systemMessage"]
    process.close()


def test_the_next_start_in_another_host_has_it_though_the_turn_never_ended(chat, home):
    chat.say(RULE)
    output = Conversation("codex" if chat.host == "claude" else "claude", home).fire("SessionStart")
    assert any(line.startswith("- [") and line.endswith(RULE) for line in context(output).splitlines())
    assert RULE in output["systemMessage"]
    assert lessons(home) == [RULE]


def test_a_lost_cache_changes_nothing(chat, home):
    for text in ("Always use npm.", "From now on use pnpm."):
        chat.say(text)
        chat.fire("Stop")
    shutil.rmtree(home / "cache")
    assert chat.fire("Stop") == {}
    assert lessons(home) == ["From now on use pnpm."]


def test_a_private_conversation_teaches_nothing(chat, home):
    chat.say(RULE)
    assert chat.run("Stop", {"EXPMEM_OFF": "1"})[0] == {}
    Conversation("claude", home).fire("SessionStart")
    assert lessons(home) == []


def test_what_a_locked_archive_put_off_is_learned_by_the_next_hook(chat, home):
    chat.say(RULE)
    with open_memory(home, watch=False) as memory, memory._call.personal.archive.lock.held():
        assert chat.run("Stop")[0] == {}
    assert RULE in chat.fire("Stop")["systemMessage"]


def test_dsh_learns_at_the_end_of_a_turn(home, tmp_path):
    said = {"id": "m", "source": {"kind": "user"}, "content": [{"type": "text", "text": RULE}]}
    events = [
        {"type": "session", "id": "one", "cwd": str(Path.cwd()), "createdAt": 1_798_219_000_000},
        {"type": "user/message", "seq": 0, "surfaceOp": "append", "data": said},
    ]
    (log := tmp_path / "session.v4.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
    caller = {"session": "one", "cwd": str(Path.cwd()), "log": str(log)}
    Bridge(home).serve([json.dumps({"method": "capture", "params": {"caller": caller}}).encode()], io.BytesIO())
    assert lessons(home) == [RULE]


@pytest.mark.parametrize(
    ("failed", "error", "later", "cure"),
    [
        ("pytest -q", "bash: pytest: command not found", ["uv run pytest -q"], "uv run pytest -q"),
        ("npm run build", "Error: digital envelope routines::unsupported", ["LEGACY=1 npm run build"], "LEGACY=1"),
        ("npm ci", "npm ERR! ERESOLVE could not resolve", ["npm ci --legacy-peer-deps"], "--legacy-peer-deps"),
        ("make test", "error: no such table: users", ["ls db", "make migrate", "make test"], "after `make migrate`"),
        ("make test", "error: no such table: users", ["make test"], None),
        ("pytest", "AssertionError: 3 != 4\n1 failed", ["pytest --lf"], None),
        ("make lint", "error: unused import", ["CI=1 make lint | tail"], None),
        ("cat a.txt", "cat: a.txt: No such file or directory", ["cat -n a.txt"], None),
    ],
)
def test_an_error_is_learned_with_the_command_that_cured_it(chat, home, failed, error, later, cure):
    for _ in range(2):
        chat.say("Get it working.")
        run(chat, failed, error, failed=True)
        for command in later:
            run(chat, command)
        chat.fire("Stop")
    assert [error in lesson and cure in lesson for lesson in lessons(home)] == ([True] if cure else [])
    if cure:
        assert cure in context(Conversation("claude", home).fire("PostToolUseFailure", error=error))
