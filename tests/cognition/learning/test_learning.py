"""What becomes of a statement: in Python, in Review, and when it or its conversation is forgotten."""

import shlex
import shutil

import pytest
from support import files_holding, run_cli

RULE = "Never commit directly to the zebra branch."


@pytest.fixture
def say(memory, clock):
    def say_in(session, text, role="user"):
        clock.advance(minutes=1)
        return memory.observe(session, role, text)

    return say_in


def current(memory):
    return sorted(hit.record.content for hit in memory.search("", tier="archive"))


def only(memory):
    [hit] = memory.search("", tier="archive")
    return hit.record


def test_a_statement_is_a_candidate_with_its_turn_and_reaches_the_next_session(memory, say):
    turn = say("one", "That broke the build. Never run git push --force.")
    lesson = only(memory)
    assert (lesson.content, lesson.status, lesson.kind) == ("Never run git push --force.", "candidate", "convention")
    assert lesson.commands == ["git push --force"]
    assert [(item.turn_id, item.target_sha256) for item in lesson.evidence] == [(turn.id, lesson.claim_sha256)]
    assert "git push --force" in memory.context("Write a haiku.", session_id="two")


def test_lessons_do_not_ask_the_agent_to_reflect_on_them(memory, say):
    for name in ("apple", "birch", "cedar", "daisy", "elder", "fern", "gorse"):
        say("one", f"Never edit files under src/{name}/.")
    hits = memory.search("", tier="archive")
    assert sum(hit.record.importance for hit in hits) >= 30
    assert 'kind="reflection"' not in memory.context("Write a haiku.", session_id="one")


def test_only_the_user_teaches(memory, say):
    say("one", RULE, "assistant")
    say("one", RULE, "tool")
    assert current(memory) == []


