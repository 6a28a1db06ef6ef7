import io
import json
import os
import shutil
import subprocess
import sys

import pytest
from support import SAMPLES, git_repo

from expmem import Memory
from expmem.hosts.dsh.bridge import Bridge
from expmem.hosts.dsh.log_reader import DshReader
from expmem.hosts.error_log import last_failure
from expmem.recall.marks import is_private

CLAIM = "The staging database listens on port 6543."
QUESTION = "Which port does the staging database listen on?"


def exchange(home, *requests):
    """The answers of one run of the bridge. A request is a method and its parameters, or a raw line."""
    lines = [
        one if isinstance(one, bytes) else json.dumps({"id": number, "method": one[0], "params": one[1]}).encode()
        for number, one in enumerate(requests)
    ]
    answers = io.BytesIO()
    Bridge(home).serve(lines, answers)
    return [json.loads(line) for line in answers.getvalue().splitlines()]


def write(content, **caller):
    return "call", {"name": "expmem_write", "arguments": {"content": content}, "caller": caller}


def step(session="one", caller=None, **news):
    return "step", {"caller": {"session": session, **(caller or {})}, **news}


@pytest.fixture
def logged(tmp_path):
    """A caller whose log is a real one."""
    sample = min(SAMPLES.glob("hosts/dsh/**/session.v4.jsonl*"))
    log = shutil.copy(sample, tmp_path)
    return {"session": DshReader.read_header(sample).session_id, "cwd": str(tmp_path), "log": log}


def test_one_process_keeps_the_workspaces_of_its_conversations_apart(home, tmp_path):
    here, there = ({"cwd": str(git_repo(tmp_path / name / "app"))} for name in "ab")
    saved, near, far = exchange(
        home,
        write(CLAIM, session="writer", **here),
        step("near", here, prompt=QUESTION),
        step("far", there, prompt=QUESTION),
    )
    assert saved["result"]["authoredBy"] == {"kind": "agent", "id": "dsh"}
    assert CLAIM in near["result"]
    assert CLAIM not in far["result"]


def test_each_of_a_steps_failed_calls_brings_its_record(home):
    errors = ["ld: undefined symbol zlibVersion_compat in packer.o", "ECONNREFUSED heron.internal:6543 bastion tunnel"]
    fixes = [write(f"{error}: see remedy {number}.") for number, error in enumerate(errors)]
    *_, answer = exchange(home, *fixes, step(errors=errors))
    assert "remedy 0" in answer["result"]
    assert "remedy 1" in answer["result"]


def test_pressure_is_noticed_once_per_cycle_and_never_in_a_subagent(home):
    full = {"usedTokens": 75, "limitTokens": 100}
    steps = [step(**full), step(**full), step(compacted=True), step(**full), step("child", {"subagent": True}, **full)]
    answers = exchange(home, *steps)
    assert ['kind="pressure"' in answer["result"] for answer in answers] == [True, False, False, True, False]


def test_a_finished_turn_is_captured(home, logged):
    exchange(home, ("capture", {"caller": logged}))
    with Memory(home, workspace=logged["cwd"]) as memory:
        assert {hit.turn.session_id for hit in memory.search("", tier="recall")} == {logged["session"]}


def test_a_private_conversation_is_marked_before_its_log_is_read(home, logged, monkeypatch):
    monkeypatch.setenv("EXPMEM_OFF", "1")
    (answer,) = exchange(home, step(caller=logged, first=True, prompt=QUESTION))
    monkeypatch.delenv("EXPMEM_OFF")
    assert answer["result"] == ""
    assert is_private(home, logged["session"])
    with Memory(home, workspace=logged["cwd"]) as memory:
        assert memory.search("", tier="recall") == []


def test_the_memory_command_lists_and_searches(home):
    queries = [("command", {"query": query}) for query in ("", "staging", "zeppelin")]
    empty, _, _, newest, found, nothing = exchange(home, queries[0], write(CLAIM), write("Tabs, not spaces."), *queries)
    assert empty["result"].startswith("No memories here yet")
    assert newest["result"].index("Tabs") < newest["result"].index(CLAIM)
    assert CLAIM in found["result"]
    assert "Tabs" not in found["result"]
    assert nothing["result"].startswith("No memory matches")


def test_a_models_mistake_is_its_to_mend_and_is_not_logged_as_a_failure(home):
    (answer,) = exchange(home, ("call", {"name": "expmem_write", "arguments": {}}))
    assert "content" in answer["error"]
    assert last_failure(home) is None


@pytest.mark.parametrize(
    "line", [b"", b"\xff{", b"[]", b"[" * 100_000, b'{"method": "dance"}', b'{"method": "step"}'], ids=range(6)
)
def test_a_bad_line_gets_an_error_is_logged_and_spoils_no_other(home, line):
    refused, saved = exchange(home, line, write(CLAIM))
    assert refused["error"] == last_failure(home)["error"]
    assert saved["result"]["content"] == CLAIM


def test_half_a_surrogate_pair_costs_only_that_character(home):
    (saved,) = exchange(home, write("\ude42 was cut, but 🙂 was not."))
    assert saved["result"]["content"] == "? was cut, but 🙂 was not."


def test_the_tools_are_offered_with_broken_settings_and_their_calls_name_the_cause(home):
    home.mkdir()
    (home / "config.toml").write_text("model = ")
    described, saved = exchange(home, ("describe", {}), write(CLAIM))
    assert "expmem_write" in [tool["name"] for tool in described["result"]["tools"]]
    assert "config.toml" in saved["error"]


@pytest.mark.parametrize("code_page", ["cp1252", "gbk"])
def test_chinese_and_emoji_round_trip_under_a_windows_code_page_and_the_process_ends_with_its_input(code_page):
    method, params = write("部署前先备份 🙂")
    done = subprocess.run(
        [sys.executable, "-m", "expmem", "hook", "dsh"],
        input=json.dumps({"id": 1, "method": method, "params": params}, ensure_ascii=False).encode() + b"\n",
        env=os.environ | {"PYTHONIOENCODING": code_page},
        capture_output=True,
        timeout=120,
        check=True,
    )
    assert json.loads(done.stdout)["result"]["content"] == "部署前先备份 🙂"
