"""Claude Code's transcripts: <config>/projects/<slug>/<session>.jsonl, with subagents in a folder beside each."""

import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from expmem.hosts.claude import config_folder
from expmem.hosts.claude.prompts import split_plan, typed_words
from expmem.hosts.claude.replies import is_refusal, question_answers, refusal_answers
from expmem.hosts.claude.token_count import is_compaction, tokens_at_reply
from expmem.hosts.hooks.log_tail import count_at
from expmem.recall.log_file import Event, LogFile
from expmem.recall.log_reader import (
    Compaction,
    Fill,
    Header,
    LogReader,
    Message,
    blocks,
    items,
    mapping,
    savable,
    seconds,
    string,
    text_of,
    texts_of,
)

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# The host adds this beside the result of a search for tools.
_TOOL_LOADED = "Tool loaded."
_MAX_QUEUED = 50


class ClaudeReader(LogReader):
    expires = True

    @staticmethod
    def default_folder() -> Path:
        return Path(config_folder())

    @staticmethod
    def find_logs(folder: Path) -> list[Path]:
        return sorted([*folder.glob("projects/*/*.jsonl"), *folder.glob("projects/*/*/subagents/**/agent-*.jsonl")])

    @staticmethod
    def subagent_logs(path: Path) -> list[Path]:
        return sorted(path.with_suffix("").glob("subagents/**/agent-*.jsonl"))

    @staticmethod
    def logs_beside(path: Path, session_ids: Collection[str]) -> list[Path]:
        return [log for log in path.parent.glob("*.jsonl") if log.stem in session_ids]

    @staticmethod
    def read_header(path: Path) -> Header | None:
        for event in LogFile(path):
            session = string(event.get("sessionId"))
            if event.get("type") not in ("user", "assistant") or not session:
                continue
            cwd, at = string(event.get("cwd")), seconds(event.get("timestamp"))
            if event.get("isSidechain"):
                return Header(f"{session}/{path.stem}", cwd, at, parent=session)
            # Copied lines can keep the id of the session that they came from.
            own = path.stem if _UUID.fullmatch(path.stem) else session
            source = string(mapping(event.get("forkedFrom")).get("sessionId")) or (session if session != own else None)
            return Header(own, cwd, at, forked_from=source, first_message=string(event.get("uuid")) or None)
        return None

    @staticmethod
    def branch_of(event: Event) -> str:
        return string(event.get("gitBranch"))

    @staticmethod
    def fill_at(event: Event) -> Fill | None:
        if is_compaction(event):
            return Fill(seconds(event.get("timestamp")), count_at(event, "compactMetadata", "postTokens"), True)
        return Fill(seconds(event.get("timestamp")), used) if (used := tokens_at_reply(event)) else None

    def read(self, event: Event) -> Iterator[Message | Compaction]:
        if event.get("forkedFrom") or (event.get("isSidechain") and not self.header.parent):
            return
        kind = event.get("type")
        if kind == "user":
            yield from self._from_line(event.get("uuid"), self._user(event))
        elif kind == "assistant":
            if "removed" in self.state.notes:
                yield from self._delivered()
            yield from self._from_line(event.get("uuid"), self._assistant(event))
        elif kind == "attachment":
            queued = mapping(event.get("attachment"))
            if queued.get("type") == "queued_command" and queued.get("commandMode") == "prompt":
                self._set_time(event.get("timestamp"))
                yield from self._prompt(event.get("uuid"), queued, queued.get("prompt"))
        elif kind == "queue-operation" and event.get("sessionId") == self.header.session_id:
            self._queue(event)
        elif kind == "system" and event.get("subtype") == "local_command":
            if string(event.get("content")).startswith("<command-"):
                self._set_time(event.get("timestamp"))
                yield from self._said(event.get("uuid"), "user", typed_words(event["content"]))
        elif kind == "system" and event.get("subtype") == "compact_boundary":
            self._set_time(event.get("timestamp"))
            preserved = mapping(mapping(event.get("compactMetadata")).get("preservedMessages"))
            lines = [string(line) for line in items(preserved.get("uuids"))]
            self.state.context = {name: line for name, line in self.state.context.items() if line in lines}
            yield Compaction(self.state.at, [*lines, *self.state.context])

    def _from_line(self, line: object, messages: Iterable[Message]) -> Iterator[Message]:
        """Note the line of each turn that has an id of its own: a compaction names the lines that it keeps."""
        for message in messages:
            if message.id != line and (message.role != "tool" or message.failed):
                self.state.context[message.id] = string(line)
            yield message

    def _user(self, event: Event) -> Iterator[Message]:
        self._set_time(event.get("timestamp"))
        content = mapping(event.get("message")).get("content")
        results = blocks(content, "tool_result")
        for result in results:
            yield from self._result(result, mapping(event.get("toolUseResult")))
        if not results:
            yield from self._prompt(event.get("uuid"), event, content)
        elif not event.get("isMeta"):
            # A comment that the user typed on approving the call.
            typed = (typed_words(text) for text in texts_of(content) if text != _TOOL_LOADED)
            yield from self._said(event.get("uuid"), "user", "\n".join(filter(None, typed)))

    def _result(self, result: Event, details: Event) -> Iterator[Message]:
        call_id, failed = string(result.get("tool_use_id")), result.get("is_error") is True
        text, questions = text_of(result.get("content")), self._questions(call_id)
        was_asked = self.state.questions.pop(call_id, None) is not None
        if failed and is_refusal(text):
            self.state.calls.pop(call_id, None)
            yield from self._answered(call_id, refusal_answers(text, questions))
        elif was_asked and not failed:
            self.state.calls.pop(call_id, None)
            yield from self._answered(call_id, question_answers(details, text, questions))
        else:
            yield from self._returned(call_id, text, failed)

    def _prompt(self, message_id: object, flags: Event, content: object) -> Iterator[Message]:
        if flags.get("isCompactSummary"):
            return
        sender = mapping(flags.get("origin")).get("kind", "human")
        # A command that the model ran through a tool is echoed like one of the user's.
        by_user = sender == "human" and not flags.get("isMeta") and not flags.get("sourceToolUseID")
        sent = "\n".join(filter(None, map(typed_words, texts_of(content))))
        self._unqueue(sent)
        plan, typed = split_plan(sent, string(flags.get("planContent")))
        if plan and not self.header.parent:
            yield from self._said(message_id, "assistant", plan)
            message_id = f"{message_id}/feedback"
        if by_user:
            yield from self._said(message_id, "user", typed)

    def _queue(self, event: Event) -> None:
        """Follow the messages that wait while the agent works.

        Older versions log one that is delivered in mid-turn nowhere else: it is enqueued, and then removed.
        """
        notes, operation = self.state.notes, event.get("operation")
        waiting = notes.get("waiting", [])
        if operation == "enqueue":
            text = typed_words(text_of(event.get("content")))
            if text.strip() and not text.startswith(("/", "!")):
                notes["waiting"] = [*waiting, [seconds(event.get("timestamp")), savable(text)]][-_MAX_QUEUED:]
        elif operation == "popAll" or (operation == "remove" and "reason" in event):
            # Taken back for editing, or removed by a version that logs what it delivers.
            notes["waiting"] = []
        elif operation == "remove":
            notes["waiting"], notes["removed"] = [], [*notes.get("removed", []), *waiting]

    def _unqueue(self, sent: str) -> None:
        """Stop following the queued messages that have come in a line of their own."""
        for name in ("waiting", "removed"):
            if sent and (queued := self.state.notes.get(name)):
                line = savable(sent)
                others = [message for message in queued if message[1].strip() not in line]
                # A waiting message can arrive changed, as when a paste is filled in.
                self.state.notes[name] = others[1:] if name == "waiting" and others == queued else others

    def _delivered(self) -> Iterator[Message]:
        """Yield the removed messages that got no line of their own before the model replied."""
        for at, text in self.state.notes.pop("removed"):
            if not self.header.parent:
                yield Message(f"queued/{at}", "user", text, at or self.state.at)

    def _assistant(self, event: Event) -> Iterator[Message]:
        self._set_time(event.get("timestamp"))
        message = mapping(event.get("message"))
        if event.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
            return
        yield from self._said(event.get("uuid"), "assistant", text_of(message.get("content")))
        for call in blocks(message.get("content"), "tool_use"):
            call_id, tool, arguments = string(call.get("id")), string(call.get("name")), call.get("input")
            self._called(call_id, tool, arguments)
            if tool == "AskUserQuestion":
                self._asked(call_id, arguments)
            elif tool == "ExitPlanMode":
                yield from self._said(f"{call_id}/plan", "assistant", string(mapping(arguments).get("plan")))
