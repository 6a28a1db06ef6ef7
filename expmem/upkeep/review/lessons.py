"""Lists the lessons that nobody has looked at, with the words that each rests on."""

from expmem.core.store import Library
from expmem.model.record import RecordFile
from expmem.records.new_lessons import words_behind
from expmem.upkeep.review.entries import Finding, ReviewedRecord


def new_lessons(entries: list[ReviewedRecord]) -> list[Finding]:
    """Find them newest first. Their reasons are read later, for those that are shown."""
    unreviewed = (entry for entry in entries if entry.row["lesson"] and entry.row["status"] == "candidate")
    return [Finding((entry,), "") for entry in unreviewed if entry.row["author"] not in (None, "user")][::-1]


def grounds_of(library: Library, lesson: RecordFile) -> str:
    """Return the words of the user's latest cited turn, or else of any other."""
    if not (behind := words_behind(library, lesson)):
        return "it was learned from a conversation that is no longer here"
    turn, words = behind
    who = {"user": "you said", "assistant": "the agent said", "tool": "a command failed"}[turn.role]
    return f'{who} on {turn.at.astimezone().date()}: "{words}"'
