"""Gemini CLI's logs: <folder>/tmp/<project>/chats/session-*.jsonl, with subagents in a folder beside each.

A log is a list of changes. A reply is written again as its calls proceed, and a compaction writes what it keeps
once more, under new ids.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from expmem.hosts.gemini import REFLECTION_FOLDER, config_folder
from expmem.hosts.gemini.texts import command_result, typed_words, unwrapped
from expmem.hosts.gemini.token_count import is_compaction, tokens_at_reply
from expmem.hosts.genai.parts import parts_in, result_text, texts_in
from expmem.hosts.hooks.indexed_memory import bytes_of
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
    questions_in,
    savable,
    seconds,
    string,
)
from expmem.recall.questions import split_answer


class GeminiReader(LogReader):
    expires = True

    @staticmethod
    def default_folder() -> Path:
        return Path(config_folder())

    @staticmethod
    def find_logs(folder: Path) -> list[Path]:
        return sorted([*folder.glob("tmp/*/chats/*.jsonl"), *folder.glob("tmp/*/chats/*/*.jsonl")])

    @staticmethod
    def subagent_logs(path: Path) -> list[Path]:
        # A log's name ends with the start of its conversation's id, and the folder has the whole id.
        start = path.stem.rpartition("-")[2]
        return sorted(log for log in path.parent.glob("*/*.jsonl") if log.parent.name.startswith(start))

    @staticmethod
    def read_header(path: Path) -> Header | None:
        events = iter(LogFile(path))
        opening = next(events, {})
        session, is_subagent = string(opening.get("sessionId")), opening.get("kind") == "subagent"
        cwd = project_of(path.parent.parent.parent if is_subagent else path.parent.parent)
        # Resuming makes a second log with the same id, in which nothing is ever said.
        if not session or os.path.basename(cwd) == REFLECTION_FOLDER or not any(map(_says_something, events)):
            return None
        parent = path.parent.name if is_subagent else None
        return Header(session, cwd, seconds(opening.get("startTime")), parent=parent)

    @staticmethod
    def fill_at(event: Event) -> Fill | None:
        used, compacted = tokens_at_reply(event), is_compaction(event)
        return Fill(seconds(event.get("timestamp")), used, compacted) if used or compacted else None

    def read(self, event: Event) -> Iterator[Message | Compaction]:
        # Only a new prompt is directly followed by the time of the change. A summary or a copy is not.
        prompt = self.state.notes.pop("prompt", None)
        if prompt and "lastUpdated" in mapping(event.get("$set")):
            yield from self._said(prompt[0], "user", prompt[1])
        self._set_time(event.get("timestamp"))
        kind, content = event.get("type"), event.get("content")
        if kind == "user" and (words := _prompt_in(event)):
            self.state.notes["prompt"] = [string(event.get("id")), savable(words)]
        elif kind == "gemini" and isinstance(content, str):  # a copy has a list of parts
            yield from self._reply(event)
        elif is_compaction(event):
            yield Compaction(self.state.at, [])

    def _reply(self, event: Event) -> Iterator[Message]:
        """Yield what this writing of a reply adds to the last."""
        reply, notes = string(event.get("id")), self.state.notes
        if notes.get("reply") != reply:
            notes["reply"], notes["returned"] = reply, []
            yield from self._said(reply, "assistant", event["content"])
        for call in map(mapping, items(event.get("toolCalls"))):
            call_id = string(call.get("id"))
            if call.get("status") in ("success", "error") and call_id not in notes["returned"]:
                notes["returned"].append(call_id)
                self._set_time(call.get("timestamp"))
                yield from self._result(call_id, call)

    def _result(self, call_id: str, call: Event) -> Iterator[Message]:
        tool, result = string(call.get("name")), "\n".join(map(result_text, parts_in(call.get("result"))))
        if tool == "ask_user":
            given = mapping(parsed(unwrapped(result)).get("answers"))
            asked = enumerate(questions_in(call.get("args")))
            yield from self._answered(call_id, (split_answer(one, string(given.get(str(n)))) for n, one in asked))
        elif not result.startswith(("Tool execution blocked", "Tool execution denied")):  # by a guard or a policy
            text, failed = command_result(result) if tool == "run_shell_command" else (unwrapped(result), False)
            self._called(call_id, tool, call.get("args"))
            yield from self._returned(call_id, text, failed or call["status"] == "error")


def project_of(folder: Path) -> str:
    """Return the project that a folder in `tmp` belongs to, or "" if it does not say."""
    return bytes_of(folder / ".project_root").decode(errors="replace").strip()


def _prompt_in(event: Event) -> str:
    """Return the user's words. Where the host has filled in a command or a file, it also logs what was typed."""
    sent = typed_words("".join(texts_in(event.get("content"))))
    return sent and (typed_words("".join(texts_in(event.get("displayContent")))) or sent)


def _says_something(event: Event) -> bool:
    return event.get("type") == "gemini" or (event.get("type") == "user" and bool(_prompt_in(event)))
