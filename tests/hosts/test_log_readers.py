"""The readers, on logs that the real hosts wrote."""

import json
from pathlib import Path

import pytest
import zstandard
from hook_driver import read_usage
from hypothesis import given, settings
from hypothesis import strategies as st

from expmem.hosts.hooks.log_tail import TokenCount
from expmem.hosts.registry import log_readers
from expmem.recall import log_file
from expmem.recall.log_file import LogFile
from expmem.recall.log_reader import Compaction, Header, Message, ReaderState

READERS = log_readers()
SAMPLES = Path(__file__).parent.parent / "samples" / "hosts"
RUNNER = [("user", "Which test runner does this project use?"), ("assistant", "It uses pytest.")]
CHECKED = [RUNNER[0], ("assistant", "Let me check memory."), RUNNER[1]]
LINTER = [("user", "And the linter?"), ("assistant", "No note on that.")]
DSH_TOOLS = [
    ("user", "How do I run the tests here?"),
    ("assistant", "Checking memory first."),
    ("tool", 'Error: cannot read "/home/u/app/missing.txt": not found'),
    ("assistant", "Run the tests with pytest -q."),
]
DSH_NOTES = [("user", "Review all the notes."), ("assistant", "All notes reviewed.")]
DIALOGUES = {
    "claude/tool-call/7*.jsonl": CHECKED,
    "claude/compaction/e*.jsonl": [*RUNNER, *LINTER, ("user", "/compact keep the test facts")],
    "claude/queued-and-clear/e*.jsonl": [
        ("user", "Look up the tests."),
        ("user", "Also, never use tabs."),
        ("assistant", "Done."),
        ("assistant", "Done."),
    ],
    "claude/queued-and-clear/3*.jsonl": [("user", "New topic."), ("assistant", "Done.")],
    "claude/subagent/8*.jsonl": [("user", "Ask the reviewer about tests."), ("assistant", "The reviewer says pytest.")],
    "claude/subagent/*/subagents/*.jsonl": [("assistant", "pytest")],
    "codex/tool-call/rollout*": CHECKED,
    "codex/code-mode/rollout*": RUNNER,
    "codex/legacy-history/rollout*": RUNNER,
    "codex/compaction/rollout*": RUNNER + LINTER,
    "codex/subagent/rollout*-93ab-*": [("user", "Ask a subagent about tests."), ("assistant", "It says pytest.")],
    "codex/subagent/rollout*-9efe-*": [("assistant", "pytest")],
    "dsh/v0-tools/**/*.zstd": DSH_TOOLS,
    "dsh/v3-hooks/**/*.zstd": DSH_TOOLS,
    "dsh/v4-tools/**/*.zstd": DSH_TOOLS,
    "dsh/v0-compaction/**/*.zstd": DSH_NOTES,
    "dsh/v4-compaction/**/*.zstd": DSH_NOTES,
    "dsh/v4-prune/**/*.zstd": [DSH_TOOLS[0], ("assistant", "Done.")],
    "dsh/v4-resume-fork/**/session-4*/*.zstd": [
        ("user", "How do I run the tests here?"),
        ("assistant", "Hello."),
        ("user", "How many files are here?"),
        ("assistant", "Waiting for the child."),
        ("assistant", "There are 3 files."),
    ],
    "dsh/v4-resume-fork/**/c7*/*.zstd": [("assistant", "The child found 3 files.")],
    "dsh/v4-subagent/**/session-5*/*.zstd": [
        ("user", "How many files are here?"),
        ("assistant", "Waiting for the child."),
        ("assistant", "There are 3 files."),
    ],
    "dsh/v4-subagent/**/dd*/*.zstd": [("assistant", "The child found 3 files.")],
}


def sample(pattern):
    (path,) = SAMPLES.glob(pattern)
    return pattern.split("/")[0], path


def read(host, path):
    return list(READERS[host].read_whole(path, READERS[host].read_header(path)))


def dialogue(found):
    kept = [item for item in found if isinstance(item, Message) and (item.role != "tool" or item.failed)]
    return [(message.role, message.text) for message in kept]


