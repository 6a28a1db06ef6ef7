"""Moves records between libraries, ids and all. A move that was cut off can be repeated."""

from collections.abc import Sequence
from datetime import timedelta

from expmem.archive.moves import Move, read_moves, write_move
from expmem.core.call import Call
from expmem.core.store import Library, writing_to
from expmem.disk.retry import retry_on_damaged_cache
from expmem.errors import InvalidInput, NotFound
from expmem.model.merging import merge_records, text_marks
from expmem.model.record import Record, RecordFile
from expmem.records import links
from expmem.records.conflicts import raise_conflicts
from expmem.records.evidence import fit_for
from expmem.records.reading import is_visible, locate, view


@retry_on_damaged_cache
def move_records(call: Call, prefixes: Sequence[str], target: Library) -> list[Record]:
    sources = [library for library in call.libraries() if library is not target]
    ids = list(dict.fromkeys(_whole_id(call, prefix, target) for prefix in prefixes))
    with writing_to([*sources, target]):
        leaving = {source: _with_superseded(source, ids) for source in sources}
        arriving = {
            source: [_fitted(call, source, record_id, target) for record_id in leaving[source]] for source in sources
        }
        for source, records in arriving.items():
            for old in {old for record in records for old in record.supersedes}.difference(leaving[source]):
                source.archive.write_status(old, call.now)
            _carry(call, source, records, target)
        raise_conflicts(target.archive, call.now)
        for source in sources:
            # The oldest first, so that a repetition finds the rest through the records that were named.
            for record_id in reversed(leaving[source]):
                source.archive.remove_files(record_id)
    for source in sources:
        source.erase_moved_records()
    moved = dict.fromkeys([*ids, *(record_id for gone in leaving.values() for record_id in gone)])
    return [view(call, target, record_id) for record_id in moved]


def _whole_id(call: Call, prefix: str, target: Library) -> str:
    try:
        return locate(call, prefix)[1]
    except NotFound as missing:
        try:  # it has arrived already
            return locate(call.at(library_name=target.name), prefix)[1]
        except NotFound:
            raise NotFound(f"{missing} in the library {call.chosen_name}: name its own with --library") from None


def _with_superseded(library: Library, ids: Sequence[str]) -> list[str]:
    """Return the ids with those of the records that they replaced, so that a key keeps its history.

    A global record to which one of them is an exception stays, since other workspaces need it.
    """
    catalogue = library.archive.catalogue
    found = [record_id for record_id in ids if catalogue.row(record_id)]
    for record_id in found:
        replaced = catalogue.links_to(catalogue.linked_from(record_id, "supersedes"))
        found += [
            old
            for old, leading in replaced.items()
            if ("supersedes", record_id) in leading and old not in found and catalogue.row(old)
        ]
    return found


def _fitted(call: Call, source: Library, record_id: str, target: Library) -> RecordFile:
    """Return the record as the other library must hold it."""
    record, shown = links.read(source, record_id), view(call, source, record_id)
    row = source.archive.catalogue.row(record_id)  # its status there takes no account of exceptions
    if target.archive.catalogue.is_forgotten(record_id):
        raise InvalidInput(f"record {record.short_id} has been forgotten in the library {target.name}")
    if target.is_project and not is_visible(shown, call.keys):
        raise InvalidInput(f"record {record.short_id} belongs to another workspace than this project")
    workspaces = [] if target.is_project else list(call.keys[:1]) if source.is_project else record.workspaces
    record = record.changed(
        workspaces=workspaces,
        evidence=fit_for(target, record.evidence),
        verification=shown.verification,  # one that came with a clone stays unchecked
        status=row["status"] if row and "superseded" in (row["status"], record.status) else record.status,
    )
    there = target.archive.read(record_id)
    return merge_records(record, there).record if there else record


def _carry(call: Call, source: Library, records: Sequence[RecordFile], target: Library) -> None:
    # A project's library travels by the project's own git, which needs no note.
    noting = [library for library in (target, source) if not library.is_project]
    earlier = [read_moves(library.paths) for library in noting]
    now = call.now
    target.archive.save(records)
    for record in records:
        # Later than every move before it, even if the clock has jumped back.
        after = [moves[record.id].moved_at + timedelta(microseconds=1) for moves in earlier if record.id in moves]
        move = Move(id=record.id, to=target.name, moved_at=max([now, *after]), texts=text_marks(record))
        for library in noting:
            write_move(library.paths, move)
        if target.is_project and record.verification and not record.verification.unchecked:
            call.store.bindings.note_verified(record.id, record.claim_sha256)
        second = now.timestamp()
        if heat := source.usage.heat(record.id, second) - target.usage.heat(record.id, second):
            target.usage.warm([record.id], second, by=heat)
