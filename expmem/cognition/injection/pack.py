"""What a context starts with: pinned records, every rule that fits, and where work stopped."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from expmem.archive.record_filter import Order, RecordFilter
from expmem.cognition.injection import blocks
from expmem.cognition.injection.host_memory import HostMemory
from expmem.cognition.injection.room import Room
from expmem.cognition.injection.users_words import instruction_in
from expmem.cognition.lessons import is_distilled
from expmem.core.call import Call
from expmem.model.record import Record
from expmem.model.search import Hit
from expmem.model.text import one_line
from expmem.model.turn import Turn
from expmem.records.local_exceptions import exceptions_in
from expmem.records.reading import is_outranked, present
from expmem.records.stopping import withheld_turns

Work = Literal["none", "open", "all"]  # how much is said of where work stopped: "open" after a compaction

# More than these could not fit, however short they are.
_MOST_PINNED, _MOST_RULES = 200, 400
_MOST_OPEN, _NOTES_LOOKED_AT = 2, 50
_HOW_TO_CHARS = 900
_PIN_CHARS = 400

# The headings, in the order in which they are given. All but the first two stand under `blocks.NOTES`.
_CONSTRAINTS = "The user said this before the compaction, oldest first. It holds unless they have since said otherwise:"
_PINNED = "Pinned:"
_NOTED_RULES = "How things are done here:"
_OPEN = "Unfinished work:"
_HANDOFF = "The last work here:"
_HEADINGS = (blocks.INSTRUCTIONS, _CONSTRAINTS, _PINNED, _NOTED_RULES, _OPEN, _HANDOFF)
_LEFT_OUT = "{} more did not fit: they come when a prompt calls for them, and expmem_search finds them."


class _Line(NamedTuple):
    heading: str
    text: str
    hit: Hit


@dataclass
class Pack:
    lines: list[str] = field(default_factory=list)
    given: dict[str, Hit] = field(default_factory=dict)
    shortened: set[str] = field(default_factory=set)  # ids of records and turns that a prompt may still bring in full
    left_out: int = 0  # pinned records and rules

    def text(self) -> str:
        more = [_LEFT_OUT.format(self.left_out)] if self.left_out else []
        return blocks.wrap("session", [blocks.GUIDE, *self.lines, *more])


def make_pack(
    call: Call, room: Room, *, shown: Collection[str] = (), loaded: HostMemory | None = None, work: Work = "none"
) -> Pack:
    """Fill the room, the most binding first. What is `shown`, or the host has `loaded`, is passed over."""
    pack, shown = Pack(), {*shown, *withheld_turns(call)}
    room.take(pack.text(), blocks.NOTES, _LEFT_OUT.format(10_000))
    sections: dict[str, list[str]] = {heading: [] for heading in _HEADINGS}
    current = _current(call)
    pinned, unread_pins = _records(call, current._replace(pinned=True), "strongest", _MOST_PINNED, loaded)
    rules, unread_rules = _records(call, current._replace(rule=True, pinned=False), "most binding", _MOST_RULES, loaded)
    standing = [record for record in (*pinned, *_without_spare_how_tos(rules)) if record.id not in shown]
    standing_lines = _standing_lines(call, standing)
    said = _constraint_lines(call, standing_lines) if work == "open" else []
    for line in (*said, *standing_lines, *_work_lines(call, work)):
        hit, section = line.hit, sections[line.heading]
        if hit.id in shown or (hit.id in pack.given and line.heading == _OPEN):
            continue
        new = [line.text] if section else [line.heading, line.text]
        if room.fits(*new):
            room.take(*new)
            section += new
            pack.given[hit.id] = hit
            if line.text.endswith("…") if hit.record else one_line(hit.text) not in line.text:
                pack.shortened.add(hit.id)
    pack.left_out = unread_pins + unread_rules + sum(record.id not in pack.given for record in standing)
    notes = [line for heading in _HEADINGS[2:] for line in sections[heading]]
    pack.lines = [*sections[blocks.INSTRUCTIONS], *sections[_CONSTRAINTS], *([blocks.NOTES, *notes] if notes else [])]
    return pack


def pack_warnings(call: Call) -> list[str]:
    """Return a warning if some of the workspace's rules and pinned records do not fit a session's pack."""
    settings = call.settings.inject
    if not settings.session or not (left_out := make_pack(call, Room(settings.session_chars)).left_out):
        return []
    return [
        f"a session's pack has no room for {left_out:,} of the rules and pinned records here, so they come only when "
        "a prompt calls for them: shorten, merge or forget some, or raise inject.session_chars"
    ]


def _without_spare_how_tos(rules: Sequence[Record]) -> Iterator[Record]:
    """Yield the rules, and the first of reflection's how-tos. The others come by their commands, files and words."""
    chars = 0
    for record in rules:
        chars += len(record.content) * is_distilled(record)
        if chars <= _HOW_TO_CHARS or not is_distilled(record):
            yield record