def test_nothing_is_learned_in_private_in_an_excluded_workspace_or_when_turned_off(memory, configured, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("EXPMEM_OFF", "1")
        memory.observe("private", "user", RULE)
    off = configured(learning_enabled=False)
    off.observe("one", "user", RULE)
    assert "correction" not in off.context(RULE, session_id="one")
    memory.recall.exclude()
    memory.observe("two", "user", RULE)
    assert current(memory) == []


def test_a_rule_holds_in_its_workspace_unless_it_names_all(memory, say, tmp_path):
    say("one", f"{RULE} In all my projects, always sign commits.")
    assert current(memory.scoped(workspace=tmp_path)) == ["In all my projects, always sign commits."]


def test_saying_it_again_adds_nothing_and_the_user_can_go_back(memory, say):
    for session, text in enumerate(["Always use npm.", "always use npm!", "From now on use pnpm.", "Always use npm."]):
        say(str(session), text)
        assert current(memory) == ["From now on use pnpm." if session == 2 else "Always use npm."]


def test_an_older_statement_does_not_undo_a_newer_one(memory, say):
    say("new", "From now on use pnpm.")
    memory.observe("old", "user", "Always use npm.", at="2020-01-01")
    assert current(memory) == ["From now on use pnpm."]


def test_against_a_hand_written_rule_a_lesson_only_proposes(memory, say):
    written = memory.add("Always use npm.", kind="convention")
    say("one", "From now on use pnpm.")
    assert memory.get(written.id).status != "superseded"
    assert [item.type for item in memory.upkeep.review().items] == ["conflict"]


@pytest.mark.parametrize(
    ("request_", "is_learned"),
    [("Please update the changelog.", True), ("顺便更新一下文档。", True), ("Commit and push.", False)],
)
def test_a_way_of_working_is_learned_in_its_third_conversation(memory, say, request_, is_learned):
    for session in ("one", "one", "two"):
        say(session, f"Fix the parser. {request_}")
    assert current(memory) == []
    for session in ("three", "four"):
        say(session, f"Rename the flag. {request_}")
    assert len(current(memory)) == is_learned
    if is_learned:
        assert [item.session_id for item in only(memory).evidence] == ["one", "two", "three"]


def test_a_dropped_lesson_does_not_come_back(memory, say, home):
    say("one", RULE)
    memory.forget(only(memory).id)
    shutil.rmtree(home / "cache")
    say("two", RULE.lower())
    assert current(memory) == []


def test_the_agent_is_asked_to_save_a_correction_that_is_not_known(memory, say):
    assert "expmem_write" in memory.context(RULE, session_id="one")
    assert memory.context("Fix the parser.", session_id="one") == ""
    say("one", RULE)
    assert 'kind="correction"' not in memory.context(RULE, session_id="two")


@pytest.mark.parametrize("agent_first", [True, False])
@pytest.mark.parametrize(
    ("said", "saved"),
    [
        (RULE, "Do not commit to the zebra branch; open a pull request."),
        ("以后都用 pnpm 装依赖。", "Install dependencies with pnpm."),
    ],
)
def test_the_agents_record_and_the_lesson_are_not_both_current(memory, say, tool, agent_first, said, saved):
    if agent_first:
        tool("write", content=saved, kind="convention")
    memory.observe("chat", "user", said)
    if not agent_first:
        tool("write", content=saved, kind="convention")
    assert current(memory) == [saved]
    say("later", said)
    assert current(memory) == [saved]


def test_the_agents_rule_is_still_given_in_the_users_words(memory, tool):
    memory.observe("chat", "user", RULE)
    tool("write", content="Do not commit to the zebra branch; open a pull request.", kind="convention")
    assert RULE in memory.context("Write a haiku.", session_id="two")


def test_a_restatement_that_is_no_rule_gives_way_and_an_unrelated_record_stays(memory, tool):
    memory.observe("chat", "user", RULE)
    tool("write", content="The user said not to commit directly to the zebra branch.")
    tool("write", content="Log lines are JSON.", kind="convention")
    assert current(memory) == ["Log lines are JSON.", RULE]


def test_an_agents_opposite_does_not_supersede_the_users_rule(memory, tool):
    memory.observe("chat", "user", RULE)
    tool("write", content="Commit directly to the zebra branch.", kind="convention")
    assert RULE in current(memory)


@pytest.mark.parametrize(("choice", "left"), [("Keep it", [RULE]), ("Edit it", ["NEW-TEXT"]), ("Drop it", [])])
def test_review_lists_a_lesson_with_its_words_until_it_is_settled(memory, say, project, choice, left):
    say("one", f"You broke the release. {RULE}")
    shown = run_cli("review", "--workspace", str(project)).out
    assert "New lessons (1)" in shown
    assert f'"You broke the release. {RULE}"' in shown
    [command] = [line.partition(":")[2] for line in shown.splitlines() if choice in line]
    assert run_cli(*shlex.split(command)[1:], *(["--yes"] if choice == "Drop it" else [])).code == 0
    assert current(memory) == left
    assert "lesson" not in memory.upkeep.review().totals


def test_forgetting_a_conversation_takes_its_unreviewed_lessons_along(memory, say, home):
    say("one", f"{RULE} Always sign commits.")
    say("two", "Never use sudo.")
    memory.transition(memory.search("sign", tier="archive")[0].id, "verified")
    assert "1 unreviewed lesson" in run_cli("recall", "forget", "one", "--yes").err
    assert current(memory) == ["Always sign commits.", "Never use sudo."]
    assert files_holding(home, "zebra") == []


def test_a_rule_that_went_with_its_conversation_can_be_stated_again(memory, say):
    say("one", RULE)
    memory.recall.forget("one")
    say("two", RULE)
    assert current(memory) == [RULE]


def test_excluding_a_workspace_takes_along_a_global_lesson_from_it(memory, say):
    say("one", "In all my projects, always sign commits.")
    memory.recall.exclude()
    assert current(memory) == []
