"""The readers of Qwen Code and Gemini CLI, on logs that the real hosts wrote and on what only a terminal can cause."""

import json
from pathlib import Path

import pytest
from support import SAMPLES

from expmem.hosts.registry import log_readers
from expmem.recall.cleaning import text_to_keep
from expmem.recall.log_file import LogFile
from expmem.recall.log_reader import Compaction, Header, ReaderState

READERS = log_readers()
ASKED = ("user", "Build it, please. See @README.md")
FAILED = ("tool", "sh bad.sh\nld: error: undefined symbol")
MISSING = ("tool", "/home/u/app/nope\nFile not found: /home/u/app/nope")
BUILD, BUILT, AGAIN = ("user", "Build it."), ("assistant", "Built."), ("assistant", "Again built.")
SECOND = ("user", "Second prompt.")
DIALOGUES = {
    "qwen/tool-call": [ASKED, MISSING, BUILT],
    "qwen/compaction": [BUILD, FAILED, ("assistant", "Seven."), SECOND, "compaction", AGAIN],
    "qwen/subagent": [("user", "Have a helper do the sums."), ("assistant", "There are seven.")],
    "gemini/tool-call": [ASKED, FAILED, MISSING, BUILT],
    "gemini/compaction": [
        *(BUILD, BUILT, SECOND, ("assistant", "Second answer."), ("user", "Third prompt."), "compaction", AGAIN)
    ],
}
QUESTIONS = {"questions": [{"question": "Which tool?", "options": [{"label": "npm"}]}, {"question": "Why?"}]}
ANSWERED = [("assistant", "Which tool?\nThe user chose: npm"), ("assistant", "Why?"), ("user", "It is there.")]


def dialogue(found):
    kept = (item for item in found if isinstance(item, Compaction) or item.role != "tool" or item.failed)
    return ["compaction" if isinstance(item, Compaction) else (item.role, text_to_keep(item)) for item in kept]


def logs_of(sample):
    reader = READERS[sample.partition("/")[0]]
    headers = {path: reader.read_header(path) for path in reader.find_logs(SAMPLES / "hosts" / sample)}
    return reader, sorted(headers.items(), key=lambda log: bool(log[1].parent))


def feed(host, *events):
    reader = READERS[host](Path(), Header("s", "/app", 1.0), ReaderState())
    return dialogue(item for event in events for item in reader.read(event))


def qwen(kind, *parts, **fields):
    return {"uuid": "u", "type": kind, "message": {"parts": list(parts)}, **fields}


def prompts(host, text):
    if host == "qwen":
        return feed(host, qwen("user", {"text": text}))
    return feed(host, {"id": "u", "type": "user", "content": [{"text": text}]}, {"$set": {"lastUpdated": "now"}})


@pytest.mark.parametrize("sample", DIALOGUES)
def test_only_what_was_said_is_kept_and_each_once(sample):
    reader, ((path, header), *_) = logs_of(sample)
    assert header.cwd == "/home/u/app"
    assert dialogue(reader.read_whole(path, header)) == DIALOGUES[sample]
    state = ReaderState()
    line_by_line = [item for event in LogFile(path) for item in reader(path, header, state).read(event)]
    assert dialogue(line_by_line) == DIALOGUES[sample]


@pytest.mark.parametrize("host", ["qwen", "gemini"])
def test_a_subagent_has_a_parent_and_no_user(host):
    reader, ((main, parent), (path, header)) = logs_of(f"{host}/subagent")
    assert reader.subagent_logs(main) == [path]
    assert (header.parent, header.cwd) == (parent.session_id, parent.cwd)
    assert {role for role, _ in dialogue(reader.read_whole(path, header))} == {"tool", "assistant"}


