"""DeepSeek Harness's session logs, formats 0, 3 and 4: sessions/<folder>/<session>/session[.vN].jsonl[.zstd]."""

import re
from collections.abc import Iterator
from pathlib import Path

from expmem.hosts.dsh import config_folder
from expmem.recall.log_file import Event, LogFile
from expmem.recall.log_reader import (
    Compaction,
    Header,
    LogReader,
    Message,
    ReaderState,
    blocks,
    items,
    mapping,
    seconds,
    string,
    text_of,
)

_LOG_NAME = re.compile(r"session(?:\.v(\d+))?\.jsonl(?:\.zstd)?")
# A command that fails is a successful call to DSH, with this last line.
_EXIT_CODE = re.compile(r"\[exit code: -?[1-9]\d*\]\s*\Z")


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

    def read(self, event: Event) -> Iterator[Message | Compaction]:
        seq, inherited = event.get("seq"), self.state.inherited
        if not isinstance(seq, int) or inherited is None or seq < inherited:
            return
        self._set_time(event.get("time"))
        kind, data = event.get("type"), mapping(event.get("data"))
        if kind == "tool/call":
            self._called(data.get("callId"), string(data.get("name")), data.get("arguments"))
        elif kind == "compaction/summary":
            gone = {number for number in items(data.get("shadowedSeqs")) if isinstance(number, int)}
            self.state.context = {name: number for name, number in self.state.context.items() if number not in gone}
            yield Compaction(self.state.at, list(self.state.context))
        # What replaces earlier events is a summary or a shortened copy.
        elif event.get("surfaceOp") == "append":
            for message in self._messages(kind, data):
                if message.role != "tool" or message.failed:
                    self.state.context[message.id] = seq
                yield message

    def _messages(self, kind: object, data: Event) -> Iterator[Message]:
        message = mapping(data.get("message"))
        if kind == "user/message" and mapping(data.get("source")).get("kind") == "user":
            yield from self._said(data.get("id"), "user", text_of(data.get("content")))
        elif kind == "assistant/message":
            yield from self._said(message.get("id"), "assistant", text_of(message.get("content")))
        elif kind == "tool/result":
            # Before format 4, a result is a block inside the message.
            for result in blocks(message.get("content"), "tool-result") or [message]:
                text = text_of(result.get("content"))
                failed = result.get("isError") is True or bool(_EXIT_CODE.search(text[-40:]))
                # Call ids are the model's, and can repeat within a session.
                yield from self._returned(result.get("toolCallId"), text, failed, message.get("id"))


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
