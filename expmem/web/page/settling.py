"""Carries out a choice of the review, and takes it back."""

import secrets
from collections import deque

from expmem.core.call import Call
from expmem.errors import InvalidInput, NotFound
from expmem.records import editing, forgetting, lifecycle, reading
from expmem.upkeep.heat import change_heat
from expmem.upkeep.review import undoing
from expmem.upkeep.review.pairs import keep_both
from expmem.upkeep.review.report import ReviewAction
from expmem.web.calls import Json, PageBody
from expmem.web.page.all_libraries import call_for_record
from expmem.web.page.records import AsSeen, as_seen, check_version

# Only in memory: a file would be one more place for a text to outlast its forgetting.
_undoable: deque[tuple[str, list[undoing.Change]]] = deque(maxlen=100)


class SettleBody(AsSeen):
    action: ReviewAction
    other: str | None = None
    other_version: str | None = None


class UndoBody(PageBody):
    undo: str


def settle(call: Call, asked: SettleBody) -> Json:
    """Carry out one of an item's choices, if its records are still as they were shown. Forgetting has no `undo`."""
    if asked.action == "forget":
        with as_seen(call, asked) as there:
            pass  # the lock must not be held while the indexes are rebuilt
        forgetting.forget_record(there, asked.id)
        return {}
    there = call_for_record(call, asked.id)
    with undoing.noting_changes(there, [name for name in (asked.id, asked.other) if name]) as changes:
        for name, version in ((asked.id, asked.version), (asked.other, asked.other_version)):
            if name:
                check_version(reading.get_record(call_for_record(there, name), name), version)
        warnings = _carry_out(there, asked)
    _undoable.append((token := secrets.token_hex(8), changes))
    return {"warnings": warnings, "undo": token}


def _carry_out(call: Call, asked: SettleBody) -> list[str]:
    match asked.action:
        case "verify" | "resolve":
            status = "verified" if asked.action == "verify" else "candidate"
            fields = {"status": status, "supersedes": [asked.other] if asked.other else []}
            return lifecycle.transition_record(call, asked.id, fields).warnings
        case "keep" if asked.other:
            keep_both(call, asked.id, asked.other)
        case "confirm":
            return editing.confirm_record(call, asked.id).warnings
        case "pin":
            editing.update_record(call, asked.id, {"pinned": True})
        case "renew":
            editing.update_record(call, asked.id, {"ttl_days": 0})
        case "cool":
            change_heat(call, asked.id, -1)
        case "edit":
            raise InvalidInput("action: a record is edited on its own page")
        case _:
            raise InvalidInput("other: name the record to keep beside it")
    return []


def undo(call: Call, asked: UndoBody) -> Json:
    if not (changes := dict(_undoable).get(asked.undo)):
        raise NotFound("this choice can no longer be undone here: open its records and change them there")
    undoing.undo(call, changes)
    return {}
