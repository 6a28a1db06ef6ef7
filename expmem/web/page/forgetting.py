"""Forgetting a record, and saying beforehand where its words would stay."""

from pydantic import Field

from expmem.conversations.listing import libraries_to_search
from expmem.conversations.removal import forget_conversation
from expmem.core.call import Call
from expmem.errors import InvalidInput
from expmem.model.record import ReasonCode, Record
from expmem.model.text import one_line, shorten
from expmem.records import forgetting, reading
from expmem.records.requests import Labels
from expmem.web.calls import Json
from expmem.web.page.all_libraries import call_for_record
from expmem.web.page.records import AsSeen, OneRecord, as_seen

_TITLE_CHARS = 80


class ForgetBody(AsSeen):
    reason: ReasonCode = "user-request"
    conversations: Labels = Field(default_factory=list)  # those of its own that are to go with it


def forget(call: Call, asked: ForgetBody) -> Json:
    with as_seen(call, asked) as there:  # the lock must not be held while the indexes are rebuilt
        kept = _conversations_behind(there, reading.get_record(there, asked.id))
    if not kept.keys() >= set(asked.conversations):
        raise InvalidInput("conversations: name only those that the record came from, and that are still kept")
    forgetting.forget_record(there, asked.id, asked.reason)
    for session in asked.conversations:
        forget_conversation(there, session)
    return {}


def left_behind(call: Call, asked: OneRecord) -> Json:
    """Return where the record's words would still be once it is forgotten."""
    call = call_for_record(call, asked.id)
    plan = forgetting.plan_forgetting(call, asked.id)
    record = reading.get_record(call, plan.id)
    return {
        "conversations": [
            {"session": session, "title": title, "turns": forget_conversation(call, session, dry_run=True)}
            for session, title in _conversations_behind(call, record).items()
        ],
        "citedBy": len(plan.cited_by),
        "importedFrom": record.imported_from and (record.imported_from.path or record.imported_from.uri),
        "inProject": plan.library.is_project,
    }


def _conversations_behind(call: Call, record: Record) -> dict[str, str]:
    """Return the titles, by id, of the conversations in Recall that the record cites or was saved in."""
    titles = {}
    for recall in (library.recall for library in libraries_to_search(call)):
        recall.refresh()
        drawn_from = filter(None, map(recall.get, record.reflection.source_turn_ids if record.reflection else ()))
        for session in (*(item.session_id for item in record.evidence), *(turn.session_id for turn in drawn_from)):
            if session and (turn := recall.table.first_prompt(session) or recall.table.last_turn(session)):
                titles[session] = shorten(one_line(turn.text), _TITLE_CHARS)
    return titles
