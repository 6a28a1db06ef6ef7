"""Learns from each turn once, as conversations go on."""

from collections.abc import Sequence
from typing import NamedTuple

from expmem.cognition.learning import drafting
from expmem.cognition.learning.duplicates import merge_with_agents_records
from expmem.cognition.learning.fixes import could_be_cured
from expmem.cognition.learning.statements import statements_in
from expmem.cognition.lessons import save_lessons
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
    learned = []
    for statement in statements_in(turn.text, call.store.embedder):
        call.personal.archive.refresh()
        if lesson := drafting.lesson_from(call, statement, turn):
            learned += [Learned(name, lesson.content) for name in save_lessons(call, [lesson])]
    if learned:
        merge_with_agents_records(call)
    return [one for one in learned if _stands(call, one.id)]


@retry_on_damaged_cache
def learn_from_logs(call: Call, *, others_too: bool = False) -> list[Learned]:
    """Save the lessons in what was captured of the call's conversation since the last time, and return the new ones.

    `others_too` takes in recent conversations whose last turn fired no hook, or is still running.
    """
    if not call.settings.learning.enabled or not call.session_id:
        return []
    recall = call.personal.recall
    own = recall.storage.known.get(call.session_id)
    if recall.table.note(_mark(call.session_id)) is None:
        # Only conversations with a mark are learned from, so neither a backfill nor an upgrade brings old rules.
        recall.table.set_note(_mark(call.session_id), (own and own.live_since) or 0)
    logs = recall.storage.known.latest_live(_OTHER_CONVERSATIONS)[::-1] if others_too else []
    logs = [log for log in logs if log.session_id != call.session_id] + ([own] if own else [])
    return [one for log in logs for one in _learn_from_log(call, log)]


def notice_of(learned: Sequence[Learned]) -> str:
    """Return one line that tells the user what was learned, or ""."""
    if not learned:
        return ""
    text = f'expmem learned: "{shorten(one_line(learned[0].text), _NOTICE_CHARS)}"'
    if len(learned) > 1:
        return f"{text} and {len(learned) - 1} more. To see or undo them: expmem review"
    return f"{text}. To undo: expmem forget {learned[0].id[:SHORT_ID]}"


def _mark(session_id: str) -> str:
    """Return the name of the note that holds the time up to which a conversation has been learned from."""
    return f"learned {session_id}"


def _learn_from_log(call: Call, log: KnownLog) -> list[Learned]:
    library, recall = call.personal, call.personal.recall
    since = recall.table.note(_mark(log.session_id))
    if since is None or since >= log.read_until or log.parent or is_private(call.store.home, log.session_id):
        return []
    if log.keys[0] not in call.keys:
        call = call.at(workspace=log.keys[0], library_name=library.name)
    turns = recall.table.prompts_and_failures(log.session_id, since)
    learned = []
    # A hook does not wait long for another writer: what is not learned now is learned by the next.
    with library.archive.lock.held(_LOCK_SECONDS) if turns else nullcontext():
        pass
    for turn in turns:
        if turn.role == "user" and turn.at.timestamp() >= since:
            learned += learn_from_turn(call, turn)
    if any(turn.role == "tool" and could_be_cured(turn.text) for turn in turns):
        recent = {turn.id for turn in turns}
        fixes = list(drafting.lessons_from([one for one in recall.repairs(log.session_id) if one.failure.id in recent]))
        texts = {fix.id: fix.content for fix in reversed(fixes)}
        learned += [Learned(name, texts[name]) for name in (save_lessons(call, fixes) if fixes else ())]
    recall.table.set_note(_mark(log.session_id), log.read_until)
    return learned


def _stands(call: Call, record_id: str) -> bool:
    row = call.personal.archive.catalogue.row(record_id)
    return bool(row and row["status"] != "superseded")
