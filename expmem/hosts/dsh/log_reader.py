"""DeepSeek Harness's session logs, formats 0, 3 and 4: sessions/<folder>/<session>/session[.vN].jsonl[.zstd]."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from expmem.hosts.dsh import config_folder
from expmem.hosts.hooks.log_tail import count_at
from expmem.recall.log_file import Event, LogFile
from expmem.recall.log_reader import (
    Compaction,
    Fill,
    Header,
    LogReader,
    Message,
    ReaderState,
    blocks,
    items,
    mapping,
    parsed,
    questions_in,
    seconds,
    string,
    text_of,
)
from expmem.recall.questions import Answer, Question

_LOG_NAME = re.compile(r"session(?:\.v(\d+))?\.jsonl(?:\.zstd)?")
# A command that fails is a successful call to DSH, with this last line.
_EXIT_CODE = re.compile(r"\[exit code: -?[1-9]\d*\]\s*\Z")
_COUNTED = ("inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens")
_ASK, _SHOW_PLAN = "ask_user_question", "exit_plan_mode"
_KEEP_PLANNING = re.compile(r"(?:Error: )?The user chose to keep planning; (?:their feedback: (.*))?", re.DOTALL)
# DSH sends this in the user's name, with the files that were attached to /goal.
_GOAL_ATTACHMENTS = "Reference attachments for the goal objective."
_GOAL_CONTROLS = ("", "clear", "edit", "pause", "resume")


class DshReader(LogReader):
    number_field = "seq"

    def __init__(self, path: Path, header: Header, state: ReaderState) -> None:
        super().__init__(path, header, state)
        if state.inherited is None:
            state.inherited = _inherited_events(path)

    @staticmethod
    def default_folder() -> Path:
        return Path(config_folder())

    @staticmethod
    def find_logs(folder: Path) -> list[Path]:
        return sorted(filter(None, map(_newest_format, folder.glob("sessions/*/*"))))

    @staticmethod
    def follow(path: Path) -> Path:
        if path.is_dir():
            return _newest_format(path) or path
        return (_LOG_NAME.fullmatch(path.name) and _newest_format(path.parent)) or path

    @staticmethod
    def read_header(path: Path) -> Header | None:
        event = next(iter(LogFile(path)), {})
        if event.get("type") != "session" or not string(event.get("id")):
            return None
        source = string(event.get("parentSession")) or None
        parent, forked_from = (source, None) if event.get("origin") == "subagent" else (None, source)
        return Header(event["id"], string(event.get("cwd")), seconds(event.get("createdAt")), parent, forked_from)

    @staticmethod
    def folder_of(event: Event) -> str:
        return string(mapping(event.get("data")).get("cwd")) if event.get("type") == "working-directory/change" else ""

    @staticmethod
    def fill_at(event: Event) -> Fill | None:
        names = _COUNTED if event.get("type") == "assistant/message" else ()
        used = sum(count_at(event, "data", "usage", name) for name in names)
        compacted = event.get("type") == "compaction/summary"
        return Fill(seconds(event.get("time")), used, compacted) if used or compacted else None

    def read(self, event: Event) -> Iterator[Message | Compaction]:
        seq, inherited = event.get("seq"), self.state.inherited
        if not isinstance(seq, int) or inherited is None or seq < inherited:
            return
        self._set_time(event.get("time"))
        kind, data = event.get("type"), mapping(event.get("data"))
        if kind == "compaction/summary":
            gone = {number for number in items(data.get("shadowedSeqs")) if isinstance(number, int)}
            self.state.context = {name: number for name, number in self.state.context.items() if number not in gone}
            yield Compaction(self.state.at, list(self.state.context))
        # What replaces earlier events is a summary or a shortened copy.
        elif event.get("surfaceOp") == "append" or kind in ("tool/call", "tool/ptc-dispatch", "command/run"):
            for message in self._messages(kind, data):
                if message.role != "tool" or message.failed:
                    self.state.context[message.id] = seq
                yield message

    def _messages(self, kind: object, data: Event) -> Iterator[Message]:
        message, sender = mapping(data.get("message")), mapping(data.get("source")).get("kind")
        if kind == "user/message":
            text = text_of(data.get("content"))
            if sender == "user" and text != _GOAL_ATTACHMENTS:
                yield from self._said(data.get("id"), "user", text)
            elif sender == "user-question-reply":  # to a question that the agent stopped waiting for
                yield from self._answered(data.get("id"), _answers(questions_in(text), text))
        elif kind == "assistant/message":
            yield from self._said(message.get("id"), "assistant", text_of(message.get("content")))
        elif kind == "command/run" and data.get("name") == "goal" and sender == "user":
            # Of DSH's other commands only /plan takes words for the agent, and sends them as a message.
            if (words := string(data.get("args")).strip()).lower() not in _GOAL_CONTROLS:
                yield from self._said(f"goal/{self.state.at}", "user", f"/goal {words}")
        elif kind == "tool/call":
            yield from self._call(string(data.get("callId")), string(data.get("name")), data.get("arguments"))
        elif kind == "tool/ptc-dispatch" and data.get("name") == _ASK:  # from inside a script
            answers = _answers(questions_in(data.get("arguments")), text_of(data.get("content")))
            yield from self._answered(f"answers/{self.state.at}", answers)
        elif kind == "tool/result":
            # Before format 4, a result is a block inside the message.
            for result in blocks(message.get("content"), "tool-result") or [message]:
                yield from self._result(result, string(message.get("id")))

    def _call(self, call_id: str, tool: str, arguments: object) -> Iterator[Message]:
        self._called(call_id, tool, arguments)
        if tool == _ASK:
            self._asked(call_id, arguments)
        elif tool == _SHOW_PLAN:
            yield from self._said(f"plan/{self.state.at}", "assistant", string(parsed(arguments).get("plan")))

    def _result(self, result: Event, message_id: str) -> Iterator[Message]:
        """Read a tool's result. Call ids are the model's and can repeat, so a turn takes the id of its message."""
        call_id, text = string(result.get("toolCallId")), text_of(result.get("content"))
        failed = result.get("isError") is True or bool(_EXIT_CODE.search(text[-40:]))
        tool, questions = (self.state.calls.get(call_id) or [""])[0], self._questions(call_id)
        self.state.questions.pop(call_id, None)
        if tool == _ASK and not failed:
            answers = _answers(questions, text)
        elif tool == _SHOW_PLAN and (refusal := _KEEP_PLANNING.match(text)):
            answers = [Answer("", (), refusal[1] or "")]
        else:
            yield from self._returned(call_id, text, failed, message_id)
            return
        del self.state.calls[call_id]
        yield from self._answered(message_id or call_id, answers)


def _answers(questions: Iterable[Question], result: str) -> list[Answer]:
    asked = {question.key: question.text for question in questions}
    return [
        Answer(
            asked.get(string(answer.get("id")), ""),
            [string(label) for label in items(answer.get("selected"))],
            string(answer.get("custom")),
        )
        for answer in map(mapping, items(parsed(result).get("answers")))
    ]


def _newest_format(folder: Path) -> Path | None:
    """Return a conversation's log in its newest format. A migration leaves the old file beside the new one."""
    found = [(int(name[1] or 0), path) for path in folder.glob("session*") if (name := _LOG_NAME.fullmatch(path.name))]
    return max(found)[1] if found else None


def _inherited_events(path: Path) -> int | None:
    """Return how many events a fork copied from its source; None while the copy is still being written."""
    events = iter(LogFile(path))
    header = next(events, {})
    if isinstance(length := header.get("seedLength"), int):
        return length
    if not header.get("isSeeded"):
        return 0
    count = None
    for event in events:
        ends_copy = event.get("type") == "session/end-seed" and mapping(event.get("data")).get("inherited")
        if ends_copy and isinstance(seq := event.get("seq"), int):
            count = seq + 1
    return count