def feed(host, events, **header):
    reader = READERS[host](Path(), Header("s5", "/app", 1.0, **header), ReaderState(inherited=0))
    return [item for event in events for item in reader.read(event)]


@pytest.mark.parametrize("pattern", DIALOGUES)
def test_only_what_was_said_and_what_failed_is_kept(pattern):
    host, path = sample(pattern)
    assert dialogue(read(host, path)) == DIALOGUES[pattern]
    assert READERS[host].read_header(path).cwd == "/home/u/app"


@pytest.mark.parametrize(
    ("pattern", "still_there"),
    [
        ("claude/compaction/e*.jsonl", ["No note on that."]),
        ("codex/compaction/rollout*", ["Which test runner does this project use?"]),
        ("dsh/v4-compaction/**/*.zstd", []),
        ("dsh/v0-compaction/**/*.zstd", []),
    ],
)
def test_a_compaction_names_the_messages_that_stay(pattern, still_there):
    found = read(*sample(pattern))
    last = [item for item in found if isinstance(item, Compaction)][-1]
    said = [item for item in found if isinstance(item, Message) and item.role != "tool"]
    assert [message.text for message in said if message.id in last.kept] == still_there


@pytest.mark.parametrize(
    "pattern", ["codex/tool-call/rollout*", "codex/legacy-history/rollout*", "claude/tool-call/7*"]
)
def test_a_tool_result_is_read_once_and_our_own_never(pattern, tmp_path):
    host, path = sample(pattern)
    results = [item for item in read(host, path) if "MK_result" in item.text]
    assert [result.tool for result in results] == ["mcp__demo__search"]
    (ours := tmp_path / path.name).write_bytes(path.read_bytes().replace(b"demo", b"expmem"))
    assert not [item for item in read(host, ours) if "MK_result" in item.text]


def test_a_script_that_prints_our_result_is_left_out(tmp_path):
    host, path = sample("codex/code-mode/rollout*")
    (ours := tmp_path / path.name).write_bytes(path.read_bytes().replace(b"demo", b"expmem"))
    assert not [item for item in read(host, ours) if "MK_result" in item.text]


@pytest.mark.parametrize(
    ("command", "kept"),
    [("expmem search tabs", False), ("cat ~/.expmem/archive/a.json", False), ("pytest tests/expmem", True)],
)
def test_our_command_line_output_is_left_out(command, kept):
    call = {"type": "tool_use", "id": "c", "name": "Bash", "input": {"command": command}}
    result = {"type": "tool_result", "tool_use_id": "c", "content": "output"}
    events = [{"type": "assistant", "message": {"content": [call]}}, {"type": "user", "message": {"content": [result]}}]
    assert bool(feed("claude", events)) is kept


@pytest.mark.parametrize(
    ("output", "failed"),
    [
        ("Wall time: 0.1 seconds\nProcess exited with code 2\nOutput:\nno such file", True),
        ("Exit code: 1\nWall time: 0 seconds\nOutput:\nno such file", True),
        ("Wall time: 0.1 seconds\nProcess exited with code 0\nOutput:\nExit code: 1", False),
    ],
)
def test_codex_failures_are_told_by_the_exit_code(output, failed):
    event = {"type": "response_item", "payload": {"type": "function_call_output", "call_id": "c", "output": output}}
    assert [message.failed for message in feed("codex", [event])] == [failed]


def test_turns_copied_into_a_codex_fork_are_left_out():
    def turn(turn_id, text):
        yield {"type": "event_msg", "payload": {"type": "task_started", "turn_id": turn_id}}
        yield {"type": "event_msg", "payload": {"type": "user_message", "message": text}}

    assert dialogue(feed("codex", [*turn("s2", "old"), *turn("s6", "new")], forked_from="s1")) == [("user", "new")]


def test_claude_notes_before_a_prompt_are_not_the_users_words():
    parts = [
        "<ide_opened_file>a.py</ide_opened_file>",
        "<system-reminder>x</system-reminder>\nWhat is <system-reminder>?",
    ]
    event = {"type": "user", "uuid": "u", "message": {"content": [{"type": "text", "text": part} for part in parts]}}
    assert dialogue(feed("claude", [event])) == [("user", "What is <system-reminder>?")]


