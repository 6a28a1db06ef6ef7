"""Read the JSON lines of a growing log, plain or zstd, from where the last reading stopped."""

import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import orjson

from expmem.recall.jsonl import stamp

# Pasted images make lines of several megabytes. Longer ones are skipped.
MAX_LINE_BYTES = 32 * 1024 * 1024
_BLOCK = 16 * 1024  # small, since a header is in the first lines
_HELD_BYTES = 4 * 1024 * 1024
# zstd expands its input up to 32,768 times, so this bounds the memory that one step can take.
_COMPRESSED_BLOCK = 1024
_SEAL_BYTES = 256

Event = dict[str, Any]


class LogFile:
    """A host's log. Iterate for the events after `offset`, which then tells where the next reading starts."""

    def __init__(self, path: Path, offset: int = 0) -> None:
        self.path = path
        self.offset = offset
        # What the reading had to leave out, beyond lines that are torn.
        self.faults: list[str] = []

    def __iter__(self) -> Iterator[Event]:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            lines = self._compressed_lines if self.path.suffix in (".zst", ".zstd") else self._plain_lines
            for line in lines(file):
                if event := parse_event(line):
                    yield event

    def exists(self) -> bool:
        return self.path.is_file()

    def stamp(self) -> str:
        """Return a value that changes with the log, or "" if there is no log."""
        return stamp(self.path)

    def written_at(self) -> float:
        return self.path.stat().st_mtime

    def skip_to_tail(self, size: int) -> bool:
        """Go on from about `size` bytes before the end. A compressed log cannot be entered in the middle."""
        self.offset = max(self.path.stat().st_size - size, 0)
        return not self.offset or self.path.suffix == ".jsonl"

    def seal(self) -> int:
        """Return a checksum of the bytes just before `offset`. It changes when the host cuts or rewrites the file."""
        with self.path.open("rb") as file:
            start = file.seek(max(0, self.offset - _SEAL_BYTES))
            return zlib.crc32(file.read(self.offset - start))

    def _plain_lines(self, file: BinaryIO) -> Iterator[bytes]:
        splitter = _Splitter(self.faults)
        while block := file.read(_BLOCK):
            yield from splitter.feed(block)
            self.offset = file.tell() - splitter.pending
        # A last line that does not parse is still being written, and is read again next time.
        if parse_event(last := splitter.rest()):
            self.offset = file.tell()
            yield last

    def _compressed_lines(self, file: BinaryIO) -> Iterator[bytes]:
        import zstandard

        splitter, decompressor = _Splitter(self.faults), zstandard.ZstdDecompressor()
        frame, output, unused = decompressor.decompressobj(), bytearray(), b""
        while block := unused or file.read(_COMPRESSED_BLOCK):
            try:
                output += frame.decompress(block)
            except zstandard.ZstdError:
                self.faults.append("its compression is damaged, so the rest of it was skipped")
                return
            unused = frame.unused_data if frame.eof else b""
            # A frame is held back until it is whole, unless it is a large file compressed in one piece.
            if frame.eof or len(output) > _HELD_BYTES:
                yield from splitter.feed(bytes(output))
                output.clear()
            if frame.eof:
                frame = decompressor.decompressobj()
                if not splitter.pending:
                    self.offset = file.tell() - len(unused)
        yield splitter.rest()


class _Splitter:
    """Cuts blocks into lines, and drops an oversized line without holding it."""

    def __init__(self, faults: list[str]) -> None:
        self.pending = 0
        self._faults = faults
        self._parts: list[bytes] = []

    def feed(self, block: bytes) -> Iterator[bytes]:
        *ends, start = block.split(b"\n")
        for end in ends:
            if self.pending or len(end) > MAX_LINE_BYTES:
                self._hold(end)
                if self.pending > MAX_LINE_BYTES:
                    self._faults.append(f"a line longer than the limit of {MAX_LINE_BYTES / 2**20:g} MB was skipped")
                yield self.rest()
                self.pending, self._parts = 0, []
            else:
                yield end
        if start:
            self._hold(start)

    def rest(self) -> bytes:
        return b"".join(self._parts)

    def _hold(self, part: bytes) -> None:
        self.pending += len(part)
        if self.pending > MAX_LINE_BYTES:
            self._parts.clear()
        else:
            self._parts.append(part)


def parse_event(line: bytes) -> Event | None:
    try:
        event = orjson.loads(line)
    except orjson.JSONDecodeError:
        # JavaScript hosts write half an emoji where they cut a string, which orjson refuses.
        try:
            event = orjson.loads(json.dumps(json.loads(line), ensure_ascii=False).encode(errors="replace"))
        except (ValueError, RecursionError):
            return None
    return event if isinstance(event, dict) else None
