"""Finds the turn or tool result that an agent quotes as evidence. Case and spacing do not matter."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from expmem.model.redaction import MARK
from expmem.model.turn import PYTHON, Turn
from expmem.recall.capture import turn_of
from expmem.recall.cleaning import ERROR_CHARS, clean, clip, text_to_keep
from expmem.recall.known_logs import KnownLog
from expmem.recall.lineage import Lineage
from expmem.recall.log_reader import LogReader, Message, ReaderState
from expmem.recall.storage import Storage

QuotedRole = Literal["user", "tool"]
# Says whether a turn may be cited. A tool's result comes to it after a line with what the tool was called on.
Counts = Callable[[Turn], bool]

# Logs are read whole, so only the conversation's own and a few of the workspace's latest are searched.
_OTHER_LOGS = 5
_CLUE_CHARS = 100


def locate(
    storage: Storage, quote: str, source: QuotedRole, keys: Sequence[str], session_id: str | None, counts: Counts
) -> Turn | None:
    wanted = _plain(clean(quote.encode(errors="replace").decode())[0])
    if not wanted:
        return None
    for turn in _candidates(storage, wanted, source, keys, session_id):
        # A host's failed call opens with the command, which the agent wrote itself.
        text = turn.text.partition("\n")[2] or turn.text if source == "tool" and turn.host != PYTHON else turn.text
        if wanted in _plain(text) and counts(turn):
            return turn
    if source == "user":
        return None
    return next(
        (
            turn
            for log in _logs(storage, keys, session_id)
            for turn in _results(storage.readers[log.host], log, wanted, counts)
        ),
        None,
    )


def locate_range(
    storage: Storage, session_id: str, events: range, source: QuotedRole, keys: Sequence[str]
) -> Turn | None:
    log = storage.known.get(session_id)
    if not log or log.keys[0] not in keys or Lineage(storage).refusal(log, log.keys):
        return None
    kind = storage.readers[log.host]
    if not kind.number_field:
        return None
    with suppress(OSError):
        path = kind.follow(Path(log.path))
        if header := kind.read_header(path):
            reader = kind(path, header, ReaderState())
            for event in kind.log_file(path):
                for item in (item for item in reader.read(event) if isinstance(item, Message) and item.text.strip()):
                    if item.role == source and event[kind.number_field] in events:
                        return turn_of(log, item, text_to_keep(item)).as_turn()
    return None


def _plain(text: str) -> str:
    return " ".join(text.lower().split())


def _candidates(
    storage: Storage, wanted: str, role: str, keys: Sequence[str], session_id: str | None
) -> Iterator[Turn]:
    """Return the conversation's own turns, then the workspace's, newest first."""
    word = max(wanted.split(), key=len)[:_CLUE_CHARS]
    if session_id:
        yield from storage.table.holding_word(word, role, keys, session_id)
    yield from storage.table.holding_word(word, role, keys)


def _logs(storage: Storage, keys: Sequence[str], session_id: str | None) -> list[KnownLog]:
    own = storage.known.with_subagents(session_id)
    others = [log for log in storage.known.latest_in(keys, _OTHER_LOGS) if log not in own]
    lineage = Lineage(storage)
    return [log for log in (*own, *others) if not lineage.refusal(log, log.keys)]


def _results(reader: type[LogReader], log: KnownLog, wanted: str, counts: Counts) -> Iterator[Turn]:
    opening = wanted.partition(MARK.lower())[0]
    with suppress(OSError):
        path = reader.follow(Path(log.path))
        header = reader.read_header(path)
        for item in reader.read_whole(path, header) if header else ():
            if not isinstance(item, Message) or item.role != "tool":
                continue
            # Redaction is the slow step, so a text must first hold the part of the quote that it left alone.
            if opening in _plain(item.text) and wanted in _plain(text := clean(item.text)[0]):
                turn = turn_of(log, item, clip(text, ERROR_CHARS)).as_turn()
                if counts(turn.changed(text=f"{' '.join(item.subject.split())}\n{text}")):
                    yield turn
