"""What is stopped reaches an agent by no path, and comes back when the stop is undone."""

import shutil
from itertools import count

import pytest
from support import call_of, run_cli

from expmem.cognition.injection.at_the_act import objection
from expmem.cognition.injection.inject import Moment, inject
from expmem.errors import InvalidInput
from expmem.records.stopping import set_stopped

QUESTION = "Why does the lighthouse lamp overheat in summer?"
ADVICE = "The lighthouse lamp can overheat in summer, because its vent is blocked."
ERROR = "ModuleNotFoundError: No module named 'tidegauge'"
_sessions = count()


def told(memory, event="prompt", **fields):
    return inject(call_of(memory), Moment(event=event, host="dsh", **{"session_id": f"s{next(_sessions)}"} | fields))


def given_as_it_is_stopped_and_undone(memory, item, ask):
    given = [item.id[:8] in ask()]
    for stopped in (True, False):
        set_stopped(call_of(memory), item.id[:8], stopped)
        given.append(item.id[:8] in ask())
    return given


@pytest.mark.parametrize(
    ("fields", "moment"),
    [
        ({"kind": "convention"}, {"event": "start"}),
        ({"pinned": True}, {"event": "start"}),
        ({}, {"prompt": QUESTION}),
        ({"content": f"{ERROR} means that the venv is not active."}, {"event": "tool", "error": ERROR}),
        ({"paths": ["*.lamp"]}, {"event": "tool", "files": ["north.lamp"]}),
        ({"commands": ["make lamp"]}, {"event": "act", "commands": ["make lamp"]}),
    ],
)
def test_a_record_at_each_moment(memory, fields, moment):
    record = memory.add(**{"content": ADVICE} | fields)
    assert given_as_it_is_stopped_and_undone(memory, record, lambda: told(memory, **moment)) == [True, False, True]


def test_a_guard(memory):
    record = memory.add("Never push by force.", commands=["git push --force"], guard=True)
    given = given_as_it_is_stopped_and_undone(
        memory, record, lambda: objection(call_of(memory), [], ["git push --force"])
    )
    assert given == [True, False, True]


@pytest.mark.parametrize(
    ("moment", "asked"),
    [({"event": "start"}, QUESTION), ({"prompt": QUESTION}, QUESTION), ({"prompt": QUESTION}, "Look at the tower")],
    ids=["handoff", "outcome", "passage"],
)
def test_a_turn_at_each_moment(configured, moment, asked):
    memory = configured(inject_session="prompt" not in moment)
    memory.observe("old", "user", asked)
    turn = memory.observe("old", "assistant", ADVICE)
    assert given_as_it_is_stopped_and_undone(memory, turn, lambda: told(memory, **moment)) == [True, False, True]


def test_a_constraint_after_a_compaction(configured):
    memory = configured(learning_enabled=False)
    turn = memory.observe("long", "user", "Don't touch the billing tables for now.")
    given = given_as_it_is_stopped_and_undone(
        memory, turn, lambda: told(memory, "start", session_id="long", compacted=True)
    )
    assert given == [True, False, True]


def test_a_stopped_lesson_does_not_come_back_as_the_turn_that_it_was_learned_from(memory):
    turn = memory.observe("old", "user", "Never push the harbour charts to main.")
    (lesson,) = memory.list()
    set_stopped(call_of(memory), lesson.id, True)
    assert "harbour charts" not in told(memory, prompt="Where may I push the harbour charts?")
    with pytest.raises(InvalidInput, match=lesson.short_id):
        set_stopped(call_of(memory), turn.id, False)
    set_stopped(call_of(memory), lesson.id, False)
    assert "harbour charts" in told(memory, prompt="Where may I push the harbour charts?")


def test_an_agent_neither_finds_it_nor_brings_it_back(memory, tool):
    items = [memory.add(ADVICE), memory.observe("old", "assistant", ADVICE)]
    assert len(tool("search", query="lighthouse", tier="all")["hits"]) == 2
    for item in items:
        set_stopped(call_of(memory), item.id, True)
    assert tool("search", query="lighthouse", tier="all")["hits"] == []
    assert "stopped" in str(tool("write", content=ADVICE, kind="experience")["warnings"])
    assert "lighthouse" not in told(memory, prompt=QUESTION)
    assert len(memory.search("lighthouse", "all")) == 2


def test_the_command_stops_lists_and_undoes_and_a_stop_outlasts_the_cache(memory, home, project, monkeypatch):
    ids = [memory.add(ADVICE).id, memory.observe("old", "assistant", "Oil the hinge.").id]
    memory.close()
    monkeypatch.chdir(project)
    for name in ids:
        assert f"expmem stop {name[:8]} --undo" in run_cli("stop", name[:8]).out
    shutil.rmtree(home / "cache")
    file = home / "recall" / "stopped.jsonl"
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n") + b"=======\r\n")
    assert [item["id"] for item in run_cli("stop", "--json").json["stopped"]] == ids
    assert "[stopped]" in run_cli("list").out
    for name in ids:
        assert run_cli("stop", name, "--undo", "--json").json == {"id": name, "stopped": False}
    assert run_cli("stop").out == "Nothing is stopped.\n"
    assert "no record or turn 'ffffffff'" in run_cli("stop", "ffffffff").err
