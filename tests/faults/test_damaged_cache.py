"""Whatever happens to cache/, the files bring everything back."""

import random
import shutil
import sqlite3
import sys
from contextlib import closing

import pytest
from support import open_memory, run_cli

from expmem import Memory
from expmem.retrieval.index import words

PAGE = 4_096


def noise(size):
    return random.Random(size).randbytes(size)


DAMAGE = {
    "deleted": None,
    "emptied": lambda data: b"",
    "noise": lambda data: noise(len(data)),
    "cut in half": lambda data: data[: len(data) // 2],
    "noise after the first page": lambda data: data[:PAGE] + noise(len(data[PAGE:])),
    "zeros in the last page": lambda data: data[:-PAGE] + bytes(len(data[-PAGE:])),
}
FIRST_CALLS = {
    "search": lambda memory: memory.search("harbour", tier="all"),
    "add": lambda memory: memory.add("The harbour has 2 cranes"),
    "observe": lambda memory: memory.observe("s2", "user", "hello"),
    "context": lambda memory: memory.context("How many cranes has the harbour?", compacted=True),
    "conversations": lambda memory: memory.recall.conversations(),
    "reflect": lambda memory: memory.reflection.prepare(memory.reflection.start().id, ["How many cranes?"]),
}


@pytest.fixture(autouse=True)
def filled(home, monkeypatch):
    monkeypatch.setattr(words, "_TAIL_ITEMS", 0)  # so that tantivy's files are there to be damaged
    with open_memory(home, watch=False) as memory:
        memory.add("The harbour has 2 cranes", supersedes=[memory.add("The harbour has 1 crane").id])
        memory.forget(memory.add("The harbour is secret").id)
        memory.observe("s1", "user", "We spoke of the harbour")
        check(memory)
    assert list(home.glob("cache/**/words-*/meta.json"))


def check(memory):
    found = sorted(hit.text for hit in memory.search("harbour", tier="all"))
    assert found == ["The harbour has 2 cranes", "We spoke of the harbour"]
    assert len(memory.list()) == 2


def spoil(paths, damage):
    for path in filter(lambda path: path.is_file(), list(paths)):
        if DAMAGE[damage]:
            path.write_bytes(DAMAGE[damage](path.read_bytes()))
        else:
            path.unlink()


@pytest.mark.parametrize("damage", DAMAGE)
def test_any_one_part_of_the_cache_is_rebuilt_from_the_files(home, damage):
    for part in ("catalogue.sqlite", "recall.sqlite", "items.sqlite", "words-*/*"):
        spoil(home.glob(f"cache/**/{part}"), damage)
        with open_memory(home, watch=False) as memory:
            check(memory)


def test_a_long_turn_garbled_in_the_cache_comes_back_word_for_word(home):
    with open_memory(home, watch=False) as memory:
        text = memory.observe("long", "user", "lighthouse " * 1_000).text
    (cache,) = home.glob("cache/**/recall.sqlite")
    cache.write_bytes(cache.read_bytes().replace(b"lighthouse", bytes(10), 5))
    with open_memory(home, watch=False) as memory:
        assert [turn.text for turn in memory.recall.turns("long")] == [text]


@pytest.mark.parametrize("call", FIRST_CALLS)
def test_any_call_can_be_the_first_to_meet_a_garbled_cache(home, call):
    spoil(home.glob("cache/**/*"), "noise after the first page")
    with open_memory(home, watch=False) as memory:
        FIRST_CALLS[call](memory)
        check(memory)


@pytest.mark.parametrize("table", ["files", "records"])
@pytest.mark.parametrize(
    "command",
    ["search harbour --tier all", "list", "add quay", "review", "prune --dry-run", "import claude", "library list"],
)
def test_any_command_can_be_the_first_to_meet_one_garbled_table(home, table, command):
    (catalogue,) = home.glob("cache/**/catalogue.sqlite")
    with closing(sqlite3.connect(catalogue)) as database:
        roots = database.execute("SELECT rootpage FROM sqlite_master WHERE tbl_name = ?", (table,)).fetchall()
    with catalogue.open("r+b") as file:
        for (page,) in roots:
            file.seek((page - 1) * PAGE)
            file.write(noise(PAGE))
    ran = run_cli(*command.split())
    assert (ran.code, "damaged" in ran.err) == (0, False)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not let open files go")
def test_a_running_process_goes_on_when_the_cache_is_deleted_under_it(home):
    with Memory(home) as memory:
        for call in FIRST_CALLS.values():
            check(memory)
            shutil.rmtree(home / "cache")
            call(memory)
        check(memory)


def test_garbled_counts_and_notes_in_local_cost_no_record_and_no_turn(home):
    spoil(home.glob("local/**/*.sqlite"), "noise after the first page")
    with open_memory(home, workspace=".", watch=False) as memory:
        for call in FIRST_CALLS.values():
            call(memory.scoped(library="default"))
    with open_memory(home, watch=False) as memory:
        check(memory)


@pytest.mark.parametrize("damage", ["noise", "noise after the first page"])
def test_lost_bindings_are_reported_until_the_note_is_deleted(home, damage):
    run_cli("library", "create", "work")
    assert run_cli("library", "bind", "work").code == 0
    spoil([home / "local" / "bindings.sqlite"], damage)
    for _ in range(2):
        (warning,) = run_cli("list", "--json").json["warnings"]
        assert "bindings.sqlite was damaged" in warning
    (home / "local" / "bindings.lost").unlink()
    assert run_cli("list", "--json").json["warnings"] == []
