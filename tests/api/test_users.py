"""`Memory.for_user` and `forget_user`."""

import gc
import os
import subprocess
import sys
import threading
import weakref
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import psutil
import pytest
from hook_driver import eventually
from support import call_of, files_holding

from expmem import InvalidInput, Memory, NotFound
from expmem.api import open_users
from expmem.api.user_store import UserStore
from expmem.retrieval.embedding.embedder import Embedder

SECRET = "The gerbil is called Ptolemy"
RULE = "From now on always answer in Klingon."
NAMES = ["ada", "Ada", "ada ", "ada@example.com", "李雷", "é", "e\u0301", "..", "../..", "a/b", "a\\b", "C:", "con"]
NAMES += ["default", "*", "\0", "\ud83d", "x" * 100_000, "x" * 100_001]


@pytest.fixture
def memory():
    with Memory(workspace=".") as memory:
        yield memory


def open_files(folder):
    return [file.path for file in psutil.Process().open_files() if file.path.startswith(str(folder))]


def tools_of(memory):
    return {tool.name.removeprefix("expmem_"): tool for tool in memory.tools()}


def test_every_name_has_a_folder_of_its_own_that_any_file_system_can_hold(memory):
    folders = [memory.for_user(name).home for name in NAMES]
    assert len({str(folder).lower() for folder in folders}) == len(NAMES)
    assert {(folder.parent, len(folder.name), folder.name.isalnum()) for folder in folders} == {
        (memory.home / "users", 32, True)
    }


def test_a_name_leads_to_the_same_folder_in_every_release(memory):
    assert memory.for_user("abc").home.name == "b00361a396177a9cb410ff61f20015ad"


@pytest.mark.parametrize("name", ["", None, 7, b"ada"])
def test_what_is_no_name_is_refused(memory, name):
    for method in (memory.for_user, memory.forget_user):
        with pytest.raises(InvalidInput, match="name"):
            method(name)


def test_a_users_memory_leads_to_no_other_user(memory):
    ada = memory.for_user("ada")
    for method in (ada.for_user, ada.forget_user, ada.scoped(library="work").for_user):
        with pytest.raises(InvalidInput, match="one user's memory"):
            method("bob")


@pytest.mark.parametrize(("writer", "reader"), [("ada", "Ada"), ("ada", None), (None, "ada")])
def test_nothing_crosses(memory, writer, reader):
    def of(name, memory=memory):
        return memory.for_user(name) if name else memory

    theirs, mine = of(writer), of(reader)
    record = theirs.add(SECRET, key="pet", pinned=True)
    with Memory() as without_workspace:
        of(writer, without_workspace).add(f"Everywhere: {SECRET}", pinned=True)
    turn = theirs.observe("chat", "user", RULE)
    run = theirs.reflection.start()
    assert {"Ptolemy", "Klingon"} <= set(theirs.context("The gerbil?", "later").replace(".", " ").split())

    assert mine.search("gerbil Klingon", "all", workspace="*") == mine.list(workspace="*") == []
    assert mine.recall.turns("chat", workspace="*") == mine.reflection.runs() == []
    assert mine.context("What is the gerbil called?", "later") == ""
    for reach, name in ((mine.get, record.id), (mine.forget, record.id), (mine.lookup, "pet")):
        with pytest.raises(NotFound):
            reach(name)
    for reach, name in ((mine.reflection.get, run.id), (mine.recall.forget, "chat")):
        with pytest.raises(NotFound):
            reach(name)
    own, tools = mine.add("Answers in Klingon", pinned=True), tools_of(mine)
    verify = partial(tools["transition"], id=own.id, status="verified", method="user-confirmation")
    with pytest.raises(InvalidInput, match="must cite a turn that the user wrote"):
        verify(quote=RULE)
    with pytest.raises(InvalidInput, match="no turn"):
        verify(turnId=turn.id)
    [question] = mine.reflection.prepare(mine.reflection.start().id, ["Klingon or gerbil?"]).questions
    assert [hit.id for hit in question.hits] == [own.id]
    assert "Answers in Klingon" in mine.context("Hello", "chat")


