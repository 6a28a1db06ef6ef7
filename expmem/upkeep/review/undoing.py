"""Takes back a choice made at a review, by putting the records that it touched back as they were."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from expmem.core.call import Call
from expmem.core.store import writing_to
from expmem.disk.layout import LibraryPaths
from expmem.errors import EditConflict
from expmem.model.record import RecordFile
from expmem.records import links
from expmem.records.reading import locate


class Change(NamedTuple):
    library: LibraryPaths
    before: RecordFile
    after: RecordFile
    use: sqlite3.Row | None  # its heat before


@contextmanager
def noting_changes(call: Call, ids: Sequence[str]) -> Iterator[list[Change]]:
    """Put around a choice about these records. The list is filled when it ends."""
    changes: list[Change] = []
    with writing_to(call.libraries()):
        named = [locate(call, name) for name in ids]
        # The record that wins supersedes every other value of its key.
        rivals = [(own, name) for own, one in named for name in links.same_key(call, own, links.read(own, one))]
        before = [
            (library, links.read(library, name), library.usage.of_records([name]).get(name))
            for library, name in dict.fromkeys([*named, *rivals])
        ]
        yield changes
        changes += [Change(library.paths, old, links.read(library, old.id), use) for library, old, use in before]


def undo(call: Call, changes: Sequence[Change]) -> None:
    libraries = [call.store.library_at(change.library) for change in changes]
    with writing_to(libraries):
        for library, change in zip(libraries, changes, strict=True):
            if _undated(links.read(library, change.after.id)) != _undated(change.after):
                raise EditConflict(f"record {change.after.short_id} has changed since you read it")
        for library, (_, before, after, use) in zip(libraries, changes, strict=True):
            if (before.status, before.supersedes) != (after.status, after.supersedes):
                # Without the mark, a machine that has seen the choice would bring it back at the next sync.
                library.archive.save([before.revised(call.now, undone_at=call.now)])
            elif before != after:
                library.archive.save([before])
            library.usage.put_back(before.id, use)


def _undated(record: RecordFile) -> RecordFile:
    """Leave out what undoing a later choice has changed, so that the one before it can be undone too."""
    return record.changed(updated_at=record.created_at, undone_at=None)
