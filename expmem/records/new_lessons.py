"""The lessons that expmem has learned and that no person has looked at yet."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from expmem.archive.record_filter import RecordFilter
from expmem.core.call import Call
from expmem.core.store import Library
from expmem.model.record import RecordFile
from expmem.model.text import one_line, shorten
from expmem.model.turn import Turn
from expmem.records import links
from expmem.records.forgetting import forget_records

_QUOTED_CHARS, _LEADING_CHARS, _OPENING_CHARS = 320, 60, 20


def unreviewed_lessons(library: Library) -> list[RecordFile]:
    """Return those that no person has verified or edited, superseded ones too."""
    archive = library.archive
    archive.refresh()
    lessons = map(archive.read, archive.catalogue.ids(RecordFilter(learned=True)))
    return [lesson for lesson in lessons if lesson and not links.is_vouched_for(lesson) and not lesson.is_hand_written]


def cited_turns(library: Library, lesson: RecordFile) -> list[Turn]:
    """Return the turns that the lesson was learned from, as far as Recall still has them."""
    return [turn for item in lesson.evidence if item.turn_id and (turn := library.recall.get(item.turn_id))]


def words_behind(library: Library, lesson: RecordFile) -> tuple[Turn, str] | None:
    """Return the user's latest cited turn, or else any other, with the words of it that the lesson rests on."""
    if not (turns := [] if library.is_project else cited_turns(library, lesson)):
        return None
    turn = max(turns, key=lambda turn: (turn.role == "user", turn.at))
    text = one_line(turn.text)
    start = max(text.find(lesson.content[:_OPENING_CHARS]) - _LEADING_CHARS, 0) if len(text) > _QUOTED_CHARS else 0
    if start and " " in (leading := text[start : start + _LEADING_CHARS]):
        start += leading.index(" ") + 1  # or it would open in the middle of a word
    return turn, shorten(f"…{text[start:]}" if start else text, _QUOTED_CHARS)


@contextmanager
def forgetting_their_lessons(call: Call, libraries: Sequence[Library]) -> Iterator[None]:
    """Put around the removal of conversations. The unreviewed lessons that cite one of them go too."""
    before = {
        library: [(lesson, len(cited_turns(library, lesson))) for lesson in unreviewed_lessons(library)]
        for library in libraries
    }
    yield
    for library, lessons in before.items():
        forgotten = library.recall.storage.forgotten()
        ids = [
            lesson.id
            for lesson, turns in lessons
            # A lesson outlasts turns that were pruned, and a global one names no workspace.
            if forgotten.reason([item.session_id for item in lesson.evidence], lesson.workspaces)
            or len(cited_turns(library, lesson)) < turns
        ]
        if ids:
            forget_records(call, library, ids, "privacy")
