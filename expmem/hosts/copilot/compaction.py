"""Notices that Copilot has compacted. It does so in the background, and only its log tells when it has finished."""

import json
import os

from expmem.hosts.hooks import notes
from expmem.hosts.hooks.log_tail import value_at

COMPLETE = "session.compaction_complete"


def note_start_of_compaction(home: str, session: str, log: str) -> None:
    notes.leave(home, "copilot-compaction", session, os.path.getsize(log) if os.path.exists(log) else 0)


def has_compacted(home: str, session: str, log: str) -> bool:
    """Say so once for each compaction that has worked."""
    if not isinstance(start := notes.read(home, "copilot-compaction", session), int):
        return False
    try:
        with open(log, "rb") as file:
            file.seek(start)
            events = [json.loads(line) for line in file if COMPLETE.encode() in line]
    except (OSError, ValueError):  # the line is still being written
        return False
    ends = [event for event in events if value_at(event, "type") == COMPLETE and not event.get("agentId")]
    if not ends or notes.take(home, "copilot-compaction", session) is None:
        return False
    return any(value_at(end, "data", "success") for end in ends)
