"""Pairs each failed command of a conversation with the command that then worked."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from expmem.model.ids import derive_id
from expmem.model.patterns import lazy_pattern
from expmem.model.redaction import redact
from expmem.model.turn import Turn
from expmem.recall.cleaning import clip
from expmem.recall.known_logs import KnownLog
from expmem.recall.log_reader import SHELL_TOOL, Message
from expmem.recall.storage import Storage

_LOOK_AHEAD = 12  # commands
_COMMAND_CHARS = 500
_SHELL_WRAPPER = lazy_pattern(r"\S*\b(?:ba|z|da)?sh -l?c ")
# The call has returned, but the command may yet fail.
_UNFINISHED = lazy_pattern(r"running in (?:the )?background|Process running with session", re.IGNORECASE)
_QUOTED = lazy_pattern(r"\"[^\"]*\"|'[^']*'")
_REDIRECTION = lazy_pattern(r"\d?>>?(?:&\d|\s*\S+)")
_SUBCOMMAND = lazy_pattern(r"[a-z][a-z:_-]*")
_SCAFFOLDING = frozenset({"cd", "echo", "export", "source", "sleep", "true", "pwd", "set", "done", "fi"})


class Repair(NamedTuple):
    failure: Turn  # its text is the command, then the error
    worked: str  # the next command of the same kind that succeeded, or ""
    between: tuple[str, ...] = ()  # the commands that succeeded between the two


def find_repairs(storage: Storage, session_id: str) -> list[Repair]:
    """Return a repair for each failed command that Recall holds of a conversation, in order."""
    failures = {turn.id: turn for turn in storage.table.of_conversation(session_id, None, None) if turn.role == "tool"}
    log = storage.known.get(session_id)
    calls = list(_commands_in(storage, log)) if log and failures else []
    places = {derive_id(log.host, session_id, call.id): place for place, call in enumerate(calls)} if log else {}
    return [
        _repair(turn, calls[places[turn.id] :]) if turn.id in places else Repair(turn, "")
        for turn in failures.values()
        # The host may have deleted its log since.
        if SHELL_TOOL.fullmatch(turn.speaker or "")
    ]


def steps_of(command: str) -> list[list[str]]:
    """Return the words of each command in a chain, without filters, redirections, variables and the like of `cd`."""
    bare = _REDIRECTION.sub("", _QUOTED.sub("''", without_wrapper(command)))
    steps = [re.sub(r"^\s*(?:\w+=\S*\s+)*", "", part.partition("|")[0]) for part in re.split(r"&&|\|\||[;\n]", bare)]
    return [words for words in map(str.split, steps) if words and words[0] not in _SCAFFOLDING]


def without_wrapper(command: str) -> str:
    """Return the command without the `bash -lc` that a host has put before it."""
    return command[wrapper.end() :] if (wrapper := _SHELL_WRAPPER.match(command)) else command


def _commands_in(storage: Storage, log: KnownLog) -> Iterator[Message]:
    reader = storage.readers[log.host]
    with suppress(OSError):
        path = reader.follow(Path(log.path))
        header = reader.read_header(path)
        for item in reader.read_whole(path, header) if header else ():
            if item.at > log.read_until:  # what came later may have been private
                return
            if not isinstance(item, Message) or not SHELL_TOOL.fullmatch(item.tool or ""):
                continue
            if item.failed or not _UNFINISHED.search(item.text[:200]):
                yield item._replace(text="")


def _repair(failure: Turn, calls: Sequence[Message]) -> Repair:
    failed = steps_of(calls[0].subject)
    later = [call.subject for call in calls[1 : _LOOK_AHEAD + 1] if not call.failed]
    for place, command in enumerate(later if failed else ()):
        if any(_same_kind(failed[-1], step) for step in steps_of(command)):
            return Repair(failure, _shown(command), tuple(map(_shown, later[:place])))
    return Repair(failure, "")


def _same_kind(failed: list[str], other: list[str]) -> bool:
    """Say whether two commands have the same program and subcommands, or are one job given to another program."""
    if _head(failed) == _head(other) or other[-len(failed) :] == failed:
        return True
    return len(failed) > 1 and failed[1:] == other[1:] and not {failed[0], other[0]} & {"cat", "ls", "rm", "head"}


def _head(words: list[str]) -> list[str]:
    head = [words[0].rpartition("/")[2]]
    for word in words[1:3]:
        if not _SUBCOMMAND.fullmatch(word):
            break
        head.append(word)
    return head


def _shown(command: str) -> str:
    return clip(" ".join(redact(without_wrapper(command))[0].split()), _COMMAND_CHARS)
