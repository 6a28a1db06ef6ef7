"""Reads from a log's messages what the agent worked on: files, branches, commits, issues, pull requests and tasks."""

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from expmem import limits
from expmem.disk.paths import native
from expmem.model.patterns import lazy_pattern
from expmem.recall.log_reader import SHELL_TOOL, Header, Message, ReaderState, savable
from expmem.recall.work.tasks import tasks_in

WorkKind = Literal["file", "branch", "commit", "number", "task"]

# An issue or a pull request, as people write it or as its address ends.
NUMBER = lazy_pattern(
    r"(?:(?<![a-z])(?:pr|mr|(?:pull|merge)[ _-]request|pull(?=/)|issue)s?[ /-]?[#!]?|(?<![a-z0-9&])#)"
    r"([1-9]\d{0,6})(?![a-z0-9]|\.\d)",
    re.IGNORECASE | re.ASCII,
)
# A digit after the last letter of such a word. `re` can skip ahead to a digit, and so spare most prompts `NUMBER`.
_MAY_HOLD_A_NUMBER = lazy_pattern(r"[1-9](?:(?<=[#!/rRsStTeE].)|(?<=[rRsStTeE][ -].))")
_PROMPT_CHARS = 300  # a number further on is mostly part of something pasted
_OUTPUT_CHARS = 20_000
_REMEMBERED_NAMES = 1_000
_EDITING_TOOLS = frozenset(
    {"create", "edit", "multiedit", "notebookedit", "notebook_edit", "replace", "write", "write_file"}
)
_EDITOR_CALL = lazy_pattern(r"(?:create|str_replace|insert) (.+)")
# A patch can lie in a script's string, where a line ends in a backslash and an n.
_PATCHED_FILE = lazy_pattern(r"\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)(?:\r?$|\\n[@+* -])", re.MULTILINE)
_NOT_THE_USERS = lazy_pattern(r"/\.[^/]+/|/(?:te?mp|var/folders)/", re.IGNORECASE)  # a host's plans, and scratch files
_MAKES_COMMIT = lazy_pattern(r"\bgit\b[^\n|;&]*? (?:commit|cherry-pick|revert)\b")
_COMMITTED = lazy_pattern(r"^\[(?:detached HEAD|(\S+))(?: \(\S+\))? ([0-9a-f]{7,40})\] ", re.MULTILINE)
_LISTED_COMMIT = lazy_pattern(r"^(?:commit )?([0-9a-f]{7,40})\b", re.MULTILINE)
_SWITCHED = lazy_pattern(r"^(?:Switched to (?:a new )?branch '|On branch )([^\s']+)", re.MULTILINE)
_FORGE_COMMAND = lazy_pattern(r"\b(?:gh|glab) (?:api|(?:pr|mr|issue) (?!list)[a-z-]+(?: [\"']?#?(\d{1,7})\b)?)([^\n]*)")
_OPENS = lazy_pattern(r"\b(?:pr|mr|issue) create\b|create_(?:pull_request|merge_request|issue)\b")
_ADDRESS = lazy_pattern(r"/(?:pulls?|issues|merge_requests)/(\d{1,7})\b")

_savable = lru_cache(maxsize=_REMEMBERED_NAMES)(savable)


class WorkItem(NamedTuple):
    at: float
    kind: WorkKind
    name: str  # a path from the folder where the conversation began, a branch, a hash, digits, or a command


