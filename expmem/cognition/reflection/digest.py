"""The digest of a run's conversations: each prompt with its last reply, and each failed command with what followed.

A long digest comes in parts. Each span of a run has a bookmark, so the size of a part may change from one to the next.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from expmem.core.call import Call
from expmem.model.escaped_size import escaped_size
from expmem.model.ids import SHORT_ID
from expmem.model.run import Bookmark, Run, TurnSpan
from expmem.model.turn import PYTHON, Turn
from expmem.recall.work.repairs import Repair
from expmem.records.stopping import withheld_turns

_NAMES = {"user": "user", "assistant": "reply", "tool": "failed"}
_COMMANDS_BETWEEN = 3
# For the indentation of an entry, and for the heading of a conversation.
_BYTES_AROUND_AN_ENTRY, _BYTES_AROUND_A_CONVERSATION = 60, 120


class Entry(NamedTuple):
    """A turn of the digest, or the characters from `start` to `end` of a long one."""

    turn: Turn
    start: int
    end: int
    repair: Repair | None = None

    def to_json(self) -> dict[str, Any]:
        fields: dict[str, Any] = {
            "id": self.turn.id[:SHORT_ID],
            _NAMES[self.turn.role]: self.turn.text[self.start : self.end],
        }
        if self.turn.role == "user" and self.turn.speaker:
            fields["speaker"] = self.turn.speaker
        if self.start:
            fields["continued"] = True
        if self.repair and self.repair.worked:
            if self.repair.between:
                fields["thenRan"] = self.repair.between[-_COMMANDS_BETWEEN:]
            fields["thenWorked"] = self.repair.worked
        return fields

    @property
    def size(self) -> int:
        return escaped_size(self.to_json()) + _BYTES_AROUND_AN_ENTRY


@dataclass(frozen=True)
class Part:
    """What a thinker reads at once. `reaches` has the bookmark of each conversation after it."""

    entries: list[Entry]
    reaches: dict[str, Bookmark]

    @property
    def turns(self) -> list[Turn]:
        return list({entry.turn.id: entry.turn for entry in self.entries}.values())

    @property
    def size(self) -> int:
        return sum(entry.size for entry in self.entries)

    def to_json(self) -> list[dict[str, Any]]:
        conversations = (list(group) for _, group in groupby(self.entries, lambda entry: entry.turn.session_id))
        return [
            {"date": f"{entries[0].turn.at:%Y-%m-%d}", "turns": [entry.to_json() for entry in entries]}
            for entries in conversations
        ]


def unread_parts(call: Call, run: Run, part_bytes: int) -> Iterator[Part]:
    """Yield what is left of the digest, oldest conversation first. Short conversations share a part."""
    call.personal.recall.refresh()
    part, room = Part([], {}), part_bytes
    # An agent begins with its own conversation, which may be about to be compacted.
    for span in sorted(run.unread_turns, key=lambda span: (span.session_id != call.session_id, span.since)):
        turns = _turns_of(call, span)
        pieces = [piece for entry in _entries(call, span, turns) for piece in _split(entry, part_bytes // 2)]
        # A conversation is better read in one go, unless that leaves a part half empty.
        if pieces and room < min(sum(piece.size for piece in pieces), part_bytes // 2):
            yield part
            part, room = Part([], {}), part_bytes
        room -= _BYTES_AROUND_A_CONVERSATION if pieces else 0
        for piece in pieces:
            if piece.size > room and part.entries:
                yield part
                part, room = Part([], {}), part_bytes - _BYTES_AROUND_A_CONVERSATION
            part.entries.append(piece)
            part.reaches[span.session_id] = Bookmark(turn_id=piece.turn.id, chars=piece.end)
            room -= piece.size
        last = Bookmark(turn_id=turns[-1].id, chars=len(turns[-1].text)) if turns else Bookmark()
        part.reaches[span.session_id] = last.changed(until=span.until)
    if part.reaches:
        yield part


def offered_part(call: Call, run: Run) -> Part:
    """Return the part that the run was last prepared with, less the turns that have been forgotten since."""
    part = Part([], {})
    for span in run.source_turns:
        if span.offered:
            turns = _turns_of(call, span)
            part.entries.extend(_entries(call, span, turns[: _place(turns, span.offered) + 1]))
            part.reaches[span.session_id] = span.offered
    return part


def _turns_of(call: Call, span: TurnSpan) -> list[Turn]:
    return [turn for turn in call.personal.recall.turns(span.session_id) if span.since <= turn.at <= span.until]


def _place(turns: list[Turn], bookmark: Bookmark | None) -> int:
    return next((place for place, turn in enumerate(turns) if bookmark and turn.id == bookmark.turn_id), -1)


def _entries(call: Call, span: TurnSpan, turns: list[Turn]) -> Iterator[Entry]:
    repairs = {repair.failure.id: repair for repair in call.personal.recall.repairs(span.session_id)}
    said = [turn for turn in turns if turn.role != "tool"]
    interim = {turn.id for turn, after in pairwise(said) if turn.role == after.role == "assistant"}
    # What an agent says right after a failure is its diagnosis, and most cures are edits that no command shows.
    interim -= {after.id for turn, after in pairwise(turns) if turn.id in repairs}
    left_out = interim | withheld_turns(call)
    first = _place(turns, span.read)
    for place, turn in enumerate(turns):
        start = span.read.chars if span.read and place == first else 0
        # A host's other tools fail for passing reasons, such as an edit of a file that was not read.
        is_other_tool = turn.role == "tool" and turn.id not in repairs and turn.host != PYTHON
        if place >= first and start < len(turn.text) and turn.id not in left_out and not is_other_tool:
            yield Entry(turn, start, len(turn.text), repairs.get(turn.id))


def _split(entry: Entry, most_bytes: int) -> Iterator[Entry]:
    if entry.size <= most_bytes or entry.end - entry.start < 2:
        yield entry
        return
    middle = (entry.start + entry.end) // 2
    # At the end of a line, if there is one near.
    middle = entry.turn.text.rfind("\n", (entry.start + middle) // 2, middle) + 1 or middle
    yield from _split(entry._replace(end=middle, repair=None), most_bytes)
    yield from _split(entry._replace(start=middle), most_bytes)
