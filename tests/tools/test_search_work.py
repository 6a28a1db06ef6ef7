import json

import pytest
from support import call_of, run_cli

ASKED, ENDED = "Make uploads survive a timeout", "They are tried three times now."


@pytest.fixture
def worked(memory, project, tmp_path):
    """A conversation whose words name neither the file, nor the branch, nor the commit, nor the pull request."""

    def call(name, output, **arguments):
        yield "assistant", [{"type": "tool_use", "id": output, "name": name, "input": arguments}]
        yield "user", [{"type": "tool_result", "tool_use_id": output, "content": output}]

    steps = [
        ("user", ASKED),
        ("assistant", "Shall I add a loop?"),
        ("user", "yes"),
        ("assistant", "Now let me look at the uploads."),
        *(step for n in range(7) for step in call("Write", f"ok {n}", file_path=str(project / f"src/part{n}.rs"))),
        *call("Bash", "[fix/flaky-net 5769572] x", command="git commit -am x"),
        *call("Bash", "https://github.com/o/r/pull/123", command="gh pr create --fill"),
        ("assistant", ENDED),
        ("user", "What is in part6.rs, src, fix and net? It took 123 ms."),
        ("assistant", "Now let me read part6.rs."),
    ]
    lines = (
        {"type": role, "uuid": f"u{n}", "sessionId": "past", "cwd": str(project), "message": {"content": content}}
        | {"timestamp": f"2026-01-01T10:00:{n:02}Z"}
        for n, (role, content) in enumerate(steps)
    )
    (log := tmp_path / "past.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    call_of(memory).personal.recall.capture("claude", log)


@pytest.mark.usefixtures("worked")
def test_a_file_a_branch_a_commit_or_a_number_finds_the_exchange_that_worked_on_it(tool, project):
    names = ["part6.rs", "src\\part6.rs", str(project / "src/part6.rs"), "who changed `part6.rs`?", "谁改了part6.rs"]
    for query in (*names, "fix/flaky-net", "5769572", "5769572" + "f" * 33, "PR 123", "#123", "pull request #123"):
        assert tool("search", query=query, tier="all")["hits"][0]["text"] == ENDED, query
    assert tool("search", query="part6.rs", tier="recall")["hits"][0]["exchange"] == {
        "asked": ASKED,
        "files": [f"src/part{n}.rs" for n in (6, 0, 1, 2, 3)],
        "moreFiles": 2,
        "branches": ["fix/flaky-net"],
        "commits": ["5769572"],
        "numbers": [123],
    }


@pytest.mark.usefixtures("worked")
def test_the_work_that_an_agent_finds_quotes_no_stopped_turn(tool, project):
    (hit,) = tool("search", query="#123")["work"]
    assert run_cli("stop", hit["id"], "--workspace", project).code == 0
    for asked in ({"query": "#123"}, {"query": "uploads", "tier": "recall"}):
        assert ENDED not in str(tool("search", **asked))


@pytest.mark.usefixtures("worked")
def test_a_search_of_records_lists_that_work_apart_and_only_in_its_workspace(tool, tmp_path):
    answer = tool("search", query="#123")
    assert (answer["hits"], [hit["text"] for hit in answer["work"]]) == ([], [ENDED])
    for other in ({"query": "#12"}, {"query": "uploads"}, {"kinds": ["habit"]}, {"until": "2025-12-31"}):
        assert "work" not in tool("search", **{"query": "#123"} | other)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    assert "work" not in tool("search", query="#123", workspace=str(elsewhere))


@pytest.mark.usefixtures("worked")
def test_the_command_shows_what_was_asked_and_changed(project):
    shown = run_cli("search", "part6.rs", "--workspace", project).out
    assert all(part in shown for part in (ENDED, f"Asked: {ASKED}", "Changed: src/part6.rs", "5769572, #123"))
    assert "Nothing found" not in shown
