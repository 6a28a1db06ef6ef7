"""OpenCode's conversations, which all lie in one database."""

from collections.abc import Iterator
from pathlib import Path

from expmem.hosts.opencode import data_folder, database, database_path
from expmem.hosts.opencode.parts import objects, outcome, typed_words
from expmem.hosts.opencode.token_count import tokens_at_reply
from expmem.recall.log_file import Event
from expmem.recall.log_reader import (
    Compaction,
    Fill,
    Header,
    LogReader,
    Message,
    items,
    mapping,
    questions_in,
    seconds,
    string,
)
from expmem.recall.questions import Answer, Question


class OpenCodeReader(LogReader):
    log_file = database.SessionLog

    @staticmethod
    def default_folder() -> Path:
        return Path(data_folder())

    @staticmethod
    def find_logs(folder: Path) -> list[Path]:
        # A build from another channel has a database of its own.
        found = {*folder.glob("opencode*.db"), *([Path(database_path())] if folder == Path(data_folder()) else [])}
        logs = []
        for path in sorted(filter(Path.is_file, found)):
            try:
                logs += database.session_logs(path)
            except OSError:
                logs.append(path / "sessions")  # reading its header reports the cause
        return logs

    @staticmethod
    def read_header(path: Path) -> Header | None:
        return database.read_header(path)

    @staticmethod
    def subagent_logs(path: Path) -> list[Path]:
        return database.session_logs(path.parent, parent=path.name)

    @staticmethod
    def folder_of(event: Event) -> str:
        return string(mapping(event.get("path")).get("cwd"))

    @staticmethod
    def fill_at(event: Event) -> Fill | None:
        if not (at := seconds(mapping(event.get("time")).get("completed"))):
            return None  # it will be read again
        if event.get("summary") is True:  # whose count is that of the request for it
            return Fill(at, 0, True) if _is_finished(event) else None
        return Fill(at, used) if (used := tokens_at_reply(event)) else None

    def read(self, event: Event) -> Iterator[Message | Compaction]:
        self._set_time(event.get("at"))
        if event.get("summary") is True:
            if _is_finished(event):
                yield self._compaction()
            return
        read_part = self._users_part if event.get("role") == "user" else self._assistants_part
        for part in objects(event, "parts"):
            for message in read_part(part, event):
                if message.role != "tool" or message.failed:
                    self.state.context[message.id] = string(event.get("id"))
                yield message

    def _compaction(self) -> Compaction:
        """OpenCode keeps the latest messages as they are. Their ids sort by time."""
        first = self.state.notes.pop("first kept", "")
        self.state.context = {name: within for name, within in self.state.context.items() if "" < first <= within}
        return Compaction(self.state.at, list(self.state.context))

    def _users_part(self, part: Event, message: Event) -> Iterator[Message]:
        if part.get("type") == "compaction":
            self.state.notes["first kept"] = string(part.get("tail_start_id"))
        yield from self._said(part.get("id"), "user", typed_words(part, message))

    def _assistants_part(self, part: Event, message: Event) -> Iterator[Message]:
        state = mapping(part.get("state"))
        if part.get("type") == "text" and not part.get("synthetic"):
            if mapping(part.get("time")).get("end") or mapping(message.get("time")).get("completed"):
                yield from self._said(part.get("id"), "assistant", string(part.get("text")))
        elif part.get("type") == "tool" and state.get("status") in ("completed", "error"):
            arguments = mapping(state.get("input"))
            if part.get("tool") == "question" and (answers := items(mapping(state.get("metadata")).get("answers"))):
                yield from self._answered(part.get("id"), map(_answer, questions_in(arguments), answers))
            else:
                subject = {"file_path": arguments.get("filePath"), "command": arguments.get("patchText")}
                self._called(part.get("id"), string(part.get("tool")), subject | arguments)
                yield from self._returned(part.get("id"), *outcome(part))


def _is_finished(reply: Event) -> bool:
    return bool(reply.get("finish") and not reply.get("error") and mapping(reply.get("time")).get("completed"))


def _answer(question: Question, given: object) -> Answer:
    entries = list(map(string, items(given)))
    typed = [entry for entry in entries if entry not in question.options]
    return Answer(question.text, [entry for entry in entries if entry in question.options], "\n".join(typed))
