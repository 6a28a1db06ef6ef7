"""The reader for each host."""

from collections.abc import Iterator
from pathlib import Path

from expmem.recall.claude import ClaudeReader
from expmem.recall.codex import CodexReader
from expmem.recall.dsh import DshReader
from expmem.recall.log_file import LogFile
from expmem.recall.reader import Compaction, Header, Message, Reader, ReaderState

READERS: dict[str, type[Reader]] = {reader.host: reader for reader in (ClaudeReader, CodexReader, DshReader)}


def read_whole(host: str, path: Path, header: Header) -> Iterator[Message | Compaction]:
    reader = READERS[host](path, header, ReaderState())
    for event in LogFile(path):
        yield from reader.read(event)
