import gc
import json
import shutil
import sys

import pytest
from support import call_of

from expmem import Memory
from expmem.recall.jsonl import append_lines


@pytest.mark.parametrize("was_on", [True, False])
def test_a_backfill_leaves_the_garbage_collector_as_it_was_even_when_it_fails(tmp_path, was_on):
    (project := tmp_path / "projects" / "app").mkdir(parents=True)
    (project / "one.jsonl").write_text(
        '{"type": "user", "sessionId": "one", "uuid": "u", "message": {"content": "hi"}}'
    )

    def fail(done, total):
        raise RuntimeError(f"collecting: {gc.isenabled()}")

    (gc.enable if was_on else gc.disable)()
    try:
        with Memory() as memory, pytest.raises(RuntimeError, match="collecting: False"):
            memory.recall.backfill({"claude": tmp_path}, progress=fail)
        assert gc.isenabled() == was_on
    finally:
        gc.enable()


def write_logs(folder, names):
    (project := folder / "projects" / "app").mkdir(parents=True)
    for second, name in enumerate(names):
        line = {"type": "user", "sessionId": name, "uuid": name, "cwd": str(folder), "message": {"content": name}}
        (project / f"{name}.jsonl").write_text(json.dumps(line | {"timestamp": f"2026-01-01T10:00:0{second}Z"}))


def test_a_binding_that_is_made_during_a_backfill_holds_for_the_next_log(tmp_path):
    write_logs(tmp_path, ["one", "two"])
    with Memory() as memory:
        bindings = call_of(memory).store.bindings
        memory.recall.backfill({"claude": tmp_path}, progress=lambda *_: bindings.bind("conversation", "two", "work"))
        assert [one.session_id for one in memory.recall.conversations(workspace="*")] == ["one"]
    with Memory(library="work") as memory:
        assert [one.session_id for one in memory.recall.conversations(workspace="*")] == ["two"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows removes no open file")
@pytest.mark.parametrize("batch", [1, 200])
def test_no_turn_goes_missing_when_the_cache_is_deleted_while_a_log_is_read(tmp_path, monkeypatch, batch):
    write_logs(tmp_path, names := ["one", "two", "three"])
    waiting = {"two"}

    def delete_once(message):
        if message.text in waiting:
            waiting.clear()
            shutil.rmtree(memory.home / "cache")
        return message.text

    monkeypatch.setattr("expmem.recall.capture.text_to_keep", delete_once)
    monkeypatch.setattr("expmem.recall.capture._BATCH_LOGS", batch)
    with Memory() as memory:
        memory.recall.backfill({"claude": tmp_path})
        assert not waiting
        assert [turn.text for name in names for turn in memory.recall.turns(name, workspace="*")] == names
        assert len((memory.home / "recall" / "2026-01-01.jsonl").read_bytes().splitlines()) == len(names)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows removes no open file")
def test_a_days_earlier_turns_stay_when_the_cache_is_deleted_just_after_a_write(tmp_path, monkeypatch):
    def append_and_delete(path, lines):
        append_lines(path, lines)
        shutil.rmtree(memory.home / "cache")

    write_logs(tmp_path / "first", ["one"])
    write_logs(tmp_path / "second", ["two"])
    with Memory() as memory:
        memory.recall.backfill({"claude": tmp_path / "first"})
        monkeypatch.setattr("expmem.recall.day_files.append_lines", append_and_delete)
        memory.recall.backfill({"claude": tmp_path / "second"})
    with Memory() as memory:
        assert {one.session_id for one in memory.recall.conversations(workspace="*")} == {"one", "two"}
