"""The text that a conversation was sent is kept, and goes with whatever it quotes."""

import pytest
from support import call_of, files_holding, open_memory

from expmem.core import conversation_state
from expmem.core.sent import erase_if_changed, prompt_mark

PROMPT = "Why does the lighthouse lamp overheat in summer?"
FACT = "The lighthouse lamp can overheat in summer, because a quokka blocks its vent."


@pytest.fixture
def agent(home, tmp_path):
    with open_memory(home, workspace=tmp_path) as memory:
        yield memory


def sent(memory, session):
    states = call_of(memory).store.conversation_states
    return list(states.texts_of(event["n"] for event in states.events(session)).values())


def test_forgetting_a_record_erases_the_texts_that_quote_it_and_no_other(agent, home):
    record = agent.add(FACT)
    agent.add("The harbour crane needs new grease every winter.")
    told = agent.context(PROMPT, "a"), agent.context("Which grease does the harbour crane need in winter?", "b")
    assert sent(agent, "a") == [told[0]] and "quokka" in told[0]
    agent.forget(record.id)
    assert (sent(agent, "a"), sent(agent, "b")) == ([], [told[1]])
    assert files_holding(home, "quokka") == []


@pytest.mark.parametrize("how", ["forget", "exclude", "prune"])
def test_removing_a_turn_erases_the_texts_that_quote_it(agent, home, how):
    agent.observe("old", "user", FACT, "2020-01-01T00:00:00Z")
    assert "quokka" in agent.context(PROMPT, "new") and "quokka" in "".join(sent(agent, "new"))
    getattr(agent.recall, how)(*{"forget": ["old"], "exclude": [], "prune": [30]}[how])
    assert files_holding(home, "quokka") == []


def test_forgetting_a_conversation_erases_what_it_was_told_but_tells_it_nothing_twice(agent):
    agent.add(FACT)
    assert agent.context(PROMPT, "s")
    agent.recall.forget("s")
    assert call_of(agent).store.conversation_states.events("s") == []
    assert agent.context(PROMPT, "s") == ""


def test_a_forgetting_that_arrives_in_a_synced_folder_erases_them_too(agent, home):
    agent.observe("old", "user", FACT, "2020-01-01T00:00:00Z")
    agent.context(PROMPT, "new")
    call = call_of(agent)
    erase_if_changed(call.store, call.personal)
    assert "quokka" in "".join(sent(agent, "new"))
    (home / "recall" / "forgotten.jsonl").write_text('{"sessionId": "old"}\n')
    call.personal.recall.refresh(force=True)
    erase_if_changed(call.store, call.personal)
    assert "quokka" not in "".join(sent(agent, "new"))


def test_only_the_latest_texts_are_kept(agent, monkeypatch):
    monkeypatch.setattr(conversation_state, "MOST_TEXTS", 2)
    agent.add(FACT)
    for session in "abc":
        agent.context(PROMPT, session)
    assert [len(sent(agent, session)) for session in "abc"] == [0, 1, 1]


def test_texts_expire_with_their_conversation(agent):
    agent.add(FACT)
    agent.context(PROMPT, "s")
    call = call_of(agent)
    call.store.conversation_states.expire(call.now.timestamp() + 2 * 86_400, days=1)
    assert call.store.conversation_states.sources_of_texts() == []


def test_a_prompt_is_known_again_in_its_redacted_turn(agent):
    prompt = f"  Deploy with ghp_{'a1B2' * 9}\r\nplease. {'Then test it. ' * 200}"
    turn = agent.observe("s", "user", prompt)
    assert turn.redacted and prompt_mark(turn.text) == prompt_mark(prompt) != prompt_mark(PROMPT)
