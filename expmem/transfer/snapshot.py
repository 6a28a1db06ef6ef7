"""Reads libraries as they are at one moment, while other processes write."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, suppress

from expmem.archive.documents import complete_record, dump_document, parse_document
from expmem.core.store import Library, writing_to
from expmem.disk.files import scan_json, store_errors
from expmem.errors import InvalidInput
from expmem.transfer.contents import Contents, ContentsParser
from expmem.transfer.names import prefix_of, role_of, size_limit

_FOLDERS = ("archive", "reflection-runs", "moves", "imports")


def take_snapshot(
    libraries: Sequence[Library], reader: ContentsParser, dialogue: Collection[str]
) -> dict[str, Contents]:
    """Read the libraries.

    `dialogue` names the libraries whose recall/ is read too. The locks are held for reading, not for parsing.
    """
    files: dict[str, bytes] = {}
    too_large: list[tuple[str, str]] = []
    talking = [library for library in libraries if library.name in dialogue and library.paths.recall.is_dir()]
    with writing_to(libraries), ExitStack() as locks:
        for library in sorted(talking, key=lambda library: library.name):
            locks.enter_context(library.recall.storage.lock.held())
        for library in libraries:
            for path in _paths(library, library in talking):
                if (data := _read(library, path)) is not None:
                    files[prefix_of(library.name) + path] = data
                elif (library.paths.root / path).exists():
                    too_large.append((library.name, f"{library.paths.root / path} is too large, and was left out"))
    snapshot = {library.name: Contents() for library in libraries} | reader.read("this store", files)
    for name, warning in too_large:
        snapshot[name].warnings.append(warning)
    for library in libraries:
        _drop_forgotten(library, snapshot[library.name])
    return snapshot


def _paths(library: Library, dialogue: bool) -> Iterator[str]:
    root = library.paths.root
    paths = [f"{folder}/{path}" for folder in _FOLDERS for path in scan_json(root / folder)]
    paths += [f"recall/{file.name}" for file in library.paths.recall.glob("*.jsonl") if dialogue and file.is_file()]
    return filter(role_of, paths)


def _read(library: Library, path: str) -> bytes | None:
    full = library.paths.root / path
    with store_errors("read", full), suppress(FileNotFoundError), open(full, "rb") as file:
        stat = os.fstat(file.fileno())
        if stat.st_size > size_limit(path):
            return None
        data = file.read()
        if b'"createdAt"' not in data and role_of(path) == "record":
            with suppress(InvalidInput):  # added by hand: its time is that of its file, which does not travel
                return dump_document(complete_record(parse_document(data), path.partition("/")[2], stat.st_mtime))
        return data
    return None


def _drop_forgotten(library: Library, contents: Contents) -> None:
    """Leave out the text that an interrupted forgetting has left behind, which must not spread."""
    forgotten_ids = contents.tombstones
    contents.records = {name: record for name, record in contents.records.items() if name not in forgotten_ids}
    contents.unread = {path: file for path, file in contents.unread.items() if file.id not in forgotten_ids}
    for path, lines in contents.lines.items():
        if role_of(path) == "day":
            forgotten = library.recall.storage.forgotten()
            contents.lines[path] = {key: line for key, line in lines.items() if not line.is_barred(forgotten)}
