"""One model's vectors for one tier, keyed by the hash of their text.

Memory holds only each item's signs, 48 bytes, and a search scans those. The few hundred best are then read from disk,
at a byte a dimension, and compared properly.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import orjson
from numpy.typing import NDArray

from expmem.disk.database import Database
from expmem.retrieval.embedding.encoder import Vectors
from expmem.retrieval.index import columns
from expmem.retrieval.index.columns import Columns, Floats, Mask, Numbers

Keys = NDArray[np.int64]

_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS vectors (n INTEGER PRIMARY KEY, data BLOB NOT NULL);  -- n is the text's hash
{columns.SCHEMA}
"""
_SIGNS = [f"signs{word}" for word in range(6)]
_SIGN_BITS = 64 * len(_SIGNS)
_FARTHEST = 254  # beyond any distance, and one below the mark of an item that is not allowed
# The scan is no faster on a second thread, and slower in smaller pieces or with a bitmap for each dimension.
_SCAN_ITEMS = 2**15  # at a time, which stays in the processor's cache


class Embedded:
    """The vectors of several items: one for each whole text, and one for each passage of a long one."""

    def __init__(self, stored: Sequence[bytes | None], dimensions: int) -> None:
        self.known = np.fromiter(map(bool, stored), bool, len(stored))
        blank = bytes(dimensions)
        parts = [data or blank for data in stored]
        self._rows = np.frombuffer(b"".join(parts), np.int8).reshape(-1, dimensions).astype(np.float32)
        self._lengths = np.maximum(np.sqrt(np.vecdot(self._rows, self._rows)), 1)
        self._counts = np.fromiter(map(len, parts), np.intp, len(parts)) // dimensions
        self._firsts = self._counts.cumsum() - self._counts

    @cached_property
    def whole(self) -> Vectors:
        return np.asarray(self._rows[self._firsts] / self._lengths[self._firsts, None])

    def closest(self, vector: Vectors) -> Vectors:
        """Return the cosine of each item's best passage."""
        cosines: Vectors = self._rows @ vector / self._lengths
        if len(cosines) == len(self._firsts):
            return cosines
        cosines[self._firsts[self._counts > 1]] = -1
        return np.maximum.reduceat(cosines, self._firsts)

    def closest_passage(self, row: int, vector: Vectors) -> int:
        first, count = self._firsts[row], self._counts[row]
        passages = slice(first + 1, first + count)
        return int((self._rows[passages] @ vector / self._lengths[passages]).argmax()) if count > 1 else 0


class VectorStore:
    def __init__(self, path: Path) -> None:
        self.database = Database(path, _SCHEMA)
        # `text` says of which text the signs are: an item whose text is another by now has no vector yet.
        self.signs = Columns(self.database, {"text": "<i8"} | dict.fromkeys(_SIGNS, "<u8"))

    def read(self, keys: list[int]) -> dict[int, bytes]:
        sql = "SELECT n, data FROM json_each(?) CROSS JOIN vectors ON n = value"  # `IN` would sort the keys first
        return self.database.mapping(sql, (orjson.dumps(keys).decode(),))

    def write(self, numbers: Numbers, keys: Keys, packed: Mapping[int, bytes], dimensions: int) -> None:
        """Give each item the packed vectors of its key."""
        whole = np.frombuffer(b"".join(packed[key][:dimensions] for key in keys.tolist()), np.int8)
        words = _as_words(whole.reshape(-1, dimensions) > 0)
        with self.database.transaction() as connection:
            connection.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", packed.items())
            self.signs.write(numbers, {"text": keys} | dict(zip(_SIGNS, words.T, strict=True)))

    def nearest(self, vector: Vectors, allowed: Mask, limit: int) -> Numbers:
        """Return the allowed items whose signs agree most with the vector's."""
        count = int(np.count_nonzero(allowed))
        if count <= limit:
            return np.flatnonzero(allowed)
        few = np.flatnonzero(allowed) if count < len(allowed) // 8 else None
        signs = [self.signs[name][: len(allowed)] if few is None else self.signs[name][few] for name in _SIGNS]
        distances = _distances(signs, vector)
        if few is None:
            distances |= allowed.view(np.uint8) - np.uint8(1)  # 255 where it is not allowed
        # A sample gives a bound that spares sorting the rest.
        step = max(count // (limit * 20), 1)
        rank = min(2 * limit // step + 8, len(distances) // step - 1)
        close = np.flatnonzero(distances <= min(np.partition(distances[::step], rank)[rank], _FARTHEST))
        if len(close) < limit:
            close = np.flatnonzero(distances <= _FARTHEST)
        close = close[np.argsort(distances[close], kind="stable")[:limit]]
        return close if few is None else few[close]

    def keep_only(self, keys: Keys) -> None:
        """Erase the vectors of every text but these. `keys` is each item's text by number."""
        with self.database.transaction() as connection:
            stored = np.fromiter((row[0] for row in connection.execute("SELECT n FROM vectors")), np.int64)
            unused = stored[~np.isin(stored, keys)]
            connection.executemany("DELETE FROM vectors WHERE n = ?", [(key,) for key in unused.tolist()])
            self.signs.load()
            stale = np.flatnonzero(np.isin(self.signs["text"], unused))
            self.signs.write(stale, dict.fromkeys(("text", *_SIGNS), np.zeros(len(stale))))
        self.database.scrub()


def pack(passages: Floats) -> bytes:
    """Return the vector of the whole text, then those of its passages if there are several."""
    rows = passages if len(passages) == 1 else np.vstack([passages.mean(axis=0), passages])
    return bytes(np.rint(rows * (127 / np.abs(rows).max(axis=1, keepdims=True))).astype(np.int8).tobytes())


def _distances(signs: Sequence[NDArray[np.uint64]], vector: Vectors) -> NDArray[np.uint8]:
    # The sign of a dimension in which the query is nearly 0 is noise, so the weakest are not counted.
    # That also lets a distance fit a byte.
    vector = vector[:_SIGN_BITS]
    strong = np.zeros(len(vector), bool)
    strong[np.abs(vector).argsort()[len(vector) * 2 // 5 :]] = True
    wanted, counted = _as_words(np.array([vector > 0, strong]))
    distances = np.zeros(len(signs[0]), np.uint8)
    scratch = np.empty(min(len(distances), _SCAN_ITEMS), np.uint64)
    for start in range(0, len(distances), _SCAN_ITEMS):
        part = slice(start, start + _SCAN_ITEMS)
        total = distances[part]
        differing = scratch[: len(total)]
        for column, word, mask in zip(signs, wanted, counted, strict=True):
            np.bitwise_xor(column[part], word, out=differing)
            differing &= mask
            total += np.bitwise_count(differing)
    return distances


def _as_words(bits: Mask) -> NDArray[np.uint64]:
    fitted = np.zeros((len(bits), _SIGN_BITS), bool)
    fitted[:, : bits.shape[1]] = bits[:, :_SIGN_BITS]
    return np.packbits(fitted, axis=1).view("<u8")
