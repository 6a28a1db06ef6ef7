import os

import pytest

from expmem.hosts.hooks.call_notes import CALL_KEY, call_key
from expmem.hosts.opencode import HOST


def request(home, event, **fields):
    return HOST.hook().request(str(home), {"hook_event_name": event, "session_id": "s", "cwd": os.getcwd(), **fields})


@pytest.mark.parametrize(
    ("limit", "compaction", "point"),
    [
        ({"context": 200_000, "output": 64_000}, None, 168_000),
        ({"context": 32_000, "output": 4_000}, None, 28_000),
        ({"context": 400_000, "input": 272_000, "output": 128_000}, None, 252_000),
        ({"context": 400_000, "input": 272_000, "output": 128_000}, {"reserved": 0}, 272_000),
        ({"context": 0, "output": 0}, None, None),
        (None, None, None),
    ],
)
def test_the_limit_is_where_opencode_compacts(home, limit, compaction, point):
    tokens = {"input": 5, "output": 1, "cache": {"read": 10, "write": 4}}
    made = request(home, "Step", tokens=tokens, limit=limit, compaction=compaction)
    assert (made.used_tokens, made.limit_tokens) == (point and 20, point)


def test_a_step_has_the_commands_and_files_of_all_its_calls_and_the_last_error(home):
    os.mkdir("src")
    open(source := os.path.abspath("src/a.py"), "w").close()
    ran = {"status": "completed", "input": {"command": "cat a.py", "workdir": "src"}, "metadata": {"exit": 0}}
    thrown = {"status": "error", "input": {"filePath": "gone"}, "error": "File not found"}
    made = request(home, "Step", calls=[{"tool": "read", "state": thrown}, {"tool": "bash", "state": ran}])
    assert (made.commands, made.files, made.error) == (["cat a.py"], [source], "File not found")


@pytest.mark.parametrize(("line", "error"), [("make | tail", "ld: error: no zlib"), ("cat log | tail", "")])
def test_an_error_that_a_pipe_hides_is_found(home, line, error):
    ran = {"status": "completed", "input": {"command": line}, "output": "ld: error: no zlib", "metadata": {"exit": 0}}
    assert request(home, "Step", calls=[{"tool": "bash", "state": ran}]).error == error


def test_a_patch_is_an_act_on_each_of_its_files(home):
    patch = "*** Begin Patch\r\n*** Add File: a.lock\r\n+x\r\n*** Delete File: b c.txt\r\n*** End Patch"
    made = request(home, "PreToolUse", tool_name="apply_patch", tool_input={"patchText": patch})
    assert made.files == [os.path.abspath("a.lock"), os.path.abspath("b c.txt")]


def test_each_call_of_our_tools_finds_its_own_caller_once(home):
    for session in "ab":
        call = {"tool_name": "expmem_expmem_search", "tool_input": {"query": session, "limit": 1}}
        assert request(home, "PreToolUse", session_id=session, subagent=session == "b", **call) is None

    def caller(client, query):
        key = call_key(client, "expmem_search", {"limit": 1, "query": query})
        return HOST.find_tool_caller(str(home), {CALL_KEY: key})

    assert caller("another client", "a") is None
    assert caller("opencode", "a") == ("a", None, os.getcwd())
    assert caller("opencode", "b") == ("b", "b", os.getcwd())
    assert caller("opencode", "a") is None
