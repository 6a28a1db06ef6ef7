"""The terms and facts of a tier's items, kept level with their source. Every other index is built from these."""

import hashlib
import sqlite3
import time
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import numpy as np
import orjson

from expmem.disk.database import Database
from expmem.retrieval.index import columns
from expmem.retrieval.index.columns import Columns, Numbers
from expmem.retrieval.index.source import IndexSource, SourceItem
from expmem.retrieval.language.tokens import codes

# Raise it when tokens or facts are computed in another way: the index is then built afresh.
_FORMAT = 1
_SCHEMA = f"""
-- format {_FORMAT}
CREATE TABLE IF NOT EXISTS terms (n INTEGER PRIMARY KEY, codes BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS state (
    one INTEGER PRIMARY KEY,
    epoch TEXT DEFAULT '', generation INTEGER DEFAULT 0, n INTEGER DEFAULT 0,  -- how far the source has been read
    folder TEXT DEFAULT '', indexed INTEGER DEFAULT 0,  -- the word index, and the last change that it holds
    removed INTEGER DEFAULT 0, purged INTEGER DEFAULT -1  -- the last change that removed an item, and that was purged
);
-- A new file starts unpurged: the other indexes may hold what its predecessor knew.
INSERT OR IGNORE INTO state (one) VALUES (1);
{columns.SCHEMA}
"""
# `text` is a hash of the text, and 0 for an item that is gone. `length` counts terms.
_FIELDS = {"text": "<i8", "change": "<u4", "length": "<u4", "at": "<f8"}
_BATCH = 2_000
_MOST_WAITING = 8  # each later call reads them again


class Items:
    def __init__(self, path: Path, source: IndexSource) -> None:
        self.source = source
        self.database = Database(path, f"-- {dict(source.fields)}{_SCHEMA}")  # other fields, another index
        self.facts = Columns(self.database, {**_FIELDS, **source.fields})

    @property
    def state(self) -> sqlite3.Row:
        return self.database.query("SELECT * FROM state")[0]

    def catch_up(self, deadline: float, hidden: Callable[[], Collection[int]] = tuple) -> sqlite3.Row:
        """Read the source's changes, and return the state.

        Each batch is kept, so a caller that runs out of time has not worked in vain. A few items that are `hidden`
        from the caller's search may wait for another's: one new item costs a pass over the arrays of all.
        """
        epoch = self.source.refresh()
        while time.monotonic() < deadline:
            before = _position(state := self.state)
            is_new = before[0] != epoch
            if is_new:  # possibly because another process knows a later epoch
                epoch = self.source.refresh()
            entries = self.source.changes(*((0, 0) if is_new else before[1:]), _BATCH)
            may_wait = 0 < len(entries) <= _MOST_WAITING and {entry.n for entry in entries}.issubset(hidden())
            if not is_new and (not entries or may_wait):
                return state
            terms = [codes(entry.text or "") for entry in entries]
            with self.database.transaction() as connection:
                if _position(self.state) != before:  # another process was quicker
                    continue
                if is_new:
                    self._clear(connection, epoch)
                if entries:
                    self._write(connection, entries, terms)
        return self.state

    def terms(self, numbers: Numbers) -> list[bytes]:
        wanted = numbers.tolist()
        sql = "SELECT n, codes FROM json_each(?) CROSS JOIN terms ON n = value"
        found = self.database.mapping(sql, (orjson.dumps(wanted).decode(),))
        return [found.get(n, b"") for n in wanted]

    def set_word_index(self, folder: str, indexed: int) -> None:
        """Note the folder of the word index, and the last change that it holds."""
        self.database.query("UPDATE state SET folder = ?, indexed = ?", (folder, indexed))

    def drop_word_index(self, folder: str) -> None:
        """Have the word index built again, unless another has taken this one's place."""
        self.database.query("UPDATE state SET folder = '', indexed = 0 WHERE folder = ?", (folder,))

    def set_purged(self, change: int) -> None:
        self.database.query("UPDATE state SET purged = ?", (change,))

    def _clear(self, connection: sqlite3.Connection, epoch: str) -> None:
        self.facts.clear()
        connection.execute("DELETE FROM terms")
        connection.execute(
            "UPDATE state SET epoch = ?, generation = 0, n = 0, folder = '', indexed = 0, removed = ?",
            (epoch, self.facts.change),
        )

    def _write(self, connection: sqlite3.Connection, entries: Sequence[SourceItem], terms: Sequence[bytes]) -> None:
        change = self.facts.change + 1
        rows = [(entry.n, found) for entry, found in zip(entries, terms, strict=True) if entry.text is not None]
        connection.executemany("INSERT OR REPLACE INTO terms VALUES (?, ?)", rows)
        gone = [(entry.n,) for entry in entries if entry.text is None]
        if gone and connection.executemany("DELETE FROM terms WHERE n = ?", gone).rowcount:
            connection.execute("UPDATE state SET removed = ?", (change,))
        values = {name: [entry.facts.get(name, 0) for entry in entries] for name in ("at", *self.source.fields)}
        values["text"] = [0 if entry.text is None else text_key(entry.text) for entry in entries]
        values["length"] = [len(found) // 4 for found in terms]
        values["change"] = [change] * len(entries)
        self.facts.write(np.array([entry.n for entry in entries]), values)
        connection.execute("UPDATE state SET generation = ?, n = ?", (entries[-1].generation, entries[-1].n))


def _position(state: sqlite3.Row) -> tuple[str, int, int]:
    return state["epoch"], state["generation"], state["n"]


def text_key(text: str) -> int:
    """Return a hash that fits SQLite's row id and is never 0."""
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True) or 1
