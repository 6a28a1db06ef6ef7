"""The records that upkeep looks at, as the catalogue and the use counts know them. No file is opened for this."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass

import orjson

from expmem.archive.record_filter import RecordFilter
from expmem.archive.usage import cooled
from expmem.core.call import Call
from expmem.core.store import Library
from expmem.records.local_exceptions import exceptions_in

_DAY = 86_400
_VALUABLE = 7  # importance
_WARM = 1.0  # the heat of one fresh use


@dataclass(frozen=True, eq=False, slots=True)
class ReviewedRecord:
    library: Library
    row: sqlite3.Row
    id: str
    is_expired: bool
    heat: float
    idle_days: float  # since it was changed or used
    status: str  # in the workspace under review

    @property
    def stands(self) -> bool:
        """Whether a search can find it."""
        return self.status != "superseded" and not self.is_expired

    @property
    def is_verified(self) -> bool:
        return bool(self.row["status"] == "verified")

    @property
    def is_valuable(self) -> bool:
        return self.is_verified or self.row["importance"] >= _VALUABLE

    @property
    def is_global(self) -> bool:
        return self.row["workspaces"] == "[]" and not self.library.is_project

    def is_idle_for(self, days: float) -> bool:
        return self.idle_days >= days and self.heat < _WARM and not self.row["pinned"]

    def workspaces(self, call: Call) -> set[str]:
        """Return the record's workspace keys, and all of this workspace's if it belongs here."""
        keys = set(orjson.loads(self.row["workspaces"]))
        return keys.union(call.keys) if call.owns(self.library, keys) else keys


@dataclass(frozen=True)
class Finding:
    """An item before its records are read. Of two entries, the first is the likelier one to keep."""

    entries: tuple[ReviewedRecord, ...]
    reason: str
    may_both_hold: bool = False


def entries_in(call: Call, keys: Sequence[str] | None) -> list[ReviewedRecord]:
    """Return a workspace's records and the global ones, oldest first."""
    now = call.now.timestamp()
    entries = []
    libraries = call.libraries()
    exceptions = exceptions_in(call, keys)
    for library in libraries:
        uses = {use["id"]: use for use in library.usage.changed_since(0)}
        for row in library.archive.catalogue.select(RecordFilter(visible_from=keys), order="oldest"):
            use = uses.get(row["id"])
            heat = cooled(use["heat"], use["used"], now) if use else 0.0
            touched = max(row["updated"], use["used"]) if use and heat > 0 else row["updated"]
            is_expired = row["expires"] is not None and row["expires"] <= now
            status = "superseded" if row["id"] in exceptions else row["status"]
            entries.append(ReviewedRecord(library, row, row["id"], is_expired, heat, (now - touched) / _DAY, status))
    return sorted(entries, key=lambda entry: entry.row["created"])


def links_of(call: Call, link: str) -> list[tuple[str, str]]:
    """Return every link of one type, as its source and target."""
    return [pair for library in call.libraries() for pair in library.archive.catalogue.all_links(link)]