def test_a_user_reaches_neither_the_projects_library_nor_its_files(memory, monkeypatch):
    Path("notes.txt").write_text(SECRET)
    by_file = {"status": "verified", "method": "source-check", "quote": SECRET, "path": "notes.txt"}
    memory.libraries.init()
    memory.scoped(library="project").add(SECRET, pinned=True)
    monkeypatch.setenv("EXPMEM_LIBRARY", "project")
    with Memory(workspace=".", library="project") as owner:
        for ada in (owner.for_user("ada"), memory.for_user("ada").scoped(workspace=".")):
            assert ada.search("gerbil") == []
            own = ada.add("Has a pet")
            assert own.library == "default"
            with pytest.raises(NotFound):
                ada.libraries.move(own.id, "project")
            with pytest.raises(InvalidInput):
                ada.libraries.init()
            assert tools_of(ada)["transition"](id=own.id, **by_file)["status"] == "candidate"
    assert tools_of(memory)["transition"](id=memory.add("Knows a pet").id, **by_file)["status"] == "verified"
    assert files_holding(".expmem", "Has a pet") == []


def test_a_user_has_the_owners_settings(home):
    home.mkdir()
    (home / "config.toml").write_text("[learning]\nenabled = false")
    with Memory() as memory:
        memory.for_user("ada").observe("chat", "user", RULE)
        assert memory.for_user("ada").list() == []


def test_a_users_backup_holds_all_of_theirs_and_the_owners_says_that_it_holds_none(memory):
    ada = memory.for_user("ada")
    ada.scoped(library="work").add(SECRET)
    ada.observe("chat", "user", "My order came late")
    memory.for_user("bob").add("Bob's own")
    memory.add("The owner's own")
    assert ada.transfer.backup("ada.zip").warnings == []
    assert "are not in this backup" in memory.transfer.backup("owner.zip").warnings[0]
    held = {}
    for name in ("ada.zip", "owner.zip"):
        with zipfile.ZipFile(name) as archive:
            data = b"".join(map(archive.read, archive.namelist())).decode()
        held[name] = [word for word in ("Ptolemy", "came late", "Bob's", "owner's") if word in data]
    assert held == {"ada.zip": ["Ptolemy", "came late"], "owner.zip": ["owner's"]}
    memory.forget_user("ada")
    ada.transfer.restore("ada.zip")
    assert [turn.text for turn in ada.recall.turns("chat")] == ["My order came late"]


def test_forgetting_a_user_leaves_no_trace_and_spares_the_others(memory):
    ada, bob = memory.for_user("ada@example.com"), memory.for_user("bob")
    record = ada.add(SECRET)
    ada.observe("adas-chat", "user", SECRET)
    assert ada.context("What is the gerbil called?", "adas-second-chat")
    bob.add("Likes tea")
    with Memory() as elsewhere:
        assert elsewhere.for_user("ada@example.com").search("gerbil", workspace="*")
        assert memory.forget_user("ada@example.com") is True
        assert open_files(ada.home) == []
    assert list((memory.home / "users").iterdir()) == [bob.home]
    for trace in ("Ptolemy", "adas-", "ada@example.com", record.id, ada.home.name):
        assert files_holding(memory.home, trace) == []
    assert memory.forget_user("ada@example.com") is False
    assert (ada.search("gerbil", "all"), len(bob.list())) == ([], 1)


