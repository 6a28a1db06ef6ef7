"""Words an earlier exchange for a prompt: what was asked, and how it ended."""

from collections.abc import Iterator, Set
from itertools import pairwise

from expmem.cognition.injection.recent_work import PastConversation, current_branch, past_conversations
from expmem.cognition.injection.replies import gist_of
from expmem.core.call import Call
from expmem.model.search import Hit
from expmem.model.text import one_line, shorten
from expmem.model.turn import Turn

REPORT_CHARS = 400  # a shorter reply is no report on a piece of work
_ASKED_CHARS, _OUTCOME_CHARS, _OPENING_CHARS = 70, 480, 240
_MOST_CONVERSATIONS = 4


def outcome(asked: Turn | None, reply: Turn, withheld: Set[str], passage: str = "") -> str:
    """Return the start of a report, which says what came of the work, and the `passage` of it that matches."""
    gist = gist_of(reply.text).outcome
    matching = gist_of(passage).outcome
    if matching and matching[:_ASKED_CHARS] not in gist[:_OUTCOME_CHARS]:
        gist = f"{shorten(gist, _OPENING_CHARS)} {matching}"
    request = one_line(asked.text) if asked and asked.role == "user" and asked.id not in withheld else ""
    lead = request and f'(Asked: "{shorten(request, _ASKED_CHARS)}") '
    return gist and lead + shorten(gist, _OUTCOME_CHARS)


def latest_outcomes(call: Call, withheld: Set[str]) -> Iterator[Hit]:
    """Yield how the last exchanges on the checked-out branch ended, newest first. On a new branch, the last of any."""
    past, branch = past_conversations(call), current_branch(call)
    on_branch = [one for one in past if branch and any(item[1:] == ("branch", branch) for item in one.work)]
    for conversation in (on_branch or past)[:_MOST_CONVERSATIONS]:
        for asked, reply in reversed(list(_reports(conversation))):
            is_there = not on_branch or conversation.branch_at(reply.at.timestamp()) == branch
            if is_there and reply.id not in withheld and (text := outcome(asked, reply, withheld)):
                yield Hit(id=reply.id, text=text, score=0, turn=reply)


def _reports(conversation: PastConversation) -> Iterator[tuple[Turn | None, Turn]]:
    asked = None
    for turn, following in pairwise([*conversation.turns, None]):
        if turn and turn.role == "user":
            asked = turn
        is_last = not following or following.role == "user"
        if turn and turn.role == "assistant" and is_last and len(turn.text) >= REPORT_CHARS:
            yield asked, turn
