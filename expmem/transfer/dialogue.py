"""Merges day files, forgotten.jsonl and stopped.jsonl, line by line."""

from collections.abc import Collection, Mapping

from expmem.core.store import Library
from expmem.disk.files import store_errors
from expmem.errors import StoreError
from expmem.recall.jsonl import append_lines, too_large
from expmem.transfer.contents import Contents, ContentsParser, Line
from expmem.transfer.names import FORGOTTEN_FILE, STOPPED_FILE


def take_forgotten(library: Library, contents: Contents, reader: ContentsParser) -> None:
    """Take in forgotten.jsonl. This comes before any library's turns, since the default library's binds the others."""
    if lines := contents.lines.get(FORGOTTEN_FILE):
        _append(library, FORGOTTEN_FILE, lines, reader)


def take_turns(library: Library, contents: Contents, reader: ContentsParser, seen: Collection[str] = ()) -> int:
    """Add the turns that are new, and count them. Those `seen` before are not taken again."""
    count = 0
    for path, lines in contents.lines.items():
        storage = library.recall.storage
        if path == STOPPED_FILE:
            _append(library, path, lines, reader)
        elif path != FORGOTTEN_FILE and path >= f"recall/{storage.first_kept_day().isoformat()}":
            with storage.lock.held():
                forgotten = storage.forgotten()
                new = {key: line for key, line in lines.items() if key not in seen and not line.is_barred(forgotten)}
                count += _append(library, path, new, reader) if new else 0
    return count


def settle(library: Library) -> None:
    """Index what has arrived, and erase the conversations that are now forgotten."""
    library.recall.storage.sync()
    library.index.purge()


def turn_keys(contents: Contents) -> list[str]:
    return [key for path, lines in contents.lines.items() if path != FORGOTTEN_FILE for key in lines]


def _append(library: Library, path: str, lines: Mapping[str, Line], reader: ContentsParser) -> int:
    file = library.paths.root / path
    if refusal := too_large(file):
        raise StoreError(refusal)
    with library.recall.storage.lock.held():
        with store_errors("read", file):
            data = file.read_bytes() if file.exists() else b""
        (here,) = reader.read("this store", {path: data}).values()
        if new := [line.data for key, line in lines.items() if key not in here.lines[path]]:
            append_lines(file, new)
    return len(new)
