"""One home folder, open in this process and shared by its threads. Nothing heavy loads before it is needed."""

from __future__ import annotations

import threading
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
        self._written_records: list[str] = []
        self._written_turns: list[str] = []
        self._embedded_once = False

    @property
    def is_project(self) -> bool:
        return self.name == PROJECT

    @property
    def recall(self) -> LibraryRecall:
        """Not for a project's library, which holds no dialogue."""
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
                self._written_records += records
                self._written_turns += turns

    def embed_written(self) -> None:
        """Give vectors to what this process wrote, and the first time to some records that others left without."""
        with self._opening:
            records, self._written_records = self._written_records, []
            turns, self._written_turns = self._written_turns, []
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

    def close(self) -> None:
        for part in (self._index, self._recall, self.archive, self.usage):
            if part is not None:
                part.close()


class Store:
    """`watch` follows hand edits while the process runs. `fetch` lets a call wait for the model and for vectors."""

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
        self._open: dict[Path, Library] = {}

    def library(self, name: str) -> Library:
        """A personal library. Its folder appears with its first record."""
        return self.library_at(library_paths(self.home, name))

    def libraries(self) -> list[Library]:
        """All personal libraries."""
        return [self.library(name) for name in library_names(self.home)]

    def library_at(self, paths: LibraryPaths) -> Library:
        with self._opening:
            if paths.root not in self._open:
                self._open[paths.root] = Library(self, paths)
            return self._open[paths.root]

    def close(self) -> None:
        with self._opening:
            libraries, self._open = self._open, {}
        for library in libraries.values():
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
