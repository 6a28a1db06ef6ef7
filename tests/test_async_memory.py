import asyncio
import inspect
import sys
import threading

import pytest
from hook_driver import eventually
from promises.surface import GENERATE, PARTS

from expmem import AsyncMemory, InvalidInput, Memory, NotFound
from expmem.core.store import Store


def members(thing):
    return GENERATE["public_members"](type(thing))


@pytest.mark.parametrize("part", [None, *PARTS])
def test_it_has_every_member_of_memory_with_the_same_parameters(part):
    with Memory() as memory:
        plain, awaited = (members(getattr(one, part) if part else one) for one in (memory, AsyncMemory()))
    assert plain.keys() == awaited.keys(), "list the new method in expmem/async_memory.py"
    for name, member in plain.items():
        if inspect.isfunction(member):
            assert inspect.iscoroutinefunction(awaited[name]) == (name not in ("scoped", "for_user"))
            ours, theirs = (inspect.signature(one).parameters.values() for one in (awaited[name], member))
            assert [(p.name, p.kind, p.default) for p in ours] == [(p.name, p.kind, p.default) for p in theirs]


def test_the_loops_thread_runs_none_of_the_stores_code():
    ran = set()

    def note(frame, event, _):
        if event == "call" and frame.f_globals.get("__name__", "").startswith("expmem."):
            ran.add(frame.f_globals["__name__"])

    async def main():
        sys.setprofile(note)  # of this thread alone
        try:
            async with AsyncMemory(workspace=".") as memory:
                ada = memory.for_user("ada").scoped(session_id="chat")
                await asyncio.gather(*(ada.add(f"Order {number} came late") for number in range(4)))
                search = next(tool for tool in await ada.tools() if tool.name == "expmem_search")
                assert len((await search(query="order"))["hits"]) == 4
                assert await memory.search("order") == await ada.recall.turns("chat") == []
                assert await memory.forget_user("ada")
        finally:
            sys.setprofile(None)
        assert memory.closed

    asyncio.run(main())
    assert ran == {"expmem.async_memory", "expmem.api.tools"}


def test_errors_arrive_where_it_is_awaited(tmp_path):
    async def main():
        (tmp_path / "file").touch()
        unopened = AsyncMemory(tmp_path / "file")
        with pytest.raises(InvalidInput, match="is a file"):
            await unopened
        async with AsyncMemory() as memory:
            with pytest.raises(InvalidInput, match="name"):
                await memory.for_user("").list()
            with pytest.raises(NotFound):
                await (await memory.for_user("ada")).get("0123456789")

    asyncio.run(main())


def test_a_cancelled_call_ends_before_the_store_closes(monkeypatch, home):
    inside, may_end, closings, close = threading.Event(), threading.Event(), [], Store.close

    def close_and_note(store):
        close(store)
        if store.home == home:  # the collector may be closing a store that an earlier test dropped
            closings.append(may_end.is_set())

    monkeypatch.setattr(Store, "close", close_and_note)

    def records():
        inside.set()
        assert may_end.wait(60)
        yield {"content": "Saved all the same"}

    async def main():
        async with AsyncMemory() as memory:
            saving = asyncio.ensure_future(memory.add_many(records()))
            assert await asyncio.to_thread(inside.wait, 60)
            saving.cancel()
        may_end.set()
        assert eventually(lambda: closings)[0] is True
        assert len(await memory.list()) == 1
        await memory.close()

    asyncio.run(main())


def test_one_that_is_dropped_is_closed_in_another_thread(home, monkeypatch):
    closers = []
    monkeypatch.setattr(Store, "close", lambda store: store.home == home and closers.append(threading.current_thread()))

    async def main():
        memory = await AsyncMemory()
        await asyncio.sleep(0.05)  # for the worker to let go of it
        del memory

    asyncio.run(main())
    assert eventually(lambda: closers)[0] is not threading.current_thread()