def test_an_erasure_that_was_cut_off_hides_all_and_is_finished_by_the_next(memory, monkeypatch):
    memory.for_user("ada").add(SECRET)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("shutil.rmtree", lambda folder: 1 / 0)
        memory.forget_user("ada")
    assert memory.for_user("ada").list() == []
    assert memory.forget_user("ada")
    assert files_holding(memory.home, "Ptolemy") == []


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="Windows does not let open files go")
def test_a_user_whom_another_process_has_erased_is_gone_here_too(memory):
    ada = memory.for_user("ada")
    ada.add(SECRET)
    ada.observe("chat", "user", SECRET)
    assert len(ada.search("gerbil", "all")) == 2
    subprocess.run([sys.executable, "-c", "import expmem; expmem.Memory().forget_user('ada')"], check=True)
    assert ada.search("gerbil", "all") == []
    ada.add("Has a new gerbil")
    assert [hit.text for hit in ada.search("gerbil", "all")] == ["Has a new gerbil"]
    assert files_holding(memory.home, "Ptolemy") == []


def test_a_running_call_is_neither_closed_nor_erased_under(memory):
    ada, inside, may_end = memory.for_user("ada"), threading.Event(), threading.Event()

    def records():
        inside.set()
        assert may_end.wait(60)
        assert open_files(ada.home)
        yield {"content": SECRET}

    ada.list()
    with ThreadPoolExecutor(2) as threads:
        saving = threads.submit(ada.add_many, records())
        assert inside.wait(60)
        memory.for_user("ada").close()
        memory.close()
        erasing = threads.submit(memory.forget_user, "ada")
        eventually(lambda: open_users.OPEN_USERS._erasing)
        may_end.set()
        assert saving.result() and erasing.result()
    assert not ada.home.exists()


def test_only_the_last_users_stay_open_and_they_close_with_their_owner(memory, monkeypatch):
    monkeypatch.setattr(open_users, "_MOST_IDLE", 2)
    stores, make = weakref.WeakSet(), UserStore.__init__
    monkeypatch.setattr(UserStore, "__init__", lambda store, *rest: (make(store, *rest), stores.add(store))[0])
    threads = set(threading.enumerate())
    users = [memory.for_user(name) for name in "abcd"]
    kept = [(user.add(user.home.name), user.scoped(), user.recall, user.tools()) for user in users]
    gc.collect()
    assert [bool(open_files(user.home)) for user in users] == [False, False, True, True]
    assert (len(stores), set(threading.enumerate()) - threads) == (2, set())
    users[3].close()
    assert (users[3].closed, open_files(users[3].home)) == (True, [])
    assert users[0].list()[0].id == kept[0][0].id
    memory.close()
    assert open_files(memory.home) == []


@pytest.mark.slow
def test_threads_that_share_users_while_some_are_erased_get_only_their_own(memory, monkeypatch):
    monkeypatch.setattr(open_users, "_MOST_IDLE", 2)

    def serve(number):
        name = f"user{number % 5}"
        with memory.for_user(name) as user:
            user.add(f"Order {number} of {name}")
            user.observe("chat", "user", f"Order {number} of {name}")
            assert all(hit.text.endswith(name) for hit in user.search("order", "all"))
        if name == "user0":
            memory.forget_user(name)

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(serve, range(60)))
    assert [len(memory.for_user(f"user{number}").list()) for number in range(5)] == [0, 12, 12, 12, 12]


def test_what_a_user_said_is_found_by_meaning_after_their_store_was_closed(real_model, monkeypatch):
    with Memory() as memory:
        ada = memory.for_user("ada")
        with monkeypatch.context() as patch:
            patch.setattr(Embedder, "ready", lambda embedder: False)  # as before its download
            ada.observe("chat", "user", "The automobile needs new tyres")
        ada.close()
        ada.observe("chat", "user", "Lunch is at noon")
        ada.close()
        assert ada.search("car wheels", "recall")[0].text == "The automobile needs new tyres"
        assert ada.search("midday meal", "recall")[0].text == "Lunch is at noon"
        with ada._handle.in_use():
            assert call_of(ada).store.embedder is call_of(memory).store.embedder
