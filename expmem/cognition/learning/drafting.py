"""Turns what was found in a conversation into lessons, in the light of the rules that are already there."""

from collections.abc import Iterator, Sequence
from itertools import count

from expmem.archive.record_filter import RecordFilter
from expmem.cognition.learning import cues, matters, recurring
from expmem.cognition.learning.commands import commands_in
from expmem.cognition.learning.fixes import fixes_among
from expmem.cognition.learning.statements import Statement
from expmem.cognition.lessons import Lesson
from expmem.core.call import Call
from expmem.model.evidence import Actor
from expmem.model.ids import derive_id
from expmem.model.record import RULE_KINDS, Record
from expmem.model.turn import Turn
from expmem.recall.work.repairs import Repair
from expmem.records.local_exceptions import exceptions_in

AUTHOR = Actor(kind="tool", id="expmem")
_OFTEN = "Asked for in several conversations: "
_COMPARED_RULES = 300


def lesson_from(call: Call, statement: Statement, turn: Turn) -> Lesson | None:
    """Return the lesson in a statement, unless it is known, was dropped, has been overtaken or need not last."""
    text = statement.text
    earlier = recurring.asked_before(call, text, turn) if statement.is_request else []
    if not statement.lasts and len(earlier) + 1 < recurring.SEVERAL:
        return None
    workspaces = [] if cues.EVERYWHERE.search(text) else turn.workspaces
    rules = [(rule, rule.content.removeprefix(_OFTEN)) for rule in _current_rules(call)]
    for rule, said in rules:
        covers = workspaces or not rule.workspaces
        is_known = matters.repeats(text, said) or (earlier and recurring.is_alike(text, said))
        if (covers and is_known) or (rule.created_at > turn.at and matters.supersedes(said, text)):
            return None
    if not (lesson_id := _free_id(call, text, workspaces, turn)):
        return None
    turns = [*earlier[1 - recurring.SEVERAL :], turn]
    return Lesson(
        id=lesson_id,
        type=statement.type,
        content=_OFTEN + text if earlier else text,
        turns=turns,
        stated_in=turns,
        author=AUTHOR,
        workspaces=workspaces,
        commands=commands_in(text),
        replaces=[rule.id for rule, said in rules if matters.supersedes(text, said)],
    )


def was_saved_before(call: Call, statement: Statement) -> bool:
    """Say whether a rule from another conversation says the same."""
    return any(
        matters.repeats(statement.text, rule.content.removeprefix(_OFTEN))
        for rule in _current_rules(call)
        if all(item.session_id != call.session_id for item in rule.evidence)
    )


def lessons_from(repairs: list[Repair]) -> Iterator[Lesson]:
    """Yield a lesson for each cured error. One error has one id in its workspace, however often it is met."""
    for repair, error, text in fixes_among(repairs):
        turn = repair.failure
        lesson_id = derive_id("fix", *turn.workspaces, error)
        yield Lesson(id=lesson_id, type="fix", content=text, turns=[turn], author=AUTHOR, workspaces=turn.workspaces)


def ids_of(statement: str, workspaces: Sequence[str]) -> Iterator[str]:
    """Yield the ids that a lesson from these words can have, in the order in which they are given out."""
    words = sorted(matters.words_of(statement))
    return (derive_id("statement", str(attempt), *workspaces, *words) for attempt in count())


def _current_rules(call: Call) -> list[Record]:
    archive = call.personal.archive
    archive.refresh()
    wanted = RecordFilter(visible_from=call.keys, kinds=RULE_KINDS, current=True, unexpired_at=call.now.timestamp())
    rows, excepted = archive.catalogue.select(wanted, limit=_COMPARED_RULES), exceptions_in(call, call.keys)
    return [rule for rule in archive.views(rows) if rule.id not in excepted]


def _free_id(call: Call, text: str, workspaces: list[str], turn: Turn) -> str | None:
    """Return an id made of the statement's words, so that the tombstone of a dropped lesson keeps it away.

    A rule that was superseded, or went with its conversation, gets a new one when the user states it again.
    """
    archive = call.personal.archive
    for lesson_id in ids_of(text, workspaces):
        if tombstone := archive.tombstone(lesson_id):
            if tombstone.reason_code != "privacy" or turn.at <= tombstone.deleted_at:
                break
        elif not (known := archive.view(lesson_id)):
            return lesson_id
        elif (
            known.status != "superseded"
            or turn.at <= known.created_at
            or _was_reworded(call, known.superseded_by, text)
        ):
            break
    return None


def _was_reworded(call: Call, successor_id: str | None, text: str) -> bool:
    """Say whether the record that superseded a lesson still stands for it, in an agent's words."""
    successor = call.personal.archive.view(successor_id) if successor_id else None
    if not successor or successor.status == "superseded" or successor.lesson:
        return False
    return not matters.supersedes(text, successor.content)
