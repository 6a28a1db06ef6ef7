"""Keeps the three stores of one tier in step: its items, their word index and their vectors."""

import math
import sqlite3
import threading
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from expmem.disk.lock import Lock
from expmem.errors import CacheDiscarded, StoreError
from expmem.model.ids import derive_id
from expmem.model.search import Query
from expmem.retrieval.embedding.embedder import Embedder
from expmem.retrieval.index.columns import Mask, Numbers
from expmem.retrieval.index.exchanges import Exchanges
from expmem.retrieval.index.items import Items, text_key
from expmem.retrieval.index.source import IndexSource
from expmem.retrieval.index.vectors import VectorStore, pack
from expmem.retrieval.index.words import WordIndex
from expmem.retrieval.language.passages import passages

T = TypeVar("T")

_EMBED_ITEMS = 32


class TierIndex:
    """Hold `guard` while reading the arrays. Indexing and embedding go on outside it, and hold up no search."""

    def __init__(self, folder: Path, lock: Path, source: IndexSource, embedder: Embedder) -> None:
        self.source = source
        self.embedder = embedder
        self.guard = threading.RLock()
        self.items = Items(folder / "items.sqlite", source)
        self.facts = self.items.facts
        self.words = WordIndex(folder, Lock(lock), self.items)
        self.vectors = VectorStore(folder / f"vectors-{derive_id(embedder.model)[:8]}.sqlite")
        self.exchanges = Exchanges()  # of turns only, and updated by whoever needs them
        self._folder = folder
        self._loaded_state: object = None  # every change to the facts or the word index changes the items' state
        self._derived: dict[str, tuple[object, Any]] = {}

    def update(self, seconds: float = math.inf, hidden: Callable[[], Collection[int]] = tuple) -> None:
        """Make every item searchable by words, or as many as `seconds` seconds allow. `hidden` ones may wait."""
        deadline = time.monotonic() + seconds
        if self._load(self.items.catch_up(deadline, hidden)):
            try:
                self._flush(deadline)
            except StoreError as error:
                if isinstance(error, CacheDiscarded) or time.monotonic() < deadline:
                    raise
            self._load()

    def purge(self) -> None:
        """If items have been removed, rebuild the word index and drop their vectors, of every model."""
        self.update()
        state = self.items.state
        if state["removed"] == state["purged"]:
            return
        self._load()
        if state["removed"] and state["folder"]:
            self._flush(math.inf, afresh=True)
            self._load()  # which lets go of the old files: Windows removes none that is open
        self.words.remove_unused()
        for path in self._folder.glob("vectors-*.sqlite"):
            store = VectorStore(path)
            with self.guard:
                self.facts.load()
                keys = self.facts["text"].copy()
            store.keep_only(keys)
            store.database.close()
        self.items.database.scrub()
        self.items.set_purged(state["removed"])
        self._load()

    def pending(self) -> Numbers:
        """Return the items that have no vector yet, newest first."""
        with self.guard:
            numbers = np.flatnonzero(self.live() & ~self.embedded())[::-1]
            return numbers[np.argsort(-self.facts["at"][numbers], kind="stable")]

    def embed(self, numbers: Numbers, after_each: Callable[[int], bool], pause: Callable[[], object] = bool) -> None:
        """Give these items their vectors.

        `after_each` is told the size of each finished batch, and answers whether to go on. `pause` is called before
        each text.
        """
        for start in range(0, len(numbers), _EMBED_ITEMS):
            batch = numbers[start : start + _EMBED_ITEMS]
            self._embed(batch, pause)
            if not after_each(len(batch)):
                return

    def allowed(self, query: Query, now: float) -> Mask:
        allowed = self.source.allowed(query, now, self.facts) & self.live()
        if query.since:
            allowed &= self.facts["at"] >= query.since.timestamp()
        if query.until:
            allowed &= self.facts["at"] <= query.until.timestamp()
        return allowed

    def totals(self) -> tuple[int, int]:
        """Return the number of items, and the number of their terms."""
        return self.derived("totals", lambda: (int(np.count_nonzero(self.live())), int(self.facts["length"].sum())))

    def speakers(self) -> set[int]:
        if "speaker" not in self.source.fields:
            return set()
        codes = self.facts["speaker"]
        return self.derived("speakers", lambda: set(codes[codes != 0].tolist()))

    def live(self) -> Mask:
        return self.derived("live", lambda: self.facts["text"].astype(bool))

    def embedded(self) -> Mask:
        signs = self.vectors.signs
        signs.load(self.facts.size)
        embedded: Mask = self.derived(
            "embedded", lambda: self.live() & (signs["text"][: self.facts.size] == self.facts["text"]), signs.version
        )
        return embedded

    def derived(self, name: str, compute: Callable[[], T], depends_on: object = None) -> T:
        """Return a value that is computed once for each state of the facts."""
        version = (self.facts.version, depends_on)
        if name not in self._derived or self._derived[name][0] != version:
            self._derived[name] = (version, compute())
        return cast(T, self._derived[name][1])

    def close(self) -> None:
        with self.guard:
            self._loaded_state = None
            self.words.close()
            self.items.database.close()
            self.vectors.database.close()

    def _load(self, state: sqlite3.Row | None = None) -> bool:
        """Bring the arrays up to the items' state, and say whether the word index is behind."""
        with self.guard:
            epoch = self.items.database.epoch
            if (state, epoch) != self._loaded_state:
                # Read again, since another thread may have loaded a later state than the caller has seen.
                state, self._loaded_state = self.items.state, None
                self.facts.load()
                self.words.load(state)
                self._loaded_state = (state, epoch)
            return self.words.is_behind

    def _flush(self, deadline: float, *, afresh: bool = False) -> None:
        with self.guard:
            changes = self.facts["change"].astype(np.intp) * (self.live() if afresh else 1)
            version = self.facts.version
        self.words.flush(changes, version, deadline, afresh=afresh)

    def _embed(self, numbers: Numbers, pause: Callable[[], object]) -> None:
        encoder = self.embedder.encoder
        texts = self.source.texts(numbers.tolist())
        keys = {n: text_key(text) for n, text in texts.items()}
        packed = self.vectors.read(list(keys.values()))
        for n, key in keys.items():
            if key not in packed:
                pause()
                packed[key] = pack(encoder.encode(passages(texts[n], most=self.source.most_passages)))
        # Checked under the store's write lock: a text that was forgotten meanwhile must not outlast its purge.
        with self.guard, self.vectors.database.transaction():
            self.facts.load()
            kept = {n: key for n, key in keys.items() if n < self.facts.size and self.facts["text"][n] == key}
            if kept:
                used = {key: packed[key] for key in kept.values()}
                self.vectors.write(np.array(list(kept)), np.array(list(kept.values())), used, encoder.dimensions)
