"""The reader for each host."""

from collections.abc import Iterator
from pathlib import Path

from expmem.hosts.claude.log_reader import ClaudeReader
from expmem.hosts.codex.log_reader import CodexReader
from expmem.hosts.dsh.log_reader import DshReader
from expmem.recall.log_file import LogFile
from expmem.recall.log_reader import Compaction, Header, LogReader, Message, ReaderState

READERS: dict[str, type[LogReader]] = {reader.host: reader for reader in (ClaudeReader, CodexReader, DshReader)}


def read_whole(host: str, path: Path, header: Header) -> Iterator[Message | Compaction]:
    reader = READERS[host](path, header, ReaderState())
    for event in LogFile(path):
        yield from reader.read(event)