def _standing_lines(call: Call, records: Sequence[Record]) -> list[_Line]:
    """Return the lines in the order in which they get room: pins, then the user's rules, then the other rules."""
    ranked: list[tuple[int, _Line]] = []
    for record in records:
        hit = _hit(record)
        if words := instruction_in(call, record):
            ranked.append((0 if record.pinned else 1, _Line(blocks.INSTRUCTIONS, blocks.rule(record, words), hit)))
            if blocks.adds_to(record, words):
                ranked.append((3, _Line(_NOTED_RULES, blocks.rule(record), hit)))
        elif record.pinned:
            ranked.append((0, _Line(_PINNED, blocks.item(hit, _PIN_CHARS), hit)))
        else:
            ranked.append((2, _Line(_NOTED_RULES, blocks.rule(record), hit)))
    return [line for _, line in sorted(ranked, key=lambda pair: (pair[0], -pair[1].hit.score))]


def _work_lines(call: Call, work: Work) -> Iterator[_Line]:
    if work != "none":
        notes, _ = _records(call, _current(call)._replace(kinds=["note"]), "newest", _NOTES_LOOKED_AT)
        for hit in [_hit(note) for note in notes if note.lesson == "open"][:_MOST_OPEN]:
            yield _Line(_OPEN, blocks.item(hit, _PIN_CHARS), hit)
    if work != "none" and call.workspace and call.settings.inject.turns:
        from expmem.cognition.injection.handoff import handoff
        from expmem.cognition.injection.recent_work import current_branch, past_conversations, usual_tasks

        past = past_conversations(call)
        handed_over = handoff(past, current_branch(call)) if work == "all" else []
        yield from (_turn_line(_HANDOFF, turn, text) for turn, text in handed_over)
        yield from (_turn_line(_NOTED_RULES, turn, text) for turn, text in usual_tasks(past))


def _constraint_lines(call: Call, standing: Sequence[_Line]) -> list[_Line]:
    if not call.settings.inject.turns:
        return []
    from expmem.cognition.injection.constraints import constraints

    instructions = "\n".join(line.text for line in standing if line.heading == blocks.INSTRUCTIONS)
    return [_turn_line(_CONSTRAINTS, turn, text) for turn, text in constraints(call, instructions)]


def _turn_line(heading: str, turn: Turn, text: str) -> _Line:
    return _Line(heading, text, Hit(id=turn.id, text=turn.text, score=0, turn=turn))


def _hit(record: Record) -> Hit:
    strength = record.importance + 10 * (record.status == "verified") + 20 * record.guard
    return Hit(id=record.id, text=record.content, score=strength, record=record)


def _current(call: Call) -> RecordFilter:
    return RecordFilter(
        also_superseded=exceptions_in(call, call.keys).keys(),
        visible_from=call.keys,
        statuses=("candidate", "verified"),
        unexpired_at=call.now.timestamp(),
        retracted=False,
    )


def _records(
    call: Call, wanted: RecordFilter, order: Order, most: int, loaded: HostMemory | None = None
) -> tuple[list[Record], int]:
    """Return the first records of each trusted library, and the number of those that were not even read."""
    libraries = call.trusted_libraries()
    records, unread = [], 0
    for library in libraries:
        catalogue = library.archive.catalogue
        # What the host has loaded does not count towards the limit, or it would crowd out all others.
        spare = catalogue.count(wanted._replace(imported_from=call.host)) if loaded and call.host else 0
        rows = catalogue.select(wanted, order=order, limit=most + spare)
        unread += catalogue.count(wanted) - len(rows) if len(rows) == most + spare else 0
        records += [
            present(call, library, record)
            for record in library.archive.views(rows)
            if not (loaded and loaded.holds(record)) and not is_outranked(call, libraries, library, record, call.keys)
        ]
    return records, unread
