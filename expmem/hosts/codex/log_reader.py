"""Codex's rollouts, in the paginated and the legacy history mode, live, archived or compressed."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from expmem.hosts.codex import config_folder
from expmem.hosts.codex.prompts import question_replies, split_prompt
from expmem.hosts.hooks.log_tail import count_at
from expmem.recall.log_file import Event, LogFile
from expmem.recall.log_reader import (
    Compaction,
    Fill,
    Header,
    LogReader,
    Message,
    items,
    mapping,
    parsed,
    seconds,
    string,
    text_of,
)
from expmem.recall.questions import Answer, Question, split_answer

_DATE = re.compile(r"rollout-(\d{4})-(\d\d)-(\d\d)T")
# Codex flags no failure. It reports one in the lines that it puts before a tool's output.
_FAILURE = re.compile(r"^(?:(?:Process exited with code|Exit code:) -?[1-9]|Script failed)", re.MULTILINE)
# A call that never ran has no exit code.
_NOT_RUN = (
    "apply_patch verification failed",
    "exec_command failed",
    "write_stdin failed",
    "execution error:",
    "failed in sandbox",
    "failed to parse function arguments",
)
_QUESTION_TOOLS = ("request_user_input", "request_user_input_async")
_NOTE = "user_note: "
_NO_OPTION = "None of the above"


class CodexReader(LogReader):
    @staticmethod
    def default_folder() -> Path:
        return Path(config_folder())

    @staticmethod
    def find_logs(folder: Path) -> list[Path]:
        found = [*folder.glob("sessions/**/rollout-*"), *folder.glob("archived_sessions/rollout-*")]
        return sorted(path for path in found if path.name.endswith((".jsonl", ".jsonl.zst")))

    @staticmethod
    def follow(path: Path) -> Path:
        if path.exists():
            return path
        name, folders = path.name.removesuffix(".zst"), [path.parent]
        home = next((up.parent for up in path.parents if up.name in ("sessions", "archived_sessions")), None)
        if home and (date := _DATE.match(name)):
            folders += [home / "archived_sessions", home.joinpath("sessions", *date.groups())]
        places = (folder / (name + suffix) for folder in folders for suffix in ("", ".zst"))
        return next((place for place in places if place.exists()), path)

    @staticmethod
    def read_header(path: Path) -> Header | None:
        event = next(iter(LogFile(path)), {})
        meta = mapping(event.get("payload"))
        thread = string(meta.get("id"))
        if event.get("type") != "session_meta" or not thread:
            return None
        spawn = mapping(mapping(mapping(meta.get("source")).get("subagent")).get("thread_spawn"))
        starters = map(string, (meta.get("session_id"), meta.get("parent_thread_id"), spawn.get("parent_thread_id")))
        parent = None
        if meta.get("thread_source") == "subagent" or "subagent" in mapping(meta.get("source")):
            # Codex's own helpers, such as the one that consolidates its memory, belong to no conversation.
            parent = next((starter for starter in starters if starter and starter != thread), None)
            if parent is None:
                return None
        at = seconds(meta.get("timestamp")) or seconds(event.get("timestamp"))
        source, remote = string(meta.get("forked_from_id")), string(mapping(meta.get("git")).get("repository_url"))
        return Header(thread, string(meta.get("cwd")), at, parent, source or None, remote=remote or None)

    @staticmethod
    def folder_of(event: Event) -> str:
        return string(mapping(event.get("payload")).get("cwd")) if event.get("type") == "turn_context" else ""

    @staticmethod
    def branch_of(event: Event) -> str:
        return string(mapping(mapping(event.get("payload")).get("git")).get("branch"))

    @staticmethod
    def fill_at(event: Event) -> Fill | None:
        recorded, compacted = event.get("type") == "token_usage_record", event.get("type") == "compacted"
        used = count_at(event, "payload", *(["usage"] if recorded else ["info", "last_token_usage"]), "total_tokens")
        return Fill(seconds(event.get("timestamp")), used, compacted) if used or compacted else None

    def read(self, event: Event) -> Iterator[Message | Compaction]:
        payload = mapping(event.get("payload"))
        if payload.get("type") == "task_started" and self.header.forked_from:
            # Thread and turn ids sort by time, so a turn older than the fork was copied into it.
            self.state.inherited = "" < string(payload.get("turn_id")) < self.header.session_id
        if self.state.inherited:
            return
        self._set_time(event.get("timestamp"))
        if event.get("type") == "event_msg":
            yield from self._event(payload)
        elif event.get("type") == "response_item":
            yield from self._tool_traffic(payload)
        elif event.get("type") == "compacted":
            # Recent prompts stay in the context, under new ids.
            repeated = {
                _digest(text_of(mapping(kept).get("content"))) for kept in items(payload.get("replacement_history"))
            }
            self.state.context = {prompt: digest for prompt, digest in self.state.context.items() if digest in repeated}
            yield Compaction(self.state.at, list(self.state.context))

    def _event(self, payload: Event) -> Iterator[Message]:
        """Read one event.

        What was said is taken from events alone: response items repeat it, among the host's own text.
        """
        kind = payload.get("type")
        if kind == "item_completed":
            yield from self._item(mapping(payload.get("item")))
        elif kind in ("user_message", "agent_message"):
            text = string(payload.get("message"))
            # Legacy events have no id.
            message_id = _digest(f"{kind} {self.state.at} {text}")
            yield from self._spoke(message_id, "user" if kind == "user_message" else "assistant", text)
        elif kind == "thread_goal_updated":
            yield from self._goal(payload)
        elif kind == "mcp_tool_call_end":
            outcome = mapping(payload.get("result"))
            call = {**mapping(payload.get("invocation")), "result": outcome.get("Ok"), "error": outcome.get("Err")}
            yield from self._mcp_call(payload.get("call_id"), call)

    def _item(self, item: Event) -> Iterator[Message]:
        kind = item.get("type")
        if kind in ("UserMessage", "AgentMessage"):
            role: Literal["user", "assistant"] = "user" if kind == "UserMessage" else "assistant"
            yield from self._spoke(string(item.get("id")), role, text_of(item.get("content")))
        elif kind == "Plan":
            yield from self._said(item.get("id"), "assistant", string(item.get("text")))
        elif kind == "McpToolCall":
            yield from self._mcp_call(item.get("id"), item)
        elif kind == "CommandExecution":
            output = string(item.get("aggregated_output")) or string(item.get("stdout")) + string(item.get("stderr"))
            yield from self._whole_call(item.get("id"), "shell", item, output, bool(item.get("exit_code")))

    def _spoke(self, message_id: str, role: Literal["user", "assistant"], text: str) -> Iterator[Message]:
        if role == "assistant":
            yield from self._said(message_id, role, text)
        elif not self.header.parent:
            for message in self._prompt(message_id, text):
                self.state.context[message.id] = _digest(text)
                yield message

    def _prompt(self, message_id: str, text: str) -> Iterator[Message]:
        plan, typed = split_prompt(text)
        answers = [Answer("", (), typed), *map(self._late_answer, question_replies(text))]
        yield from self._said(message_id, "assistant", plan)
        yield from self._answered(f"{message_id}/comments" if plan else message_id, answers)

    def _late_answer(self, reply: Event) -> Answer:
        asked = string(reply.get("question"))
        questions = (question for call_id in self.state.questions for question in self._questions(call_id))
        options = [label for question in questions if question.text == asked for label in question.options]
        return split_answer(Question("", asked, options), string(reply.get("answer")))

    def _goal(self, payload: Event) -> Iterator[Message]:
        """Read what the user gave to /goal. The event is repeated as work goes on, and the model can set a goal too."""
        goal = mapping(payload.get("goal"))
        objective, before = string(goal.get("objective")), self.state.notes.get("goal")
        self.state.notes["goal"] = digest = _digest(objective)
        is_new = digest != before if before else not goal.get("tokensUsed")
        by_model = payload.get("turnId") or any(call and "goal" in call[0] for call in self.state.calls.values())
        if is_new and not by_model:
            yield from self._said(f"goal/{digest}", "user", objective)

    def _mcp_call(self, call_id: object, call: Event) -> Iterator[Message]:
        result = mapping(call.get("result"))
        error = string(call.get("error")) or string(mapping(call.get("error")).get("message"))
        tool = f"mcp__{string(call.get('server'))}__{string(call.get('tool'))}"
        text, failed = error or text_of(result.get("content")), bool(error or result.get("isError"))
        yield from self._whole_call(call_id, tool, call.get("arguments"), text, failed)

    def _whole_call(self, call_id: object, tool: str, arguments: object, text: str, failed: bool) -> Iterator[Message]:
        """Read an event that has both call and result. A direct call is then reported again, under the same id."""
        direct = string(call_id) in self.state.calls
        self._called(call_id, tool, arguments)
        own = self.state.calls[string(call_id)] is None
        yield from self._returned(call_id, text, failed)
        if direct:
            self.state.calls[string(call_id)] = None
        elif own:
            # In code mode, the script that made this call may print its result.
            self.state.calls = dict.fromkeys(self.state.calls)

    def _tool_traffic(self, payload: Event) -> Iterator[Message]:
        kind, call_id = payload.get("type"), string(payload.get("call_id"))
        if kind in ("function_call", "custom_tool_call"):
            tool = "__".join(filter(None, (string(payload.get("namespace")), string(payload.get("name")))))
            self._called(call_id, tool, payload.get("arguments") or payload.get("input"))
            if tool.removeprefix("functions__") in _QUESTION_TOOLS:
                self._asked(call_id, payload.get("arguments"))
        elif kind == "local_shell_call":
            self._called(call_id, "shell", payload.get("action"))
        elif kind in ("function_call_output", "custom_tool_call_output"):
            text, failed = _outcome(payload.get("output"))
            if call_id in self.state.questions and (given := mapping(parsed(text).get("answers"))):
                answers = [_answer(question, given.get(question.key)) for question in self._questions(call_id)]
                self.state.calls.pop(call_id, None)
                del self.state.questions[call_id]
                yield from self._answered(call_id, answers)
            else:
                yield from self._returned(call_id, text, failed)


def _outcome(output: object) -> tuple[str, bool]:
    """Return what a call printed, and whether it failed. Older versions wrap both in JSON."""
    if isinstance(output, dict):
        text, failed = _outcome(text_of(output.get("content")))
        return text, failed or output.get("success") is False
    text = text_of(output)
    wrapped = parsed(text) if text.startswith("{") and '"exit_code"' in text else {}
    if isinstance(code := mapping(wrapped.get("metadata")).get("exit_code"), int):
        return string(wrapped.get("output")).strip() or f"Exit code: {code}", code != 0
    return text, text.startswith(_NOT_RUN) or bool(_FAILURE.search(text[:300].partition("Output:")[0]))


def _answer(question: Question, given: object) -> Answer:
    entries = [entry for entry in map(string, items(mapping(given).get("answers"))) if entry != _NO_OPTION]
    typed = [entry.removeprefix(_NOTE) for entry in entries if entry not in question.options]
    return Answer(question.text, [entry for entry in entries if entry in question.options], "\n".join(typed))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:20]
