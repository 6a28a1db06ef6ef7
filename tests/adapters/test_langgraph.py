import asyncio

import pytest
from langgraph.store.base import GetOp, PutOp
from langgraph.store.memory import InMemoryStore
from support import files_holding

from expmem import AsyncMemory, InvalidInput
from expmem.adapters.langgraph import ExpmemStore

ITEMS = [
    (("docs",), "", {}),
    (("docs",), "a", {"n": 1, "text": "two\r\nlines "}),
    (("docs",), "A", {"n": 1, "text": "two\r\nlines "}),
    (("docs",), "a ", {"n": 2, "deep": {"list": [1.5, None, True]}}),
    (("docs", "李雷"), "a", {"n": 3, "text": "喜欢喝茶"}),
    (("docs/李雷",), "a", {"n": 4}),
    (("docs2", "x", "李雷"), "a%20", {"n": 5}),
    (("docs",), "a", {"n": 6, "text": "put again"}),
]


def found(items):
    return sorted((item.namespace, item.key, repr(item.value)) for item in items if item)


def test_it_answers_as_langgraphs_own_store_does(memory):
    memory.add("No item of the store")
    ours, theirs = stores = ExpmemStore(memory), InMemoryStore()
    for store in stores:
        for item in ITEMS:
            store.put(*item)
        store.delete(("docs",), "missing")
        store.put(("docs",), "gone", {"n": 7})
        store.delete(("docs",), "gone")
    questions = [
        lambda store: found(store.get(namespace, key) for namespace, key, _ in [*ITEMS, (("docs",), "gone", {})]),
        lambda store: found(store.search(())),
        lambda store: found(store.search(("docs",))),
        lambda store: found(store.search(("docs",), filter={"n": 1})),
        lambda store: found(store.search(("docs", "李雷"), filter={"n": {"$gt": 2}})),
        lambda store: found(item for offset in (0, 3, 6) for item in store.search((), limit=3, offset=offset)),
        lambda store: store.list_namespaces(),
        lambda store: store.list_namespaces(prefix=("docs",)),
        lambda store: store.list_namespaces(suffix=("*", "李雷"), max_depth=2),
        lambda store: store.batch([PutOp(("new",), "k", {"n": 1}), GetOp(("new",), "k")]),
    ]
    for question in questions:
        assert question(ours) == question(theirs) != []


def test_a_query_ranks_by_meaning_within_its_namespace_and_filter(real_model):
    async def main():
        async with AsyncMemory() as memory:
            store = ExpmemStore(memory)
            await store.aput(("a",), "car", {"text": "The automobile needs new tyres", "done": False})
            await store.aput(("a",), "old", {"text": "The car's wheels were changed", "done": True})
            await store.aput(("a",), "lunch", {"text": "Lunch is at noon", "done": False})
            await store.aput(("ab",), "other", {"text": "Car wheels", "done": False})
            return [await store.asearch(("a",), query="car wheels", limit=1, filter=f) for f in (None, {"done": False})]

    [best], [filtered] = asyncio.run(main())
    assert (best.key, filtered.key) == ("old", "car")
    assert best.score > 0


def test_a_users_items_are_in_their_memory_and_go_with_it(memory):
    store = ExpmemStore(memory, user_at=1)
    for namespace in [("memories", "ada"), ("memories", "bob"), ("shared",)]:
        store.put(namespace, "k", {"text": f"Ptolemy of {namespace[-1]}"})
    assert [item.namespace for item in store.search((), query="Ptolemy")] == [("shared",)]
    assert store.list_namespaces(prefix=("memories", "ada")) == [("memories", "ada")]
    memory.forget_user("ada")
    assert files_holding(memory.home, "Ptolemy of ada") == []
    assert store.get(("memories", "ada"), "k") is None
    assert store.get(("memories", "bob"), "k").value == {"text": "Ptolemy of bob"}


def test_a_deleted_item_leaves_none_of_its_values_and_may_be_put_again(memory):
    store = ExpmemStore(memory)
    store.put(("a",), "k", {"text": "Ptolemy"})
    memory.transition(memory.list()[0].id, "verified")
    store.put(("a",), "k", {"text": "Euclid"})
    assert store.get(("a",), "k").value == {"text": "Euclid"}
    store.delete(("a",), "k")
    assert files_holding(memory.home, "Ptolemy") == files_holding(memory.home, "Euclid") == []
    store.put(("a",), "k", {"text": "Euclid"})
    assert store.get(("a",), "k").value == {"text": "Euclid"}


def test_credentials_are_redacted_and_the_rest_of_the_value_stays(memory):
    store, token = ExpmemStore(memory), "ghp_" + "a1B2c3D4e5" * 4
    value = {"password": "hunter2-Zq81", "text": f'Run "curl -u bob:s3cr3tPw9" with\n{token}', "n": 1}
    store.put(("a",), "k", value)
    assert store.get(("a",), "k").value == {
        "password": "[REDACTED]",
        "text": 'Run "curl -u bob:[REDACTED]" with\n[REDACTED]',
        "n": 1,
    }
    for key, value in ((token, {}), ("k", {"when": object()})):
        with pytest.raises(InvalidInput):
            store.put(("a",), key, value)


def test_a_text_that_a_person_has_rewritten_is_still_an_item(memory):
    store = ExpmemStore(memory)
    store.put(("a",), "k", {"text": "Likes tea"})
    memory.update(memory.list()[0].id, "Likes coffee")
    assert store.get(("a",), "k").value == {"content": "Likes coffee"}
