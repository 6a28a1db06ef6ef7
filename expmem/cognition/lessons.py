"""Saves what was learned from conversations, whether a language model found it or expmem itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from expmem.core.call import Call
from expmem.model.evidence import Actor, Evidence
from expmem.model.ids import derive_id
from expmem.model.record import Anchor, Kind, LessonType, Provenance, RecordFile, title_of
from expmem.model.redaction import redact
from expmem.model.turn import Turn
from expmem.records import links

_KINDS: dict[LessonType, Kind] = {
    "rule": "convention",
    "how": "convention",
    "decision": "decision",
    "fix": "experience",
    "open": "note",
}
OPEN_DAYS = 14


@dataclass(frozen=True, kw_only=True)
class Lesson:
    id: str  # derived from where it was learned, so that learning it again changes nothing
    type: LessonType
    content: str
    turns: Sequence[Turn]  # that it was learned from
    # Those of the turns in which the user says this very thing. Only then is it given as their instruction.
    stated_in: Sequence[Turn] = ()
    is_reworded: bool = False  # then their own sentence is the instruction, and the content only a note
    author: Actor
    workspaces: Sequence[str]
    importance: int = 5
    commands: Sequence[str] = ()
    replaces: Sequence[str] = ()  # whole ids
    disputes: Sequence[str] = ()  # whole ids of records that it contradicts, and may not replace
    paths: Sequence[str] = ()  # of files, relative to the workspace
    provenance: Provenance | None = None  # the reflection run that wrote it


def save_lessons(call: Call, lessons: Sequence[Lesson]) -> list[str]:
    """Save each as a candidate, in order, and return the ids of the new ones.

    A lesson that is already there, or that the user has forgotten, is passed over.
    """
    library, saved = call.personal, []
    archive = library.archive
    with archive.writing():
        for lesson in lessons:
            if archive.catalogue.is_forgotten(lesson.id) or archive.catalogue.files_of(lesson.id):
                continue
            older = [record for record in map(archive.read, lesson.replaces) if record]
            # Against a record that a person wrote or vouched for, a lesson only proposes: Review shows the conflict.
            protected = [old.id for old in older if old.is_hand_written or old.guard or links.is_vouched_for(old)]
            record = _as_record(lesson)
            if opposed := [*protected, *lesson.disputes]:
                record = record.changed(status="disputed", conflicts_with=opposed)
            replaced = [old.id for old in older if old.id not in protected]
            archive.save(links.take_over(call, library, record, replaced)[0])
            saved.append(lesson.id)
    return saved


def is_distilled(record: RecordFile) -> bool:
    """Say whether it is one of the many notes that reflection writes: no rule, and not looked at by a person."""
    is_chosen = record.pinned or record.guard or record.is_users_word or links.is_vouched_for(record)
    return bool(record.reflection and record.lesson not in (None, "rule")) and not is_chosen


def quoted_turns(record: RecordFile) -> list[str]:
    """Return the ids of the user's turns that an agent has quoted for the record."""
    return [
        item.turn_id
        for item in (() if record.imported_from else record.evidence)
        # A lesson also lists the turns that it was merely drawn from, under such ids.
        if item.found_in == "user" and item.turn_id and item.id != derive_id(record.id, item.turn_id)
    ]


def _as_record(lesson: Lesson) -> RecordFile:
    content, at = redact(lesson.content)[0], max(turn.at for turn in lesson.turns)
    record = RecordFile(
        id=lesson.id,
        kind="habit" if lesson.type == "rule" and not lesson.workspaces else _KINDS[lesson.type],
        lesson=lesson.type,
        title=title_of(content),
        content=content,
        importance=lesson.importance,
        workspaces=list(lesson.workspaces),
        commands=list(lesson.commands),
        anchors=[Anchor(path=path, sha256=None) for path in lesson.paths],
        reflection=lesson.provenance,
        expires_at=at + timedelta(days=OPEN_DAYS) if lesson.type == "open" else None,
        authored_by=lesson.author,
        created_at=at,
        updated_at=at,
    )
    stated = {turn.id for turn in lesson.stated_in if turn.role == "user"}
    quoted = stated if lesson.is_reworded else set()
    evidence = [
        Evidence(
            id=derive_id(lesson.id, turn.id, "quoted") if turn.id in quoted else derive_id(lesson.id, turn.id),
            kind="session-event",
            session_id=turn.session_id,
            turn_id=turn.id,
            found_in=turn.role,
            # For this claim alone: once an agent has edited the text, it is no longer the user's.
            target_sha256=record.claim_sha256 if turn.id in stated - quoted else None,
            observed_at=turn.at,
        )
        for turn in lesson.turns
    ]
    return record.changed(evidence=evidence)
