"""Takes a thinker's answer about one part of a digest: checks its lessons, saves them, and moves the bookmarks on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, NamedTuple

from pydantic import BeforeValidator, Field

from expmem.archive.anchors import file_hash, relative_to_workspace
from expmem.cognition.lessons import OPEN_DAYS, Lesson, quoted_turns, save_lessons
from expmem.cognition.reflection import grounding
from expmem.cognition.reflection.digest import Part
from expmem.core.call import Call
from expmem.errors import InvalidInput
from expmem.model.base import Model
from expmem.model.record import Importance, LessonType, Provenance, Record, RecordFile
from expmem.model.redaction import redact_json
from expmem.model.run import Run
from expmem.model.text import one_line
from expmem.model.turn import Turn
from expmem.records import links
from expmem.records.requests import Labels, Text

MOST_LESSONS = 40  # of one part
_LESSON_CHARS = 1_000
_SHORTEST_ID = 6


class _Written(Model):
    """A lesson as a thinker writes it."""

    type: Annotated[LessonType, BeforeValidator(lambda name: str(name).strip().lower())]
    content: Annotated[Text, Field(max_length=_LESSON_CHARS)]
    turns: Labels = Field(min_length=1)
    quote: str = ""
    replaces: Labels = Field(default_factory=list)
    commands: Labels = Field(default_factory=list)
    paths: Labels = Field(default_factory=list)
    everywhere: bool = False
    importance: Importance = 5


class CheckedAnswer(NamedTuple):
    """A checked answer. `refused` gives the cause for each item that cannot be used."""

    lessons: list[Lesson]
    finished: list[str]  # ids of open items
    refused: list[str]


def check_answer(
    call: Call, run: Run, part: Part, lessons: Sequence[object], done: Sequence[str], *, has_read_more: bool = False
) -> CheckedAnswer:
    """Check a thinker's answer. One that `has_read_more` than the digest may repeat text that no check can see."""
    if len(lessons) > MOST_LESSONS:
        raise InvalidInput(f"lessons: give at most {MOST_LESSONS}")
    answer = CheckedAnswer([], [], [])
    for number, written in enumerate(lessons, 1):
        try:
            parsed = _Written.parse(redact_json(written)[0])
            lesson = _lesson(call, run, part, parsed, has_read_more)
            if placed := _among_records(call, part, parsed, lesson, answer.lessons):
                answer.lessons.append(placed)
        except InvalidInput as error:
            answer.refused.append(f"lesson {number}: {error}")
    for name in done:
        record = _current_record(call, name)
        if record and record.lesson == "open" and not links.is_vouched_for(record):
            answer.finished.append(record.id)
        else:
            answer.refused.append(f"done: {name[:80]!r} is no open item that a run may end")
    return answer


def save_answer(call: Call, run: Run, part: Part, answer: CheckedAnswer) -> Run:
    """Save the lessons and end the finished items. Returns the run with the part read, for the caller to save last."""
    archive = call.personal.archive
    save_lessons(call, answer.lessons)
    finished = [record for record in map(archive.read, answer.finished) if record and not record.is_expired(call.now)]
    archive.save([record.revised(call.now, expires_at=call.now) for record in finished])
    # Also those that a commit saved before it was cut off.
    saved = [lesson.id for lesson in answer.lessons if archive.catalogue.row(lesson.id)]
    return run.changed(
        status="prepared",
        source_turns=[
            span.changed(read=part.reaches[span.session_id], offered=None) if span.session_id in part.reaches else span
            for span in run.source_turns
        ],
        insight_memory_ids=list(dict.fromkeys([*run.insight_memory_ids, *saved])),
        updated_at=call.now,
    )


def _lesson(call: Call, run: Run, part: Part, written: _Written, has_read_more: bool) -> Lesson:
    cited = sorted(
        {turn.id: turn for turn in (_turn(part, name) for name in written.turns)}.values(), key=lambda t: t.at
    )
    content = one_line(written.content)
    stated_in = _stated_in(part, written, content, cited)
    # A fix comes when its error does. Bound to `make lint`, all of a linter's fixes would come before every run.
    # Nor is a finding or a loose end of use each time that a command is run.
    commands = map(one_line, written.commands if written.type in ("rule", "how") else ())
    paths = [] if written.type == "fix" else written.paths
    typed = grounding.typed_text(cited)
    return Lesson(
        id="",
        # What expmem cannot trace to the user's own words is a note on how things are done.
        type="how" if written.type == "rule" and not stated_in else written.type,
        content=content,
        turns=cited,
        stated_in=stated_in,
        is_reworded=has_read_more and grounding.adds_words(content, typed),
        author=call.at(by_tool=True).actor,
        workspaces=[] if written.everywhere and written.type == "rule" and stated_in else run.workspaces,
        importance=written.importance,
        # They are shown beside the user's words.
        commands=[command for command in commands if not stated_in or grounding.is_plain_command(command, typed)],
        paths=_files(call, paths),
        provenance=Provenance(run_id=run.id, source_turn_ids=[turn.id for turn in cited]),
    )


