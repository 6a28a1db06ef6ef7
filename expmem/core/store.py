"""One home folder, open in this process and shared by its threads. Nothing heavy loads before it is needed."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from expmem.archive.archive import Archive
from expmem.archive.runs import Runs
from expmem.archive.usage import Usage
from expmem.core.conversation_state import ConversationStates
from expmem.core.home_check import check_home
from expmem.disk.layout import PROJECT, LibraryPaths, library_names, library_paths
from expmem.model.base import Clock, utc_now
from expmem.retrieval.embedding.embedder import Embedder
from expmem.settings import load_settings
from expmem.workspaces.bindings import Bindings
from expmem.workspaces.workspace import Workspaces

if TYPE_CHECKING:
    from expmem.recall.log_reader import LogReaders
    from expmem.recall.recall import LibraryRecall
    from expmem.retrieval.index.library_index import LibraryIndex

_LEFT_BY_OTHERS = 200
_MOST_LOADED = 16  # libraries


class Library:
    def __init__(self, store: Store, paths: LibraryPaths) -> None:
        self.name = paths.name
        self.paths = paths
        self.archive = Archive(paths, watch=store.watch, on_save=lambda ids: self.note_written(records=ids))
        self.runs = Runs(paths.runs)
        self.usage = Usage(paths.local)
        # Per catalogue and workspace, the generation below which every record has been reflected on.
        self.reflected_below: dict[tuple[str, str], int] = {}
        self._store = store
        self._opening = threading.RLock()
        self._recall: LibraryRecall | None = None
        self._index: LibraryIndex | None = None
        self._embedded_once = False

    @property
    def is_project(self) -> bool:
        return self.name == PROJECT

    @property
    def recall(self) -> LibraryRecall:
        """The library's conversations. A project's library has none."""
        from expmem.recall.recall import LibraryRecall

        with self._opening:
            if self._recall is None:
                store = self._store
                self._recall = LibraryRecall(self.paths, store.home, store.settings, store.log_readers(), store.clock)
            return self._recall

    @property
    def index(self) -> LibraryIndex:
        from expmem.retrieval.index.library_index import LibraryIndex

        with self._opening:
            if self._index is None:
                recall = None if self.is_project else self.recall
                embedder = self._store.embedder
                self._index = LibraryIndex(self.paths, self.archive, recall, embedder, self.usage)
            return self._index

    def note_written(self, *, records: Iterable[str] = (), turns: Iterable[str] = ()) -> None:
        if self._store.fetch and self._store.embedder.enabled:
            with self._opening:
                record_ids, turn_ids = self._store.unembedded.setdefault(self.paths.root, ([], []))
                record_ids += records
                turn_ids += turns

    def embed_written(self) -> None:
        """Give vectors to what this process wrote, and the first time to some records that others left without."""
        with self._opening:
            records, turns = self._store.unembedded.pop(self.paths.root, ([], []))
            first, self._embedded_once = not self._embedded_once, True
        self.index.embed_records(records)
        self.index.embed_turns(turns)
        if first:
            self.index.embed_pending("archive", limit=_LEFT_BY_OTHERS)

    def erase_moved_records(self) -> None:
        """Leave no trace of records that now live elsewhere: forgetting them there will not look here."""
        self.archive.remove_debris()
        self.index.purge()
        self.archive.catalogue.database.scrub()

    def unload(self) -> None:
        """Free the index and the watcher. A thread that is using the library goes on, and loads what it needs again."""
        self.unload_index()
        self.archive.stop_watching()

    def unload_index(self) -> None:
        with self._opening:
            self._index = None

    def close(self) -> None:
        for part in (self._index, self._recall, self.archive, self.usage):
            if part is not None:
                part.close()


class Store:
    """One open home folder.

    `watch` follows hand edits while the process runs. `fetch` lets a call wait for the model and for vectors.
    Only the libraries that were used last stay loaded, so a process can go through any number of them.
    """

    def __init__(
        self,
        home: Path,
        log_readers: Callable[[], LogReaders],
        *,
        watch: bool = True,
        fetch: bool = True,
        clock: Clock = utc_now,
        embedder: Embedder | None = None,
    ) -> None:
        check_home(home)
        self.home = home
        self.log_readers = log_readers  # a function, since only Recall needs them loaded
        self.watch = watch
        self.fetch = fetch
        self.clock = clock
        self.settings = load_settings(home)
        self.embedder = embedder or Embedder(self.settings.model, home / "cache")
        self.workspaces = Workspaces(home, share_worktrees=self.settings.share_worktrees)
        self.bindings = Bindings(home)
        self.conversation_states = ConversationStates(home)
        self._opening = threading.Lock()
        # The ids of the records and turns that were written to each library, and still need vectors.
        self.unembedded: dict[Path, tuple[list[str], list[str]]] = {}
        # While anything refers to a library it stays the same object, whose locks its holder can take again.
        self._open: weakref.WeakValueDictionary[Path, Library] = weakref.WeakValueDictionary()
        self._loaded: dict[Path, Library] = {}  # the least recently used first

    def library(self, name: str) -> Library:
        """Return a personal library. Its folder appears with its first record."""
        return self.library_at(library_paths(self.home, name))

    def libraries(self) -> list[Library]:
        """Return all personal libraries."""
        return [self.library(name) for name in library_names(self.home)]

    def library_at(self, paths: LibraryPaths) -> Library:
        with self._opening:
            library = self._open.get(paths.root)
            if library is None:
                library = self._open[paths.root] = Library(self, paths)
            self._loaded.pop(paths.root, None)
            self._loaded[paths.root] = library
            oldest = self._loaded.pop(next(iter(self._loaded))) if len(self._loaded) > _MOST_LOADED else None
        if oldest:
            oldest.unload()
        return library

    def unload(self) -> None:
        """Unload every library. Unlike `close`, this is safe while other threads use the store."""
        with self._opening:
            libraries, self._loaded = list(self._open.values()), {}
        for library in libraries:
            library.unload()

    def unload_indexes(self) -> None:
        """Like `unload`, but go on watching: without that, the next use would look at every record's file."""
        with self._opening:
            libraries = list(self._open.values())
        for library in libraries:
            library.unload_index()

    def close(self) -> None:
        with self._opening:
            libraries, self._loaded = list(self._open.values()), {}
            self._open.clear()
        for library in libraries:
            library.close()
        for part in (self.workspaces, self.bindings, self.conversation_states):
            part.close()


@contextmanager
def writing_to(libraries: Iterable[Library]) -> Iterator[None]:
    """Hold the locks of several libraries, always taken in one order so that two holders cannot block each other."""
    with ExitStack() as locks:
        for library in sorted(set(libraries), key=lambda library: library.name):
            locks.enter_context(library.archive.writing())
        yield
