"""One record on the page, and what a person does to it there."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Literal

import orjson

from expmem.cognition.remembering import remember
from expmem.core.call import Call
from expmem.errors import EditConflict
from expmem.model.ids import text_hash
from expmem.model.record import Record
from expmem.records import editing, lifecycle, reading
from expmem.records.source_tree import source_tree
from expmem.web.calls import Json, PageBody
from expmem.web.page.all_libraries import call_for_record
from expmem.web.page.briefs import briefs_of, record_brief
from expmem.web.page.markup import difference, rendered

_LINKS = 50  # of one type
_REVISIONS = 30
_CONVERSATIONS = 5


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


class AddBody(PageBody):
    fields: Json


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
