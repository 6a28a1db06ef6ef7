"""Fixed-width values by item number: numpy arrays in memory, blocks in SQLite.

A million items load in a few thousand reads, and a running process reads only the blocks that have changed.
"""

import zlib
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from expmem.disk.database import Database

Numbers = NDArray[np.intp]
Mask = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]

SCHEMA = """
CREATE TABLE IF NOT EXISTS blocks (
    block INTEGER PRIMARY KEY, change INTEGER NOT NULL, checksum INTEGER NOT NULL, data BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS blocks_by_change ON blocks (change)
"""
_BLOCK = 256
_BLOCKS_AT_ONCE = 16


class Columns:
    """Arrays of values by item number.

    An item that was never written is all zeros. The caller keeps threads apart around `load` and the arrays.
    """

    def __init__(self, database: Database, fields: Mapping[str, str]) -> None:
        self._database = database
        # A block holds each field's values together, so that it is copied field by field.
        self._layout = np.dtype([(name, kind, _BLOCK) for name, kind in fields.items()])
        self._arrays = {name: np.zeros(0, kind) for name, kind in fields.items()}
        self.size = 0
        self.version = ("", 0)

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._arrays[name][: self.size]

    def rows(self, numbers: Numbers, fields: Collection[str] = ()) -> dict[str, NDArray[Any]]:
        return {name: self._arrays[name][numbers] for name in fields or self._arrays}

    @property
    def change(self) -> int:
        """The number of the latest write."""
        return self._database.value("SELECT max(change) FROM blocks") or 0

    def load(self, at_least: int = 1) -> None:
        """Take in what has been written since the last time, and make room for `at_least` items."""
        epoch = self._database.epoch
        if epoch != self.version[0]:
            self._arrays = {name: array[:0].copy() for name, array in self._arrays.items()}
            self.size, self.version = 0, (epoch, 0)
        latest = self.version[1]
        with self._database.reading() as connection:
            sql = "SELECT block, change, checksum, data, (SELECT max(block) FROM blocks) FROM blocks WHERE change > ?"
            cursor = connection.execute(sql, (latest,))
            while rows := cursor.fetchmany(_BLOCKS_AT_ONCE):
                blocks, changes, checksums, data, last_blocks = zip(*rows, strict=True)
                values = np.frombuffer(b"".join(map(self._checked, checksums, data)), self._layout)
                self._grow((last_blocks[0] + 1) * _BLOCK)
                places = np.array(blocks)
                for name, array in self._arrays.items():
                    array[: len(array) // _BLOCK * _BLOCK].reshape(-1, _BLOCK)[places] = values[name]
                latest = max(latest, *changes)
        self._grow(at_least)
        self.version = (epoch, latest)

    def write(self, numbers: Numbers, values: Mapping[str, ArrayLike]) -> None:
        arrays = {name: np.asarray(values[name], array.dtype) for name, array in self._arrays.items()}
        blocks, offsets = np.divmod(numbers, _BLOCK)
        with self._database.transaction() as connection:
            change = self.change + 1
            for block in set(blocks.tolist()):
                old = connection.execute("SELECT checksum, data FROM blocks WHERE block = ?", (block,)).fetchone()
                data = np.frombuffer(self._checked(*old), self._layout).copy() if old else np.zeros(1, self._layout)
                inside = blocks == block
                for name, array in arrays.items():
                    data[name][0, offsets[inside]] = array[inside]
                row = (block, change, zlib.crc32(packed := data.tobytes()), packed)
                connection.execute("INSERT OR REPLACE INTO blocks VALUES (?, ?, ?, ?)", row)

    def clear(self) -> None:
        zeros = bytes(self._layout.itemsize)
        values = (self.change + 1, zlib.crc32(zeros), zeros)
        self._database.query("UPDATE blocks SET change = ?, checksum = ?, data = ?", values)

    def _checked(self, checksum: int, data: bytes) -> bytes:
        """Return the block if its checksum is right.

        SQLite cannot see damage inside a blob, and a block of zeros would hide its items for good.
        """
        if not isinstance(data, bytes) or zlib.crc32(data) != checksum:
            raise self._database.damaged()
        return data

    def _grow(self, size: int) -> None:
        if size <= self.size:
            return
        for name, array in self._arrays.items():
            if len(array) < size:
                self._arrays[name] = np.zeros(size + size // 4, array.dtype)
                self._arrays[name][: len(array)] = array
        self.size = size
