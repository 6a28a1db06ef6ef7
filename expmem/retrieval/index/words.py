"""Finds the items that share words with a query.

tantivy holds most of them. A commit there takes longer than several searches, so the latest few items wait in a tail
that numpy scans, and go in together.
"""

import os
import re
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import tantivy

from expmem import limits
from expmem.disk.files import make_folder
from expmem.disk.lock import Lock
from expmem.errors import CacheDiscarded, StoreError
from expmem.retrieval.index.columns import Floats, Mask, Numbers
from expmem.retrieval.index.items import Items
from expmem.retrieval.index.matches import Codes, Matches, TermLists

_MOST_TERMS = 32  # the rarest, that tantivy is asked for
_TAIL_ITEMS = 256
_TAIL_TERMS = 60_000
_LONGEST_TAIL = 2_000  # for a caller that cannot wait for tantivy
_COMMIT_ITEMS = 50_000
_READ_ITEMS = 2_000
_DISK_FULL = r"os error (28|112)\b|StorageFull"  # as Rust prints it on Unix, on Windows, and for debugging
_LOCK_SECONDS = 10 * limits.LOCK_SECONDS  # a rebuild of a million turns holds the lock for a while


class WordIndex:
    """The word index of one tier. Callers hold the tier's guard, except around `flush`."""

    def __init__(self, folder: Path, lock: Lock, items: Items) -> None:
        self._root = folder
        self._lock = lock
        self._items = items
        builder = tantivy.SchemaBuilder()
        builder.add_integer_field("n", indexed=True, fast=True)
        builder.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
        self._schema = builder.build()
        self._searcher: tantivy.Searcher | None = None
        self._folder, self._indexed = "", 0
        self._facts_version: object = None
        self._tail = np.zeros(0, np.intp)
        self._tail_terms = TermLists([])
        self._read_terms: dict[tuple[int, int], bytes] = {}  # of the tail, by an item's number and the hash of its text
        self._last_matches: tuple[Codes, TermLists, Matches] | None = None

    @property
    def is_behind(self) -> bool:
        return len(self._tail) > _TAIL_ITEMS or len(self._tail_terms.codes) > _TAIL_TERMS

    def load(self, state: sqlite3.Row) -> None:
        facts = self._items.facts
        if (state["folder"], state["indexed"]) != (self._folder, self._indexed):
            with self._repairing(state["folder"]):
                self._searcher = self._open(state["folder"]).searcher() if state["folder"] else None
            self._folder, self._indexed, self._facts_version = state["folder"], state["indexed"], None
        if facts.version != self._facts_version:
            self._tail = np.flatnonzero((facts["change"] > self._indexed) & (facts["text"] != 0))[-_LONGEST_TAIL:]
            self._tail_terms = TermLists(self._terms_of_tail())
            self._facts_version = facts.version

    def frequencies(self, wanted: Codes) -> Floats:
        """Return how many items hold each term."""
        found: Floats = np.zeros(len(wanted))
        if len(self._tail):
            found += (self._in_tail(wanted).counts > 0).sum(axis=0)
        if self._searcher:
            with self._repairing(self._folder):
                found += [self._searcher.doc_freq("terms", token) for token in _tokens(wanted)]
        return found

    def best(self, wanted: Codes, weights: Floats, allowed: Mask, limit: int) -> Numbers:
        """Return up to `limit` allowed items from tantivy, and as many from the tail."""
        found = self._tail
        if len(self._tail):
            scores = self._in_tail(wanted).saturated(len(self._tail_terms.codes) / len(self._tail) + 1) @ weights
            (rows,) = ((scores > 0) & allowed[self._tail]).nonzero()
            found = self._tail[rows[(-scores[rows]).argsort()[:limit]]]
        rarest = wanted[(-weights).argsort()[: min(_MOST_TERMS, np.count_nonzero(weights))]]
        if not self._searcher or not len(rarest) or not allowed.any():
            return found
        with self._repairing(self._folder):
            return np.concatenate([found, self._search(self._searcher, rarest, allowed, limit)])

    def flush(self, changes: Numbers, version: tuple[str, int], deadline: float, *, afresh: bool = False) -> None:
        """Index the items whose change, listed by number, is not in yet. `afresh` leaves no trace of removed ones."""
        database = self._items.database
        with self._lock.held(min(max(deadline - time.monotonic(), 0), _LOCK_SECONDS)):
            state = self._items.state
            known, indexed = state["folder"], 0 if afresh else state["indexed"]
            folder = known if indexed else f"words-{os.urandom(6).hex()}"
            waiting = np.flatnonzero(changes > indexed)
            while len(waiting) and time.monotonic() < deadline:
                indexed = int(np.sort(changes[waiting])[:_COMMIT_ITEMS][-1])
                with self._repairing(folder):
                    self._add(folder, waiting[changes[waiting] <= indexed])
                waiting = waiting[changes[waiting] > indexed]
                if afresh and len(waiting):  # searches keep the old index until the new one is whole
                    continue
                with database.transaction():
                    now = self._items.state
                    if (database.epoch, now["epoch"], now["folder"]) != (version[0], state["epoch"], known):
                        raise CacheDiscarded(f"{self._root} was reset meanwhile: try again")
                    self._items.set_word_index(known := folder, indexed)
            if afresh and not indexed:
                self._items.set_word_index("", 0)
            self.remove_unused()

    def remove_unused(self) -> None:
        """Remove the folders of earlier indexes.

        Windows keeps files that another process has open, until a later call.
        """
        if folders := list(self._root.glob("words-*")):
            with self._lock.held(_LOCK_SECONDS):
                for folder in folders:
                    if folder.name != self._items.state["folder"]:
                        shutil.rmtree(folder, ignore_errors=True)

    def close(self) -> None:
        self._searcher, self._folder, self._indexed, self._facts_version = None, "", 0, None

    def _terms_of_tail(self) -> list[bytes]:
        """Read only the terms of the items that are new in the tail, as one is after every prompt."""
        items = list(zip(self._tail.tolist(), self._items.facts["text"][self._tail].tolist(), strict=True))
        new = [item for item in items if not self._read_terms.get(item)]
        known = self._read_terms | dict(zip(new, self._items.terms(np.array([n for n, _ in new])), strict=True))
        self._read_terms = {item: known[item] for item in items}
        return list(self._read_terms.values())

    def _in_tail(self, wanted: Codes) -> Matches:
        """Match the terms in the tail. The answer is kept, since a search asks several times about the same terms."""
        last = self._last_matches
        if last is None or last[0] is not wanted or last[1] is not self._tail_terms:
            last = self._last_matches = (wanted, self._tail_terms, Matches(self._tail_terms, wanted))
        return last[2]

    def _search(self, searcher: tantivy.Searcher, wanted: Codes, allowed: Mask, limit: int) -> Numbers:
        terms = [tantivy.Query.term_query(self._schema, "terms", token, "freq") for token in _tokens(wanted)]
        query = tantivy.Query.boolean_query([(tantivy.Occur.Should, term) for term in terms])
        count = int(np.count_nonzero(allowed))
        # Asking for more and dropping the rest is cheaper than naming many items, and dearer than naming a few.
        asked = limit * searcher.num_docs // max(count, 1) * 5 // 4 + 1
        while asked < count:
            numbers = _numbers(searcher, query, asked)
            found = numbers[numbers < len(allowed)]
            found = found[allowed[found]]
            if len(found) >= limit or len(numbers) < asked:
                return found[:limit]
            asked *= 8
        among = tantivy.Query.term_set_query(self._schema, "n", np.flatnonzero(allowed).tolist())
        return _numbers(searcher, query.and_must_match(tantivy.Query.const_score_query(among, 0.0)), limit)

    def _add(self, folder: str, numbers: Numbers) -> None:
        if folder != self._items.state["folder"] and not (self._root / folder).exists():
            make_folder(self._root / folder)
            tantivy.Index(self._schema, str(self._root / folder))
        index = self._open(folder)
        last = index.searcher().search(tantivy.Query.all_query(), 1, count=False, order_by_field="n").hits
        writer = index.writer(heap_size=64_000_000, num_threads=1)
        try:
            for n in numbers[numbers <= (last[0][0] if last else 0)].tolist():
                writer.delete_documents_by_term("n", n)
            for start in range(0, len(numbers), _READ_ITEMS):
                batch = numbers[start : start + _READ_ITEMS]
                for n, terms in zip(batch.tolist(), self._items.terms(batch), strict=True):
                    writer.add_json(f'{{"n": {n}, "terms": "{terms.hex(" ", 4)}"}}')
            writer.commit()
        finally:
            writer.wait_merging_threads()

    def _open(self, folder: str) -> tantivy.Index:
        index = tantivy.Index.open(str(self._root / folder))
        index.config_reader("manual")
        return index

    @contextmanager
    def _repairing(self, folder: str) -> Iterator[None]:
        """Give up an index that tantivy cannot use, so that the next call builds another."""
        try:
            yield
        except BaseException as error:
            # A panic in Rust arrives as a BaseException that cannot be imported.
            if not isinstance(error, ValueError | OSError) and type(error).__name__ != "PanicException":
                raise
            if re.search(_DISK_FULL, str(error)):
                raise StoreError(f"cannot write {self._root}: no space left on device") from error
            self._items.drop_word_index(folder)
            raise CacheDiscarded(f"cannot use the word index in {self._root}: {error}") from error


def _tokens(wanted: Codes) -> list[str]:
    return wanted.astype("<u4").tobytes().hex(" ", 4).split()


def _numbers(searcher: tantivy.Searcher, query: tantivy.Query, limit: int) -> Numbers:
    hits = searcher.search(query, limit, count=False).hits
    return np.array(searcher.fast_field_values("n", [address for _, address in hits]), np.intp)
