"""Tells a new session of the last piece of work here: what was asked, how it ended, what is open, and the files."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from expmem.cognition.injection import blocks
from expmem.cognition.injection.recent_work import PastConversation
from expmem.cognition.injection.replies import gist_of
from expmem.cognition.learning.cues import any_of
from expmem.model.patterns import lazy_pattern
from expmem.model.text import one_line, shorten
from expmem.model.turn import Turn
from expmem.retrieval.language.tokens import content_terms

_TASK_CHARS, _REQUEST_CHARS, _OUTCOME_CHARS, _LEFT_CHARS, _FILES_CHARS, _BRANCH_CHARS = 140, 110, 260, 130, 120, 50
_WORKED_CHARS = 600  # of replies, in a conversation that changed no file
_TELLING_TERMS = 3  # "fix issue 1" says nothing outside its conversation
_PLAN = lazy_pattern(
    r"# (?:.*\bplan\b|(?s:.*)^## (?:context|verification|implementation)\b)", re.IGNORECASE | re.MULTILINE
)
# These steer the agent or close a conversation, and name no task.
_NO_TASK = any_of(
    r"thanks?|thx|ty|cheers|hi|hello|hey|(?:good)?bye|ok(?:ay)?|yes|yeah|yep|no|sure|great|good|nice|cool|perfect"
    r"|awesome|lgtm|looks?|works?|worked|done|please|continue|proceed|go|ahead|try|again|fix|commit|push|changes?|pr"
    r"|create|open|let'?s|that'?s|all|today|tomorrow|now|lot|much|help|see|job|sounds?|everything|\d+",
    "谢谢|多谢|好的?|可以|继续|再见|辛苦|没问题|提交|就这样|今天|先?到这里?|[了吧啦你]",
)


class Item(NamedTuple):
    turn: Turn
    line: str


@dataclass
class _Work:
    conversation: PastConversation
    requests: list[Turn]

    @property
    def turns(self) -> list[Turn]:
        return self.conversation.turns

    @property
    def branch(self) -> str:
        return self.conversation.branch_at()

    @property
    def is_real(self) -> bool:
        """Say whether it was more than a passing question. Without a log, that cannot be told."""
        said = sum(len(turn.text) for turn in self.turns if turn.role == "assistant")
        did_much = bool(self.conversation.edits) or len(self.requests) > 1 or said >= _WORKED_CHARS
        return did_much or not self.conversation.is_logged


def handoff(past: Sequence[PastConversation], branch: str) -> list[Item]:
    """Return the lines of the handoff, each with the turn that it quotes."""
    if not (work := _last_work(past, branch)):
        return []
    ending = _ending(work)
    first, *later = work.requests or work.turns[:1]
    place = f", branch {shorten(work.branch, _BRANCH_CHARS)}" if work.branch else ""
    task = one_line(first.text) if first.role == "user" else gist_of(first.text).outcome
    parts = [(first, f"Task ({work.turns[-1].at:%Y-%m-%d}{place}): {shorten(task, _TASK_CHARS)}")]
    if later and len(_task_terms(later[-1])) >= _TELLING_TERMS:
        parts.append((later[-1], f"Last asked: {shorten(one_line(later[-1].text), _REQUEST_CHARS)}"))
    parts += ending
    if edits := work.conversation.edits:
        parts.append((parts[-1][0], f"Files changed: {_listed([edit.name for edit in edits])}"))
    return [
        Item(turn, blocks.quotation(turn, "\n".join(texts)))
        for turn in {turn.id: turn for turn, _ in parts}.values()
        if (texts := [text for source, text in parts if source is turn])
    ]


def _last_work(past: Sequence[PastConversation], branch: str) -> _Work | None:
    """Return the newest real work on this branch, or else on any, or else the newest request."""
    found = []
    # Turns are read only as far as needed.
    for conversation in sorted(past, key=lambda one: bool(branch) and one.branch_at() not in (branch, "")):
        turns = conversation.turns
        # A conversation can open with a plan that was approved in the one before.
        requests = [turn for turn in turns if _is_request(turn) or (turn is turns[0] and turn.role == "assistant")]
        if turns and (requests or conversation.edits):
            if (work := _Work(conversation, requests)).is_real:
                return work
            found.append(work)
    return max(found, key=lambda work: work.turns[-1].at, default=None)


def _is_request(turn: Turn) -> bool:
    return turn.role == "user" and bool(_task_terms(turn))


def _task_terms(turn: Turn) -> set[str]:
    return set(content_terms(_NO_TASK.sub(" ", turn.text[:500].replace("’", "'"))))


def _ending(work: _Work) -> list[tuple[Turn, str]]:
    """Return how the last request ended, and what is open. The answer to a closing "thanks" is neither."""
    turns = work.turns[work.turns.index(work.requests[-1]) :] if work.requests else work.turns
    exchanges: list[list[Turn]] = []
    for turn in turns:
        if turn.role == "user" or not exchanges:
            exchanges.append([])
        exchanges[-1].append(turn)
    last_edit = max((edit.at for edit in work.conversation.edits), default=0)
    # After "yes" or "go on" the work can go on, which shows in edits or in several replies.
    while len(exchanges) > 1 and len(exchanges[-1]) <= 2 and exchanges[-1][0].at.timestamp() > last_edit:
        if len(exchanges[-1][-1].text) >= _WORKED_CHARS:
            break
        exchanges.pop()
    last = exchanges[-1][-1]
    if last.role != "assistant":
        return [(last, f"Open: it stopped {'with no reply' if last.role == 'user' else 'at a failed tool call'}.")]
    gist = gist_of(last.text)
    if gist.is_interim or last_edit > last.at.timestamp():
        return [(last, f"Open: it stopped in mid-work, after: {shorten(one_line(last.text), _OUTCOME_CHARS)}")]
    if _PLAN.match(last.text):
        return [(last, f"Open: it ended with a plan: {shorten(gist.outcome, _OUTCOME_CHARS)}")]
    said = {"Ended": shorten(gist.outcome, _OUTCOME_CHARS), "Open": shorten(gist.left, _LEFT_CHARS)}
    return [(last, f"{label}: {text}") for label, text in said.items() if text]


def _listed(paths: Sequence[str]) -> str:
    """Name the files that were changed most often. A folder that was just named is left out."""
    ranked = [PurePosixPath(path) for path, _ in Counter(reversed(paths)).most_common()]
    names: list[str] = []
    for place, path in enumerate(ranked):
        is_beside = place and path.parent == ranked[place - 1].parent and path.parent.name
        name = f"…/{path.name}" if is_beside else str(path)
        if names and len(", ".join([*names, name])) > _FILES_CHARS:
            break
        names.append(shorten(one_line(name), _FILES_CHARS))
    return ", ".join(names) + (f" and {len(ranked) - len(names)} more" if len(ranked) > len(names) else "")
