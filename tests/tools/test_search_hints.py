import json

import pytest
from support import call_of, run_cli

FACT = "The staging gateway listens on port 8443"
QUERY = "staging gateway port"


@pytest.fixture
def other(memory, tmp_path):
    (folder := tmp_path / "other").mkdir()
    return memory.scoped(workspace=folder)


def texts(answer):
    return json.dumps(answer["hits"])


def test_the_current_prompt_is_no_hit_until_it_is_compacted_away(memory, tool):
    memory.observe("chat", "user", FACT)
    memory.observe("chat", "user", "Which port has the staging gateway?")
    found = texts(tool("search", query=QUERY, tier="recall"))
    assert ("8443" in found, "Which port" in found) == (True, False)
    call_of(memory).personal.recall.mark_compacted("chat")
    assert "Which port" in texts(tool("search", query=QUERY, tier="recall"))


def test_the_current_prompt_is_no_reason_for_a_hint(memory, tool):
    memory.observe("chat", "user", FACT)
    assert "hint" not in tool("search", query=QUERY)


def test_an_empty_answer_points_to_recall(memory, tool):
    memory.observe("earlier", "assistant", FACT)
    assert tool("search", query=QUERY)["hint"] == 'Past conversations have 1 matching turn: search with tier "recall".'
    assert "hint" not in tool("search", query=QUERY, kinds=["habit"])
    assert "hint" not in tool("search", query="banana bread recipe")
    memory.add(FACT)
    assert "hint" not in tool("search", query=QUERY)


def test_the_nearest_of_unrelated_records_counts_as_nothing(real_model, memory, tool):
    memory.add("Commit messages are in the imperative")
    memory.observe("earlier", "assistant", FACT)
    assert "1 matching turn" in tool("search", query=QUERY)["hint"]
    assert "hint" not in tool("search", query="banana bread recipe")


def test_other_workspaces_are_counted_and_not_quoted(other, tool):
    other.add(FACT)
    hint = 'Other workspaces have 1 matching record: search with workspace "*".'
    answer = tool("search", query=QUERY)
    assert (answer["hint"], "8443" in json.dumps(answer)) == (hint, False)
    other.observe("theirs", "user", FACT)
    assert tool("search", query=QUERY)["hint"].endswith('1 matching turn: search with workspace "*" and tier "all".')


def test_another_library_and_a_forgotten_conversation_are_not_counted(memory, other, tool):
    run_cli("library", "create", "client")
    other.scoped(library="client").add(FACT)
    other.observe("theirs", "user", FACT)
    call_of(memory).personal.recall.forget("theirs")
    assert "hint" not in tool("search", query=QUERY)


@pytest.mark.parametrize("variable", ["CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "DSH_SESSION_ID"])
def test_the_command_does_the_same(memory, project, monkeypatch, variable):
    def search(*options):
        return run_cli("search", QUERY, "--workspace", str(project), *options).out

    memory.observe("chat", "user", FACT)
    assert search() == "Nothing found.\nPast conversations have 1 matching turn: search with --tier recall.\n"
    assert "--tier recall" in json.loads(search("--json"))["hint"]
    assert "8443" in search("--tier", "recall")
    monkeypatch.setenv(variable, "chat")
    assert "8443" not in search("--tier", "recall")
