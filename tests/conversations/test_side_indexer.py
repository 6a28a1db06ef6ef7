"""A large backfill has its words indexed by a second process."""

import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from hook_driver import eventually
from support import call_of

from expmem import Memory
from expmem.retrieval.index.library_index import LibraryIndex


@pytest.fixture
def started(monkeypatch):
    """Makes the samples count as large, and lists the processes that a backfill starts."""
    processes, start = [], subprocess.Popen

    def noting(command, **options):
        process = start(command, **options)
        processes.extend([process] if "expmem.index_worker" in command else [])
        return process

    monkeypatch.setattr(subprocess, "Popen", noting)
    monkeypatch.setattr("expmem.recall.capture._BATCH_LOGS", 1)
    monkeypatch.setattr("expmem.conversations.side_indexer._ROUND_TURNS", 1)
    return processes


def indexed(memory):
    return call_of(memory).personal.index.turns.items.database.value("SELECT count(*) FROM terms")


def test_the_second_process_indexes_the_named_library_and_ends(home, hosts, started, monkeypatch, tmp_path):
    (tmp_path / "orjson.py").write_text("raise SystemExit('the current folder was imported from')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(LibraryIndex, "catch_up", lambda *_: None)  # in this process only
    with Memory(home, library="工作") as memory:
        assert memory.recall.backfill().turns == indexed(memory) == 59
    assert [process.poll() for process in started] == [0]


def test_it_indexes_the_turns_after_its_last_round_too(home, hosts, started, monkeypatch):
    monkeypatch.setattr("expmem.conversations.side_indexer._ROUND_TURNS", 30)
    monkeypatch.setattr(LibraryIndex, "catch_up", lambda *_: None)
    with Memory(home) as memory:

        def wait_for_the_round(done, total):
            eventually(lambda: not started or indexed(memory) >= 30, seconds=60)

        assert memory.recall.backfill(progress=wait_for_the_round).turns == indexed(memory) == 59
    assert len(started) == 1


def test_it_moves_the_turns_out_of_the_write_ahead_log(home, hosts, started, tmp_path):
    with Memory(home) as memory:
        memory.recall.backfill()
        without_log = shutil.copy(call_of(memory).personal.recall.table.database.path, tmp_path)
    with closing(sqlite3.connect(without_log)) as connection:
        assert connection.execute("SELECT count(*) FROM turns").fetchone() == (59,)


def test_a_small_backfill_starts_none(home, hosts, started, monkeypatch):
    monkeypatch.setattr("expmem.conversations.side_indexer._ROUND_TURNS", 60)
    with Memory(home) as memory:
        assert memory.recall.backfill().turns == indexed(memory) == 59
    assert started == []


@pytest.mark.parametrize("fault", ["cannot start", "embedded", "dies"])
def test_nothing_depends_on_it(home, hosts, started, monkeypatch, tmp_path, fault):
    def kill(done, total):
        for process in started:
            process.kill()
            process.wait()

    interpreters = {"cannot start": str(tmp_path / "missing"), "embedded": None, "dies": sys.executable}
    monkeypatch.setattr(sys, "executable", interpreters[fault])
    with Memory(home) as memory:
        assert memory.recall.backfill(progress=kill).turns == indexed(memory) == 59
    assert len(started) == (fault == "dies")


def test_it_ends_though_a_fork_of_the_caller_holds_its_pipe(home, hosts, started):
    copies = []

    def copy_pipe(done, total):
        if started and not copies:
            copies.append(os.dup(started[0].stdin.fileno()))
            watchdog.start()

    watchdog = threading.Timer(60, lambda: started[0].kill())
    with Memory(home) as memory:
        memory.recall.backfill(progress=copy_pipe)
    watchdog.cancel()
    os.close(copies[0])
    assert started[0].poll() == 0


def test_an_interrupted_backfill_leaves_no_process(home, hosts, started):
    def interrupt(done, total):
        if started:
            raise KeyboardInterrupt

    with Memory(home) as memory, pytest.raises(KeyboardInterrupt):
        memory.recall.backfill(progress=interrupt)
    assert [process.poll() is None for process in started] == [False]
