"""Leaves one record where both expmem and the agent have saved what the user just said."""

from collections.abc import Sequence
from datetime import timedelta

from expmem.archive.record_filter import RecordFilter
from expmem.cognition.learning import cues, matters
from expmem.cognition.learning.drafting import AUTHOR
from expmem.core.call import Call
from expmem.model.record import RULE_KINDS, RecordFile
from expmem.records import links
from expmem.records.evidence import merged

_LATEST = 10
_SAME_CONVERSATION = timedelta(hours=12)
# A host may stamp a prompt only when its hooks are done.
_CLOCK_SLACK = timedelta(seconds=5)
# The shares of a lesson's words that an agent's rule, and any other record of its, must have.
_IN_A_RULE, _IN_ANOTHER = 0.4, 0.75


def merge_with_agents_records(call: Call) -> None:
    """Let the agent's rule supersede the lesson, since the agent saw the context.

    What it saved as another kind would not be given at each start, so there the lesson wins.
    """
    library = call.personal
    archive = library.archive
    here = RecordFilter(visible_from=call.keys, statuses=["candidate"])
    lessons = _latest(call, here._replace(author=AUTHOR.id, kinds=RULE_KINDS))
    if not lessons:
        return
    with archive.writing():
        for saved in _latest(call, here._replace(learned=False, statuses=["candidate", "verified"])):
            same = [lesson for lesson in lessons if _restates(saved, lesson, lessons)]
            if not same:
                continue
            if saved.kind in RULE_KINDS:
                commands = saved.commands or [command for lesson in same for command in lesson.commands]
                # With the user's turn among its evidence, the rule is still given in their words.
                cited = [item.changed(target_sha256=None) for lesson in same for item in lesson.evidence]
                winner, losers = saved.changed(commands=commands, evidence=merged(saved.evidence, cited)), same
            elif not links.is_vouched_for(saved):
                winner, losers = links.read(library, same[0].id), [saved]
            else:
                continue
            archive.save(links.take_over(call, library, winner, [loser.id for loser in losers])[0])
            lessons = [lesson for lesson in lessons if lesson not in losers]


def _latest(call: Call, wanted: RecordFilter) -> list[RecordFile]:
    archive = call.personal.archive
    rows = archive.catalogue.select(wanted, columns=["id"], limit=_LATEST)
    return [record for row in rows if (record := archive.read(row["id"]))]


def _restates(saved: RecordFile, lesson: RecordFile, lessons: Sequence[RecordFile]) -> bool:
    if saved.is_hand_written or saved.imported_from or (saved.workspaces and not lesson.workspaces):
        return False
    if not -_CLOCK_SLACK <= saved.created_at - lesson.created_at <= _SAME_CONVERSATION:
        return False
    conversations = {item.session_id for item in saved.evidence if item.session_id}
    if conversations and lesson.evidence and lesson.evidence[-1].session_id not in conversations:
        return False
    if matters.contradicts(saved.content, lesson.content):
        return False
    share = matters.share_in(lesson.content, saved.content)
    if saved.kind not in RULE_KINDS:
        return share >= _IN_ANOTHER and len(saved.content) <= 3 * len(lesson.content)
    is_translated = cues.has_chinese(saved.content) != cues.has_chinese(lesson.content)
    # Of several lessons, a rule restates only those that it has the most of.
    best = max(matters.share_in(other.content, saved.content) for other in lessons)
    return share >= (0.01 if is_translated else _IN_A_RULE) and share >= min(best, _IN_ANOTHER)
