"""Reads from the end of a conversation's log what Recall does not keep: its git branch, and the files it changed."""

import os
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from expmem.model.redaction import redact
from expmem.recall.log_reader import Message, ReaderState
from expmem.recall.storage import Storage

_TAIL_BYTES = 2 * 1024 * 1024
_EDITING_TOOL = re.compile(r"(?:multi|notebook)?edit|write", re.IGNORECASE)
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add File|Update File|Move to): (.+?)\r?$", re.MULTILINE)


class EditedFile(NamedTuple):
    at: float
    path: str  # from the folder where the conversation began


class Activity(NamedTuple):
    branch: str  # the last one, or "" if the log names none
    edits: list[EditedFile]


def activity_of(storage: Storage, session_id: str) -> Activity | None:
    """Return what the log tells, or None if there is no log, or no longer."""
    if not (log := storage.known.get(session_id)):
        return None
    reader_type = storage.readers[log.host]
    with suppress(OSError):
        path = reader_type.follow(Path(log.path))
        if not (header := reader_type.read_header(path)):
            return None
        if not (tail := reader_type.log_file(path)).skip_to_tail(_TAIL_BYTES):
            return None
        reader, edits = reader_type(path, header, ReaderState()), []
        branch = "".join(map(reader.branch_of, islice(reader.log_file(path), 1)))
        for event in tail:
            items = list(reader.read(event))
            if any(item.at > log.read_until for item in items):  # what came later may have been private
                break
            if items:
                branch = reader.branch_of(event) or branch
            for item in items:
                if isinstance(item, Message) and not item.failed:
                    edits += [EditedFile(item.at, name) for name in _files_changed(item, header.cwd)]
        return Activity(redact(branch)[0], edits)
    return None


def _files_changed(call: Message, folder: str) -> list[str]:
    """Return those inside the folder. The others are mostly the host's plans and scratch files."""
    names = [call.subject] if _EDITING_TOOL.fullmatch(call.tool or "") else _PATCHED_FILE.findall(call.subject)
    paths = [Path(os.path.normpath(Path(folder, name))) for name in names if name]
    return [redact(path.relative_to(folder).as_posix())[0] for path in paths if path.is_relative_to(folder)]
