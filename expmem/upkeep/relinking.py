"""Gives the records of a workspace that is gone to one that is here, and joins a fork to its source."""

import os
from collections import Counter
from typing import Literal

from expmem.archive.record_filter import RecordFilter
from expmem.core.call import Call
from expmem.errors import InvalidInput, NotFound


def unreachable_workspaces(call: Call) -> dict[str, int]:
    """Return the keys that no known folder of this machine answers to, with the number of their records."""
    workspaces = call.store.workspaces
    answered = {key for workspace in workspaces.known() for key in workspace.keys}.union(call.keys)
    archive = call.personal.archive
    archive.refresh()
    counts: Counter[str] = Counter()
    for keys, count in archive.catalogue.counts_by_workspaces():
        if not any(key in answered or (key.startswith("path:") and os.path.isdir(key[5:])) for key in keys):
            counts.update(dict.fromkeys(keys, count))
    return dict(counts.most_common())


def join_or_part(call: Call, other: str, *, dry_run: bool = False) -> Literal["joined", "parted"] | None:
    """Make one workspace of this and another checkout of the same history. Naming this one itself parts it again.

    Return None if `other` is neither, and so is for `relink`.
    """
    checkouts, place = call.store.workspaces.checkouts, call.store.workspaces.resolve(other)
    if not call.workspace or not place.root:
        return None
    key = call.workspace.key
    if place.key == key and checkouts.is_joined(key):
        if not dry_run:
            checkouts.part(key)
        return "parted"
    if place.key != key and checkouts.share_history(key, place.key):
        if not dry_run:
            checkouts.join(key, place.key)
        return "joined"
    return None


def records_of(call: Call, workspace: str) -> list[str]:
    """Return the ids of the records under a workspace's main key."""
    archive = call.personal.archive
    archive.refresh()
    return archive.catalogue.ids(RecordFilter(belonging_to=[call.store.workspaces.resolve(workspace).key]))


def relink(call: Call, old: str, *, dry_run: bool = False) -> list[str]:
    """Move the records, runs and conversations of `old`, a key or a former folder, to the call's workspace."""
    if not call.workspace:
        raise InvalidInput("relink needs the workspace that takes the records")
    library, new = call.personal, call.workspace.key
    archive = library.archive
    old_keys = {old, *call.store.workspaces.checkouts.unshared(call.store.workspaces.resolve(old).keys)} - {new}

    def moved(keys: list[str]) -> list[str]:
        return list(dict.fromkeys(new if key in old_keys else key for key in keys))

    with archive.writing():
        ids = archive.catalogue.ids(RecordFilter(belonging_to=list(old_keys))) if old_keys else []
        conversations = 0
        if not dry_run:
            for run in library.runs.all():
                if old_keys.intersection(run.workspaces):
                    library.runs.save(run.changed(workspaces=moved(run.workspaces)))
            records = filter(None, map(archive.read, ids))
            archive.save([record.changed(workspaces=moved(record.workspaces)) for record in records])
    if not dry_run:
        conversations = sum(library.recall.relink(key, new) for key in old_keys)
    if not ids and not conversations:
        raise NotFound(f"no record belongs to {old}: `expmem relink` lists the workspaces that are gone")
    return ids
