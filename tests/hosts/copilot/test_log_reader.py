import json
from pathlib import Path

import pytest
from hook_driver import QUESTION

from expmem import Memory
from expmem.hosts.copilot import config_folder
from expmem.hosts.copilot.log_reader import CopilotReader
from expmem.recall.log_reader import Compaction, Header, ReaderState

SAMPLES = Path(__file__).parents[2] / "samples" / "hosts" / "copilot"


def read(sample):
    log = SAMPLES / sample / "events.jsonl"
    return list(CopilotReader.read_whole(log, CopilotReader.read_header(log)))


def feed(*events):
    reader = CopilotReader(None, Header("s", "/app", 1), ReaderState())
    return [item for kind, data in events for item in reader.read({"type": kind, "id": "e", "data": data})]


def said(messages):
    return [(one.role, one.text) for one in messages if not isinstance(one, Compaction) and one.role != "tool"]


def test_the_dialogue_and_a_failed_command_are_read_without_what_hooks_said():
    messages = read("tools")
    assert [text for _, text in said(messages)] == [
        *(QUESTION, "It is 6543."),
        *("No, we use pnpm in this repo, never npm.", "Understood."),
    ]
    (build,) = [message for message in messages if message.subject == "sh build.sh"]
    assert build.failed and build.text.endswith("packer.o\n<shellId: 1 completed with exit code 1>")


def test_a_subagents_task_is_not_the_users():
    assert said(read("subagent")) == [("user", "Have a helper do the sums."), ("assistant", "Done.")]


def test_a_compaction_keeps_only_what_came_while_it_ran():
    messages = read("compaction")
    (number,) = [number for number, message in enumerate(messages) if isinstance(message, Compaction)]
    assert messages[number].kept == [messages[number - 1].id]


@pytest.mark.parametrize("origin", [{"source": "skill-pdf"}, {"source": "system"}, {"isAutopilotContinuation": True}])
def test_a_message_that_nobody_typed_is_left_out(origin):
    assert feed(("user.message", {"content": "Always go on.", **origin})) == []


@pytest.mark.parametrize(
    ("result", "turns"),
    [
        ("User selected: pytest", [("assistant", "Which runner?\nThe user chose: pytest")]),
        ("User responded: never tox", [("assistant", "Which runner?"), ("user", "never tox")]),
    ],
)
def test_a_picked_option_is_the_models_and_a_typed_answer_the_users(result, turns):
    asked = {"toolCallId": "c", "toolName": "ask_user", "arguments": {"question": "Which runner?"}}
    answered = {"toolCallId": "c", "success": True, "result": {"content": result}}
    assert said(feed(("tool.execution_start", asked), ("tool.execution_complete", answered))) == turns


def test_a_backfill_takes_neither_a_forks_copies_nor_a_run_of_reflection(home):
    text = (SAMPLES / "subagent" / "events.jsonl").read_text()
    later = {"type": "user.message", "id": "new", "timestamp": "2027-01-01T00:00:00Z", "data": {"content": "And now?"}}
    logs = {
        "first": text,
        "second": text + json.dumps(later) + "\n",
        "reflection": text.replace("/home/u/app", "/home/u/.expmem/local/reflecting"),
    }
    for name, content in logs.items():
        (folder := Path(config_folder(), "session-state", name)).mkdir(parents=True)
        (folder / "events.jsonl").write_text(content)
    with Memory(home, workspace="/home/u/app") as memory:
        assert memory.recall.backfill().skipped == {"no conversation": 1}
        assert [turn.text for turn in memory.recall.turns("second")] == ["And now?"]
