"""Changes a record's text or labels. The earlier text is kept."""

from typing import Any

from expmem.archive.anchors import file_hash, make_anchor
from expmem.core.call import Call
from expmem.core.store import Library
from expmem.disk.retry import retry_on_damaged_cache
from expmem.errors import EditConflict, InvalidInput
from expmem.model.record import Anchor, Provenance, Record, RecordFile, title_of
from expmem.records import links
from expmem.records.evidence import check_evidence, fit_for, merged, with_conversation
from expmem.records.reading import locate, view
from expmem.records.requests import RecordChange


@retry_on_damaged_cache
def update_record(call: Call, prefix: str, fields: dict[str, Any], *, expected: Record | None = None) -> Record:
    """Change a record. With `expected`, the record as the caller read it, an edit made meanwhile is not overwritten."""
    asked, warnings = RecordChange.cleaned(fields)
    library, record_id = locate(call, prefix)
    evidence = check_evidence(call, asked.evidence or [])
    now = call.now
    with library.archive.writing():
        before = links.read(library, record_id)
        if expected and _editable(expected) != _editable(before):
            raise EditConflict(f"record {before.short_id} has changed since you read it")
        if call.by_tool and (status := view(call, library, record_id).status) != "candidate":
            raise InvalidInput(f"record {before.short_id} is {status}, and tools edit candidates only: write a new one")
        changes = asked.plain_fields(now)
        if asked.title == "" or (asked.title is None and not before.has_own_title):
            changes["title"] = title_of(asked.content or before.content)
        if asked.paths is not None:
            root = call.workspace.root if call.workspace and call.owns(library, before.workspaces) else None
            changes["anchors"] = [make_anchor(root, path) for path in dict.fromkeys(asked.paths)]
        if asked.reflection:
            changes["reflection"] = checked_reflection(call, library, before, asked.reflection)
        changes["evidence"] = merged(before.evidence, fit_for(library, evidence))
        changed = before.changed(**changes) != before
        if changed:
            changes["evidence"] = with_conversation(call, changes["evidence"])
            after = before.revised(now, **changes)
            same_key = links.same_key(call, library, after) if after.key != before.key else []
            records, conflicts = links.take_over(call, library, after, same_key)
            library.archive.save(records)
            warnings += conflicts
    call.note_seen("saved", [record_id])
    record = view(call, library, record_id)
    record.outcome = "updated" if changed else "existing"
    record.warnings += warnings + (still_stale(record) if asked.content is not None else [])
    return record


@retry_on_damaged_cache
def confirm_record(call: Call, prefix: str) -> Record:
    """Note that a record still holds: tie it to its files as they are now, and stop its fading."""
    library, record_id = locate(call, prefix)
    with library.archive.writing():
        before = links.read(library, record_id)
        if before.anchors and not call.owns(library, before.workspaces):
            raise InvalidInput(f"record {before.short_id} is anchored to files of another workspace: confirm it there")
        after = before.changed(anchors=renewed_anchors(call, library, before), retracted_at=None)
        if after != before:
            library.archive.save([after.revised(call.now)])
    library.usage.warm([record_id], call.now.timestamp())
    record = view(call, library, record_id)
    record.warnings += dropped_anchors(before.anchors, after.anchors)
    return record


def dropped_anchors(before: list[Anchor], after: list[Anchor]) -> list[str]:
    """Return a warning for each anchor that a renewal dropped."""
    kept = {anchor.path for anchor in after}
    return [f"{old.path} is gone: its anchor was dropped" for old in before if old.path not in kept]


def still_stale(record: Record) -> list[str]:
    """Return the warning for a stale record that has a new text, which does not show that anyone read its files."""
    if not record.stale:
        return []
    return [f"it is still stale: check {', '.join(record.stale)}, then confirm it or give its paths again"]


def renewed_anchors(call: Call, library: Library, record: RecordFile) -> list[Anchor]:
    """Return the record's anchors with the hashes that their files have now, less those whose files are gone."""
    if not call.workspace or not call.workspace.root or not call.owns(library, record.workspaces):
        return record.anchors
    hashes = ((anchor, file_hash(call.workspace.root, anchor.path)) for anchor in record.anchors)
    return [anchor.changed(sha256=digest) for anchor, digest in hashes if digest]


def checked_reflection(call: Call, library: Library, record: RecordFile, asked: Provenance) -> Provenance:
    if record.kind != "insight":
        raise InvalidInput("reflection: only an insight has one")
    sources = links.linked_ids(call, library, record.id, asked.source_memory_ids, "source")
    return Provenance(question=asked.question.strip(), source_memory_ids=sorted(sources))


def _editable(record: RecordFile) -> tuple[object, ...]:
    """Return all that an edit can change. `updatedAt` would not do, since a hand edit leaves it as it was."""
    labels = (
        record.importance,
        record.tags,
        record.key,
        record.subject,
        record.scope,
        record.pinned,
        record.expires_at,
    )
    return (record.claim_sha256, *labels)
