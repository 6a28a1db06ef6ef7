"""Learns from each turn once, as conversations go on.

Most turns hold nothing to learn, so what only a lesson needs is imported where it is needed.
"""

from collections.abc import Sequence
from typing import NamedTuple

from expmem.cognition.learning.fixes import could_be_cured
from expmem.cognition.learning.statements import statements_in
from expmem.cognition.lessons import Lesson, save_lessons
from expmem.core.call import Call
from expmem.disk.retry import retry_on_damaged_cache
from expmem.model.ids import SHORT_ID
from expmem.model.text import one_line, shorten
from expmem.model.turn import Turn
from expmem.recall.known_logs import KnownLog
from expmem.recall.marks import is_private

_OTHER_CONVERSATIONS = 10
_LOCK_SECONDS = 1
_NOTICE_CHARS = 100


class Learned(NamedTuple):
    id: str
    text: str


@retry_on_damaged_cache
def learn_from_turn(call: Call, turn: Turn) -> list[Learned]:
    """Save the lessons in a turn that Recall has just kept, and return the new ones."""
    if not call.settings.learning.enabled or turn.role != "user" or turn.skipped:
        return []
    if not (statements := statements_in(turn.text, call.store.embedder)):
        return []
    from expmem.cognition.learning import drafting
    from expmem.cognition.learning.duplicates import merge_with_agents_records

    learned = []
    for statement in statements:
        if lesson := drafting.lesson_from(call, statement, turn):
            learned += _save(call, lesson)
    if learned:
        merge_with_agents_records(call)
    return [one for one in learned if _stands(call, one.id)]


def is_followed(call: Call) -> bool:
    """Say whether an earlier hook of the call's conversation has come here."""
    return call.personal.recall.table.note(_mark(call.session_id)) is not None


@retry_on_damaged_cache
def learn_from_logs(call: Call, *, others_too: bool = False) -> list[Learned]:
    """Save the lessons in what was captured of the call's conversation since the last time, and return the new ones.

    `others_too` takes in recent conversations whose last turn fired no hook, or is still running.
    """
    recall = call.personal.recall
    if not is_followed(call):
        # Only conversations with a mark are learned from, so neither a backfill nor an upgrade brings old rules.
        recall.table.set_note(_mark(call.session_id), 0)
    others = recall.storage.known.latest_live(_OTHER_CONVERSATIONS)[::-1] if others_too else []
    logs = [*others, recall.storage.known.get(call.session_id or "")]
    return [one for log in logs if log for one in _learn_from_log(call, log)]


def looks_like_a_correction(call: Call, prompt: str) -> bool:
    """Say whether the agent should be asked to save a lasting statement of this prompt."""
    if not call.settings.learning.enabled or not call.settings.learning.ask_agent:
        return False
    if not (lasting := [one for one in statements_in(prompt, call.store.embedder) if one.may_last]):
        return False
    from expmem.cognition.learning import drafting

    return any(not drafting.was_saved_before(call, statement) for statement in lasting)


def notice_of(learned: Sequence[Learned]) -> str:
    """Return one line that tells the user what was learned, or ""."""
    if not learned:
        return ""
    text = f'expmem learned: "{shorten(one_line(learned[0].text), _NOTICE_CHARS)}"'
    if len(learned) > 1:
        return f"{text} and {len(learned) - 1} more (to see or undo: expmem review)"
    return f"{text} (to undo: expmem forget {learned[0].id[:SHORT_ID]})"


def _mark(session_id: str | None) -> str:
    """Return the name of the note that holds the number of the last turn that was learned from."""
    return f"learned {session_id}"


def _learn_from_log(call: Call, log: KnownLog) -> list[Learned]:
    library, table = call.personal, call.personal.recall.table
    done = table.note(_mark(log.session_id))
    if done is None or log.parent or is_private(call.store.home, log.session_id):
        return []
    last, turns = table.since_prompt_before(log.session_id, done)
    if last <= done:
        return []
    call = call.at(library_name=library.name, session_id=log.session_id, host=log.host)
    if log.keys[0] not in call.keys:
        call = call.at(workspace=log.keys[0])
    with library.archive.lock.held(_LOCK_SECONDS):
        pass  # a hook does not wait long for another writer: the next one starts at the same mark
    live = {n: turn for n, turn in turns.items() if turn.at.timestamp() > (log.live_since or 0)}
    learned = [one for n, turn in live.items() if n > done for one in learn_from_turn(call, turn)]
    # The cure may come a turn later than the failure.
    if failures := {turn.id for turn in live.values() if turn.role == "tool" and could_be_cured(turn.text)}:
        from expmem.cognition.learning import drafting

        repairs = [repair for repair in library.recall.repairs(log.session_id) if repair.failure.id in failures]
        learned += [one for lesson in drafting.lessons_from(repairs) for one in _save(call, lesson)]
    table.set_note(_mark(log.session_id), last)
    return learned


def _save(call: Call, lesson: Lesson) -> list[Learned]:
    saved = save_lessons(call, [lesson])
    call.note_seen("saved", saved)  # its own conversation has the words already
    return [Learned(name, lesson.content) for name in saved]


def _stands(call: Call, record_id: str) -> bool:
    row = call.personal.archive.catalogue.row(record_id)
    return bool(row and row["status"] != "superseded")
