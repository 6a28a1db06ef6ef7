"""`AsyncMemory`: the Python API for programs with an event loop."""

import asyncio
import builtins
import os
import sys
import threading
from collections.abc import Callable, Coroutine, Generator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from expmem.api.libraries import Libraries
from expmem.api.recall import Recall
from expmem.api.reflection import Reflection
from expmem.api.tools import MemoryTool
from expmem.api.transfer import Transfer
from expmem.api.upkeep import Upkeep
from expmem.core.call import AnyPath
from expmem.memory import Memory

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")

# Not the loop's own threads: it needs them to look up host names, and each of ours keeps SQLite files open.
_THREADS = 4
_workers: ThreadPoolExecutor


def _new_workers() -> None:
    global _workers
    _workers = ThreadPoolExecutor(_THREADS, thread_name_prefix="expmem-async")


_new_workers()
if sys.platform != "win32":  # a child has none of its parent's threads
    os.register_at_fork(after_in_child=_new_workers)


async def in_thread(work: Callable[P, R], /, *arguments: P.args, **options: P.kwargs) -> R:
    return await asyncio.get_running_loop().run_in_executor(_workers, partial(work, *arguments, **options))


class _Part(Generic[T]):
    """Stands for an object of the plain API, which is made at its first use, in a worker thread."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._made: T | None = None
        self._making = threading.Lock()

    def _open(self) -> T:
        with self._making:
            if self._made is None:
                self._made = self._make()
            return self._made


def _awaitable(method: Callable[Concatenate[T, P], R]) -> Callable[Concatenate[_Part[T], P], Coroutine[Any, Any, R]]:
    """Return the method as a coroutine function, with the same parameters and docstring."""

    async def awaited(self: _Part[T], /, *arguments: P.args, **options: P.kwargs) -> R:
        return await in_thread(lambda: method(self._open(), *arguments, **options))

    wraps(method)(awaited)
    return awaited


class AsyncMemory(_Part[Memory]):
    """`Memory`, awaitable. It has the same methods and parts, and does all their work in threads of its own.

    Making one does no work: the store is opened, and the arguments are checked, by `async with`, by awaiting the
    memory itself, or by its first call. So `scoped` and `for_user` need no `await`, though they allow one.
    A call that is cancelled after it has begun still runs to its end.

    Args:
        home: The store's folder, which is created on first use. None is `$EXPMEM_HOME`, or else `~/.expmem`.
        workspace: The project's folder or workspace key. With None, only global records are saved and found.
        library: The library to use. None is the one bound to the workspace, or else the default one.

    Raises:
        InvalidInput: When it is opened, as `Memory` does.

    Example:
        >>> import asyncio
        >>> from expmem import AsyncMemory
        >>> async def main():
        ...     async with AsyncMemory() as memory:
        ...         ada = memory.for_user("ada@example.com")
        ...         await ada.observe("monday", "user", "I live in Lisbon")
        ...         return [turn.text for turn in await ada.recall.turns("monday")]
        >>> asyncio.run(main())
        ['I live in Lisbon']
    """

    def __init__(
        self, home: AnyPath | None = None, workspace: AnyPath | None = None, *, library: str | None = None
    ) -> None:
        def make() -> Memory:
            memory = Memory(home, workspace, library=library)
            memory._owners_handle.never_block_when_dropped()
            return memory

        super().__init__(make)

    @property
    def home(self) -> Path:
        """The store's folder. Await the memory or one of its calls first, or this opens it on the spot."""
        return self._open().home

    @property
    def closed(self) -> bool:
        """True from `close` until the next use of this memory, of one of its parts or of a scoped memory."""
        return self._made is not None and self._made.closed

    def scoped(
        self, *, workspace: AnyPath | None = None, library: str | None = None, session_id: str | None = None
    ) -> "AsyncMemory":
        """Return an AsyncMemory for another workspace, library or conversation. See `Memory.scoped`."""
        return _later(lambda: self._open().scoped(workspace=workspace, library=library, session_id=session_id))

    def for_user(self, name: str) -> "AsyncMemory":
        """Return the AsyncMemory of one end user. See `Memory.for_user`."""
        return _later(lambda: self._open().for_user(name))

    async def tools(self) -> builtins.list[MemoryTool]:
        """Return the agent's tools, whose calls are awaited. See `Memory.tools`."""
        tools = await in_thread(lambda: self._open().tools())
        return [replace(tool, _run=partial(in_thread, tool)) for tool in tools]

    forget_user = _awaitable(Memory.forget_user)
    add = _awaitable(Memory.add)
    add_many = _awaitable(Memory.add_many)
    get = _awaitable(Memory.get)
    list = _awaitable(Memory.list)
    lookup = _awaitable(Memory.lookup)
    update = _awaitable(Memory.update)
    transition = _awaitable(Memory.transition)
    confirm = _awaitable(Memory.confirm)
    forget = _awaitable(Memory.forget)
    search = _awaitable(Memory.search)
    observe = _awaitable(Memory.observe)
    context = _awaitable(Memory.context)
    import_from = _awaitable(Memory.import_from)
    close = _awaitable(Memory.close)

    @property
    def reflection(self) -> "_AsyncReflection":
        """`Memory.reflection`, awaitable."""
        return _AsyncReflection(lambda: self._open().reflection)

    @property
    def recall(self) -> "_AsyncRecall":
        """`Memory.recall`, awaitable."""
        return _AsyncRecall(lambda: self._open().recall)

    @property
    def upkeep(self) -> "_AsyncUpkeep":
        """`Memory.upkeep`, awaitable."""
        return _AsyncUpkeep(lambda: self._open().upkeep)

    @property
    def libraries(self) -> "_AsyncLibraries":
        """`Memory.libraries`, awaitable."""
        return _AsyncLibraries(lambda: self._open().libraries)

    @property
    def transfer(self) -> "_AsyncTransfer":
        """`Memory.transfer`, awaitable."""
        return _AsyncTransfer(lambda: self._open().transfer)

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        await in_thread(self._open)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __repr__(self) -> str:
        return "<AsyncMemory, not opened yet>" if self._made is None else f"<Async{repr(self._made)[1:]}"


