"""Lists the lessons that nobody has looked at, with the words that each rests on."""

from expmem.core.store import Library
from expmem.model.record import RecordFile
from expmem.model.text import one_line, shorten
from expmem.records.new_lessons import cited_turns
from expmem.upkeep.review.entries import Finding, ReviewedRecord

_QUOTED_CHARS, _LEADING_CHARS, _OPENING_CHARS = 320, 60, 20


def new_lessons(entries: list[ReviewedRecord]) -> list[Finding]:
    """Find them newest first. Their reasons are read later, for those that are shown."""
    unreviewed = (entry for entry in entries if entry.row["lesson"] and entry.row["status"] == "candidate")
    return [Finding((entry,), "") for entry in unreviewed if entry.row["author"] not in (None, "user")][::-1]


def grounds_of(library: Library, lesson: RecordFile) -> str:
    """Return the words of the user's latest cited turn, or else of any other."""
    turns = [] if library.is_project else cited_turns(library, lesson)
    if not turns:
        return "it was learned from a conversation that is no longer here"
    turn = max(turns, key=lambda turn: (turn.role == "user", turn.at))
    text = one_line(turn.text)
    start = max(text.find(lesson.content[:_OPENING_CHARS]) - _LEADING_CHARS, 0) if len(text) > _QUOTED_CHARS else 0
    who = {"user": "you said", "assistant": "the agent said", "tool": "a command failed"}[turn.role]
    words = shorten(f"…{text[start:]}" if start else text, _QUOTED_CHARS)
    return f'{who} on {turn.at.astimezone().date()}: "{words}"'
