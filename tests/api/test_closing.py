"""What a Memory holds open, as the operating system sees it."""

import gc
import os
import threading
import time

import psutil
import pytest
from watchdog.observers.api import EventQueue

from expmem import Memory


@pytest.fixture
def held(home):
    """Returns the store's open files, and the threads and descriptors that have come since the test began."""
    with Memory(home.with_name("warm-up")) as first:  # libraries open some things once, for good
        use(first)
    gc.collect()
    process, threads = psutil.Process(), set(threading.enumerate())
    count = getattr(process, "num_fds", int)  # Windows has none
    descriptors = count()

    def look():
        files = [file.path for file in process.open_files() if file.path.startswith(str(home.resolve()))]
        return [*files, *(set(threading.enumerate()) - threads), *["a descriptor"] * (count() - descriptors)]

    return look


def use(memory):
    memory.add("The queue is in Redis")
    memory.observe("monday", "user", "Where is the queue?")
    assert memory.search("queue", "all")


def test_a_closed_memory_reopens_says_so_and_closes_again(held):
    memory = Memory(workspace=".")
    for _ in range(2):
        use(memory)
        assert held()
        assert not memory.closed
        assert repr(memory).endswith("open>")
        memory.close()
        assert memory.home
        assert memory.recall
        assert held() == []
        assert memory.closed
        assert repr(memory).endswith("closed>")


def test_a_scoped_memory_or_a_part_from_before_the_close_reopens_it_visibly(held):
    memory = Memory(workspace=".")
    child, upkeep = memory.scoped(library="scratch"), memory.upkeep
    for reopen in (lambda: use(child), upkeep.review):
        memory.close()
        assert (memory.closed, child.closed, held()) == (True, True, [])
        reopen()
        child.close()
        assert (memory.closed, child.closed) == (False, False)
        assert held()
    memory.close()
    assert held() == []


@pytest.mark.parametrize("closed_before", [False, True])
def test_a_dropped_memory_releases_everything(held, closed_before):
    memory = Memory(workspace=".")
    if closed_before:
        memory.close()
    use(memory)
    del memory
    assert held() == []


@pytest.mark.parametrize("keep", [Memory.scoped, lambda memory: memory.recall], ids=["scoped", "part"])
def test_the_store_stays_open_until_its_last_user_is_dropped(held, keep):
    memory = Memory(workspace=".")
    use(memory)
    kept = keep(memory)
    del memory
    assert held()
    del kept
    assert held() == []


def test_a_memory_that_is_collected_in_its_own_watcher_thread_is_released(held, home, monkeypatch):
    put = EventQueue._put  # runs under the queue's lock, which stopping the watcher takes too
    monkeypatch.setattr(EventQueue, "_put", lambda queue, event: (gc.collect(), put(queue, event)))
    memory = Memory()
    use(memory)
    memory.cycle = memory
    gc.disable()
    try:
        del memory
        (home / "archive" / "touched.txt").touch()
        deadline = time.monotonic() + 10
        while held() and time.monotonic() < deadline:
            time.sleep(0.02)
    finally:
        gc.enable()
    assert held() == []


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_forked_child_that_drops_its_copy_does_not_close_the_store(monkeypatch):
    closed = []
    monkeypatch.setattr("expmem.core.store.Store.close", lambda store: closed.append(store))
    memory = Memory()
    child = os.fork()
    del memory
    if child == 0:
        os._exit(len(closed))
    assert (os.waitpid(child, 0)[1], len(closed)) == (0, 1)