def as_async(memory: Memory | AsyncMemory) -> AsyncMemory:
    """Return either kind of memory as an AsyncMemory on the same store."""
    return memory if isinstance(memory, AsyncMemory) else _later(lambda: memory)


def _later(make: Callable[[], Memory]) -> AsyncMemory:
    memory = AsyncMemory.__new__(AsyncMemory)
    _Part.__init__(memory, make)
    return memory


class _AsyncReflection(_Part[Reflection]):
    start = _awaitable(Reflection.start)
    runs = _awaitable(Reflection.runs)
    get = _awaitable(Reflection.get)
    themes = _awaitable(Reflection.themes)
    prepare = _awaitable(Reflection.prepare)
    commit = _awaitable(Reflection.commit)
    cancel = _awaitable(Reflection.cancel)
    sources = _awaitable(Reflection.sources)


class _AsyncRecall(_Part[Recall]):
    backfill = _awaitable(Recall.backfill)
    conversations = _awaitable(Recall.conversations)
    turns = _awaitable(Recall.turns)
    forget = _awaitable(Recall.forget)
    exclude = _awaitable(Recall.exclude)
    prune = _awaitable(Recall.prune)


class _AsyncUpkeep(_Part[Upkeep]):
    review = _awaitable(Upkeep.review)
    keep = _awaitable(Upkeep.keep)
    consolidate = _awaitable(Upkeep.consolidate)
    prunable = _awaitable(Upkeep.prunable)
    prune = _awaitable(Upkeep.prune)
    heat = _awaitable(Upkeep.heat)
    reflect = _awaitable(Upkeep.reflect)


class _AsyncLibraries(_Part[Libraries]):
    list = _awaitable(Libraries.list)
    create = _awaitable(Libraries.create)
    bind = _awaitable(Libraries.bind)
    move = _awaitable(Libraries.move)
    init = _awaitable(Libraries.init)
    trust = _awaitable(Libraries.trust)


class _AsyncTransfer(_Part[Transfer]):
    backup = _awaitable(Transfer.backup)
    export = _awaitable(Transfer.export)
    markdown = _awaitable(Transfer.markdown)
    restore = _awaitable(Transfer.restore)
    sync = _awaitable(Transfer.sync)
