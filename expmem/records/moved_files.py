"""Lets anchors follow renamed files.

No record is rewritten for that: on another branch, or in another checkout, the file may still have its old name.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from expmem.archive.anchors import files_to_follow
from expmem.archive.record_filter import RecordFilter
from expmem.core.call import Call
from expmem.disk.files import write_file
from expmem.errors import StoreError
from expmem.model.ids import text_hash
from expmem.model.record import Anchor, RecordFile

_RETRY_SECONDS = 600  # until a file that was not found is looked for again

# By old path: the new one, or when the search for it failed.
Known = dict[str, str | float]


def followed(call: Call, record: RecordFile) -> list[Anchor]:
    """Return the record's anchors with the paths that their files have in this checkout."""
    moved = moved_files(call, files_to_follow(record))
    return [anchor.changed(path=new) if (new := moved.get(anchor.path)) else anchor for anchor in record.anchors]


def anchored_files(call: Call, limit: int = -1) -> set[str]:
    return {path for library in call.libraries() for path in library.archive.catalogue.anchored_files(call.keys, limit)}


def moved_files(call: Call, paths: Iterable[str]) -> dict[str, str | None]:
    """Return those of the files that are gone, each with its new path if it has one."""
    root = call.workspace and call.workspace.root
    if not root or not (gone := [path for path in paths if not os.path.lexists(root / path)]):
        return {}
    file, now = (
        call.store.home / "cache" / "renames" / f"{text_hash(os.fsencode(root))[-16:]}.json",
        call.now.timestamp(),
    )
    known: Known = {}
    with suppress(OSError, ValueError, TypeError):
        known = dict(json.loads(file.read_bytes()))
    if not all(_is_settled(root, known.get(path), now) for path in gone):
        known = _search(call, root, known, gone)
        with suppress(StoreError):
            write_file(file, json.dumps(known).encode())
    return {path: new if isinstance(new := known[path], str) else None for path in gone}


def _is_settled(root: Path, entry: object, now: float) -> bool:
    if isinstance(entry, str):
        return os.path.isfile(root / entry)
    return isinstance(entry, float) and 0 <= now - entry < _RETRY_SECONDS


def _search(call: Call, root: Path, known: Known, asked: list[str]) -> Known:
    """Look for all of the workspace's missing files at once, since each search runs git."""
    from expmem.archive.renames import find_renames

    now = call.now.timestamp()
    gone = {path for path in (*asked, *anchored_files(call)) if not os.path.lexists(root / path)}
    settled = {path: known[path] for path in gone if _is_settled(root, known.get(path), now)}
    hashes: dict[str, set[str]] = defaultdict(set)
    for library in call.libraries():
        for record in library.archive.views(
            library.archive.catalogue.ids(RecordFilter(anchored_to=gone - settled.keys()))
        ):
            for anchor in record.anchors:
                hashes[anchor.path].add(anchor.sha256 or "")
    found = find_renames(root, {path: hashes[path] for path in gone - settled.keys()})
    return {path: found.get(path, now) for path in gone} | settled