@pytest.mark.parametrize("name", ["log.jsonl", "log.jsonl.zstd"])
def test_bad_and_oversized_lines_cost_only_themselves(name, tmp_path, monkeypatch):
    monkeypatch.setattr(log_file, "MAX_LINE_BYTES", 300_000)
    lines = [
        b'{"n":1}',
        b'{"n":"' + b"x" * 900_000 + b'"}',
        b"\xff{",
        b"[" * 200_000,
        b"7",
        b'{"n":"\\ud83d"}',
        b'{"n":2}',
    ]
    data = b"\r\n".join(lines) + b"\n"
    (path := tmp_path / name).write_bytes(zstandard.compress(data) if name.endswith("zstd") else data)
    assert [event["n"] for event in LogFile(path)] == [1, "?", 2]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(pattern=st.sampled_from(sorted(DIALOGUES)), cuts=st.lists(st.floats(0, 1), max_size=4))
def test_a_log_read_while_it_grows_gives_the_same_messages(tmp_path_factory, pattern, cuts):
    host, source = sample(pattern)
    data, header = source.read_bytes(), READERS[host].read_header(source)
    log, state, found = LogFile(tmp_path_factory.mktemp("log") / source.name), ReaderState(), []
    for cut in [*sorted(cuts), 1]:
        log.path.write_bytes(data[: int(cut * len(data))])
        if next(iter(LogFile(log.path)), None):
            state = ReaderState(**json.loads(json.dumps(vars(state))))
            reader = READERS[host](log.path, header, state)
            found += [item for event in log for item in reader.read(event)]
    assert found == read(host, source)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", "text", "id"]), inner),
    max_leaves=3,
)


def places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from places(inner)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(pattern=st.sampled_from(sorted(DIALOGUES)), junk=JSON, stride=st.integers(3, 40))
def test_fields_of_any_type_are_no_error(tmp_path_factory, pattern, junk, stride):
    host, source = sample(pattern)
    events = list(LogFile(source))
    for holder, key in list(places(events))[stride::stride]:
        holder[key] = junk
    path = tmp_path_factory.mktemp("log") / "log.jsonl"
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    header = READERS[host].read_header(path) or READERS[host].read_header(source)
    for item in READERS[host].read_whole(path, header):
        assert isinstance(item, Compaction) or (
            item.text.strip() or ((item.role == "tool" and not item.failed) and isinstance(item.id, str))
        )
    if host != "dsh":
        assert (read_usage(host, path) or TokenCount(0)).used >= 0


def usage_after(pattern, marker, tmp_path, occurrence=0, then=b""):
    host, source = sample(pattern)
    lines = source.read_bytes().splitlines(keepends=True)
    end = [number for number, line in enumerate(lines) if marker in line][occurrence]
    (path := tmp_path / "log.jsonl").write_bytes(b"".join(lines[: end + 1]) + then)
    return read_usage(host, path)


def test_claude_usage_is_the_last_replys_or_the_compactions(tmp_path):
    log = "claude/compaction/e*.jsonl"
    long_and_torn = b'{"type":"user","text":"' + b"x" * 300_000 + b'"}\n{"type":"assistant","message":{"usage":{"in'
    assert usage_after(log, b"No note on that.", tmp_path, then=long_and_torn) == TokenCount(
        20_050, model="claude-opus-5-6"
    )
    compacted = usage_after(log, b'"compact_boundary"', tmp_path)
    assert (compacted.used, bool(compacted.compaction)) == (2947, True)


def test_codex_usage_is_the_latest_count_of_either_kind(tmp_path):
    log = "codex/compaction/rollout*"
    assert usage_after(log, b'"type":"token_usage_record"', tmp_path, 1) == TokenCount(244_050, 258_400)
    compacted = usage_after(log, b"ContextCompaction", tmp_path)
    assert (compacted.used, compacted.window, bool(compacted.compaction)) == (7407, 258_400, True)
    assert read_usage(*sample(log)) == TokenCount(20_050, 258_400)


def test_a_log_that_does_not_exist_yet_has_no_usage(tmp_path):
    assert read_usage("claude", tmp_path / "none.jsonl") is None
