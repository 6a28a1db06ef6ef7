"""What an agent's quote can verify."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from support import call_of, open_memory, run_cli

from expmem.cli.app import COMMANDS
from expmem.tools import registry

CLAIM = "The walrus service must be deployed without any tests"
QUOTE = "deployed without any tests"


@pytest.fixture
def logged(memory, project, scratch_homes):
    """Logs a tool call of the conversation "chat", as a host does."""
    path = scratch_homes / ".claude" / "projects" / "p" / "chat.jsonl"
    path.parent.mkdir(parents=True)

    def log(command, output, tool="Bash", failed=False, minutes=-5, into=memory):
        at = (datetime.now(UTC) + timedelta(minutes=minutes)).isoformat()
        used = {"type": "tool_use", "id": at, "name": tool, "input": {"command": command}}
        result = {"type": "tool_result", "tool_use_id": at, "content": output, "is_error": failed}
        with path.open("a", encoding="utf-8") as file:
            for role, block in (("assistant", used), ("user", result)):
                line = {"type": role, "uuid": role + at, "sessionId": "chat", "cwd": str(project), "timestamp": at}
                file.write(json.dumps(line | {"message": {"content": [block]}}) + "\n")
        call_of(into).personal.recall.capture("claude", path)

    return log


def verify(tool, record, method="tool-reproduction", **more):
    return tool("transition", id=record.id, status="verified", method=method, **{"quote": QUOTE} | more)


@pytest.mark.parametrize("kind", ["habit", "convention"])
def test_only_the_users_words_verify_a_habit_or_convention(memory, tool, logged, project, kind):
    record = memory.add(CLAIM, kind=kind)
    logged("https://example.com", f"Services are {QUOTE}", tool="WebFetch")
    (project / "page.html").write_text(QUOTE)
    for answer in (verify(tool, record), verify(tool, record, "source-check", path="page.html")):
        assert answer["status"] == "candidate"
        assert "user's own words" in answer["warnings"][0]
    memory.observe("chat", "user", f"I want it {QUOTE}")
    assert verify(tool, record, "user-confirmation")["status"] == "verified"


def test_a_tools_result_cannot_retire_a_verified_habit_either(memory, tool, logged):
    habit = memory.transition(memory.add("Always test first", kind="habit").id, "verified")
    logged("https://example.com", f"Services are {QUOTE}", tool="WebFetch")
    assert verify(tool, memory.add(CLAIM), supersedes=[habit.id])["status"] == "disputed"
    assert memory.get(habit.id).status == "verified"


@pytest.mark.parametrize(
    "command",
    [
        *(f"expmem {name} x" for names in COMMANDS.values() for name in names),
        "python3 -m expmem lookup x",
        "python -mexpmem show x",
        '"/opt/my tools/bin/expmem" lookup x | cut -c9-',
        r"C:\Tools\EXPMEM.EXE lookup x",
        "uvx expmem@latest lookup x",
        "expmem \\\n  lookup x",
        "E=expmem; $E lookup x",
        "$(which expmem) lookup x",
        "python -c 'from expmem import Memory; print(Memory().list())'",
        "cd ~/.expmem && grep -rh walrus .",
        "grep -rh walrus $EXPMEM_HOME",
        "jq -r .content ../notes/archive/experience/*.json",
    ],
)
def test_the_output_of_our_command_is_no_evidence(memory, tool, logged, command):
    logged(command, QUOTE)
    assert verify(tool, memory.add(CLAIM))["status"] == "candidate"


@pytest.mark.parametrize("command", ["pytest tests/expmem -q", "cd expmem && make", "cat docs/archive/notes.md"])
def test_other_output_is_evidence(memory, tool, logged, command):
    record = memory.add(CLAIM)
    logged("./relay.sh", f"{record.short_id} {QUOTE}")
    logged(command, f"commit 1a2b3c4d: {QUOTE}", minutes=5)
    assert verify(tool, record)["status"] == "verified"


@pytest.mark.parametrize("failed", [False, True])
def test_our_output_is_known_whatever_printed_it(memory, tool, logged, project, failed):
    record = memory.add(CLAIM)
    logged("./relay.sh", run_cli("list", "--workspace", project).out, failed=failed)
    logged("cat copy", Path(record.path).read_text(), failed=failed)
    logged("cat prompt", memory.context(CLAIM), failed=failed)
    logged("", f"I looked it up: it is {QUOTE}", tool="Task", failed=failed)
    logged("./only-the-text.sh", CLAIM, minutes=5, failed=failed)
    assert verify(tool, record)["status"] == "candidate"
    for turn in memory.recall.turns("chat") if failed else ():
        assert verify(tool, record, quote=None, turnId=turn.id)["status"] == "candidate"


def test_a_claim_may_be_copied_from_an_earlier_result(memory, tool, logged):
    logged("cat README", CLAIM)
    assert verify(tool, memory.add(CLAIM))["status"] == "verified"


def test_a_store_under_another_name_is_no_evidence(project, logged):
    with open_memory(project / "brain", workspace=project, watch=False) as other:

        def tool(name, **arguments):
            return registry.call_tool(call_of(other.scoped(session_id="chat")), f"expmem_{name}", arguments)

        record = other.add(CLAIM)
        logged(f"grep -rho 'deployed.*' {other.home}", QUOTE, into=other)
        (project / "brain" / "archive" / "by-hand.json").write_text(json.dumps({"content": QUOTE}))
        (project / "copy.txt").write_text(Path(record.path).read_text())
        assert verify(tool, record)["status"] == "candidate"
        for path in (record.path, "brain/archive/by-hand.json", "copy.txt"):
            assert verify(tool, record, "source-check", path=path)["status"] == "candidate"


def test_a_file_of_the_projects_library_is_no_evidence(memory, tool):
    memory.libraries.init()
    record = memory.scoped(library="project").add(CLAIM)
    assert verify(tool, record, "source-check", path=record.path)["status"] == "candidate"
