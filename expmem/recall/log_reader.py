"""What the readers of all hosts have in common. A log is another program's data: no field is trusted to have a type."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

import orjson

from expmem.model.hidden_errors import hides_an_error
from expmem.model.patterns import lazy_pattern
from expmem.model.redaction import redact
from expmem.recall.log_file import Event, LogFile
from expmem.recall.questions import Answer, Question

_COMMANDS = (
    "setup|import|add|edit|search|list|show|lookup|verify|dispute|resolve|confirm|stop|forget|reflect|review"
    "|consolidate|prune|heat|serve|ui|doctor|relink|schema|backup|restore|export|sync|mcp|hook|move|library|recall"
)
# Calls whose output is our own memory: our tools, our command, our package, or a look into our folder.
_OWN_CALL = lazy_pattern(
    r"expmem_(?:search|get|write|transition|forget|reflect|review)\b[\"'\]]*\s*\("
    rf"|\bexpmem(?:\.exe|\.cmd|[@=]=?[\w.]+)?[\"'`)]*[\s\\,]+[\"']?(?:(?:{_COMMANDS})\b|\$)"
    r"|-m\s*expmem\b|\w=[\"']?expmem[\"']?\s*(?:;|&|$)|\b(?:from|import) expmem\b"
    r"|\.expmem\b|\$\{?EXPMEM_HOME|%EXPMEM_HOME%|env:EXPMEM_HOME",
    re.IGNORECASE | re.MULTILINE,
)
SHELL_TOOL = lazy_pattern(r"bash|pwsh|powershell|(?:local_|run_)?shell(?:_command)?|exec_command", re.IGNORECASE)
_SUBJECT_ARGUMENTS = ("command", "cmd", "file_path", "notebook_path", "path", "url", "pattern", "query")
_EDITOR_COMMANDS = ("view", "create", "str_replace", "insert")  # which say nothing without their path
_MAX_SUBJECT_CHARS = 20_000
_MAX_OPEN_CALLS = 200
_MAX_OPEN_QUESTIONS = 20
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
    # The URL of the repository, which still names the project once `cwd` is gone.
    remote: str | None = None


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


class Fill(NamedTuple):
    """What one event of a log says about the context: the tokens in use, a compaction, or both."""

    at: float
    used: int  # 0 where it gives no count
    compacted: bool = False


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
    # Call id -> the fields of each question that the call put to the user.
    questions: dict[str, list[Any]] = field(default_factory=dict)
    # Whatever else one host's reader keeps. It is saved, so a text in it must have been redacted.
    notes: dict[str, Any] = field(default_factory=dict)


class LogReader(ABC):
    """Turns one host's events into messages and compactions."""

    # Whether the host deletes its logs after a while.
    expires: ClassVar[bool] = False
    # The field that numbers the log's events, for a host whose agents cite them by number.
    number_field: ClassVar[str | None] = None
    # A host that keeps its conversations in a database gives each a path, and a subclass that reads it.
    log_file: ClassVar[type[LogFile]] = LogFile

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

    @staticmethod
    def folder_of(event: Event) -> str:
        """Return the folder that an event says the agent is working in, or ""."""
        return string(event.get("cwd"))

    @staticmethod
    def branch_of(event: Event) -> str:
        """Return the git branch that an event names, or ""."""
        return ""

    @staticmethod
    def fill_at(event: Event) -> Fill | None:
        """Return what an event says about how full the context is, if anything."""
        return None

    @classmethod
    def read_whole(cls, path: Path, header: Header) -> Iterator[Message | Compaction]:
        reader = cls(path, header, ReaderState())
        for event in cls.log_file(path):
            yield from reader.read(event)

    @abstractmethod
    def read(self, event: Event) -> Iterator[Message | Compaction]: ...

    def _set_time(self, value: object) -> None:
        self.state.at = seconds(value) or self.state.at or self.header.started_at

    def _said(self, message_id: object, role: Literal["user", "assistant"], text: str) -> Iterator[Message]:
        # A subagent's "user" is the parent model.
        if (name := string(message_id)) and text.strip() and not (role == "user" and self.header.parent):
            yield Message(name, role, text, self.state.at)

    def _asked(self, call_id: object, arguments: object) -> None:
        """Remember the questions of a call until they are answered, which can be after its result."""
        waiting = self.state.questions
        waiting[string(call_id)] = [list(question) for question in questions_in(arguments)]
        if len(waiting) > _MAX_OPEN_QUESTIONS:
            del waiting[next(iter(waiting))]

    def _questions(self, call_id: object) -> list[Question]:
        return [Question(*fields) for fields in self.state.questions.get(string(call_id), ())]

    def _answered(self, message_id: object, answers: Iterable[Answer]) -> Iterator[Message]:
        """Yield each question as the assistant's, and after it what the user typed. A subagent can get answers too."""
        given = (answer for answer in answers if string(message_id) and (answer.chosen or answer.typed.strip()))
        for n, answer in enumerate(given):
            name = f"{message_id}/{n}" if n else string(message_id)
            if answer.models_words:
                yield Message(f"{name}/question", "assistant", answer.models_words, self.state.at)
            if answer.typed.strip():
                yield Message(name, "user", answer.typed, self.state.at)

    def _called(self, call_id: object, tool: str, arguments: object) -> None:
        subject = _subject(arguments)
        own = "expmem" in tool or is_own_call(subject)
        calls = self.state.calls
        calls[string(call_id)] = None if own else [tool, subject[:_MAX_SUBJECT_CHARS]]
        if len(calls) > _MAX_OPEN_CALLS:
            del calls[next(iter(calls))]

    def _returned(self, call_id: object, text: str, failed: bool, message_id: object = None) -> Iterator[Message]:
        call = self.state.calls.pop(string(call_id), ["", ""])
        # A command can succeed without a word.
        if call and string(call_id) and (text.strip() or not failed):
            tool, subject = call
            failed = failed or (bool(SHELL_TOOL.fullmatch(tool)) and hides_an_error(subject, text))
            yield Message(
                string(message_id) or string(call_id), "tool", text, self.state.at, tool or None, subject, failed
            )


