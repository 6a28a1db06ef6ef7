"""The rules for records that point at each other: superseding, conflicts and sources."""

from collections.abc import Iterable, Sequence

from expmem.archive.record_filter import RecordFilter
from expmem.core.call import Call
from expmem.core.store import Library
from expmem.errors import InvalidInput, NotFound, StoreError
from expmem.model.record import RecordFile
from expmem.model.text import one_line, shorten
from expmem.records.local_exceptions import exceptions_in, is_exception
from expmem.records.reading import locate

# These say what the user wants, which no tool's result and no file can show.
USERS_OWN_KINDS = ("habit", "convention")
_QUOTED_CHARS = 300


def read(library: Library, record_id: str) -> RecordFile:
    if record := library.archive.read(record_id):
        return record
    raise NotFound(f"no record {record_id}: its file has just been removed or broken")


def linked_ids(
    call: Call, library: Library, record_id: str, prefixes: Iterable[str], link: str, *, may_lead_back: bool = False
) -> list[str]:
    """Return the whole ids of the records to link to. They exist, lie in the same library and close no cycle.

    Only a project's exception to a global record leads into another library.
    """
    ids: dict[str, None] = {}
    for prefix in prefixes:
        found_in, target = locate(call, prefix)
        excepts = link == "supersedes" and library.is_project and not read(found_in, target).workspaces
        if found_in is not library and not excepts:
            raise InvalidInput(f"record {prefix} is in the library {found_in.name}: move one of the two first")
        acyclic = link != "conflicts" and not may_lead_back
        if target == record_id or (acyclic and library.archive.catalogue.reaches(target, record_id, link)):
            raise InvalidInput(f"a link to {prefix} would lead back to the same record")
        ids[target] = None
    return list(ids)


def is_vouched_for(record: RecordFile) -> bool:
    """Say whether the claim was verified, even if since disputed: disputing must not be a way round the protection."""
    return bool(record.verification and record.verification.claim_sha256 == record.claim_sha256)


def same_key(call: Call, library: Library, record: RecordFile) -> list[str]:
    """Return the other records that give this record's key a value in its workspace."""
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
    replaced, excepted, conflicting = [], [], []
    for target_id in dict.fromkeys(targets):
        found_in = library if library.archive.catalogue.row(target_id) else call.personal
        target = read(found_in, target_id)
        if is_vouched_for(target) and not _outweighs(record, target) and not target.is_expired(now):
            conflicting.append(target.id)
        elif is_exception(library, record, found_in, target):
            excepted.append(target)
        else:
            replaced.append(target)
    superseded = [target.id for target in (*replaced, *excepted)]
    record = record.changed(supersedes=list(dict.fromkeys([*record.supersedes, *superseded])))
    if conflicting:
        record = record.changed(
            status="disputed", conflicts_with=list(dict.fromkeys([*record.conflicts_with, *conflicting]))
        )
    warnings = [
        f"conflicts with the verified record {other[:8]}, which stands until one of them is settled"
        for other in conflicting
    ]
    warnings += [f"it replaces {old.short_id}, {quoted(old)}" for old in replaced]
    warnings += [f"it replaces the global {old.short_id} only in this workspace, {quoted(old)}" for old in excepted]
    return [record, *(target.revised(now, status="superseded") for target in replaced)], warnings


def quoted(record: RecordFile) -> str:
    return f'which said "{shorten(one_line(record.content), _QUOTED_CHARS)}"'


def undo_superseding(call: Call, library: Library, record: RecordFile) -> tuple[RecordFile, list[str]]:
    """Take the record out of the `supersedes` of those that hide it here. Returns it, still to be saved, and warnings.

    The caller holds the locks of all the call's libraries.
    """
    now = call.now

    def unlink(holder: Library, source: str) -> None:
        holder.archive.save([read(holder, source).without_superseding(record.id, now).changed(undone_at=now)])

    library.archive.write_status(record.id, now)
    links = library.archive.catalogue.links_to([record.id]).get(record.id, [])
    hiding = [source for link, source in links if link == "supersedes"]
    # Once a global record is back, the exceptions to it apply again. Undoing those is a second step.
    retired = bool(hiding) or read(library, record.id).status == "superseded"
    for source in hiding:
        unlink(library, source)
    while not retired and (exception := exceptions_in(call, call.keys, only=record.id).get(record.id)):
        if exception in hiding:
            raise StoreError(f"record {exception[:8]} has a second file that still supersedes it: see `expmem doctor`")
        for other in call.libraries():  # a move that was cut off leaves it in two
            if other.archive.catalogue.row(exception):
                unlink(other, exception)
        hiding.append(exception)
    restored = record.changed(status=record.restored_status, undone_at=now)
    return restored, [f"{source[:8]} no longer supersedes it" for source in hiding]


def _outweighs(record: RecordFile, vouched: RecordFile) -> bool:
    """Say whether a record is verified well enough to displace a verified one."""
    if record.own_status != "verified" or not record.verification:
        return False
    return vouched.kind not in USERS_OWN_KINDS or record.verification.method in ("user-direct", "user-confirmation")
