"""The tool `expmem_write`."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import Field

from expmem.cognition.injection.users_words import instruction_in
from expmem.cognition.remembering import remember
from expmem.core.call import Call
from expmem.errors import InvalidInput, StoreError
from expmem.model.record import Importance, Kind, Record
from expmem.model.text import shorten
from expmem.records import editing, reading
from expmem.records.related import related_records
from expmem.tools.answers import record_answer
from expmem.tools.targets import linked, target
from expmem.tools.tool import Arguments, Json, Tool, Unlisted

_RELATED_CHARS = 300
_SUPERSEDE = "If a related record says otherwise, write this one again with that id in supersedes."
_NO_INSTRUCTION = (
    "it is a note, not the user's instruction: that takes the kind habit or convention, "
    "and a quote from what the user typed that says the same, in the same language"
)


class WriteArguments(Arguments):
    content: str = Field(description="One self-contained fact, with the why. For a fix, include the exact error")
    title: str | None = None
    kind: Kind | None = Field(None, description="habit: a user preference; default experience")
    importance: Importance | None = Field(None, description="1-10, default 5")
    tags: list[str] | None = None
    everywhere: bool = Field(False, alias="global", description="Holds in every project")
    key: str | None = Field(None, description="Names a fact with one current value, which this replaces")
    subject: str | None = Field(None, description="Same kind, subject and scope updates that record")
    scope: str | None = Field(None, description="Part of the code")
    paths: list[str] | None = Field(None, description="Files, folders or globs it is about")
    commands: list[str] | None = Field(None, description="Commands it is about, such as git push")
    quote: str | None = Field(None, description="The user's exact words, if they stated this rule")
    ttl_days: float | None = None
    pinned: bool | None = Field(None, description="Show at every session start")
    id: str | None = Field(None, description="Edit this candidate")
    supersedes: list[str] | None = Field(None, description="Ids that this corrects")
    consolidates: list[str] | None = Field(None, description="Two or more ids that this sums up")
    authored_by: Unlisted[Any] = None
    claimed_at: Unlisted[Any] = None
    evidence: Unlisted[Any] = None
    evidence_text: Unlisted[Any] = None
    guard: Unlisted[Any] = None  # refused with a warning, and not passed over in silence
    reflection: Unlisted[Any] = None


def _write(call: Call, asked: WriteArguments) -> Json:
    record = _save(call, asked)
    if asked.quote and record.status != "disputed" and not instruction_in(call, record):
        record.warnings.append(_NO_INSTRUCTION)
    related: list[Record] = []
    with suppress(StoreError):  # the record is saved, and the answer must say so
        related = related_records(call, record)
    answer = record_answer(record) | {"related": [_brief(other) for other in related]}
    return answer | {"next": _SUPERSEDE} if related and record.is_rule else answer


def _brief(record: Record) -> Json:
    return {"id": record.id, "kind": record.kind, "text": shorten(record.content, _RELATED_CHARS)}


def _save(call: Call, asked: WriteArguments) -> Record:
    fields = {name: value for name, value in asked if value is not None and name not in ("id", "everywhere", "quote")}
    if asked.quote and isinstance(evidence := asked.evidence or [], list):
        fields["evidence"] = [*evidence, {"kind": "session-event", "quote": asked.quote}]
    if not asked.id:
        fields |= linked(call, supersedes=asked.supersedes, consolidates=asked.consolidates)
        if asked.everywhere:  # its library is still the one that this workspace is bound to
            call = replace(call, workspace=None, library_name=call.personal.name)
        return remember(call, [fields])[0]
    if asked.supersedes or asked.consolidates:
        raise InvalidInput("supersedes and consolidates are for a new record: leave out id")
    record_id = target(call, asked.id, asked.kind)
    if asked.everywhere and reading.get_record(call, record_id).workspaces:
        raise InvalidInput("an edit cannot make a record global: write a new one that supersedes it")
    changes = {
        name: value
        for name, value in fields.items()
        if name not in ("kind", "authored_by", "supersedes", "consolidates")
    }
    return editing.update_record(call, record_id, changes)


TOOL = Tool(
    "expmem_write",
    "Save something that will matter in a later session: a preference, a decision, a convention, the fix for an error.",
    WriteArguments,
    _write,
)
