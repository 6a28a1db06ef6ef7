"""A full disk, a read-only store, a dead lock holder, a clock that jumps back and a dead watcher."""

import errno
import json
import math
import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest
from fault_injection import intercepting
from support import Clock, call_of, open_memory, run_cli
from watchdog import events

from expmem import Memory, limits
from expmem.archive import watcher
from expmem.errors import StoreError

CHILD = Path(__file__).with_name("on_a_small_disk.py")


@pytest.mark.slow
def test_a_full_or_read_only_disk_gives_one_clear_line_and_loses_nothing(tmp_path):
    """On a real file system, since SQLite and tantivy write past Python, and root ignores a folder's mode."""
    alone = ["unshare", "--map-root-user", "--mount"]
    probe = [*alone, "mount", "-t", "tmpfs", "tmpfs", tmp_path]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("needs a Linux that lets a process have mounts of its own")
    environment = {**os.environ, "PYTHONPATH": str(CHILD.parent.parent)}
    ran = subprocess.run([*alone, sys.executable, CHILD, tmp_path], capture_output=True, text=True, env=environment)
    assert ran.returncode == 0, ran.stdout + ran.stderr


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EROFS, errno.EACCES])
def test_a_write_that_the_system_refuses_names_the_cause_and_keeps_the_old_text(home, number):
    with Memory(home) as memory:
        record = memory.add("old text")

        def refuse(step, _):
            if step == "fsync file":
                raise OSError(number, os.strerror(number))

        with intercepting(refuse), pytest.raises(StoreError, match=f"cannot write .*json: {os.strerror(number)}"):
            memory.update(record.id, "new text")
        assert memory.get(record.id).content == "old text"
    assert list(Path(record.path).parent.iterdir()) == [Path(record.path)]


def test_the_locks_of_a_process_that_died_are_free(home, monkeypatch):
    hold = """
from expmem.hosts.open_store import open_store
library = open_store(watch=False).personal
with library.archive.writing(), library.recall.storage.lock.held(), library.archive.catalogue.database.transaction():
    print(flush=True)
    input()
"""
    monkeypatch.setattr(limits, "LOCK_SECONDS", 0.05)
    with subprocess.Popen([sys.executable, "-c", hold], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        assert "another process has held" in run_cli("add", "text").err
        assert run_cli("list").code == 0
        holder.kill()
    with Memory(home) as memory:
        assert (memory.add("text").outcome, memory.observe("s1", "user", "text").skipped) == ("created", None)


def test_a_clock_that_jumps_back_hides_nothing_and_keeps_revisions_in_order(home):
    with open_memory(home, watch=False, clock=(clock := Clock())) as memory:
        memory.get(memory.add("The port is 8080", key="port").id)
        record = memory.add("The harbour opens at 8")
        memory.observe("s1", "user", "The harbour was busy")
        clock.advance(days=-400)
        edited = memory.update(record.id, "The harbour opens at 9")
        memory.add("The port is 9090", key="port")
        memory.observe("s1", "user", "The harbour was quiet")
        assert edited.updated_at >= edited.history[0].updated_at
        assert memory.lookup("port").current.content == "The port is 9090"
        hits = memory.search("harbour port", tier="all")
        assert len(hits) == 4 and all(math.isfinite(hit.score) for hit in hits)
        assert all(0 <= hit.score_components["recency"] <= 1 for hit in hits if hit.record)


def test_a_clock_that_jumps_back_does_not_reorder_a_conversation_or_hide_it_behind_a_compaction(home):
    with open_memory(home, watch=False, clock=(clock := Clock())) as memory:
        memory.observe("s1", "user", "first")
        memory.context("", session_id="s1", compacted=True)
        clock.advance(hours=-1)
        memory.observe("s1", "user", "second")
        assert [turn.text for turn in memory.recall.turns("s1")] == ["first", "second"]
        assert [turn.text for turn in call_of(memory).personal.recall.turns("s1", in_context=True)] == ["second"]


def stop(observer):
    observer.stop()
    observer.join()


def stop_its_emitter(observer):
    for emitter in observer.emitters:
        emitter.stop()
        emitter.join()


@pytest.mark.parametrize("kill", [stop, stop_its_emitter])
def test_a_dead_watcher_is_replaced_and_what_it_missed_is_found(home, kill):
    with Memory(home) as memory:
        record = memory.add("Deploy on Friday")
        assert memory.search("Friday")
        watching = call_of(memory).personal.archive._watcher
        kill(watching._observer)
        Path(record.path).write_text(json.dumps({"id": record.id, "content": "Deploy on Monday"}))
        assert [hit.id for hit in memory.search("Monday")] == [record.id]
        assert watching._observer.is_alive()


@pytest.mark.parametrize("error", [OSError(errno.EMFILE, "inotify instance limit"), RuntimeError("no new thread")])
def test_where_no_watcher_can_start_each_call_looks_at_the_files(home, monkeypatch, error):
    monkeypatch.setattr(watcher.Observer, "start", mock.Mock(side_effect=error))
    with Memory(home) as memory:
        record = memory.add("Deploy on Friday")
        assert memory.search("Friday")
        Path(record.path).unlink()
        assert (memory.search("Friday"), memory.list()) == ([], [])


UNCLEAR_EVENTS = {
    "the system dropped some": lambda folder: events.EventsLostEvent(str(folder)),
    "Windows calls a folder a file": lambda folder: events.FileDeletedEvent(str(folder / "note")),
    "macOS spells the folder its own way": lambda folder: events.FileModifiedEvent(f"{folder}-alias/note/a.json"),
}


@pytest.mark.parametrize("case", UNCLEAR_EVENTS)
def test_an_event_that_names_no_record_file_leads_to_a_scan(tmp_path, case):
    with closing(watcher.Watcher(tmp_path)) as watching:
        assert watching.take_changes() is None
        watching.dispatch(events.FileMovedEvent(str(tmp_path / ".expmem-1.tmp"), str(tmp_path / "a.json")))
        assert watching.take_changes() == {"a.json"}
        watching.dispatch(UNCLEAR_EVENTS[case](tmp_path))
        assert (watching.take_changes(), watching.take_changes()) == (None, set())


def test_an_edit_for_which_no_event_comes_is_found_by_a_later_scan(home, monkeypatch):
    monkeypatch.setattr(watcher.Watcher, "dispatch", lambda *_: None)
    monkeypatch.setattr(watcher, "_TRUST_SECONDS", math.inf)
    with Memory(home) as memory:
        record = memory.add("Deploy on Friday")
        assert memory.search("Friday")
        Path(record.path).write_text(json.dumps({"id": record.id, "content": "Deploy on Monday"}))
        assert memory.search("Monday") == []
        monkeypatch.setattr(watcher, "_TRUST_SECONDS", 0)
        assert [hit.id for hit in memory.search("Monday")] == [record.id]
