"""A prompt does not wait for a few turns of its own context to be indexed."""

import pytest
from support import call_of

from expmem.model.ids import new_id
from expmem.model.search import Query
from expmem.records.searching import run_query


@pytest.fixture(autouse=True)
def one_indexed_turn(memory):
    memory.observe("earlier", "user", "The ledger export runs at night")
    call_of(memory).personal.index.catch_up()


def found_for(memory, session_id):
    call = call_of(memory)
    query = Query(text="zebra crossing", tier="recall", limit=20, workspaces=None, hide_context_of=session_id)
    return [hit.text for hit in run_query(call, call.libraries(), query).hits]


def indexed(memory):
    return call_of(memory).personal.index.turns.totals()[0]


@pytest.mark.parametrize(("own_turns", "expected"), [(8, 1), (9, 10)])
def test_only_a_few_hidden_turns_wait(memory, own_turns, expected):
    for n in range(own_turns):
        memory.observe("own", "user", f"zebra crossing {n}")
    assert (found_for(memory, "own"), indexed(memory)) == ([], expected)
    assert len(found_for(memory, "another")) == own_turns


def test_another_conversations_turn_does_not_wait_behind_them(memory):
    memory.observe("own", "user", "zebra crossing here")
    memory.observe("another", "user", "zebra crossing there")
    assert found_for(memory, "own") == ["zebra crossing there"]


def test_nor_behind_the_last_few_of_a_long_generation(memory, monkeypatch):
    monkeypatch.setattr("expmem.retrieval.index.items._BATCH", 10)
    storage, turn = call_of(memory).personal.recall.storage, memory.observe("own", "user", "zebra crossing here")
    call_of(memory).personal.index.catch_up()
    with storage.lock.held():
        storage.days.append([turn.changed(id=new_id()) for _ in range(12)], storage.forgotten())
    memory.observe("another", "user", "zebra crossing there")
    assert found_for(memory, "own") == ["zebra crossing there"]


def test_a_turn_that_has_waited_is_found_once_it_is_compacted_away(memory):
    memory.observe("own", "user", "zebra crossing")
    assert found_for(memory, "own") == []
    call_of(memory).personal.recall.mark_compacted("own")
    assert found_for(memory, "own") == ["zebra crossing"]
