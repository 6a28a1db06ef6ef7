import json
import os
import socket
import sys
import tempfile
import threading
from contextlib import ExitStack, closing

import pytest
from hook_driver import CLAIM, QUESTION, Conversation, eventually
from support import call_of, memory_on

from expmem.hosts.error_log import last_failure
from expmem.hosts.hooks import warm_client
from expmem.hosts.process import background as module
from expmem.hosts.process.background import Background
from expmem.hosts.process.live_store import LiveStore
from expmem.hosts.process.warm_server import listening
from expmem.retrieval.index.library_index import LibraryIndex


@pytest.fixture
def store(home):
    with closing(LiveStore(home)) as opened:
        yield opened


@pytest.fixture
def background(home, store, monkeypatch):
    monkeypatch.setattr(module, "_SETTLE_SECONDS", 0)
    work = Background(home, store.call)
    yield work
    eventually(work.close)


@pytest.fixture
def rounds(monkeypatch):
    """Counts the libraries that were caught up, which is the last step of a round without a model."""
    done, catch_up = threading.Semaphore(0), LibraryIndex.catch_up
    monkeypatch.setattr(LibraryIndex, "catch_up", lambda *arguments: (catch_up(*arguments), done.release()))
    return done


def write_claude_memory(user):
    folder = user / ".claude/projects/-somewhere/memory"
    folder.mkdir(parents=True)
    (folder / "staging.md").write_text(CLAIM)


def test_what_claude_noted_is_imported_when_codex_starts(background, store, home, scratch_homes):
    claude = Conversation("claude", home)
    claude.fire("SessionStart")
    claude.fire("Stop")
    write_claude_memory(scratch_homes)
    Conversation("codex", home).fire("SessionStart")
    background.start()
    assert [record.content for record in eventually(lambda: memory_on(store.call()).list(workspace="*"))] == [CLAIM]


@pytest.mark.parametrize(("host", "setting"), [("codex", "true"), ("claude", "false")])
def test_no_import_from_a_host_without_hooks_or_when_switched_off(
    background, store, home, scratch_homes, rounds, monkeypatch, host, setting
):
    monkeypatch.setenv("EXPMEM_IMPORT_ON_START", setting)
    write_claude_memory(scratch_homes)
    Conversation(host, home).fire("SessionStart")
    background.start()
    assert rounds.acquire(timeout=30)
    assert memory_on(store.call()).list(workspace="*") == []


def test_late_log_lines_are_captured_and_old_day_files_pruned(background, store, home):
    chat = Conversation("claude", home)
    chat.fire("SessionStart")
    chat.say(CLAIM)
    (home / "config.toml").write_text("[recall]\ndays = 30\n")
    old = home / "recall" / "2001-01-01.jsonl"
    old.parent.mkdir(exist_ok=True)
    old.write_text(json.dumps({"id": "a", "at": "2001-01-01T00:00:00Z", "sessionId": "s", "role": "user", "text": "x"}))
    background.start()
    eventually(lambda: not old.exists() and any(CLAIM in day.read_text() for day in old.parent.glob("2*.jsonl")))


def test_vectors_follow_a_request_in_its_own_library_and_wait_for_its_end(real_model, background, store, rounds):
    memory = memory_on(store.call()).scoped(library="notes")
    call = call_of(memory)
    assert call.store.embedder.fetch()
    with background.serving(call_of(memory)):
        background.start()
        memory.add(CLAIM)
        assert not rounds.acquire(timeout=0.2)
        assert call.personal.index.pending() == 1
    eventually(lambda: call.personal.index.pending() == 0)


