"""Finding records by id, key or filter, and showing them as they stand here and now."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from expmem.archive.anchors import stale_paths
from expmem.archive.record_filter import RecordFilter
from expmem.core.call import AnyPath, Call
from expmem.core.store import Library
from expmem.disk.layout import SCRATCH
from expmem.disk.retry import retry_on_damaged_cache
from expmem.errors import InvalidInput, NotFound, StoreError
from expmem.model.record import Record
from expmem.records.local_exceptions import apply_exception, exceptions_in
from expmem.records.requests import Listing

UNTRUSTED = "from this project's own library, which you have not trusted"
SHORTEST_PREFIX = 4


def locate(call: Call, prefix: str, *, forgotten: bool = False) -> tuple[Library, str]:
    """Return the library and whole id of the one record whose id starts so."""
    if not isinstance(prefix, str) or not prefix.strip() or not prefix.isprintable():
        raise InvalidInput("id: give a record's id, or its start")
    prefix = prefix.strip()
    libraries = call.libraries()
    found = {record_id: library for library in reversed(libraries) for record_id in _matches(library, prefix)}
    if prefix in found:
        return found[prefix], prefix
    if len(found) > 1:
        raise InvalidInput(f"{prefix} is the start of several ids: give more of it")
    for record_id, library in found.items():
        return library, record_id
    for library in libraries:
        catalogue = library.archive.catalogue
        if len(prefix) >= SHORTEST_PREFIX and len(gone := catalogue.forgotten_starting_with(prefix)) == 1:
            if forgotten:
                return library, gone[0]
            raise NotFound(f"record {prefix} has been forgotten")
        for broken in catalogue.files_starting_with(prefix):
            raise InvalidInput(f"{library.paths.archive / broken['path']}: {broken['message']}")
    raise NotFound(f"no record {prefix[:80]!r}")


def _matches(library: Library, prefix: str) -> list[str]:
    catalogue = library.archive.catalogue
    return catalogue.starting_with(prefix) or catalogue.starting_with(prefix.lower())


@retry_on_damaged_cache
def get_record(call: Call, prefix: str) -> Record:
    return view(call, *locate(call, prefix))


@retry_on_damaged_cache
def fetch_record(call: Call, prefix: str) -> Record:
    """Return a record to a caller that will use it, which raises its heat."""
    library, record_id = locate(call, prefix)
    with suppress(StoreError):  # a count is not worth failing a read for
        library.usage.warm([record_id], call.now.timestamp())
    return view(call, library, record_id)


def view(call: Call, library: Library, record_id: str) -> Record:
    record = library.archive.view(record_id)
    if not record and library.archive.read(record_id):  # reading looks for a file that has just been moved
        record = library.archive.view(record_id)
    if record:
        exceptions = {} if record.workspaces else exceptions_in(call, call.keys, only=record_id)
        return apply_exception(present(call, library, record), exceptions)
    raise NotFound(f"no record {record_id}: its file has just been removed or broken")


def present(call: Call, library: Library, record: Record) -> Record:
    """Add what only this machine and this checkout can say about a record."""
    root = call.workspace.root if call.workspace else None
    if record.anchors and root and call.owns(library, record.workspaces):
        record.stale = stale_paths(root, record.anchors)
    if library.is_project:
        if record.verification and not call.store.bindings.was_verified_here(record.id, record.claim_sha256):
            record.verification.unchecked = True
        if not call.trusts(library):
            record.warnings.append(UNTRUSTED)
    return record


def is_visible(record: Record, keys: Sequence[str] | None) -> bool:
    return keys is None or not record.workspaces or not set(record.workspaces).isdisjoint(keys)


def record_filter(asked: Listing, keys: Sequence[str] | None) -> RecordFilter:
    return RecordFilter(
        visible_from=keys,
        kinds=asked.kinds,
        statuses=asked.statuses,
        tags=asked.tags,
        scope_prefix=asked.scope,
        subject=asked.subject or None,
    )


def list_matching(call: Call, asked: Listing, workspace: AnyPath | None = None) -> list[Record]:
    return list_records(call, record_filter(asked, call.keys_for(workspace)), asked.limit)


@retry_on_damaged_cache
def list_records(call: Call, wanted: RecordFilter, limit: int | None = None) -> list[Record]:
    """Return the records that pass the filter, newest first."""
    libraries = call.libraries()
    exceptions = exceptions_in(call, wanted.visible_from)
    wanted = wanted._replace(also_superseded=exceptions.keys())
    records = [
        apply_exception(present(call, library, record), exceptions)
        for library in libraries
        for record in library.archive.views(library.archive.catalogue.select(wanted, limit=limit or -1))
    ]
    return sorted(records, key=lambda record: record.created_at, reverse=True)[:limit]


@retry_on_damaged_cache
def warnings_of(call: Call, libraries: Sequence[Library] = ()) -> list[str]:
    """Return every file that cannot be used as it is, with the line or field at fault."""
    libraries = libraries or call.libraries()
    warnings = [str(problem) for library in libraries for problem in library.archive.problems()]
    warnings += call.store.bindings.warnings()
    if (
        libraries[0].paths.root != call.store.home
        and libraries[0].name != SCRATCH
        and not libraries[0].paths.root.exists()
    ):
        warnings.append(f"there is no library {libraries[0].name!r} yet")
    return warnings


@dataclass(frozen=True)
class KeyHistory:
    """The `current` record of a key, if one holds, and in `history` every record with that key, newest first."""

    current: Record | None
    history: list[Record]


def look_up(call: Call, key: str) -> KeyHistory:
    """Return a key's current value and its history. The current value counts as fetched."""
    history = list_records(call, RecordFilter(key=key.strip(), visible_from=call.keys))
    if not history:
        raise NotFound(f"no value for the key {key[:80]!r}")
    standing = [record for record in history if record.status != "superseded" and not record.is_expired(call.now)]
    libraries = {library.name: library for library in call.libraries()}
    current = min(
        standing,
        key=lambda record: _precedence(call, libraries[record.library or ""], bool(record.workspaces), record.status),
        default=None,
    )
    return KeyHistory(current and fetch_record(call, current.id), history)


def is_outranked(
    call: Call, libraries: Sequence[Library], library: Library, record: Record, keys: Sequence[str] | None
) -> bool:
    """Say whether another record is the current value of this record's key.

    Between libraries, the later of two equals.
    """
    if not record.key:
        return False
    own = _precedence(call, library, bool(record.workspaces), record.status)
    places = [*record.workspaces, *(keys or ())]
    same_key = RecordFilter(key=record.key, current=True, unexpired_at=call.now.timestamp(), visible_from=places)
    for other in libraries if keys == call.keys else [library]:  # a project's library speaks for this workspace alone
        for row in other.archive.catalogue.select(same_key):
            theirs = _precedence(call, other, row["workspaces"] != "[]", row["status"])
            is_later = other is not library and row["created"] > record.created_at.timestamp()
            if theirs < own or (theirs == own and is_later):
                return True
    return False


def _precedence(call: Call, library: Library, has_workspace: bool, status: str) -> tuple[bool, ...]:
    """Return a value's rank among those of its key.

    Lowest first: a workspace's value hides the global one, and a verified value stands against its challengers.
    """
    return not call.trusts(library), not (has_workspace or library.is_project), status != "verified"
