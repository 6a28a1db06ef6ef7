import json
import os
import subprocess
from pathlib import Path

import pytest
from hook_driver import CLAIM, QUESTION, command, respond
from support import run_cli

from expmem.hosts.copilot import HOST, config_folder

SAMPLES = Path(__file__).parents[2] / "samples" / "hosts" / "copilot"


def payload(event, **fields):
    return {"hook_event_name": event, "session_id": "s", "cwd": os.getcwd(), **fields}


def request(home, event, **fields):
    return HOST.hook().request(str(home), payload(event, **fields))


@pytest.fixture
def log():
    path = Path(config_folder(), "session-state", "s", "events.jsonl")
    path.parent.mkdir(parents=True)

    def write(kind, agent=None, **data):
        with path.open("a") as file:
            print(json.dumps({"type": kind, "data": data, "agentId": agent}), file=file)

    return write


def usage(tokens):
    counts = {"inputTokens": tokens - 1, "outputTokens": 1, "maxPromptTokens": 128_000}
    return counts | {"interactionType": "conversation-agent"}


def test_real_payloads_give_their_errors_commands_and_files(home):
    payloads = map(json.loads, (SAMPLES / "hook-payloads.jsonl").read_text().splitlines())
    requests = list(filter(None, (HOST.hook().request(str(home), one) for one in payloads)))

    assert [one.error for one in requests if one.error] == ["junk", "No match found"]
    acts = [Path([*one.commands, *one.files][0]).name[:10] for one in requests if one.event == "act"]
    assert acts == ["echo askme", "env | grep", "a", "a"]


@pytest.mark.parametrize(("line", "error"), [("make | tail", "ld: error: no zlib"), ("cat log | tail", "")])
def test_an_error_that_a_pipe_hides_is_found(home, line, error):
    result = {"text_result_for_llm": "ld: error: no zlib\n<shellId: 0 completed with exit code 0>"}
    assert (
        request(home, "PostToolUse", tool_name="Bash", tool_input={"command": line}, tool_result=result).error == error
    )


def test_a_patch_is_an_act_on_its_files(home):
    made = request(home, "PreToolUse", tool_name="Edit", tool_input="*** Begin Patch\n*** Add File: b\n+text\n")
    assert made.files == [os.path.abspath("b")]


def test_the_count_is_the_main_agents_and_a_compaction_is_reported_once_when_it_has_worked(home, log):
    def after_a_tool():
        made = request(home, "PostToolUse")
        return made.used_tokens, made.limit_tokens, made.compacted

    log("session.usage_record", usage=usage(103_000))
    log("session.usage_record", "helper", usage=usage(5))
    for works in (False, True):
        request(home, "PreCompact")
        assert after_a_tool() == (103_000, 102_400, False)
        log("session.compaction_complete", success=works)
        assert after_a_tool() == ((None, None, True) if works else (103_000, 102_400, False))
    log("session.usage_record", usage=usage(9_000))
    assert after_a_tool() == (9_000, 102_400, False)


def test_a_subagents_subagent_belongs_to_the_main_conversation(home):
    request(home, "UserPromptSubmit", session_id="a", agent_id="a", parent_agent_id="s")
    made = request(home, "UserPromptSubmit", session_id="b", agent_id="b", parent_agent_id="a")
    assert (made.session_id, made.agent_id) == ("s", "b")


def test_the_file_that_copilot_loads_is_injected_only_in_other_hosts(home):
    os.makedirs(config_folder())
    Path(config_folder(), "copilot-instructions.md").write_text(CLAIM)
    run_cli("import", "copilot")

    assert "6543" not in str(respond(str(home), "copilot", payload("UserPromptSubmit", prompt=QUESTION)))
    assert "6543" in str(respond(str(home), "opencode", payload("UserPromptSubmit", session_id="t", prompt=QUESTION)))


@pytest.mark.parametrize("variable", ["COPILOT_PROJECT_DIR", "QWEN_PROJECT_DIR"])
def test_a_hook_does_nothing_in_a_host_that_has_borrowed_it(home, variable):
    sent = json.dumps(payload("SessionStart")).encode()
    borrowed = os.environ | {variable: os.getcwd()}
    assert subprocess.check_output(command("hook", "claude"), input=sent, env=borrowed) == b""
    assert not home.exists()
