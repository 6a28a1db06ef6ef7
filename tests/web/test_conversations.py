"""The page's calls on conversations, reflection and libraries."""

import os
import time

import pytest
from support import call_of

from expmem.tools.registry import call_tool

PROMPT = "Why does the lighthouse lamp overheat in summer?"


def test_a_conversation_shows_pressure_and_what_was_saved_and_given(server, memory, project):
    given = memory.add("The lighthouse lamp can overheat in summer, because its vent is blocked.")
    memory.observe("s", "user", PROMPT)
    memory.context(PROMPT, "s", 80, 100)
    saved = memory.scoped(session_id="s").add("Gulls nest in vents.")
    memory.context("", "s", 10, 100, compacted=True)

    shown = server.page("conversation", session="s")
    pressure = server.page("pressure", session="s")
    assert [point["used"] for point in pressure["points"]] == [80, None, 10]
    assert (shown["title"], pressure["threshold"], shown["library"]) == (PROMPT, 0.7, "default")
    told = next(event for event in shown["told"] if event.get("why") == "prompt")
    assert (told["prompt"]["text"], told["items"][0]["id"]) == (PROMPT, given.id)
    assert told["items"][0]["factors"]["relevance"] > 0
    assert [item["id"] for item in shown["saved"]] == [saved.id]
    assert server.page("record", id=given.id)["givenTo"][0]["conversation"] == "s"
    assert [one["pressure"] for one in server.page("days")["recent"]] == [0.1]

    assert server.page("overview", workspace=project)["lastTold"]["conversation"] == "s"
    assert server.page("overview", workspace=project / ".." / "other")["lastTold"] is None

    memory.forget(given.id)
    assert b"blocked" not in server.attempt("conversation", session="s").body


def test_evidence_leads_to_its_turn_in_a_long_conversation(server, memory):
    turns = [memory.observe("s", "user", f"The keeper's log, entry {number}.") for number in range(90)]
    record = memory.add("The keeper keeps a log.")
    asked = {"id": record.id, "status": "verified", "method": "user-confirmation", "quote": turns[44].text}
    call_tool(call_of(memory), "expmem_transition", asked)
    (cited,) = server.page("record", id=record.id)["citedTurns"]
    shown = server.page("conversation", turn=cited)
    assert [turn["id"] for turn in shown["turns"]] == [turn.id for turn in turns[4:85]]
    assert (shown["earlier"], shown["later"]) == (turns[3].id, turns[85].id)
    assert server.page("conversation", session="s")["turns"][-1]["id"] == turns[-1].id
    assert server.attempt("conversation", session="unknown").status == 404


@pytest.fixture
def in_shanghai():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CST-8")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot change a process's time zone")
def test_days_are_the_users_own(in_shanghai, server, memory, tmp_path):
    first = memory.observe("s", "user", "Before midnight", "2026-03-01T15:50:00Z")
    memory.observe("s", "user", "After midnight", "2026-03-01T16:10:00Z")
    assert server.page("days")["days"] == [{"day": "2026-03-02", "turns": 1}, {"day": "2026-03-01", "turns": 1}]
    (listed,) = server.page("days", day="2026-03-01")["conversations"]
    assert (listed["turns"], listed["turn"]) == (1, first.id)
    assert server.page("days", workspace=tmp_path / "other")["days"] == []


def test_each_change_moves_its_own_stamp_of_the_pulse(server, memory):
    changes = {
        "records": lambda: memory.add("The lighthouse is blue."),
        "turns": lambda: memory.observe("s", "user", "Hello there"),
        "runs": memory.reflection.start,
        "sessions": lambda: memory.context("", "s", 1, 100),
        "libraries": lambda: memory.libraries.bind("scratch", session_id="s"),
    }
    for subject, change in changes.items():
        before = server.page("pulse")
        assert server.page("pulse") == before
        change()
        assert server.page("pulse")[subject] != before[subject]


def test_runs_are_listed_by_state_with_their_trees(server, memory):
    source = memory.add("The lighthouse lamp overheats.")
    run = memory.reflection.prepare(memory.reflection.start().id, ["What ails the lighthouse?"]).run
    insight = {"question_id": run.questions[0].id, "content": "Heat.", "source_memory_ids": [source.id]}
    memory.reflection.commit(run.id, [insight])
    second = memory.reflection.start()
    assert server.page("runs")["counts"] == {"completed": 1, "pending": 1}
    (completed,) = server.page("runs", status="completed")["runs"]
    assert completed["insights"][0]["sources"][0]["id"] == source.id
    server.page("cancel-run", id=second.id)
    assert memory.reflection.get(second.id).status == "cancelled"


def test_libraries_are_bound_and_trusted(server, memory, project):
    memory.observe("s", "user", "Hello there")
    server.page("create-library", name="work")
    server.page("bind", workspace=project, to="work")
    assert memory.add("Goes to work.").library == "work"
    server.page("bind", session="s", to="scratch")
    shown = server.page("conversation", session="s", workspace=project)
    assert (shown["boundTo"], shown["library"], len(shown["turns"])) == ("scratch", "scratch", 1)
    memory.libraries.init()
    server.page("trust", workspace=project, trusted=False)
    listed = server.page("libraries", workspace=project)["libraries"]
    assert [one["name"] for one in listed if not one["trusted"]] == ["project"]
    assert server.attempt("bind", workspace=project, to="typo").status == 404
