"""Keeps an agent's tool from speaking as the user, and from setting or weakening a guard."""

from expmem.core.call import Call
from expmem.errors import InvalidInput
from expmem.model.record import RecordFile
from expmem.records.requests import RecordChange


def check_not_guarded(call: Call, record: RecordFile) -> None:
    if call.by_tool and record.guard:
        raise InvalidInput(f"record {record.short_id} is a guard: only the user can change or forget it")


def check_request(call: Call, asked: RecordChange) -> list[str]:
    """Take a guard out of a tool's request, and return the warning."""
    if not call.by_tool:
        return []
    wanted, asked.guard = asked.guard, None
    return ["it is no guard: only the user can set one, with `expmem edit ID --guard`"] if wanted else []


def check_guard(record: RecordFile) -> RecordFile:
    if record.guard and not (record.commands or record.anchors):
        raise InvalidInput("a guard needs a command or a path to stop")
    return record


def attributed(call: Call, before: RecordFile, after: RecordFile) -> RecordFile:
    """Return the edited record, marked with who wrote what it now says."""
    if not call.by_tool:
        reworded = after.content != before.content or (before.is_users_word and not after.is_users_word)
        becomes_theirs = reworded and not before.is_hand_written and not before.imported_from
        return after.changed(authored_by=call.actor, relayed=False) if becomes_theirs else after
    if after.claim_sha256 == before.claim_sha256 and before.is_users_word:
        # These are shown beside the user's words, and say where they hold.
        if _reach(after) != _reach(before) and before.is_rule:
            raise InvalidInput(
                f"record {before.short_id} is the user's own rule: only they can change its commands, folders and globs"
            )
        if after.key == before.key:
            return after
    return after.changed(relayed=True) if before.is_hand_written else after


def _reach(record: RecordFile) -> set[str]:
    return {*record.commands, *(anchor.path for anchor in record.anchors if not anchor.sha256)}
