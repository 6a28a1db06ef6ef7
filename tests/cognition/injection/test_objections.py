import pytest
from support import run_cli

from expmem import Memory
from expmem.cognition.injection import objections

FIRST = ("can we add a test for the parser?", "I added five cases.", "hmm, are these tests really checking anything?")
SECOND = ("Write unit tests for the cache", "There are nine now.", "Those tests just repeat the ones we have")
REQUEST = "ok, add some simple tests for this"


@pytest.fixture
def memory(configured):
    memory = configured(reflection_enabled=False, learning_enabled=False, inject_session=False)
    talk(memory, "new", "Tidy the footer", "The footer has two columns.")
    return memory


def talk(memory, session, *texts):
    return [memory.observe(session, "assistant" if n % 2 else "user", text) for n, text in enumerate(texts)]


def told(memory, prompt=REQUEST):
    lines = memory.context(prompt, "new").splitlines()
    return [line.partition("] ")[2] for line in lines if "(On the result of" in line]


def test_objections_come_once_two_conversations_hold_one_and_then_once_in_a_cycle(memory):
    talk(memory, "one", *FIRST, "I kept two.", *FIRST)
    assert told(memory) == []
    talk(memory, "two", *SECOND)
    assert told(memory) == [f'(On the result of "{asked}") {said}' for asked, _, said in (FIRST, SECOND)]
    assert told(memory, "write more tests") == []


def test_only_the_last_two_come(memory):
    talk(memory, "zero", "add tests", "Done.", "Too many tests")
    talk(memory, "one", *FIRST)
    talk(memory, "two", *SECOND)
    assert [line.rpartition(") ")[2] for line in told(memory)] == [FIRST[2], SECOND[2]]
    assert told(memory) == []


@pytest.mark.parametrize(
    "dialogue",
    [
        (*SECOND[:2], "the tests don't pass"),
        (*SECOND[:2], "why do the tests fail?"),
        (*SECOND[:2], "Yes, just commit the tests"),
        (*SECOND[:2], "now just run the tests"),
        (*SECOND[:2], "don't forget to commit the tests"),
        (*SECOND[:2], "ok no conflicts, merge the tests and remove the branch"),
        (*SECOND[:2], "why not put the tests in CI too?"),
        (*SECOND[:2], "I really doubt that the latest logo is any good"),
        (*SECOND[:2], "```\nthose tests are not useful\n```"),
        (*SECOND[:2], SECOND[2].ljust(401, ".")),
        ("Run the tests", *SECOND[1:]),
        ("Don't add tests", *SECOND[1:]),
        SECOND[2:],
    ],
)
def test_what_is_no_objection_to_something_that_was_asked_for(memory, dialogue):
    talk(memory, "one", *FIRST)
    talk(memory, "two", *dialogue)
    assert told(memory) == []


@pytest.mark.parametrize(
    "prompt",
    [
        "run the tests",
        "add a changelog",
        "> add some tests",
        "do not add tests",
        "dont add tests for the cache",
        "fix the parser without adding tests",
        "no need to add tests for the cache",
        "why did you add tests for the cache?",
    ],
)
def test_a_prompt_that_asks_for_something_else_gets_none(memory, prompt):
    talk(memory, "one", *FIRST)
    talk(memory, "two", *SECOND)
    assert told(memory, prompt) == []


@pytest.mark.parametrize(
    ("asked", "said", "prompt"),
    [
        ("add comments to the parser", "way too many comments".ljust(400, "."), "Can you write comments here?"),
        ("generate a summary of the PR", "I don't want emoji in the summary", "write a quick summary"),
        ("给解析器加一些注释", "注释太多了，删掉一半", "帮我给缓存写点注释"),
    ],
)
def test_any_kind_of_thing_counts_in_both_languages(memory, asked, said, prompt):
    for session in ("one", "two"):
        talk(memory, session, asked, "Done.", said)
    assert [said[:20] in line for line in told(memory, prompt)] == [True, True]


@pytest.mark.parametrize(
    ("asked", "said"),
    [("create a file for the keys", "that file is unnecessary"), ("帮我给登录写测试", "分别运行这些特别长的测试")],
)
def test_a_word_for_any_thing_or_a_cue_inside_another_word_brings_nothing(memory, asked, said):
    for session in ("one", "two"):
        talk(memory, session, asked, "Done.", said)
    assert told(memory, asked) == []


@pytest.mark.parametrize("place", [0, 2], ids=["request", "objection"])
def test_a_stopped_turn_is_not_quoted(memory, place):
    talk(memory, "one", *FIRST)
    run_cli("stop", talk(memory, "two", *SECOND)[place].id)
    assert told(memory) == []


def test_another_projects_objections_stay_there(memory, home, tmp_path):
    talk(memory, "one", *FIRST)
    with Memory(home, tmp_path) as other:
        talk(other, "two", *SECOND)
    assert told(memory) == []


@pytest.mark.parametrize(("later_prompts", "expected"), [(2, 2), (3, 0)])
def test_only_the_projects_last_prompts_count(memory, home, tmp_path, monkeypatch, later_prompts, expected):
    monkeypatch.setattr(objections, "_RECENT_PROMPTS", 5)
    talk(memory, "one", *FIRST)
    talk(memory, "two", *SECOND)
    talk(memory, "three", *["Rename the logo", "Done."] * later_prompts)
    with Memory(home, tmp_path) as other:
        talk(other, "elsewhere", *["Rename the logo"] * 9)
    assert len(told(memory)) == expected
