"""Merges two copies of a record or a run. No text is lost, and merging again changes nothing."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import orjson

from expmem.model.ids import text_hash
from expmem.model.record import RecordFile, Revision, fingerprint
from expmem.model.run import Run

FORGOTTEN = "[forgotten]"

_CLAIM = ("title", "content", "claimedAt")
_STANDING = ("status", "verification", "conflictsWith")
_SETS = ("tags", "keywords", "evidence", "supersedes", "consolidates", "keptPairs")
_NOTES = "evidenceText"
_BOOKKEEPING = ("history", "parentSha256", "updatedAt")
_RUN_PROGRESS = ("pending", "prepared", "cancelled", "completed")


class Outline(NamedTuple):
    """The version that two copies last had in common, as hashes. It shows which side changed what."""

    updated: float
    whole: str
    fields: dict[str, str]
    sets: dict[str, list[str]]


class Merged(NamedTuple):
    record: RecordFile
    clashed: bool = False  # both sides had rewritten the text


def digest(value: object) -> str:
    return text_hash(orjson.dumps(value, option=orjson.OPT_SORT_KEYS))[-16:]


def outline_of(record: RecordFile) -> Outline:
    document = record.to_json()
    fields = {name: digest(value) for name, value in _fields(document).items()}
    sets = {name: [digest(item) for item in document[name]] for name in _SETS if name in document}
    return Outline(record.updated_at.timestamp(), digest(document), fields, sets)


def text_marks(record: RecordFile) -> list[str]:
    """Return a hash of each text that the record has had, the present one last."""
    return [_mark(revision) for revision in _revisions(record)]


def merge_records(ours: RecordFile, theirs: RecordFile, base: Outline | None = None) -> Merged:
    """Merge two copies. A field that one side changed takes that value; otherwise the later edit decides."""
    if ours == theirs:
        return Merged(ours)
    if base and min(ours.updated_at, theirs.updated_at).timestamp() < base.updated:
        base = None  # one side was set back to an older copy, which is no edit
    if base and base.whole == digest(ours.to_json()):
        ours, theirs = theirs, ours  # at a tie the first one stands, which should be the one that changed
    descendant = _descendant(ours, theirs)
    later = max(ours, theirs, key=lambda record: (record.updated_at, record is descendant))
    holder = descendant or _only_rewriter(ours, theirs, base)
    clashed = not holder and fingerprint(ours.content) != fingerprint(theirs.content)
    holder = holder or max(ours, theirs, key=lambda record: (record.own_status == "verified", record is later))
    other = theirs if holder is ours else ours

    merged = RecordFile.parse(_merged_fields(later, theirs if later is ours else ours, holder, base))
    merged = merged.changed(parent_sha256=holder.parent_sha256, history=_history(holder, other))
    if _text(holder) != _text(other) and merged.verification != holder.verification:
        # A verification stays with the text that it was given for.
        status = holder.status if "verified" in (merged.status, holder.status) else merged.status
        merged = merged.changed(verification=holder.verification, status=status)
    if ours.undone_at != theirs.undone_at:
        undoer = max((one for one in (ours, theirs) if one.undone_at), key=lambda one: one.undone_at or one.created_at)
        merged = merged.changed(undone_at=undoer.undone_at)
        if not base:  # nothing else shows that the other copy is from before the undo
            status = undoer.status if merged.status == "superseded" else merged.status
            merged = merged.changed(supersedes=undoer.supersedes, status=status)
            ours, theirs = (one if one is undoer else one.changed(status=status) for one in (ours, theirs))
    if _is_superseded(ours, theirs, base):
        merged = merged.changed(status="superseded")
    elif clashed and merged.own_status == "candidate":
        merged = merged.changed(status="disputed")
    if merged.reflection and any(one.reflection and one.reflection.question == FORGOTTEN for one in (ours, theirs)):
        merged = merged.changed(reflection=merged.reflection.changed(question=FORGOTTEN))
    return Merged(merged, clashed)


def merge_runs(ours: Run, theirs: Run, base: str | None = None) -> Run:
    """Return the copy that got further. If both were completed, it lists the questions and insights of both."""
    if base == digest(ours.to_json()):  # at a tie the first one stands, which should be the one that changed
        ours, theirs = theirs, ours
    ahead = max(ours, theirs, key=lambda run: (_RUN_PROGRESS.index(run.status), run.updated_at))
    behind = theirs if ahead is ours else ours
    if behind.status != "completed":
        return ahead
    asked = {question.id for question in ahead.questions}
    return ahead.changed(
        questions=[*ahead.questions, *(question for question in behind.questions if question.id not in asked)],
        insight_memory_ids=_unique(ahead.insight_memory_ids, behind.insight_memory_ids),
        consumed_source_memory_ids=_unique(ahead.consumed_source_memory_ids, behind.consumed_source_memory_ids),
    )


def _fields(document: dict[str, Any]) -> dict[str, Any]:
    """Return the values that are merged as wholes. Those that make sense only together count as one."""
    fields = {name: value for name, value in document.items() if name not in _CLAIM + _STANDING + _SETS + _BOOKKEEPING}
    for group in (_CLAIM, _STANDING):
        fields[group[0]] = {name: document[name] for name in group if name in document}
    return fields


def _merged_fields(later: RecordFile, earlier: RecordFile, holder: RecordFile, base: Outline | None) -> dict[str, Any]:
    new, old = later.to_json(), earlier.to_json()
    fields, others = _fields(new), _fields(old)
    if base:
        edited = {name for name in fields.keys() | base.fields.keys() if _has_changed(fields, name, base)}
        fields = {
            name: source[name]
            for name in _unique(fields, others)
            if name in (source := fields if name in edited else others)
        }
        if all(_NOTES in one and _has_changed(one, _NOTES, base) for one in (new, old)):
            fields[_NOTES] = _merged_notes(new[_NOTES], old[_NOTES])
    fields.update(fields.pop(_STANDING[0]), title=holder.title, content=holder.content, claimedAt=holder.claimed_at)
    for name in _SETS:
        if items := _merged_set(new.get(name, []), old.get(name, []), base.sets.get(name, []) if base else []):
            fields[name] = items
    return {**fields, "updatedAt": later.updated_at}


def _has_changed(fields: dict[str, Any], name: str, base: Outline) -> bool:
    return base.fields.get(name) != (digest(fields[name]) if name in fields else None)


def _merged_notes(new: str, old: str) -> str:
    known = new.splitlines()
    return "\n".join([new, *(line for line in old.splitlines() if line not in known)])


def _merged_set(new: list[Any], old: list[Any], base: list[str]) -> list[Any]:
    """Return the items of both lists, without those that one side removed."""
    first, second = ({digest(item): item for item in items} for items in (new, old))
    both = first.keys() & second.keys()
    return [item for mark, item in (first | second).items() if mark in both or mark not in base]


def _descendant(ours: RecordFile, theirs: RecordFile) -> RecordFile | None:
    """Return the copy that has had every text of the other, and more. Repeats count, as an edit can be undone."""
    mine, others = Counter(text_marks(ours)), Counter(text_marks(theirs))
    return ours if mine > others else theirs if others > mine else None


def _only_rewriter(ours: RecordFile, theirs: RecordFile, base: Outline | None) -> RecordFile | None:
    """Return the one copy whose text differs from the base. This finds a hand edit, which leaves no history."""
    rewriters = [one for one in (ours, theirs) if base and _has_changed(_fields(one.to_json()), _CLAIM[0], base)]
    return rewriters[0] if len(rewriters) == 1 else None


def _is_superseded(ours: RecordFile, theirs: RecordFile, base: Outline | None) -> bool:
    """Return whether the merged record is superseded: one copy is, and the other has not undone that."""
    return any(
        record.status == "superseded" and (not base or _has_changed(_fields(record.to_json()), _STANDING[0], base))
        for record in (ours, theirs)
    )


def _history(holder: RecordFile, other: RecordFile) -> list[Revision]:
    unmatched = Counter(text_marks(holder))
    history = list(holder.history)
    for revision in _revisions(other):
        unmatched[_mark(revision)] -= 1
        if unmatched[_mark(revision)] < 0:
            history.append(revision)
    return history if history == holder.history else sorted(history, key=lambda revision: revision.updated_at)


def _revisions(record: RecordFile) -> list[Revision]:
    return [*record.history, record.as_revision()]


def _text(version: RecordFile | Revision) -> tuple[object, ...]:
    return version.title, version.content, version.claimed_at


def _mark(revision: Revision) -> str:
    return digest(_text(revision))


def _unique(*lists: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(item for items in lists for item in items))
