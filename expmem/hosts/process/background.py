"""What a long-running process does between requests: imports, late log lines, the model's download, vectors."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

from expmem.core.call import Call
from expmem.core.sent import erase_if_changed
from expmem.core.store import Library, Store
from expmem.disk.layout import LibraryPaths
from expmem.disk.lock import Lock
from expmem.disk.retry import retry_on_damaged_cache
from expmem.errors import StoreError
from expmem.hosts.error_log import describe, log_failure
from expmem.hosts.hooks import notes as hook_notes
from expmem.hosts.hooks.memory_files import import_if_requested
from expmem.hosts.process.idle_memory import shrink
from expmem.retrieval.embedding.embedder import Embedder

_IDLE_SECONDS = 30
# Without a request for this long, the process gives back memory. The next search then waits for the model to load.
_SHRINK_AFTER_SECONDS = 120
_SETTLE_SECONDS = 0.2  # requests come in bursts
_CLOSING_SECONDS = 1
_VECTORS_PER_ROUND = 500  # then whatever is newer goes first
_MOST_FOLLOWED = 6  # libraries that are looked at in every round, whether or not a request has used them


class Background:
    """Runs the work between requests.

    Its threads never keep the process alive. `open_call` gives a call on the open store, and may raise.
    """

    def __init__(self, home: Path, open_call: Callable[[], Call]) -> None:
        self._home, self._open_call = home, open_call
        self._thread = threading.Thread(target=self._run, name="expmem-background", daemon=True)
        self._download = threading.Thread()
        self._changed = threading.Condition()
        self._requests = 0
        self._active_at = time.monotonic()
        self._is_due, self._is_closed = True, False
        self._served: dict[tuple[object, ...], Call] = {}
        # Paths, since a library would keep its index loaded, and its store after a change of settings.
        self._followed: dict[LibraryPaths, None] = {}  # the least recently used first
        self._unembedded: dict[LibraryPaths, None] = {}
        self._indexed_at: WeakKeyDictionary[Library, object] = WeakKeyDictionary()
        self._logged: set[str] = set()

    def start(self) -> None:
        """Start the thread, unless it has been started."""
        with self._changed:
            if self._thread.ident is None:
                self._thread.start()

    def note_activity(self) -> None:
        """Note that a host is at work, and may soon need the model."""
        self._active_at = time.monotonic()

    @contextmanager
    def serving(self, call: Call) -> Iterator[None]:
        """Put around a request. The work pauses for it, and afterwards takes up the libraries that it used."""
        with self._changed:
            self._requests += 1
        try:
            yield
        finally:
            with self._changed:
                self._served[call.keys, call.library_name, call.session_id] = call
                self._requests -= 1
                self.note_activity()
                self._is_due = True
                self._changed.notify_all()

    def close(self) -> bool:
        """Stop the work, and say whether it has stopped, so that the store may be closed.

        It can be cut off without harm.
        """
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        if self._thread.is_alive():
            self._thread.join(_CLOSING_SECONDS)
        return not self._thread.is_alive()

    def _run(self) -> None:
        self._attempt(partial(hook_notes.sweep, self._home))
        while self._wait(lambda: self._is_due, _IDLE_SECONDS) and self._rest(_SETTLE_SECONDS):
            self._is_due = False
            self._attempt(self._round)
            if not self._is_due and self._is_idle():
                self._attempt(lambda: shrink(self._open_call().store))

    def _is_idle(self) -> bool:
        return time.monotonic() - self._active_at >= _SHRINK_AFTER_SECONDS

    def _round(self) -> None:
        call = self._open_call()
        with self._changed:
            served, self._served = self._served, {}
        for one in (*served.values(), call):
            self._attempt(partial(self._follow, one.at(store=call.store)))
        due = list(self._followed)
        self._followed = dict.fromkeys(due[-_MOST_FOLLOWED:])
        self._attempt(partial(import_if_requested, call))
        for paths in due:
            self._attempt(partial(self._catch_up, call.store, paths))
        embedder = call.store.embedder
        if not self._rest(0) or not embedder.enabled:
            return
        if not embedder.is_at_hand():
            if not self._download.is_alive():
                self._download = threading.Thread(target=self._fetch, args=(embedder,), daemon=True)
                self._download.start()
            return
        with ExitStack() as stack:
            try:  # however many hosts are open, one process embeds
                stack.enter_context(Lock(self._home / "local" / "background.lock").held(timeout=0))
            except StoreError:
                return
            waiting, self._unembedded = self._unembedded, {}
            for paths in waiting:
                if self._rest(0):
                    self._attempt(partial(self._embed, call.store, paths))

    def _follow(self, call: Call) -> None:
        for library in call.libraries():
            self._followed.pop(library.paths, None)
            self._followed[library.paths] = None

    def _catch_up(self, store: Store, paths: LibraryPaths) -> None:
        library = store.library_at(paths)
        if not library.is_project and self._rest(0):
            library.recall.catch_up()  # which also prunes day files
        if self._rest(0):
            version = _version_of(library)
            # An idle process has dropped the index, and loads it only for a change.
            if not self._is_idle() or self._indexed_at.get(library) != version:
                library.index.catch_up()
                self._indexed_at[library], self._unembedded[paths] = version, None
            erase_if_changed(store, library)

    def _fetch(self, embedder: Embedder) -> None:
        if embedder.fetch(progress=False):
            with self._changed:
                self._is_due = True
                self._changed.notify_all()

    def _embed(self, store: Store, paths: LibraryPaths) -> None:
        library = store.library_at(paths)
        since = time.monotonic()

        def rest_and_check() -> bool:
            """Rest as long as the last batch took, so that embedding takes half a core at most.

            Return whether to stop.
            """
            nonlocal since
            goes_on = self._rest(time.monotonic() - since)
            since = time.monotonic()
            return not goes_on

        # A request needs the model too, and so waits for one text at most.
        done = library.index.embed_pending(limit=_VECTORS_PER_ROUND, stop=rest_and_check, pause=partial(self._rest, 0))
        if done == _VECTORS_PER_ROUND:
            self._unembedded[paths] = None
            self._is_due = True

    def _rest(self, seconds: float) -> bool:
        """Wait for that long, and then until no request is being served. Return False once closed."""
        return self._wait(lambda: False, seconds) and self._wait(lambda: not self._requests, None)

    def _wait(self, until: Callable[[], bool], seconds: float | None) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._is_closed or until(), seconds)
            return not self._is_closed

    def _attempt(self, job: Callable[[], object]) -> None:
        try:
            retry_on_damaged_cache(job)()
        except Exception as error:  # one job's failure stops no other, and each is tried again in the next round
            if not self._is_closed and (cause := describe(error)) not in self._logged:
                self._logged.add(cause)
                log_failure(self._home, "background", error)


def _version_of(library: Library) -> object:
    """Return a value that changes with the library's records and turns."""
    library.archive.refresh()
    catalogue = library.archive.catalogue
    return catalogue.epoch, catalogue.generation, None if library.is_project else library.recall.table.state()
