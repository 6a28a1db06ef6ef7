"""One record on the page, and what a person does to it there."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Literal

import orjson
from pydantic import Field

from expmem.cognition.remembering import remember
from expmem.conversations.listing import libraries_to_search
from expmem.conversations.removal import forget_conversation
from expmem.core.call import Call
from expmem.errors import EditConflict, InvalidInput
from expmem.model.ids import text_hash
from expmem.model.record import ReasonCode, Record
from expmem.model.text import one_line, shorten
from expmem.records import editing, forgetting, lifecycle, reading, stopping
from expmem.records.requests import Labels
from expmem.records.source_tree import source_tree
from expmem.web.briefs import briefs_of, call_for_record, each_library, in_each_library, record_brief
from expmem.web.calls import Json, PageBody
from expmem.web.markup import difference, rendered

_LINKS = 50  # of one type
_REVISIONS = 30
_CONVERSATIONS = 5
_TITLE_CHARS = 80


class OneRecord(PageBody):
    id: str


class AsSeen(OneRecord):
    version: str


class EditBody(AsSeen):
    fields: Json


class TransitionBody(AsSeen):
    status: Literal["candidate", "verified", "disputed"]
    note: str | None = None
    supersedes: list[str] | None = None


class ForgetBody(AsSeen):
    reason: ReasonCode = "user-request"
    conversations: Labels = Field(default_factory=list)  # those of its own that are to go with it


class AddBody(PageBody):
    fields: Json


class StopBody(OneRecord):
    stopped: bool


def version_of(record: Record) -> str:
    """Return a hash of all that the page lets a person change. A hand edit leaves `updatedAt` as it was."""
    reach = [record.scope, [anchor.path for anchor in record.anchors], record.commands, record.guard]
    return text_hash(orjson.dumps([record.claim_sha256, record.importance, record.tags, record.pinned, reach]))


def check_version(record: Record, version: str | None) -> None:
    if version_of(record) != version:
        raise EditConflict(f"record {record.short_id} has changed since you read it")


def show(call: Call, asked: OneRecord) -> Json:
    call = call_for_record(call, asked.id)
    library, record_id = reading.locate(call, asked.id)
    record = reading.view(call, library, record_id)  # looking is no use of it, so its heat stays
    links = {
        "supersededBy": [record.superseded_by] if record.superseded_by else [],
        "supersedes": record.supersedes,
        "conflictsWith": record.conflicts_with,
        "citedBy": library.archive.catalogue.linking_to(record_id, "source"),
    }
    turn_ids = [item.turn_id for item in record.evidence if item.turn_id]
    return {
        "record": record.to_json(),
        "version": version_of(record),
        "hasOwnTitle": record.has_own_title,
        "labels": record_brief(record),
        "rendered": rendered(record.content),
        "changes": _changes(record),
        "links": {name: list(briefs_of(call, ids[:_LINKS]).values()) for name, ids in links.items() if ids},
        "citedTurns": briefs_of(call, turn_ids),
        "sources": source_tree(call, record_id).to_json().get("sources", []),
        "givenTo": call.store.conversation_states.injections_of(record_id, _CONVERSATIONS),
    }


def _changes(record: Record) -> list[Json]:
    """Return the differences between the record's revisions, newest first."""
    revisions = [*record.history[-_REVISIONS:], record.as_revision()]
    return [
        {
            "at": before.replaced_at or after.updated_at,
            "title": difference(before.title, after.title) if record.has_own_title else [],
            "content": difference(before.content, after.content),
        }
        for before, after in reversed(list(pairwise(revisions)))
    ]


@contextmanager
def as_seen(call: Call, asked: AsSeen) -> Iterator[Call]:
    """Hold the lock, and refuse if the record is no longer what the person was shown."""
    call = call_for_record(call, asked.id)
    library, record_id = reading.locate(call, asked.id)
    with library.archive.writing():
        check_version(reading.view(call, library, record_id), asked.version)
        yield call


def add(call: Call, asked: AddBody) -> Json:
    (record,) = remember(call, [asked.fields])
    return {"id": record.id, "outcome": record.outcome, "warnings": record.warnings}


def edit(call: Call, asked: EditBody) -> Json:
    with as_seen(call, asked) as there:
        return {"warnings": editing.update_record(there, asked.id, asked.fields).warnings}


def transition(call: Call, asked: TransitionBody) -> Json:
    fields = {"status": asked.status, "evidence_text": asked.note, "supersedes": asked.supersedes}
    with as_seen(call, asked) as there:
        return {"warnings": lifecycle.transition_record(there, asked.id, fields).warnings}


def confirm(call: Call, asked: AsSeen) -> Json:
    with as_seen(call, asked) as there:
        return {"warnings": editing.confirm_record(there, asked.id).warnings}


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


def stop(call: Call, asked: StopBody) -> Json:
    """Stop a record or a turn, or undo that. A turn can lie in several libraries."""
    holders = [there for there in in_each_library(call) if there.personal.recall.get(asked.id)]
    for there in holders or [call_for_record(call, asked.id)]:
        stopping.set_stopped(there, asked.id, asked.stopped)
    return {}


def stopped(call: Call, asked: PageBody) -> Json:
    """Return the ids of all that is stopped, and each turn that a stopped record holds back."""
    libraries = each_library(call)
    turns = [name for library in libraries if not library.is_project for name in stopping.stopped_turns(library)]
    records = [name for library in libraries for name in stopping.stopped_records(library)]
    return {"ids": [*records, *turns], "withRecord": list(stopping.turns_of_stopped_records(libraries).items())}
