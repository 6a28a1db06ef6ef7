"""A workspace's record that supersedes a global one is an exception: the global record still holds everywhere else.

Only the exception's file says so, in `supersedes`. The exception may lie in the project's own library.
"""

from collections.abc import Mapping, Sequence

from expmem.archive.catalogue import Catalogue
from expmem.archive.record_filter import RecordFilter
from expmem.core.call import Call
from expmem.core.store import Library
from expmem.model.record import Record, RecordFile


def is_exception(library: Library, record: RecordFile, old_library: Library, old: RecordFile) -> bool:
    """Say whether the record would supersede the old one in its own workspace only."""
    return bool(record.workspaces or library.is_project) and not (old.workspaces or old_library.is_project)


def exceptions_in(call: Call, keys: Sequence[str] | None, only: str | None = None) -> dict[str, str]:
    """Return the ids of the global records that do not hold in a workspace, each with the id of its exception.

    With `only`, just that record is looked at. A view of all workspaces, which None stands for, has no exceptions.
    """
    if not keys:
        return {}
    found = {}
    for library in filter(None, (call.personal, call.project)):
        if library.is_project and not (tuple(keys) == call.keys and call.trusts(library)):
            continue
        catalogue = library.archive.catalogue
        for source, target in catalogue.links_out_of(() if library.is_project else keys, only):
            if _is_in_force(catalogue, source, call.now.timestamp()):
                found[target] = source
    return found


def apply_exception(record: Record, exceptions: Mapping[str, str]) -> Record:
    """Show the record as superseded if it is one of those that do not hold here."""
    if record.id in exceptions and not record.superseded_by:
        record.status, record.superseded_by, record.conflicts_with = "superseded", exceptions[record.id], []
    return record


def _is_in_force(catalogue: Catalogue, exception: str, now: float) -> bool:
    """Say whether the exception stands, or a record that has taken its place."""
    line = [exception]
    for record_id in line:
        line += [later for later in catalogue.linking_to(record_id, "supersedes") if later not in line]
    return bool(catalogue.count(RecordFilter(ids=line, current=True, unexpired_at=now)))