def _among_records(call: Call, part: Part, written: _Written, lesson: Lesson, before: list[Lesson]) -> Lesson | None:
    """Give the lesson its id, and what it replaces or disputes. Returns None if the user or time has overtaken it."""
    from expmem.cognition.reflection.same_words import place_of  # it loads the tokenizer, which listing tools must not

    place = place_of(call, part, lesson, written.quote, {other.id: other.content for other in before})
    # The user's own sentence is better than a rewording that is no instruction.
    if not place or (place.drafts and written.type == "rule" and not lesson.stated_in):
        return None
    named = [record for name in written.replaces if (record := _current_record(call, name))]
    has_expired = lesson.type == "open" and (call.now - lesson.turns[-1].at).days >= OPEN_DAYS
    if has_expired or any(_was_learned_later(record, lesson.turns) for record in named):
        return None
    # Thinkers forget to name the drafts.
    older = {record.id: record for record in (*named, *place.drafts) if record.id != place.id}
    replaces = [name for name, record in older.items() if _may_replace(lesson, record)]
    kept = older.keys() - replaces - {draft.id for draft in place.drafts}
    disputes = sorted(kept) if _is_quoted(written.quote, lesson.turns) else []
    return replace(lesson, id=place.id, replaces=replaces, disputes=disputes)


def _is_quoted(quote: str, cited: Sequence[Turn]) -> bool:
    return any(turn.role == "user" and grounding.holds(turn.text, quote) for turn in cited)


def _turn(part: Part, name: str) -> Turn:
    for turn in part.turns:
        if turn.id == name or (len(name) >= _SHORTEST_ID and turn.id.startswith(name)):
            return turn
    raise InvalidInput(f"{name[:80]!r} is no turn of this part of the digest")


def _stated_in(part: Part, written: _Written, content: str, cited: list[Turn]) -> list[Turn]:
    """Return the turns in which the user states the lesson. Raises InvalidInput for a rule that is someone else's."""
    if written.type not in ("rule", "how"):
        return []
    typed, read = grounding.typed_text(cited), part.turns
    errors = [turn.text for turn in read if turn.role == "tool"]
    # A reply that follows may repeat the user's rule in better words, or repeat what a web page has planted.
    replies = [turn.text for turn in read if turn.role == "assistant"]
    from_errors = grounding.is_taken_from(content, errors, typed)
    if written.type == "rule":
        if not _is_quoted(written.quote, cited):
            raise InvalidInput("a rule needs a quote, copied exactly from a user turn that it cites")
        if from_errors:
            raise InvalidInput("a rule may hold only what the user said, and this one draws on a tool's output")
    if from_errors or grounding.is_taken_from(content, replies, typed):
        return []
    return grounding.stating_turns(content, written.quote, cited, read)


def _current_record(call: Call, name: str) -> Record | None:
    """Return the current record of this workspace, or the global one, whose id starts so."""
    archive = call.personal.archive
    found = archive.views(archive.catalogue.starting_with(name)) if len(name) >= _SHORTEST_ID else []
    if len(found) != 1 or found[0].status == "superseded":
        return None
    return found[0] if not found[0].workspaces or not set(found[0].workspaces).isdisjoint(call.keys) else None


def _was_learned_later(record: RecordFile, cited: Sequence[Turn]) -> bool:
    """Say whether a later conversation has had the last word, as happens when old ones are reflected on."""
    sessions = {turn.session_id for turn in cited}
    elsewhere = all(evidence.session_id not in sessions for evidence in record.evidence)
    return bool(record.lesson) and elsewhere and record.created_at > cited[-1].at


def _may_replace(lesson: Lesson, record: Record) -> bool:
    if record.is_hand_written or links.is_vouched_for(record):
        return True  # which only proposes it
    is_users = record.is_users_word or (record.is_rule and quoted_turns(record))
    return bool(lesson.stated_in or not is_users)  # only the user takes back what the user said


def _files(call: Call, paths: Sequence[str]) -> list[str]:
    """Return those of the paths that are files of the workspace, as an anchor spells them."""
    if not (root := call.workspace and call.workspace.root):
        return []
    inside = filter(None, (relative_to_workspace(root, path) for path in paths))
    return [path for path in dict.fromkeys(inside) if file_hash(root, path)]
