"""Records that were written apart can contradict each other once they meet in one library. This makes it visible."""

from collections import defaultdict
from datetime import datetime

from expmem.archive.archive import Archive
from expmem.archive.record_filter import RecordFilter
from expmem.model.record import RecordFile, fingerprint


def raise_conflicts(archive: Archive, now: datetime) -> list[str]:
    """Dispute the records that contradict each other, and return their ids."""
    with archive.writing():
        return [*_dispute_cycles(archive, now), *_dispute_second_values(archive, now)]


def _dispute_cycles(archive: Archive, now: datetime) -> list[str]:
    """Dispute records that supersede each other in a cycle, since they would all be hidden."""
    catalogue = archive.catalogue
    cycle: dict[str, list[str]] = defaultdict(list)
    for source, target in catalogue.links_from_superseded():
        if catalogue.reaches(target, source, "supersedes"):
            cycle[source].append(target)
    records = list(filter(None, map(archive.read, cycle)))
    # The status first: while the links stand, a repetition still finds the circle.
    disputed = [_disputed(record, cycle[record.id], now) for record in records]
    archive.save(disputed)
    archive.save(
        [one.changed(supersedes=[old for old in one.supersedes if old not in cycle[one.id]]) for one in disputed]
    )
    return [record.id for record in records]


def _dispute_second_values(archive: Archive, now: datetime) -> list[str]:
    holders: dict[str, list[str]] = defaultdict(list)
    keyed = RecordFilter(has_key=True, current=True, unexpired_at=now.timestamp())
    # The same order on every machine: a verified value stands, and else the oldest.
    for row in archive.catalogue.select(keyed, columns=["id", "key"], order="verified, then oldest"):
        holders[row["key"]].append(row["id"])
    disputed = []
    for ids in holders.values():
        standing: list[RecordFile] = []
        for record in filter(None, map(archive.read, ids if len(ids) > 1 else ())):
            unmet = [one for one in standing if _share_a_workspace(one, record) and not _in_conflict(one, record)]
            if any(_repeats(record, one) for one in unmet):
                archive.retire(record.id, now)
                continue
            if unmet:
                record = _disputed(record, [one.id for one in unmet], now)
                archive.save([record])
                disputed.append(record.id)
            standing.append(record)
    return disputed


def _disputed(record: RecordFile, conflicting: list[str], now: datetime) -> RecordFile:
    return record.revised(
        now, status="disputed", conflicts_with=list(dict.fromkeys(record.conflicts_with + conflicting))
    )


def _share_a_workspace(one: RecordFile, other: RecordFile) -> bool:
    return one.workspaces == other.workspaces or not set(one.workspaces).isdisjoint(other.workspaces)


def _in_conflict(one: RecordFile, other: RecordFile) -> bool:
    return one.id in other.conflicts_with or other.id in one.conflicts_with


def _repeats(record: RecordFile, earlier: RecordFile) -> bool:
    """Say whether both records set the same value, which is no conflict."""
    return fingerprint(record.content) == fingerprint(earlier.content)
