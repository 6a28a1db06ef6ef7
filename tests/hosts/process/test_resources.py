"""What a long-running process keeps open does not grow with its libraries, or with changes of its settings."""

import gc
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest
from support import call_of, memory_on

from expmem import Memory
from expmem.archive.usage import Usage
from expmem.hosts.process.background import Background
from expmem.hosts.process.live_store import LiveStore


@pytest.fixture
def low_bounds(monkeypatch):
    monkeypatch.setattr("expmem.disk.database._open_databases._most", 12)
    monkeypatch.setattr("expmem.archive.watcher._running._most", 2)
    monkeypatch.setattr("expmem.core.store._MOST_LOADED", 2)
    monkeypatch.setattr("os.fsync", lambda descriptor: None)


def use(memory, word):
    memory.add(f"The {word} server is slow")
    memory.observe(word, "user", f"Is {word} down?")
    assert len(memory.search(word, tier="all")) == 2


def held():
    process = psutil.Process()
    return process.num_handles() if psutil.WINDOWS else process.num_fds(), threading.active_count()


def test_descriptors_and_threads_stay_flat_even_while_the_libraries_are_referred_to(low_bounds, home):
    with Memory(home) as memory:
        libraries, counts = [], []
        for number in range(10):
            scoped = memory.scoped(library=f"user{number}")
            libraries.append(call_of(scoped).personal)
            use(scoped, "billing")
            counts.append(held())
        assert counts[-1][0] <= counts[3][0]
        assert counts[-1][1] <= counts[3][1]


def test_a_hand_edit_is_seen_in_a_library_that_was_unloaded(low_bounds, home):
    with Memory(home) as memory:
        library = call_of(memory).personal
        use(memory, "billing")
        for number in range(3):
            use(memory.scoped(library=f"user{number}"), "mail")
        (path,) = library.paths.archive.rglob("*.json")
        path.write_text(path.read_text().replace("billing", "invoicing"))
        assert len(memory.search("invoicing")) == 1
        assert call_of(memory).personal is library


def test_turns_that_were_written_before_a_library_was_dropped_get_vectors(low_bounds, real_model, home):
    with Memory(home) as memory:
        memory.observe("chat", "user", "The office kitten is fed tuna")
        for number in range(3):
            memory.scoped(library=f"user{number}").list()
        gc.collect()
        assert len(memory.search("what does our cat eat", tier="recall")) == 1


def test_a_transaction_outlasts_the_release_of_its_database(tmp_path):
    usage = Usage(tmp_path)
    with pytest.raises(ZeroDivisionError), usage.database.transaction():
        usage.warm(["a"], 0)
        usage.database.release()
        usage.warm(["a"], 0)
        assert usage.heat("a", 0) == 2
        raise ZeroDivisionError
    assert usage.heat("a", 0) == 0


@pytest.mark.skipif(psutil.WINDOWS, reason="Windows replaces no file while it is being read")
def test_threads_work_on_while_libraries_are_unloaded_and_settings_change(low_bounds, home):
    home.mkdir()
    with closing(LiveStore(home)) as store:

        def work(number):
            memory = memory_on(store.call()).scoped(library=f"user{number % 5}")
            (draft := home / f"{number}.tmp").write_text(f"port = {number + 1}")
            draft.replace(home / "config.toml")
            use(memory, "abcdefghijklmnopqrst"[number] + "qz")

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(20)))
        assert [len(memory_on(store.call()).scoped(library=f"user{n}").list()) for n in range(5)] == [4] * 5


def test_earlier_stores_go_and_the_model_is_loaded_once(low_bounds, real_model, home):
    home.mkdir()
    with closing(LiveStore(home)) as store, Memory(home) as other:
        background, encoders = Background(home, store.call), []
        for number in range(5):
            (home / "config.toml").write_text("#" * number)
            with background.serving(store.call()):
                memory_on(store.call()).search("billing")
            background._round()
            encoders.append(store.call().store.embedder.encoder)
        gc.collect()
        assert len(store._stores) == 1
        assert set(encoders) == {call_of(other).store.embedder.encoder}


def test_the_background_embeds_every_served_library_and_then_follows_only_the_latest(real_model, home):
    with closing(LiveStore(home)) as store:
        background = Background(home, store.call)
        calls = [store.call().narrowed(library=f"user{number}") for number in range(8)]
        for call in calls:
            with background.serving(call):
                memory_on(call).add("The office kitten is fed tuna")
        background._round()
        assert [call.personal.index.pending() for call in calls] == [0] * 8
        assert (len(background._followed), background._unembedded) == (6, {})
