from pathlib import Path
from uuid import uuid4

import pytest
from hook_driver import Conversation, context
from support import open_memory, run_cli

LINT = "Exit code 1\n{}:14:2: GetClient returns interface (app.Client) (ireturn)\n1 issues:\n* ireturn: 1"
DIAGNOSIS = "The linter objects to factories. I'll add `//nolint:ireturn` with a reason."
NO_REPOSITORY = "gh: Could not resolve to a Repository with the name '{}'."
UNDEFINED = "e2e/env.go:40:26: undefined: defaultAgent\ne2e/env.go:83:22: undefined: testBinary"


def run(chat, command, output="", failed=False):
    """Logs a command and its result, fires the hook that follows, and returns what the agent is told."""
    call, given = str(uuid4()), {"command": command}
    use = {"type": "tool_use", "id": call, "name": "Bash", "input": given}
    chat.write({"type": "assistant", "message": {"content": [use]}})
    result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}
    chat.write({"type": "user", "message": {"content": [result]}})
    if failed:
        return context(chat.fire("PostToolUseFailure", tool_name="Bash", tool_input=given, error=output))
    return chat.tool(tool_input=given, tool_response={"stdout": output, "stderr": ""})


def reply(chat, text):
    chat.write({"type": "assistant", "message": {"content": text}})
    chat.fire("Stop")


@pytest.fixture
def new_chat(home):
    def start(folder=None):
        chat = Conversation("claude", home, folder)
        chat.say("Carry on.")
        chat.fire("SessionStart")
        return chat

    return start


@pytest.fixture
def earlier(new_chat):
    chat = new_chat()
    run(chat, "make lint", LINT.format("client.go"), failed=True)
    reply(chat, DIAGNOSIS)
    reply(chat, "All done.")
    return chat


def test_the_cure_comes_for_the_same_rule_in_another_file_and_only_once(earlier, new_chat):
    chat = new_chat()
    assert "`//nolint:ireturn` with a reason" in run(chat, "make lint", LINT.format("store.go"), failed=True)
    assert run(chat, "make lint", LINT.format("cache.go"), failed=True) == ""


@pytest.mark.parametrize("role", ["tool", "assistant"])
def test_no_cure_comes_from_a_stopped_turn(earlier, new_chat, role):
    hits = run_cli("search", "ireturn", "--tier", "recall", "--json").json["hits"]
    assert run_cli("stop", next(hit["id"] for hit in hits if hit["role"] == role)).code == 0
    assert run(new_chat(), "make lint", LINT.format("store.go"), failed=True) == ""


def test_it_comes_when_a_pipe_hides_the_exit_code(earlier, new_chat):
    output = f"{LINT.format('store.go')}\nmake: *** [lint] Error 1"
    assert "//nolint:ireturn" in run(new_chat(), "make lint 2>&1 | tail", output)


def test_neither_its_own_conversation_nor_another_workspace_is_told(earlier, new_chat, tmp_path):
    assert run(earlier, "make lint", LINT.format("store.go"), failed=True) == ""
    assert run(new_chat(tmp_path), "make lint", LINT.format("store.go"), failed=True) == ""


def test_a_record_that_names_the_rule_takes_the_place_of_the_turn(earlier, new_chat, home):
    with open_memory(home, workspace=Path.cwd(), watch=False) as memory:
        memory.add("ireturn: return the concrete type instead of silencing it.")
    told = run(new_chat(), "make lint", LINT.format("store.go"), failed=True)
    assert "concrete type" in told and "nolint" not in told


def test_a_report_on_the_whole_task_is_no_cure(new_chat):
    chat = new_chat()
    run(chat, "make lint", LINT.format("client.go"), failed=True)
    reply(chat, "I added the client, and changed the problem page to use it instead of the old one.")
    assert run(new_chat(), "make lint", LINT.format("store.go"), failed=True) == ""


def test_the_command_that_then_worked_is_given(new_chat):
    chat = new_chat()
    run(chat, "gh pr view 7 --repo me/app | head", NO_REPOSITORY.format("me/app"), failed=True)
    run(chat, "gh pr view 7 --repo acme/app", "title: Retry")
    reply(chat, "It is open.")
    told = run(new_chat(), "gh pr list --repo you/app", NO_REPOSITORY.format("you/app"), failed=True)
    assert "This then worked: gh pr view 7 --repo acme/app" in told


@pytest.mark.parametrize(
    ("command", "output", "is_told"),
    [
        ("go build -tags=e2e ./e2e/...", UNDEFINED, True),
        ("go build -tags=e2e ./e2e/...", UNDEFINED.splitlines()[0], False),
        ("go build ./cmd/...", UNDEFINED, False),
    ],
)
def test_faults_in_the_code_count_only_when_the_same_command_repeats_two(new_chat, command, output, is_told):
    chat = new_chat()
    run(chat, "go build -tags e2e ./e2e/...", UNDEFINED, failed=True)
    reply(chat, "The issue is that these names are only defined in test files, so it needs `go test -c`.")
    reply(chat, "All done.")
    assert ("go test -c" in run(new_chat(), command, output, failed=True)) == is_told


def test_a_red_test_brings_nothing(new_chat):
    red = "E   AssertionError: assert 3 == 4\nFAILED tests/test_sum.py::test_total\n1 failed"
    chat = new_chat()
    run(chat, "pytest", red, failed=True)
    reply(chat, "The test fails because the total leaves out tax. I'll add the tax to `total`.")
    reply(chat, "All done.")
    assert run(new_chat(), "pytest", red, failed=True) == ""