def test_embedding_pauses_for_a_request_in_the_middle_of_a_batch(real_model, background, store, monkeypatch):
    call = call_of(memory := memory_on(store.call()))
    assert call.store.embedder.fetch()
    memory.add_many({"content": f"Fact number {number}"} for number in range(5))
    encoder, embedded, request = call.store.embedder.encoder, threading.Semaphore(0), ExitStack()
    encode, texts = encoder.encode, []

    def begin_a_request_at_the_first(passages):
        if not texts:
            request.enter_context(background.serving(call))
        texts.extend(passages)
        embedded.release()
        return encode(passages)

    monkeypatch.setattr(encoder, "encode", begin_a_request_at_the_first)
    with request:
        background.start()
        assert (embedded.acquire(timeout=30), embedded.acquire(timeout=0.3)) == (True, False)
    eventually(lambda: call.personal.index.pending() == 0)
    assert len(texts) == 5


def test_a_failure_is_logged_once_and_the_work_resumes_when_it_is_mended(background, store, home, rounds):
    memory = memory_on(store.call())
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text("model = ")
    background.start()
    assert "config.toml" in eventually(lambda: last_failure(home))["error"]
    (home / "config.toml").unlink()
    with background.serving(call_of(memory)):
        pass
    assert rounds.acquire(timeout=30)


def test_a_warm_process_with_other_settings_is_not_asked(home, monkeypatch):
    with listening(home, lambda request: {"text": "warm"}):
        assert Conversation("claude", home).prompt(QUESTION) == "warm"
        monkeypatch.setenv("EXPMEM_INJECT_SESSION", "false")
        assert Conversation("claude", home).prompt(QUESTION) == ""


@pytest.mark.skipif(sys.platform == "win32", reason="permissions are POSIX")
def test_the_socket_and_a_store_that_it_creates_are_private_even_below_a_long_tmpdir(home, tmp_path, monkeypatch):
    (long := tmp_path / ("x" * 120)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(long))
    with listening(home, lambda request: {"text": "warm"}):
        (entry,) = home.glob("local/warm/*")
        for folder in (home, os.path.dirname(warm_client.read_address(entry))):
            assert os.stat(folder).st_mode & 0o077 == 0
        assert eventually(lambda: warm_client.ask(str(home), {})) == {"text": "warm"}


def test_a_failure_in_the_warm_process_is_the_hooks_failure(home):
    with listening(home, lambda request: 1 / 0):
        assert Conversation("claude", home).prompt(QUESTION) == ""
    assert "ZeroDivisionError" in last_failure(home)["error"]


@pytest.fixture
def suspended(home):
    """A socket that takes connections and never answers, as that of a host stopped with Ctrl-Z does."""
    if sys.platform == "win32":
        pytest.skip("no process is suspended there")
    entry = home / "local" / "warm" / warm_client.fingerprint()
    entry.parent.mkdir(parents=True)
    entry.write_text("asleep.sock")
    os.utime(entry, (0, 0))
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("asleep.sock")
        listener.listen(8)
        listener.setblocking(False)
        yield listener


def test_a_suspended_host_delays_only_one_hook_of_the_others(home, suspended):
    with listening(home, lambda request: {"text": "warm"}):
        suspended.accept()[0].close()  # the new process looked whether it is alive
        (awake,) = home.glob("local/warm/*-*")
        os.utime(awake, (1, 1))
        eventually(lambda: warm_client.ask(str(home), {}))
        suspended.accept()[0].close()
        assert warm_client.ask(str(home), {}) == {"text": "warm"}
    with pytest.raises(BlockingIOError):
        suspended.accept()


def test_a_suspended_host_with_a_full_queue_stops_no_other_from_starting(home, suspended):
    with ExitStack() as waiting:
        for _ in range(20):
            hook = waiting.enter_context(socket.socket(socket.AF_UNIX))
            hook.setblocking(False)
            hook.connect_ex("asleep.sock")
        with listening(home, lambda request: {"text": "warm"}):
            assert eventually(lambda: warm_client.ask(str(home), {})) == {"text": "warm"}


def test_a_killed_process_is_not_asked_and_the_next_one_clears_up(home, suspended):
    suspended.close()
    assert warm_client.ask(str(home), {}) is None
    with listening(home, lambda request: {}):
        pass
    assert list(home.glob("local/warm/*")) == []
