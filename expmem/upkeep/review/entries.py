"""The records that upkeep looks at, as the catalogue and the use counts know them. No file is opened for this."""

import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import orjson

from expmem.archive.record_filter import VALUABLE, RecordFilter
from expmem.archive.usage import cooled
from expmem.core.call import Call
from expmem.core.store import Library
from expmem.records.local_exceptions import exceptions_in

_DAY = 86_400
_WARM = 1.0  # the heat of one fresh use
_ALL = RecordFilter()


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
        return self.is_verified or self.row["importance"] >= VALUABLE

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


class Entries:
    """A workspace's records and the global ones. With no `keys`, those of all workspaces."""

    def __init__(self, call: Call, keys: Sequence[str] | None) -> None:
        self.call, self.now = call, call.now.timestamp()
        self.libraries = call.libraries()
        self.keys = keys
        self._exceptions = exceptions_in(call, keys)
        self._uses = {one: {use["id"]: use for use in one.usage.changed_since(0)} for one in self.libraries}

    def matching(self, wanted: RecordFilter = _ALL) -> list[ReviewedRecord]:
        """Return them oldest first."""
        wanted = wanted._replace(visible_from=self.keys)
        entries = [
            self._entry(library, row)
            for library in self.libraries
            for row in library.archive.catalogue.select(wanted, order="any")
        ]
        return sorted(entries, key=lambda entry: (entry.row["created"], entry.row["n"]))

    def idle_valuables(
        self, library: Library, days: float, besides: Collection[str], limit: int
    ) -> tuple[int, list[ReviewedRecord]]:
        """Count the valuable records that have long been unused, and return the weightiest. Most records may be such.

        Heat below 0 means that a person has chosen to let one fade.
        """
        since = self.now - days * _DAY
        heats = ((use, cooled(use["heat"], use["used"], self.now)) for use in self._uses[library].values())
        used = [use["id"] for use, heat in heats if heat < 0 or heat >= _WARM or (heat > 0 and use["used"] > since)]
        wanted = RecordFilter(
            visible_from=self.keys,
            current=True,
            unexpired_at=self.now,
            pinned=False,
            valuable=True,
            updated_until=since,
            except_ids=[*besides, *used, *self._exceptions],
        )
        catalogue = library.archive.catalogue
        rows = catalogue.select(wanted, order="most important, then oldest", limit=limit) if limit else []
        total = len(rows) if len(rows) < limit else catalogue.count(wanted)
        return total, [self._entry(library, row) for row in rows]

    def _entry(self, library: Library, row: sqlite3.Row) -> ReviewedRecord:
        use = self._uses[library].get(row["id"])
        heat = cooled(use["heat"], use["used"], self.now) if use else 0.0
        touched = max(row["updated"], use["used"]) if use and heat > 0 else row["updated"]
        is_expired = row["expires"] is not None and row["expires"] <= self.now
        status = "superseded" if row["id"] in self._exceptions else row["status"]
        return ReviewedRecord(library, row, row["id"], is_expired, heat, (self.now - touched) / _DAY, status)


def links_of(call: Call, link: str) -> list[tuple[str, str]]:
    """Return every link of one type, as its source and target."""
    return [pair for library in call.libraries() for pair in library.archive.catalogue.all_links(link)]
