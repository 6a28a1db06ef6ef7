"""Reflection's lessons are many, so each moment gives only a few."""

from uuid import uuid4

import pytest
from support import call_of

from expmem.cognition.injection.at_a_prompt import memories_for
from expmem.cognition.injection.inject import Moment, inject
from expmem.cognition.lessons import Lesson, save_lessons
from expmem.model.evidence import Actor
from expmem.model.record import Provenance
from expmem.model.search import Hit

REQUEST = "Migrate the billing ledger to partitioned tables"
QUESTION = "How many times does the payment webhook retry?"
ERROR = "ModuleNotFoundError: No module named 'ledger_rates'"


@pytest.fixture
def memory(configured):
    return configured(reflection_enabled=False, learning_enabled=False, inject_turns=False)


def learn(memory, content, type="decision", *, role="assistant", said="It is done.", **fields):
    call = call_of(memory)
    lesson = Lesson(
        id=str(uuid4()),
        type=type,
        content=content,
        turns=[memory.observe("old", role, said)],
        author=Actor(kind="agent", id="model"),
        workspaces=call.keys[:1],
        provenance=Provenance(run_id=str(uuid4())),
        **fields,
    )
    return memory.get(save_lessons(call, [lesson])[0])


def given(memory, prompt, records, confidence=1.0):
    """Return those of the records that the prompt brings, when a search finds them all with that confidence."""
    hits = [
        Hit(id=record.id, text=record.content, score=1, score_components={"confidence": confidence}, record=record)
        for record in records
    ]
    call = call_of(memory).at(session_id="new", host="python")
    return [hit.record for hit in memories_for(call, prompt, set(), set(), lambda *_: hits)]


def begin(memory, prompt="Tidy the footer", reply="The footer has two columns."):
    memory.observe("new", "user", prompt)
    memory.observe("new", "assistant", reply)


def after_a_tool(memory, **act):
    return inject(call_of(memory), Moment(event="tool", session_id="new", **act))


def test_an_opening_prompt_gets_two_lessons_and_a_later_one_gets_one(memory):
    lessons = [learn(memory, f"Decision {number} on the ledger.") for number in range(3)]
    assert given(memory, REQUEST, lessons, confidence=0.5) == lessons[:2]
    begin(memory)
    assert given(memory, REQUEST, lessons) == lessons[:1]


@pytest.mark.parametrize(
    ("prompt", "confidence", "comes"),
    [(QUESTION, 0.69, False), (QUESTION, 0.71, True), (REQUEST, 0.94, False), (REQUEST, 0.96, True)],
)
def test_in_mid_conversation_a_request_needs_a_surer_lesson_than_a_question(memory, prompt, confidence, comes):
    lesson = learn(memory, "The ledger is split by month.")
    begin(memory)
    assert bool(given(memory, prompt, [lesson], confidence)) == comes


def test_the_work_in_hand_gets_no_lesson_but_what_a_person_chose_and_rules(memory):
    lesson, rule = learn(memory, "The ledger is split by month."), learn(memory, "Never lock the ledger.", "rule")
    saved = memory.add("The ledger has 40 tables.")
    pinned = memory.update(learn(memory, "The ledger is audited.").id, pinned=True)
    begin(memory, REQUEST, "I will migrate the billing ledger to partitioned tables next.")
    assert given(memory, REQUEST, [lesson, rule, saved, pinned]) == [rule, saved, pinned]


def test_a_pasted_error_brings_its_fix_during_the_work_in_hand(memory):
    fix = learn(memory, "Run make rates first.", "fix", role="tool", said=f"pytest\n{ERROR}")
    other = learn(memory, "Start the database first.", "fix", role="tool", said="pytest\nError: connection refused")
    begin(memory, f"Fix this: {ERROR}", f"I see {ERROR}")
    assert given(memory, f"It still says\n{ERROR}", [other, fix], confidence=0.5) == [fix]


@pytest.mark.parametrize(("length", "in_the_pack"), [(300, 3), (301, 2)])
def test_the_pack_has_900_characters_of_how_tos_and_every_rule(memory, length, in_the_pack):
    for number in range(3):
        learn(memory, f"How-to {number}: ".ljust(length, "x"), "how")
        learn(memory, f"Rule {number}: ".ljust(length, "x"), "rule", importance=1)
    pack = memory.context("", "new")
    assert (pack.count("How-to "), pack.count("Rule ")) == (in_the_pack, 3)


def test_a_how_to_that_the_pack_left_out_comes_at_its_command(memory):
    learn(memory, "The important one: ".ljust(900, "x"), "how", importance=9)
    learn(memory, "Seed the ledger before make rates.", "how", commands=["make rates"])
    assert "Seed the ledger" not in memory.context("", "new")
    assert "Seed the ledger" in after_a_tool(memory, commands=["make rates"])


def test_the_pack_has_the_newest_two_open_items(memory):
    for name in ("first", "second", "third"):
        learn(memory, f"The {name} thing is unfinished.", "open", said=f"The {name} is left.")
    pack = memory.context("", "new")
    assert [name for name in ("first", "second", "third") if f"The {name} thing" in pack] == ["second", "third"]


def test_files_bring_one_lesson_each_and_two_in_a_cycle(memory):
    files = [call_of(memory).workspace.root / name for name in ("a.py", "b.py", "c.py")]
    for file in files:
        file.touch()
        for number in range(2):
            learn(memory, f"Decision {number} about {file.name}", paths=[file.name])
    memory.add("A saved note about c.py", paths=["c.py"])
    told = [after_a_tool(memory, files=[str(file)]) for file in files]
    assert [text.count("Decision ") for text in told] == [1, 1, 0]
    assert "A saved note" in told[2]
