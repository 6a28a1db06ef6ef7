"""The files to write or remove, so that an archive or a remote holds what a library holds."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath

from expmem.archive.documents import dump_document
from expmem.model.record import RecordFile
from expmem.model.run import Run
from expmem.recall.forgotten import Forgotten
from expmem.transfer.contents import Contents, Line
from expmem.transfer.names import FORGOTTEN_FILE, STOPPED_FILE, is_portable
from expmem.transfer.report import TransferCounts

Change = tuple[str, bytes | None]  # a path within the library, and its bytes, or None to remove it


def document_changes(library: str, ours: Contents, theirs: Contents, sent: TransferCounts) -> Iterator[Change]:
    """Return the JSON files to write or remove.

    `ours` has taken in `theirs`. A file of theirs that we cannot read is left alone, unless it is forgotten.
    """
    yield from _removals(library, ours, theirs)
    for name, tombstone in ours.tombstones.items():
        if tombstone != theirs.tombstones.get(name):
            sent.forgotten += name not in theirs.tombstones
            yield f"archive/tombstones/{name}.json", dump_document(tombstone)
    for name, move in ours.moves.items():
        if move != theirs.moves.get(name):
            yield f"moves/{name}.json", dump_document(move)
    yield from ((path, dump_document(entry)) for path, entry in ours.imports.items() if path not in theirs.imports)

    taken = {path.casefold() for path in (*theirs.paths.values(), *theirs.unread)}
    blocked = theirs.unread_ids
    known: dict[str, RecordFile | Run] = {**theirs.records, **theirs.runs}
    items: list[RecordFile | Run] = [*ours.records.values(), *ours.runs.values()]
    for item in items:
        path = theirs.paths.get(item.id)
        if item.id in blocked or (item == known.get(item.id) and path not in theirs.redacted):
            continue
        if isinstance(item, RecordFile):
            sent.added += path is None
            sent.updated += path is not None
        yield path or _new_path(item, ours, taken), dump_document(item)


def line_changes(
    ours: Contents, theirs: Contents, forgotten: Forgotten, sent: TransferCounts, *, dialogue: bool
) -> Iterator[Change]:
    """Return the day files to write or remove.

    Without `dialogue` no turn is added, but those that are there still leave when they are forgotten.
    """
    for path in ours.lines.keys() | theirs.lines.keys():
        before = theirs.lines.get(path, {})
        after = ours.lines.get(path, {}) if dialogue or path == FORGOTTEN_FILE else {}
        after = {**before, **{key: line for key, line in after.items() if key not in before}}
        if path != FORGOTTEN_FILE:
            after = {key: line for key, line in after.items() if not line.is_barred(forgotten)}
            sent.turns += len(after.keys() - before.keys()) if path != STOPPED_FILE else 0
        if after.keys() != before.keys():
            yield path, _joined(after.values()) or None


def _removals(library: str, ours: Contents, theirs: Contents) -> Iterator[Change]:
    held = ours.records.keys() | ours.unread_ids
    gone = {name for name, move in ours.moves.items() if move.to != library and name not in held}
    gone.update(ours.tombstones)
    owners: Mapping[str, str | None] = {
        **{theirs.paths[name]: name for name in theirs.records},
        **{path: file.id for path, file in theirs.unread.items() if file.id in ours.tombstones},
    }
    return ((path, None) for path, name in owners.items() if name in gone)


def _new_path(item: RecordFile | Run, ours: Contents, taken: set[str]) -> str:
    """Choose a new file's path: the one that it has here, where every system can hold that."""
    path = ours.paths[item.id]
    if not is_portable(path) or path in ours.redacted:
        path = (
            f"archive/{item.kind}/{item.id}.json" if isinstance(item, RecordFile) else f"reflection-runs/{item.id}.json"
        )
    first, copy = PurePosixPath(path), 1
    while path.casefold() in taken:
        copy += 1
        path = str(first.with_stem(f"{first.stem}-{copy}"))
    taken.add(path.casefold())
    return path


def _joined(lines: Iterable[Line]) -> bytes:
    return b"".join(line.data + b"\n" for line in lines)
