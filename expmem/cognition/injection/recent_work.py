"""Reads the latest conversations of a workspace with what they worked on, from the index of the work."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from math import inf
from pathlib import PurePosixPath, PureWindowsPath

from expmem.cognition.injection import blocks
from expmem.core.call import Call
from expmem.model.turn import PYTHON, Conversation, Turn
from expmem.recall.recall import LibraryRecall
from expmem.recall.work.reader import WorkItem
from expmem.workspaces.git import find_checkout

_CONVERSATIONS = 20
_MOST_TASKS, _FEWEST_CONVERSATIONS = 6, 2


@dataclass
class PastConversation:
    recall: LibraryRecall
    keys: tuple[str, ...]
    summary: Conversation
    work: list[WorkItem]

    @cached_property
    def turns(self) -> list[Turn]:
        return self.recall.turns(self.summary.session_id, keys=self.keys)

    @property
    def is_logged(self) -> bool:
        return self.summary.host != PYTHON

    @property
    def edits(self) -> list[WorkItem]:
        """The changes to files inside the project."""
        files = (item for item in self.work if item.kind == "file")
        return [item for item in files if not (PurePosixPath(item.name).root or PureWindowsPath(item.name).drive)]

    def branch_at(self, at: float = inf) -> str:
        return next((item.name for item in reversed(self.work) if item.kind == "branch" and item.at <= at), "")


def past_conversations(call: Call) -> list[PastConversation]:
    """Return the workspace's latest conversations but for the caller's, newest first."""
    recall = call.personal.recall
    recall.refresh()
    latest = recall.conversations(call.keys, limit=_CONVERSATIONS)
    others = [one for one in latest if one.session_id != call.session_id and one.workspaces]
    work = recall.table.work.between([(one.session_id, 0, one.last_at.timestamp() + 86_400) for one in others])
    return [PastConversation(recall, call.keys, one, items) for one, items in zip(others, work, strict=True)]


def current_branch(call: Call) -> str:
    with suppress(OSError):
        if call.workspace and call.workspace.root and (git := find_checkout(call.workspace.root)[1]):
            return (git / "HEAD").read_text("utf-8", "replace").strip().partition("ref: refs/heads/")[2]
    return ""


def usual_tasks(past: list[PastConversation]) -> Iterator[tuple[Turn, str]]:
    """Yield a line with the tasks that ran without an error in several conversations, and a turn of the last one."""
    tasks = [dict.fromkeys(item.name for item in one.work if item.kind == "task") for one in past]
    counts = Counter(name for names in tasks for name in names).most_common(_MOST_TASKS)
    if usual := sorted(name for name, count in counts if count >= _FEWEST_CONVERSATIONS):
        last = next(one for one, names in zip(past, tasks, strict=True) if not names.keys().isdisjoint(usual))
        for turn in last.turns[:1]:
            yield turn, blocks.quotation(turn, f"Often run here: {', '.join(f'`{name}`' for name in usual)}")