class WorkReader:
    """Collects the items of one log. It keeps the branch in the log reader's state, to go on with it later."""

    def __init__(self, header: Header, state: ReaderState) -> None:
        self._items: list[WorkItem] = []
        self._folder = posixpath.normpath(native(header.cwd).replace("\\", "/")).rstrip("/") + "/"
        self._notes = state.notes
        self._in_exchange: set[tuple[WorkKind, str]] = set()
        self._logged_branch, self._is_branch_due = "", False

    def see_branch(self, branch: str) -> None:
        """Take in the branch that an event names, if it names one."""
        if branch and branch != self._logged_branch:
            self._logged_branch = branch
            self._switch(branch)

    def read(self, message: Message) -> None:
        if message.role == "user":
            self._in_exchange.clear()
            opening = message.text[:_PROMPT_CHARS]
            if any(map(opening.__contains__, "123456789")) and _MAY_HOLD_A_NUMBER.search(opening):
                for number in NUMBER.findall(opening):
                    self._note(message.at, "number", number)
        elif message.role == "tool" and (found := self._of_call(message)):
            for kind, name in found:
                self._note(message.at, kind, name)
                if kind == "branch" and not self._logged_branch:
                    self._switch(name)
            self._is_branch_due = True
        # The branch goes with the first exchange on it, and with each one that works on something.
        if self._is_branch_due:
            self._is_branch_due = False
            self._note(message.at, "branch", self._notes.get("branch", ""))

    def take(self) -> list[WorkItem]:
        """Return the items since the last time."""
        items, self._items = self._items, []
        return items

    def _switch(self, branch: str) -> None:
        if branch != self._notes.get("branch"):
            self._notes["branch"], self._is_branch_due = _savable(branch), True

    def _note(self, at: float, kind: WorkKind, name: str) -> None:
        if name not in ("", "HEAD") and len(name) <= limits.LABEL_CHARS and (kind, name) not in self._in_exchange:
            self._in_exchange.add((kind, name))
            self._items.append(WorkItem(at, kind, name))

    def _of_call(self, call: Message) -> list[tuple[WorkKind, str]]:
        """A backfill asks this of every call, so no pattern runs before a hint was found."""
        tool, command = (call.tool or "").lower(), call.subject
        found: list[tuple[WorkKind, str]] = []
        if not call.failed and (names := _files_changed(tool, command)):
            found += [("file", _path(name, self._folder)) for name in names]
        if not call.failed and SHELL_TOOL.fullmatch(tool):
            found += [("task", savable(task)) for task in tasks_in(command)]
        # A chain of commands can fail after its commit.
        if "git " in command:
            found += _of_git(command, call.text[-_OUTPUT_CHARS:], failed=call.failed)
        if "gh " in command or "glab " in command or "create_" in tool:
            found += (("number", number) for number in _numbers(f"{tool} {command}", call.text[-_OUTPUT_CHARS:]))
        return found


@lru_cache(maxsize=_REMEMBERED_NAMES)
def _path(name: str, folder: str) -> str:
    name = native(name).replace("\\", "/")
    path = posixpath.normpath(name if name[1:3] == ":/" else posixpath.join(folder, name))
    if path.lower().startswith(folder.lower()):
        return savable(path[len(folder) :])
    return "" if _NOT_THE_USERS.search(path) else savable(path)


def _files_changed(tool: str, subject: str) -> list[str]:
    if tool in _EDITING_TOOLS:
        return [subject] if subject else []
    if tool.endswith("editor") and (call := _EDITOR_CALL.match(subject)):
        return [call[1]]
    return _PATCHED_FILE.findall(subject) if "*** Begin Patch" in subject else []


def _of_git(command: str, output: str, *, failed: bool) -> Iterator[tuple[WorkKind, str]]:
    if "checkout" in command or "switch" in command or "status" in command:
        yield from (("branch", _savable(name)) for name in _SWITCHED.findall(output)[-1:])
    if committing := _MAKES_COMMIT.search(command):
        commits = _COMMITTED.findall(output)
        # A quiet commit prints nothing, so agents look it up in the same call.
        if not commits and not failed and re.search("git (?:log|rev-parse)", command[committing.end() :]):
            commits = [("", name) for name in _LISTED_COMMIT.findall(output)[:1]]
        for branch, name in commits:
            yield "commit", name
            if branch:
                yield "branch", _savable(branch)


def _numbers(command: str, output: str) -> Iterator[str]:
    for number, rest in _FORGE_COMMAND.findall(command):
        yield from [number] if number else _ADDRESS.findall(rest)[:1]
    if _OPENS.search(command):
        yield from _ADDRESS.findall(output)[-1:]
