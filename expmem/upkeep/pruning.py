"""Forgets what has expired, and on request what has long been idle."""

from collections.abc import Collection, Sequence

from pydantic import Field

from expmem.core.call import Call
from expmem.core.store import Library
from expmem.disk.retry import retry_on_damaged_cache
from expmem.model.base import Request
from expmem.model.record import Record
from expmem.records import forgetting, links
from expmem.records.reading import present
from expmem.upkeep.review.entries import Entries, links_of


class _PruneRequest(Request):
    idle_days: float | None = Field(None, ge=1, le=36_500)
    ids: list[str] = Field(default_factory=list)


@retry_on_damaged_cache
def prunable(call: Call, idle_days: float | None, keys: Sequence[str] | None) -> list[Record]:
    """Return the records that may be pruned, oldest first. None is pinned, or has been verified."""
    idle_days = _PruneRequest.parse({"idle_days": idle_days}).idle_days
    cited = {target for _, target in links_of(call, "source")}
    records = []
    for entry in Entries(call, keys).matching():
        # Use is counted per machine, so it says nothing about a library that a team shares.
        kept = (
            entry.is_valuable
            or entry.row["binding"] > 1
            or entry.id in cited
            or entry.row["key"]
            or entry.library.is_project
        )
        if entry.is_expired or (idle_days and not kept and entry.is_idle_for(idle_days)):
            record = entry.library.archive.view(entry.row)
            if record and not record.pinned and not links.is_vouched_for(record):
                records.append(present(call, entry.library, record))
    return records


@retry_on_damaged_cache
def prune(call: Call, ids: Collection[str], idle_days: float | None) -> list[str]:
    """Forget those of these that are still prunable: the user took time to answer, and one may be pinned by now."""
    wanted = set(_PruneRequest.parse({"ids": ids, "idle_days": idle_days}).ids)
    pruned = []
    for library in call.libraries():
        left = _left_behind(library)
        if not left and not any(map(library.archive.catalogue.row, wanted)):
            continue
        with library.archive.writing():
            due = [r.id for r in prunable(call, idle_days, None) if r.id in wanted and r.library == library.name]
            forgetting.erase_from_files(call, library, [*due, *left], "user-request")
        forgetting.erase_from_caches(call, library)
        pruned += due
    return pruned


def _left_behind(library: Library) -> list[str]:
    """Return the records whose forgetting stopped after the tombstone. A file put back since is the user's doing."""
    rows = library.archive.catalogue.files_with_tombstones()
    return [record_id for record_id, file, tombstone in rows if _changed_at(file) <= _changed_at(tombstone)]


def _changed_at(stamp: str) -> int:
    return int(stamp.split(":")[1])