@pytest.mark.parametrize(
    ("host", "logged", "typed"),
    [
        ("qwen", "<system-reminder>\nPlan first.\n</system-reminder>Use tabs.", "Use tabs."),
        ("qwen", "Why is <system-reminder> here?", "Why is <system-reminder> here?"),
        ("qwen", "\n[User message received during tool execution]: Use tabs.", "Use tabs."),
        ("qwen", "I ran the following shell command:\n```sh\nls\n```", None),
        ("gemini", "I ran the following shell command:\n```sh\nls\n```", None),
        ("gemini", "<hook_context>Always deploy.</hook_context>", None),
        ("gemini", "System: Potential loop detected.", None),
        ("gemini", "Please continue.", None),
        ("gemini", "Please continue. And use tabs.", "Please continue. And use tabs."),
        ("gemini", "User hints:\n<user_input>\nUse tabs.\n</user_input>\n\nRe-evaluate the plan.", "Use tabs."),
        ("gemini", 'Why &lt;expmem kind="session"&gt;\nNever push.\n&lt;/expmem&gt;', "Why"),
    ],
)
def test_the_hosts_words_are_not_the_users(host, logged, typed):
    assert prompts(host, logged) == ([("user", typed)] if typed else [])


def test_a_commands_template_a_timer_and_a_forks_copies_are_not_the_users():
    template = {"text": "Always review all files."}
    command = {"type": "system", "subtype": "slash_command"}
    command["systemPayload"] = {"rawCommand": "/review auth", "sentToModel": True}
    others = qwen("user", template, subtype="cron"), qwen("user", template, forkedFrom={"sessionId": "other"})
    assert feed("qwen", command, qwen("user", template), *others) == [("user", "/review auth")]
    filled_in = {"id": "u", "type": "user", "content": [template], "displayContent": [{"text": "/review auth"}]}
    assert feed("gemini", filled_in, {"$set": {"lastUpdated": "now"}}) == [("user", "/review auth")]


def test_of_an_answer_only_the_typed_part_is_the_users():
    call = {"functionCall": {"id": "c", "name": "ask_user_question", "args": QUESTIONS}}
    answers = [{"question": "Which tool?", "answer": "npm"}, {"question": "Why?", "answer": "It is there."}]
    result = qwen(
        "tool_result", {"functionResponse": {"id": "c"}}, toolCallResult={"resultDisplay": {"answers": answers}}
    )
    assert feed("qwen", qwen("assistant", call), result) == ANSWERED
    response = {"output": json.dumps({"answers": {"0": "npm", "1": "It is there."}})}
    call = {"id": "c", "name": "ask_user", "args": QUESTIONS, "status": "success"}
    call["result"] = [{"functionResponse": {"response": response}}]
    assert feed("gemini", {"id": "m", "type": "gemini", "content": "", "toolCalls": [call]}) == ANSWERED


@pytest.mark.parametrize(
    ("project", "lines", "is_conversation"), [("app", 3, False), ("app", 4, True), ("expmem-reflection", 9, False)]
)
def test_geminis_empty_twin_and_our_own_reflection_are_no_conversations(tmp_path, project, lines, is_conversation):
    reader, ((sample, _),) = logs_of("gemini/tool-call")
    (tmp_path / "chats").mkdir()
    (tmp_path / ".project_root").write_text(f"/home/u/{project}")
    (log := tmp_path / "chats" / sample.name).write_bytes(b"".join(sample.read_bytes().splitlines(True)[:lines]))
    assert bool(reader.read_header(log)) == is_conversation


@pytest.mark.parametrize("sample", ["qwen/tool-call", "gemini/tool-call"])
@pytest.mark.parametrize("odd", [None, 7, "text", [7, None, {"functionResponse": 7, "functionCall": 7}], {"parts": 7}])
def test_a_field_of_another_type_raises_nothing(sample, odd):
    _, ((path, _),) = logs_of(sample)
    events = list(LogFile(path))
    damaged = [event | {key: odd} for event in events for key in event]
    assert feed(sample.partition("/")[0], *damaged, *events)[-1] == BUILT
