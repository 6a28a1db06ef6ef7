"""Copilot's logs: one events.jsonl for each conversation, which its subagents write to as well."""

from collections.abc import Collection, Iterator
from pathlib import Path

from expmem.hosts.copilot import config_folder
from expmem.hosts.copilot.token_count import is_compaction, tokens_at_reply
from expmem.recall.log_file import Event, LogFile
from expmem.recall.log_reader import Compaction, Fill, Header, LogReader, Message, mapping, seconds, string
from expmem.recall.questions import Answer

_PICKED, _TYPED = "User selected: ", "User responded: "


class CopilotReader(LogReader):
    @staticmethod
    def default_folder() -> Path:
        return Path(config_folder())

    @staticmethod
    def find_logs(folder: Path) -> list[Path]:
        return sorted(folder.glob("session-state/*/events.jsonl"))

    @staticmethod
    def read_header(path: Path) -> Header | None:
        events = iter(LogFile(path))
        if (start := next(events, {})).get("type") != "session.start":
            return None
        data = mapping(start.get("data"))
        folder = string(mapping(data.get("context")).get("cwd"))
        # A run of background reflection that was cut off, or Copilot's own work on a conversation that has ended.
        if Path(folder).parts[-2:] == ("local", "reflecting") or data.get("detachedFromSpawningParentSessionId"):
            return None
        if not (first := next((event for event in events if event.get("type") == "user.message"), None)):
            return None
        at = seconds(data.get("startTime")) or seconds(start.get("timestamp"))
        return Header(path.parent.name, folder, at, first_message=_message_id(first) or None)

    @staticmethod
    def logs_beside(path: Path, session_ids: Collection[str]) -> list[Path]:
        return [log for log in path.parent.parent.glob(f"*/{path.name}") if log.parent.name in session_ids]

    @staticmethod
    def folder_of(event: Event) -> str:
        return string(_place(event).get("cwd"))

    @staticmethod
    def branch_of(event: Event) -> str:
        return string(_place(event).get("branch"))

    @staticmethod
    def fill_at(event: Event) -> Fill | None:
        used, compacted = tokens_at_reply(event), is_compaction(event)
        return Fill(seconds(event.get("timestamp")), used, compacted) if used or compacted else None

    def read(self, event: Event) -> Iterator[Message | Compaction]:
        self._set_time(event.get("timestamp"))
        kind, data = event.get("type"), mapping(event.get("data"))
        if kind == "tool.execution_start":
            self._called(data.get("toolCallId"), string(data.get("toolName")), data.get("arguments"))
            if data.get("toolName") == "ask_user" and "question" in mapping(data.get("arguments")):
                self._asked(data.get("toolCallId"), {"questions": [data["arguments"]]})
        elif kind == "tool.execution_complete":
            yield from self._noted(self._result(data))
        elif event.get("agentId") or data.get("parentToolCallId"):
            return  # what a subagent is told comes from a model, and its conclusion goes back to that one
        elif kind == "user.message":
            # `transformedContent` has our text too. Skills, schedules and other agents name themselves as the source.
            if data.get("source") in (None, "user") and not data.get("isAutopilotContinuation"):
                yield from self._noted(self._said(_message_id(event), "user", string(data.get("content"))))
        elif kind == "assistant.message":
            yield from self._noted(self._said(_message_id(event), "assistant", string(data.get("content"))))
        elif kind == "session.compaction_start":
            self.state.notes["since start"] = []
        elif kind == "session.compaction_complete":
            kept = self.state.notes.pop("since start", [])
            if data.get("success"):
                yield Compaction(self.state.at, kept)

    def _noted(self, messages: Iterator[Message]) -> Iterator[Message]:
        """Note what is said while a compaction runs, which stays in the context."""
        for message in messages:
            if "since start" in self.state.notes:
                self.state.notes["since start"].append(message.id)
            yield message

    def _result(self, data: Event) -> Iterator[Message]:
        call_id, result = string(data.get("toolCallId")), mapping(data.get("result"))
        # Copilot adds what hooks have said to `content`, after a line of its own.
        printed = string(result.get("content"))
        if hooks_start := printed.rfind('\n\nTool "', 0, max(printed.find(" guidance from postToolUse hooks:"), 0)) + 1:
            printed = printed[: hooks_start - 1]
        questions = self._questions(call_id)
        self.state.questions.pop(call_id, None)
        if questions and printed.startswith((_PICKED, _TYPED)):
            self.state.calls.pop(call_id, None)
            given, asked = printed.partition(": ")[2], questions[0].text
            answer = Answer(asked, (), given) if printed.startswith(_TYPED) else Answer(asked, [given], "")
            yield from self._answered(call_id, [answer])
        else:
            failed = data.get("success") is False or bool(mapping(data.get("shellExecution")).get("exitCode"))
            yield from self._returned(call_id, printed or string(mapping(data.get("error")).get("message")), failed)


def _message_id(event: Event) -> str:
    return string(mapping(event.get("data")).get("messageId")) or string(event.get("id"))


def _place(event: Event) -> Event:
    data = mapping(event.get("data"))
    if event.get("type") in ("session.start", "session.resume"):
        return mapping(data.get("context"))
    return data if event.get("type") == "session.context_changed" else {}
