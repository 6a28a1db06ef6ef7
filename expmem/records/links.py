"""The rules for records that point at each other: superseding, conflicts and sources."""

from collections.abc import Iterable, Sequence

from expmem.archive.record_filter import RecordFilter
from expmem.core.call import Call
from expmem.core.store import Library
from expmem.errors import InvalidInput, NotFound
from expmem.model.record import RecordFile
from expmem.records.reading import locate


def read(library: Library, record_id: str) -> RecordFile:
    if record := library.archive.read(record_id):
        return record
    raise NotFound(f"no record {record_id}: its file has just been removed or broken")


def linked_ids(call: Call, library: Library, record_id: str, prefixes: Iterable[str], link: str) -> list[str]:
    """The whole ids of the records to link to. They exist, lie in the same library and close no cycle."""
    ids: dict[str, None] = {}
    for prefix in prefixes:
        found_in, target = locate(call, prefix)
        if found_in is not library:
            raise InvalidInput(f"record {prefix} is in the library {found_in.name}: move one of the two first")
        if target == record_id or (link != "conflicts" and library.archive.catalogue.reaches(target, record_id, link)):
            raise InvalidInput(f"a link to {prefix} would lead back to the same record")
        ids[target] = None
    return list(ids)


def is_vouched_for(record: RecordFile) -> bool:
    """Verified, even if since disputed: disputing must not be a way round the protection."""
    return bool(record.verification and record.verification.claim_sha256 == record.claim_sha256)


def same_key(call: Call, library: Library, record: RecordFile) -> list[str]:
    """The other records that give this record's key a value in its workspace."""
    if not record.key:
        return []
    here = not set(record.workspaces).isdisjoint(call.keys)
    places = [*record.workspaces, *(call.keys if here else ())]
    ids = library.archive.catalogue.ids(RecordFilter(key=record.key, current=True, belonging_to=places))
    return [other for other in ids if other != record.id]


def take_over(
    call: Call, library: Library, record: RecordFile, targets: Sequence[str]
) -> tuple[list[RecordFile], list[str]]:
    """Let the record supersede the targets. Returns the records to save, in order, and warnings.

    The record comes first: its file alone makes the targets superseded, so a crash after it changes nothing.
    """
    now = call.now
    replaced, rivals = [], []
    for target in (read(library, target) for target in dict.fromkeys(targets)):
        if is_vouched_for(target) and record.own_status != "verified" and not target.is_expired(now):
            rivals.append(target.id)
        else:
            replaced.append(target)
    record = record.changed(supersedes=list(dict.fromkeys([*record.supersedes, *(target.id for target in replaced)])))
    if rivals:
        record = record.changed(
            status="disputed", conflicts_with=list(dict.fromkeys([*record.conflicts_with, *rivals]))
        )
    warnings = [
        f"conflicts with the verified record {rival[:8]}, which stands until one of them is settled" for rival in rivals
    ]
    return [record, *(target.revised(now, status="superseded") for target in replaced)], warnings
