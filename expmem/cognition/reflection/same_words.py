"""Finds what was learned before from the same words, with or without a model, and what became of it.

A tombstone keeps only an id. So both learners derive a lesson's id from its words, and count up when it is taken.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import count, takewhile
from typing import NamedTuple

from expmem.cognition.learning import drafting
from expmem.cognition.learning.statements import wordings_in
from expmem.cognition.lessons import Lesson
from expmem.cognition.reflection import grounding
from expmem.cognition.reflection.digest import Part
from expmem.core.call import Call
from expmem.model.ids import derive_id
from expmem.model.record import Record
from expmem.records import links


class Placement(NamedTuple):
    id: str
    drafts: list[Record]  # the standing lessons that were drawn from the same words without a model


def place_of(call: Call, part: Part, lesson: Lesson, quote: str, taken: Mapping[str, str]) -> Placement | None:
    """Return where the lesson goes, or None if the user has forgotten, reviewed or taken back what it says.

    `taken` has the content of each lesson of this answer, by its id.
    """
    if lesson.type == "open":  # the same work can be left again
        return Placement(derive_id("distilled", lesson.content, *sorted(turn.id for turn in lesson.turns)), [])
    archive = call.personal.archive
    prompts = [turn.text for turn in lesson.turns if turn.role == "user" and lesson.type != "fix"]
    wordings = [text for prompt in prompts for text in wordings_in(prompt)]
    said = grounding.sentences_meant(quote or lesson.content, wordings)
    stated = (drafting.ids_of(text, scope) for text in said for scope in (call.keys[:1], ()))
    used = [name for ids in (_own_ids(lesson), *stated, _fix_ids(part, lesson)) for name in _used(call, ids)]
    for tombstone in filter(None, map(archive.tombstone, used)):
        if tombstone.reason_code != "privacy" or lesson.turns[-1].at <= tombstone.deleted_at:
            return None
    earlier = archive.views(list(dict.fromkeys(used))) if lesson.type != "decision" else []
    if any(_is_settled(call, record, lesson) for record in earlier):
        return None
    ids = drafting.ids_of(said[0], lesson.workspaces) if said and lesson.stated_in else _own_ids(lesson)
    return Placement(
        next(name for name in ids if _is_free_for(call, name, lesson, taken)),
        [record for record in earlier if not record.reflection and record.status == "candidate"],
    )


def _own_ids(lesson: Lesson) -> Iterator[str]:
    return (derive_id("distilled", str(n), *lesson.workspaces, lesson.content.casefold()) for n in count())


def _fix_ids(part: Part, lesson: Lesson) -> Iterator[str]:
    repairs = [entry.repair for entry in part.entries if entry.repair and entry.turn in lesson.turns]
    return (fix.id for fix in drafting.lessons_from(repairs if lesson.type == "fix" else []))


def _used(call: Call, ids: Iterable[str]) -> Iterator[str]:
    catalogue = call.personal.archive.catalogue
    return takewhile(lambda name: catalogue.is_forgotten(name) or catalogue.row(name), ids)


def _is_settled(call: Call, record: Record, lesson: Lesson) -> bool:
    if record.status != "superseded":
        return record.is_hand_written or links.is_vouched_for(record)
    successor = call.personal.archive.view(record.superseded_by) if record.superseded_by else None
    return _shares_a_turn(record, lesson) and not (
        successor and successor.reflection and _shares_a_turn(successor, lesson)
    )


def _shares_a_turn(record: Record, lesson: Lesson) -> bool:
    return not {turn.id for turn in lesson.turns}.isdisjoint(item.turn_id for item in record.evidence)


def _is_free_for(call: Call, name: str, lesson: Lesson, taken: Mapping[str, str]) -> bool:
    archive = call.personal.archive
    if known := archive.view(name):  # a commit that was cut off has saved it
        return bool(known.reflection) and known.content == lesson.content and _shares_a_turn(known, lesson)
    return not archive.catalogue.is_forgotten(name) and taken.get(name, lesson.content) == lesson.content
