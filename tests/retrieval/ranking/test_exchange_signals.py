import json

import pytest
from support import call_of

FIXED = "The handler now ignores an empty body, because a 204 has none. Callers get null, and two new tests cover that."
WORK = [
    ("user", "Revoking an invitation crashes the dialog"),
    ("assistant", "Let me look at how the dialog revokes an invitation:"),
    ("assistant", "Now let me run the invitation tests."),
    ("assistant", FIXED),
]


@pytest.fixture
def logged(memory, tmp_path):
    """Captures a conversation, or more of it, as a host logs it."""

    def capture(session, turns):
        log = tmp_path / f"{session}.jsonl"
        start = len(log.read_text().splitlines()) if log.exists() else 0
        with log.open("a") as file:
            for n, (role, text) in enumerate(turns, start):
                line = {"type": role, "uuid": f"{session}{n}", "sessionId": session, "cwd": str(tmp_path)}
                print(
                    json.dumps(line | {"timestamp": f"2026-01-01T10:{n:02}:00Z", "message": {"content": text}}),
                    file=file,
                )
        call_of(memory).personal.recall.capture("claude", log)

    capture("other", [("user", "Bump the version"), ("assistant", "It is 2.1 now.")])
    return capture


def found(memory, query):
    return [hit.text for hit in memory.search(query, tier="recall", workspace="*")]


@pytest.mark.parametrize("at_once", [4, 1])
def test_the_reply_that_ends_an_exchange_is_found_by_its_request_and_before_narration(memory, logged, at_once):
    for start in range(0, len(WORK), at_once):
        logged("work", WORK[start : start + at_once])
        memory.search("index what is there", tier="recall", workspace="*")
    hits = found(memory, "what was wrong when an invitation got revoked and it crashed?")
    assert hits.index(FIXED) < min(hits.index(text) for _, text in WORK[1:3])
    assert "It is 2.1 now." not in hits


def test_the_very_words_of_a_turn_find_it_first_even_if_it_is_narration(memory, logged):
    logged("work", WORK)
    assert found(memory, "run the invitation tests")[0] == WORK[2][1]


def test_a_question_about_the_askers_own_words_prefers_them(memory, logged):
    said = "Keep drafts out of the repository"
    logged("rule", [("user", said), ("assistant", "Understood: drafts stay outside, and I moved both to your notes.")])
    assert found(memory, "what did I say about drafts?")[0] == said
    assert found(memory, "what became of the drafts?")[0] != said


def test_a_text_that_was_logged_twice_comes_once_before_other_matches(memory, logged):
    plan = "The plan for the gateway: move the listener to port 8443 and renew its certificate."
    for session, reply in (("a", plan), ("b", plan), ("c", plan.replace("8443", "9443"))):
        logged(session, [("user", "Plan it"), ("assistant", reply)])
    assert len(set(found(memory, "gateway listener")[:2])) == 2


def test_filters_that_leave_nothing_give_no_hit(memory, logged):
    assert memory.search("version", tier="recall", workspace="*", until="2020-01-01") == []
