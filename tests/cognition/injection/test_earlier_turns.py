import json
from pathlib import Path

import pytest

FIELD = Path(__file__).parents[2] / "samples" / "field" / "fact-deep-in-turn"
REQUEST = "Migrate the billing ledger to partitioned tables"
OUTCOME = "It stopped halfway: the nightly vacuum holds a lock, so pause pg_cron first."
FINDING = "The billing ledger cannot use partitioned tables until its foreign keys to invoices are dropped."
FACT = "The payment webhook retries exactly 17 times, with a pause of 42 seconds between attempts."
QUESTION = "How many times does the payment webhook retry?"


@pytest.fixture
def memory(configured):
    return configured(reflection_enabled=False, learning_enabled=False, inject_session=False)


def talk(memory, session, *texts):
    """The user and the agent take turns."""
    for number, text in enumerate(texts):
        memory.observe(session, "assistant" if number % 2 else "user", text)


def items(text):
    return [line.partition("] ")[2] for line in text.splitlines() if line.startswith("- [")]


def test_a_fact_deep_in_a_long_turn_comes_with_its_passage(memory):
    for log in FIELD.glob("claude/projects/*/*.jsonl"):
        for line in map(json.loads, log.read_text().splitlines()):
            content = line["message"]["content"]
            memory.observe(line["sessionId"], line["type"], content if isinstance(content, str) else content[0]["text"])
    (item,) = items(memory.context((FIELD / "prompt.txt").read_text(), "new"))
    assert item.startswith("The release codeword for this project is MAUVE-2210.")


@pytest.mark.parametrize("under_way", [False, True])
def test_a_repeated_request_brings_its_last_reply_and_no_copy_of_itself(memory, under_way):
    talk(memory, "old", REQUEST, "Let me look at the billing ledger and its partitioned tables.")
    last = memory.observe("old", "assistant", OUTCOME)
    talk(memory, "old", "Rename the logo", "The logo is called crest.svg from today.")
    if under_way:
        talk(memory, "new", "Tidy the footer", "The footer has two columns.")
    told = memory.context(f"{REQUEST}, please", "new")
    assert items(told) == [f"(The last reply when this was asked before) {OUTCOME}"]
    assert f"[{last.id[:8]} " in told
    assert memory.context(REQUEST, "new") == ""


def test_a_repeated_question_brings_its_short_answer(memory):
    talk(memory, "old", QUESTION, "Seventeen.")
    assert items(memory.context(QUESTION, "new")) == ["(The last reply when this was asked before) Seventeen."]


@pytest.mark.parametrize("replies", [(), ("Done.",), ("Let me start on the schema and its indexes.",)])
def test_a_repeated_request_with_no_outcome_brings_nothing(memory, replies):
    talk(memory, "old", REQUEST, *replies)
    assert memory.context(REQUEST, "new") == ""


def test_the_same_words_about_another_branch_are_not_the_same_request(memory):
    request = "Review the billing ledger migration in this branch"
    talk(memory, "old", request, OUTCOME)
    assert memory.context(request, "new") == ""


@pytest.mark.parametrize(
    ("role", "text"),
    [
        ("assistant", "Now let me migrate the billing ledger to partitioned tables, starting with schema and indexes."),
        ("assistant", "Great, I'll migrate the billing ledger to partitioned tables after reading schema and indexes."),
        ("assistant", "Should the billing ledger migrate to partitioned tables by month, region or customer?"),
        ("user", "Can you migrate the billing ledger to partitioned tables and redo its schema, indexes and views"),
        ("user", "/plan the billing ledger migrates to partitioned tables with schema, indexes and views"),
        ("user", "# Template\nThe billing ledger migrates to partitioned tables with schema, indexes and views."),
        ("tool", "migrate: billing ledger has no partitioned tables, see schema, indexes and views"),
    ],
)
def test_a_turn_that_states_nothing_is_not_given(memory, role, text):
    memory.observe("old", role, text)
    assert memory.search(REQUEST, tier="recall")[0].score_components["confidence"] >= 0.7
    assert memory.context(REQUEST, "new") == ""


@pytest.mark.parametrize("role", ["user", "assistant"])
def test_a_finding_is_given_at_the_opening_and_not_amid_the_work(memory, role):
    memory.observe("old", role, FINDING)
    talk(memory, "busy", "Tidy the footer", "The footer has two columns.")
    assert items(memory.context(REQUEST, "new")) == [FINDING]
    assert memory.context(REQUEST, "busy") == ""
    assert items(memory.context(f"{REQUEST}, as we discussed", "busy")) == [FINDING]


def test_narration_is_left_out_of_a_passage(memory):
    memory.observe("old", "assistant", f"Perfect! {FINDING} Now let me run the tests.")
    assert items(memory.context(REQUEST, "new")) == [FINDING]


@pytest.mark.parametrize(
    ("fact", "question"),
    [(FACT, QUESTION), (FACT, "payment webhook retries?"), ("支付回调最多重试十七次。", "支付回调最多重试几次？")],
)
@pytest.mark.parametrize("role", ["user", "assistant"])
@pytest.mark.parametrize("reply", [None, "The footer has two columns.", "The payment webhook retry code is tidy."])
def test_a_plain_question_is_answered_at_any_point(memory, fact, question, role, reply):
    memory.observe("old", role, fact)
    if reply:
        talk(memory, "new", "Tidy up", reply)
    assert items(memory.context(question, "new")) == [fact]


def test_a_failed_command_is_given_only_to_a_question_about_a_failure(memory):
    memory.observe("old", "tool", "ledger-sync: error 71, the billing ledger is locked")
    assert memory.context("Is the billing ledger locked?", "one") == ""
    assert memory.context("The billing ledger is locked with an error, can you check?", "one") == ""
    assert "error 71" in memory.context("Which error said that the billing ledger is locked?", "two")


@pytest.mark.parametrize("prompt", ["continue", "Yes", "fix it", "do it again", "try again?", "why?", "继续", "修一下"])
def test_a_prompt_without_a_subject_brings_nothing(memory, prompt):
    talk(memory, "old", prompt, f"{prompt}: {OUTCOME}")
    assert memory.context(prompt, "new") == ""


def test_records_come_before_turns(memory):
    for number, ending in enumerate(("in staging clusters", "for European merchants", "under heavy load")):
        memory.observe(f"old {number}", "assistant", f"The payment webhook retries {number + 4} times {ending}.")
    memory.add("Payment webhook retry limits live in gateway.toml")
    told = items(memory.context(QUESTION, "new"))
    assert (len(told), told[0]) == (3, "Payment webhook retry limits live in gateway.toml")


def test_fix_it_brings_no_record_either(memory):
    memory.add("Fix it")
    assert memory.context("fix it", "new") == ""


def test_a_question_in_common_words_is_answered(real_model, memory):
    memory.observe("old", "user", "My name is Ann.")
    assert items(memory.context("What is my name?", "new")) == ["My name is Ann."]
