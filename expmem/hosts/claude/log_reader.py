"""Claude Code's transcripts: <config>/projects/<slug>/<session>.jsonl, with subagents in a folder beside each."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from expmem.hosts.claude import config_folder
from expmem.recall.log_file import Event, LogFile
from expmem.recall.log_reader import (
    Compaction,
    Header,
    LogReader,
    Message,
    blocks,
    items,
    mapping,
    seconds,
    string,
    text_of,
    texts_of,
)

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# Host text that is logged as the user's, with no flag.
_ECHOES = (
    "<command-name>",
    "<command-message>",
    "<local-command-",
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
    "<task-notification>",
    "[Request interrupted by user",
)
_HOST_TAGS = ("system-reminder", "ide_opened_file", "ide_selection")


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

    def read(self, event: Event) -> Iterator[Message | Compaction]:
        if event.get("forkedFrom") or (event.get("isSidechain") and not self.header.parent):
            return
        kind = event.get("type")
        if kind == "user":
            yield from self._user(event)
        elif kind == "assistant":
            yield from self._assistant(event)
        elif kind == "attachment":
            queued = mapping(event.get("attachment"))
            if queued.get("type") == "queued_command" and queued.get("commandMode") == "prompt":
                self._set_time(event.get("timestamp"))
                yield from self._prompt(event.get("uuid"), queued, queued.get("prompt"))
        elif kind == "system" and event.get("subtype") == "compact_boundary":
            self._set_time(event.get("timestamp"))
            preserved = mapping(mapping(event.get("compactMetadata")).get("preservedMessages"))
            lines = [string(line) for line in items(preserved.get("uuids"))]
            errors = [call for call, line in self.state.context.items() if line in lines]
            self.state.context = {call: self.state.context[call] for call in errors}
            yield Compaction(self.state.at, lines + errors)

    def _user(self, event: Event) -> Iterator[Message]:
        self._set_time(event.get("timestamp"))
        content = mapping(event.get("message")).get("content")
        results = blocks(content, "tool_result")
        for result in results:
            call_id, failed = string(result.get("tool_use_id")), result.get("is_error") is True
            if failed:
                self.state.context[call_id] = string(event.get("uuid"))
            yield from self._returned(call_id, text_of(result.get("content")), failed)
        if not results:
            yield from self._prompt(event.get("uuid"), event, content)

    def _prompt(self, message_id: object, flags: Event, content: object) -> Iterator[Message]:
        sender = mapping(flags.get("origin")).get("kind", "human")
        if sender == "human" and not flags.get("isMeta") and not flags.get("isCompactSummary"):
            typed = filter(None, map(_without_host_text, texts_of(content)))
            yield from self._said(message_id, "user", "\n".join(typed))

    def _assistant(self, event: Event) -> Iterator[Message]:
        self._set_time(event.get("timestamp"))
        message = mapping(event.get("message"))
        if event.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
            return
        for call in blocks(message.get("content"), "tool_use"):
            self._called(call.get("id"), string(call.get("name")), call.get("input"))
        yield from self._said(event.get("uuid"), "assistant", text_of(message.get("content")))


def _without_host_text(text: str) -> str:
    """The host puts its notes before the user's words. The same tags later in the text are the user's."""
    if "<" not in text and "[" not in text:
        return text
    while tag := next((tag for tag in _HOST_TAGS if text.lstrip().startswith(f"<{tag}>")), None):
        text = text.partition(f"</{tag}>")[2].lstrip()
    return "" if text.lstrip().startswith(_ECHOES) else text
