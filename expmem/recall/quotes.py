"""Finds the turn or tool result that an agent quotes as evidence. Case and spacing do not matter."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from expmem.disk.database import LISTED
from expmem.model.redaction import MARK
from expmem.model.turn import PYTHON, Turn
from expmem.recall.capture import turn_of
from expmem.recall.cleaning import ERROR_CHARS, clean, clip, text_to_keep
from expmem.recall.known_logs import KnownLog
from expmem.recall.lineage import Lineage
from expmem.recall.log_file import LogFile
from expmem.recall.log_reader import LogReader, Message, ReaderState
from expmem.recall.lookup import within
from expmem.recall.storage import Storage
from expmem.recall.turn_table import as_json

QuotedRole = Literal["user", "tool"]

# Logs are read whole, so only the conversation's own and a few of the workspace's latest are searched.
_OTHER_LOGS = 5
_CLUE_CHARS = 100


def locate(
    storage: Storage, quote: str, source: QuotedRole, keys: Sequence[str], session_id: str | None
) -> Turn | None:
    wanted = _plain(clean(quote.encode(errors="replace").decode())[0])
    if not wanted:
        return None
    for turn in _candidates(storage, wanted, source, keys, session_id):
        # A host's failed call opens with the command, which the agent wrote itself.
        text = turn.text.partition("\n")[2] or turn.text if source == "tool" and turn.host != PYTHON else turn.text
        if wanted in _plain(text):
            return turn
    if source == "user":
        return None
    return next(
        (turn for log in _logs(storage, keys, session_id) for turn in _results(storage.readers[log.host], log, wanted)),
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
            for event in LogFile(path):
                for item in reader.read(event):
                    if isinstance(item, Message) and item.role == source and event[kind.number_field] in events:
                        return turn_of(log, item, text_to_keep(item)).as_turn()
    return None


def _plain(text: str) -> str:
    return " ".join(text.lower().split())


def _candidates(
    storage: Storage, wanted: str, role: str, keys: Sequence[str], session_id: str | None
) -> Iterator[Turn]:
    """The conversation's own turns, then the workspace's, newest first."""
    # LIKE ignores case in ASCII only, so other letters that have a case match anything.
    word = max(wanted.split(), key=len)[:_CLUE_CHARS]
    clue = "".join(char if char.isascii() or char == char.upper() else "%" for char in word)
    inside, parameters = within(keys)
    own = f"(c.session_id = ? OR c.parent = ?) AND (c.host != '{PYTHON}' OR {inside})"
    for place, values in ((own, [session_id, session_id, *parameters]), (inside, parameters)):
        conversations = storage.table.database.column(f"SELECT n FROM conversations c WHERE {place}", values)
        numbers = storage.table.database.column(
            f"SELECT n FROM turns JOIN texts USING (n) WHERE live AND conversation IN {LISTED} AND role = ?"
            " AND text LIKE ? ORDER BY at DESC, n DESC",
            (as_json(conversations), role, f"%{clue}%"),
        )
        for number in numbers:
            yield from storage.table.by_numbers([number]).values()


def _logs(storage: Storage, keys: Sequence[str], session_id: str | None) -> list[KnownLog]:
    own = storage.known.select("session_id = ? OR parent = ? ORDER BY read_until DESC", (session_id, session_id))
    in_workspace = f"json_extract(keys, '$[0]') IN {LISTED} ORDER BY read_until DESC LIMIT {_OTHER_LOGS}"
    others = [log for log in storage.known.select(in_workspace, (as_json(keys),)) if log not in own]
    lineage = Lineage(storage)
    return [log for log in (*own, *others) if not lineage.refusal(log, log.keys)]


def _results(reader: type[LogReader], log: KnownLog, wanted: str) -> Iterator[Turn]:
    opening = wanted.partition(MARK.lower())[0]
    with suppress(OSError):
        path = reader.follow(Path(log.path))
        header = reader.read_header(path)
        for item in reader.read_whole(path, header) if header else ():
            if not isinstance(item, Message) or item.role != "tool":
                continue
            # Redaction is the slow step, so a text must first hold the part of the quote that it left alone.
            if opening in _plain(item.text) and wanted in _plain(text := clean(item.text)[0]):
                yield turn_of(log, item, clip(text, ERROR_CHARS)).as_turn()