# By the name of their host.
LogReaders = Mapping[str, type[LogReader]]


def is_own_call(subject: str) -> bool:
    """Say whether a command or path runs expmem or reads its folder."""
    return "expmem" in subject.lower() and bool(_OWN_CALL.search(subject))


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def mapping(value: object) -> Event:
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def parsed(value: object) -> Event:
    """Return an object that a log holds as it is or as JSON text."""
    try:
        return mapping(orjson.loads(value) if isinstance(value, str) else value)
    except ValueError:
        return {}


def questions_in(arguments: object) -> list[Question]:
    """Return the questions in the arguments of a question tool, redacted. All hosts give them much the same shape."""
    questions = []
    for asked in map(mapping, items(parsed(arguments).get("questions"))):
        labels = (string(option) or string(mapping(option).get("label")) for option in items(asked.get("options")))
        words = (string(asked.get("id")), string(asked.get("question")) or string(asked.get("title")), *labels)
        key, text, *options = map(savable, words)
        questions.append(Question(key, text, options, asked.get("multiSelect") is True))
    return questions


def savable(text: str) -> str:
    """Return the text as a reader's state may hold it."""
    return redact(text.encode(errors="replace").decode())[0]


def blocks(content: object, kind: str) -> list[Event]:
    return [block for block in items(content) if isinstance(block, dict) and block.get("type") == kind]


def text_of(content: object) -> str:
    """Return the text of a message, without its reasoning, images and tool calls."""
    return "\n".join(texts_of(content))


def texts_of(content: object) -> list[str]:
    """Return each text part of a message."""
    if isinstance(content, str):
        return [content]
    texts = []
    for block in items(content):
        if isinstance(block, dict) and block.get("type") in ("text", "Text", "input_text", "output_text"):
            texts.append(string(block.get("text")))
    return texts


def seconds(value: object) -> float:
    """Return Unix time from ISO 8601 or from milliseconds; 0 for anything else."""
    try:
        if isinstance(value, str):
            time = datetime.fromisoformat(value).timestamp()
        else:
            time = value / 1000 if isinstance(value, (int, float)) else 0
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
            if value in _EDITOR_COMMANDS:
                value = [value, mapping(arguments).get("path")]
            return (string(value) or " ".join(map(string, items(value)))).encode(errors="replace").decode()
    return ""
