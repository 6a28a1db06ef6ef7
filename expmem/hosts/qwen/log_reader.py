"""Qwen Code's logs: <folder>/projects/<slug>/chats/<session>.jsonl, with subagents in a folder beside `chats`."""

from collections.abc import Iterator
from pathlib import Path

from expmem.hosts.genai.parts import parts_in, result_text, texts_in
from expmem.hosts.qwen import runtime_folder
from expmem.hosts.qwen.texts import printed, typed_words
from expmem.hosts.qwen.token_count import is_compaction, tokens_at_reply
from expmem.recall.log_file import Event, LogFile
from expmem.recall.log_reader import (
    Compaction,
    Fill,
    Header,
    LogReader,
    Message,
    items,
    mapping,
    savable,
    seconds,
    string,
)
from expmem.recall.questions import Question, split_answer


class QwenReader(LogReader):
    @staticmethod
    def default_folder() -> Path:
        return Path(runtime_folder())

    @staticmethod
    def find_logs(folder: Path) -> list[Path]:
        return sorted([*folder.glob("projects/*/chats/**/*.jsonl"), *folder.glob("projects/*/subagents/*/*.jsonl")])

    @staticmethod
    def follow(path: Path) -> Path:
        archived = path.parent / "archive" / path.name
        return archived if not path.exists() and archived.exists() else path

    @staticmethod
    def subagent_logs(path: Path) -> list[Path]:
        return sorted((path.parent.parent / "subagents" / path.stem).glob("*.jsonl"))

    @staticmethod
    def read_header(path: Path) -> Header | None:
        for event in LogFile(path):
            if (session := string(event.get("sessionId"))) and event.get("type") in ("user", "assistant"):
                cwd, at = string(event.get("cwd")), seconds(event.get("timestamp"))
                if event.get("isSidechain"):
                    return Header(f"{session}/{path.stem}", cwd, at, parent=session)
                return Header(
                    session, cwd, at, forked_from=string(mapping(event.get("forkedFrom")).get("sessionId")) or None
                )
        return None

    @staticmethod
    def branch_of(event: Event) -> str:
        return string(event.get("gitBranch"))

    @staticmethod
    def fill_at(event: Event) -> Fill | None:
        used, compacted = tokens_at_reply(event), is_compaction(event)
        return Fill(seconds(event.get("timestamp")), used, compacted) if used or compacted else None

    def read(self, event: Event) -> Iterator[Message | Compaction]:
        if event.get("forkedFrom"):
            return
        self._set_time(event.get("timestamp"))
        kind, details = event.get("type"), mapping(event.get("systemPayload"))
        parts = parts_in(mapping(event.get("message")).get("parts"))
        if kind == "user":
            yield from self._prompt(event, texts_in(parts), string(details.get("displayText")))
        elif kind == "assistant":
            self.state.notes.pop("command", None)
            yield from self._said(event.get("uuid"), "assistant", "".join(texts_in(parts)))
            for call in filter(None, (mapping(part.get("functionCall")) for part in parts)):
                self._called(call.get("id"), string(call.get("name")), call.get("args"))
                if call.get("name") == "ask_user_question":
                    self._asked(call.get("id"), call.get("args"))
        elif kind == "tool_result":
            for part in (part for part in parts if "functionResponse" in part):
                yield from self._result(part, mapping(event.get("toolCallResult")))
        elif event.get("subtype") == "slash_command" and details.get("sentToModel"):
            self.state.notes["command"] = savable(string(details.get("rawCommand")))
        elif is_compaction(event):
            yield Compaction(self.state.at, [])

    def _prompt(self, event: Event, texts: list[str], shown: str) -> Iterator[Message]:
        """The host logs its timers, goals and notifications as the user's too, each with a subtype."""
        command = self.state.notes.pop("command", "") or (shown if shown.startswith("/") else "")
        by_user = event.get("provenance", "real_user") == "real_user"
        if by_user and event.get("subtype") in (None, "mid_turn_user_message"):
            # After a command, the text is its template.
            yield from self._said(event.get("uuid"), "user", command or typed_words("".join(texts)))

    def _result(self, part: Event, details: Event) -> Iterator[Message]:
        response = mapping(part["functionResponse"])
        call_id = string(response.get("id"))
        asked = {question.text: question for question in self._questions(call_id)}
        self.state.questions.pop(call_id, None)
        if asked or details.get("status") == "cancelled" or details.get("errorType") == "execution_denied":
            self.state.calls.pop(call_id, None)
            given = map(mapping, items(mapping(details.get("resultDisplay")).get("answers")))
            pairs = ((savable(string(one.get("question"))), string(one.get("answer"))) for one in given)
            answers = (split_answer(asked.get(words, Question("", words)), answer) for words, answer in pairs)
            yield from self._answered(call_id, answers)
        else:
            yield from self._returned(call_id, printed(result_text(part)), "error" in mapping(response.get("response")))
