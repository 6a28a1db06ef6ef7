"""What the readers of all hosts have in common. A log is another program's data: no field is trusted to have a type."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

from expmem.recall.log_file import Event, LogFile

# Calls whose output is our own memory: our tools, our command, or a look into our folder.
_OWN_CALL = re.compile(
    r"expmem_(?:search|get|write|transition|forget|reflect|review)\b[\"'\]]*\s*\("
    r"|\bexpmem(?:\.exe)?\s+(?:add|search|show|list|edit|recall|reflect|review|export)\b"
    r"|\.expmem[/\\]"
)
_SUBJECT_ARGUMENTS = ("command", "cmd", "file_path", "path", "url", "pattern", "query")
_MAX_SUBJECT_CHARS = 20_000
_MAX_OPEN_CALLS = 200
_YEAR_3000 = 32_503_680_000


@dataclass(frozen=True)
class Header:
    """Says which conversation a log belongs to."""

    session_id: str
    cwd: str
    started_at: float
    # The conversation that started this subagent.
    parent: str | None = None
    forked_from: str | None = None
    # Set by a host whose forks may not name their source: they open with the same message.
    first_message: str | None = None


class Message(NamedTuple):
    """Something said, or a tool's result."""

    id: str
    role: Literal["user", "assistant", "tool"]
    text: str
    at: float
    tool: str | None = None
    # What the tool was called on: a command, a path.
    subject: str = ""
    failed: bool = False


@dataclass(frozen=True)
class Compaction:
    """A compaction in a log. All earlier messages have left the context, except the kept ones."""

    at: float
    kept: list[str]


@dataclass
class ReaderState:
    """What a reader must remember to go on in the middle of a log."""

    at: float = 0
    # Call id -> [tool, subject], or None for a call to expmem.
    calls: dict[str, list[str] | None] = field(default_factory=dict)
    # Message id -> what the host's compaction event will know it by.
    context: dict[str, Any] = field(default_factory=dict)
    # The reader's own note on which events were copied from another conversation.
    inherited: int | None = None


class LogReader(ABC):
    """Turns one host's events into messages and compactions."""

    # Whether the host deletes its logs after a while.
    expires: ClassVar[bool] = False
    # The field that numbers the log's events, for a host whose agents cite them by number.
    number_field: ClassVar[str | None] = None

    def __init__(self, path: Path, header: Header, state: ReaderState) -> None:
        self.header = header
        self.state = state

    @staticmethod
    @abstractmethod
    def default_folder() -> Path:
        """Return the host's home folder."""

    @staticmethod
    @abstractmethod
    def find_logs(folder: Path) -> list[Path]:
        """Return every log under the host's home."""

    @staticmethod
    @abstractmethod
    def read_header(path: Path) -> Header | None:
        """Return the log's header, or None while the file names no conversation."""

    @staticmethod
    def follow(path: Path) -> Path:
        """Return where a log is now, for hosts that move theirs."""
        return path

    @staticmethod
    def subagent_logs(path: Path) -> list[Path]:
        """Return the logs of the conversation's subagents, as far as they can be found without a search."""
        return []

    @staticmethod
    def logs_beside(path: Path, session_ids: Collection[str]) -> list[Path]:
        """Return the logs of these conversations that `path` could be a fork of. Needed only with `first_message`."""
        return []

    @classmethod
    def read_whole(cls, path: Path, header: Header) -> Iterator[Message | Compaction]:
        reader = cls(path, header, ReaderState())
        for event in LogFile(path):
            yield from reader.read(event)

    @abstractmethod
    def read(self, event: Event) -> Iterator[Message | Compaction]: ...

    def _set_time(self, value: object) -> None:
        self.state.at = seconds(value) or self.state.at or self.header.started_at

    def _said(self, message_id: object, role: Literal["user", "assistant"], text: str) -> Iterator[Message]:
        # A subagent's "user" is the parent model.
        if string(message_id) and text.strip() and not (role == "user" and self.header.parent):
            yield Message(string(message_id), role, text, self.state.at)

    def _called(self, call_id: object, tool: str, arguments: object) -> None:
        subject = _subject(arguments)
        own = "expmem" in tool or ("expmem" in subject and _OWN_CALL.search(subject))
        calls = self.state.calls
        calls[string(call_id)] = None if own else [tool, subject[:_MAX_SUBJECT_CHARS]]
        if len(calls) > _MAX_OPEN_CALLS:
            del calls[next(iter(calls))]

    def _returned(self, call_id: object, text: str, failed: bool, message_id: object = None) -> Iterator[Message]:
        call = self.state.calls.pop(string(call_id), ["", ""])
        # A command can succeed without a word.
        if call and string(call_id) and (text.strip() or not failed):
            tool, subject = call
            yield Message(
                string(message_id) or string(call_id), "tool", text, self.state.at, tool or None, subject, failed
            )


# By the name of their host.
LogReaders = Mapping[str, type[LogReader]]


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def mapping(value: object) -> Event:
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def blocks(content: object, kind: str) -> list[Event]:
    return [block for block in items(content) if isinstance(block, dict) and block.get("type") == kind]


def text_of(content: object) -> str:
    """Return the text of a message, without its reasoning, images and tool calls."""
    return "\n".join(texts_of(content))


def texts_of(content: object) -> list[str]:
    """Return each text part of a message."""
    if isinstance(content, str):
        return [content]
    kinds = ("text", "Text", "input_text", "output_text")
    return [string(block.get("text")) for block in map(mapping, items(content)) if block.get("type") in kinds]


def seconds(value: object) -> float:
    """Return Unix time from ISO 8601 or from milliseconds; 0 for anything else."""
    try:
        time = value / 1000 if isinstance(value, (int, float)) else datetime.fromisoformat(string(value)).timestamp()
    except (ValueError, OverflowError, OSError):
        return 0
    return time if 0 < time < _YEAR_3000 else 0


def _subject(arguments: object) -> str:
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except (ValueError, RecursionError):
            return string(arguments)
    for name in _SUBJECT_ARGUMENTS:
        if value := mapping(arguments).get(name):
            return (string(value) or " ".join(map(string, items(value)))).encode(errors="replace").decode()
    return ""
