"""Whatever lies in a host's folder or in a day file, the result is turns or a warning, never an exception."""

import json
import os
import tempfile
from pathlib import Path

from hook_driver import read_usage
from hypothesis import given, settings
from hypothesis import strategies as st

from expmem.disk.layout import library_paths
from expmem.hosts.registry import log_readers
from expmem.recall.backfill import backfill
from expmem.recall.cleaning import clean
from expmem.recall.log_file import LogFile
from expmem.recall.recall import LibraryRecall
from expmem.settings import Settings
from expmem.workspaces.workspace import Workspaces

# `TEST_EFFORT=50 pytest ...` tries 50 times as many inputs.
EFFORT = int(os.environ.get("TEST_EFFORT", "1"))
SAMPLES = Path(__file__).parent.parent / "samples" / "hosts"
LOGS = sorted(log for log in SAMPLES.glob("*/*/**/*.jsonl*") if "hook" not in log.name)
PLACES = {
    "claude": "projects/p/log.jsonl",
    "codex": "sessions/2026/12/25/rollout-2026-12-25T17-log.jsonl",
    "dsh": "sessions/p/s/session.v4.jsonl",
    "copilot": "session-state/s/events.jsonl",
    "qwen": "projects/p/chats/log.jsonl",
    "gemini": "tmp/p/chats/session-log.jsonl",
}
AWKWARD = [
    "",
    " ",
    "\0",
    "/\0",
    "\ud83d",
    "../..",
    "C:\\",
    "9999-12-31T23:59:59",
    "0001-01-01T00:00:00+14:00",
    "x" * 2000,
]
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.sampled_from(AWKWARD),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", "text", "id"]), inner),
    max_leaves=3,
)


def fields_in(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from fields_in(inner)


def check_backfill(sample, data, suffix=""):
    """Every log is accounted for, a second run adds nothing, and what was kept can be read."""
    host = sample.relative_to(SAMPLES).parts[0]
    with tempfile.TemporaryDirectory() as folder:
        home, log = Path(folder, "home"), Path(folder, PLACES[host] + suffix)
        log.parent.mkdir(parents=True)
        log.write_bytes(data)
        if host == "gemini":
            (log.parent.parent / ".project_root").write_text("/home/u/app")
        recall, workspaces = LibraryRecall(library_paths(home), home, Settings(), log_readers()), Workspaces(home)
        first, second = (backfill(log_readers(), {host: Path(folder)}, lambda *_: recall, workspaces) for _ in range(2))
        assert first.logs + first.skipped.total() == 1
        assert (len(recall.table._select("TRUE")), second.turns) == (first.turns, 0)
        assert all(each.workspaces for each in recall.conversations())
        assert recall.warnings() == []
        if host != "dsh":
            assert (usage := read_usage(host, log)) is None or usage[0] >= 0
        recall.close()
        workspaces.close()


@settings(max_examples=20 * EFFORT, deadline=None, derandomize=True)
@given(sample=st.sampled_from(LOGS), data=st.data())
def test_a_log_with_any_value_in_any_field_is_taken_or_skipped(sample, data):
    events = list(LogFile(sample))
    fields = list(fields_in(events))
    names = sorted({key for _, key in fields if isinstance(key, str)})
    spoilt = data.draw(st.dictionaries(st.sampled_from(names), JUNK, min_size=1, max_size=6))
    for holder, key in fields:
        if key in spoilt:
            holder[key] = spoilt[key]
    check_backfill(sample, "".join(json.dumps(event) + "\n" for event in events).encode())


@settings(max_examples=15 * EFFORT, deadline=None, derandomize=True)
@given(sample=st.sampled_from(LOGS), splices=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 500), st.binary())))
def test_a_log_with_any_bytes_in_any_place_is_taken_or_skipped(sample, splices):
    data = bytearray(sample.read_bytes())
    for place, length, junk in splices:
        start = int(place * len(data))
        data[start : start + length] = junk
    check_backfill(sample, bytes(data), ".zstd" if sample.suffix == ".zstd" else "")


FIELDS = ["id", "at", "host", "sessionId", "parent", "workspaces", "role", "speaker", "text", "other"]
GOOD_LINE = {"sessionId": "s1", "role": "user", "text": "sound"}


@settings(max_examples=15 * EFFORT, deadline=None, derandomize=True)
@given(changes=st.dictionaries(st.sampled_from(FIELDS), JUNK, max_size=3))
def test_any_line_of_a_day_file_is_a_turn_or_a_warning(changes):
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / "recall").mkdir()
        lines = [{**GOOD_LINE, "text": "other", **changes}, GOOD_LINE]
        (home / "recall" / "2026-12-25.jsonl").write_text("\n".join(map(json.dumps, lines)))
        (home / "recall" / "forgotten.jsonl").write_text('{"sessionId": "gone"}')
        recall = LibraryRecall(library_paths(home), home, Settings(), log_readers())
        recall.refresh()
        assert len(recall.table._select("TRUE")) + len(recall.warnings()) == 2
        assert sum(recall.days().values()) >= len(recall.conversations()) >= 1
        recall.close()


@settings(max_examples=100 * EFFORT, deadline=None, derandomize=True)
@given(before=st.text(), inside=st.text(), after=st.text())
def test_an_injection_is_taken_out_of_any_text(before, inside, after):
    assert "zebrafish" not in clean(f'{before}<expmem kind="memories">{inside} zebrafish</expmem>{after}')[0]
