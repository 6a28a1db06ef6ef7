"""The tool `expmem_write`."""

from dataclasses import replace
from typing import Any

from pydantic import Field

from expmem.cognition.remembering import remember
from expmem.core.call import Call
from expmem.errors import InvalidInput
from expmem.model.record import Importance, Kind
from expmem.records import editing, reading
from expmem.tools.answers import record_answer
from expmem.tools.targets import linked, target
from expmem.tools.tool import Arguments, Json, Tool, Unlisted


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
    paths: list[str] | None = Field(None, description="Files it is about")
    ttl_days: float | None = None
    pinned: bool | None = Field(None, description="Show at every session start")
    id: str | None = Field(None, description="Edit this candidate")
    supersedes: list[str] | None = Field(None, description="Ids that this corrects")
    consolidates: list[str] | None = Field(None, description="Two or more ids that this sums up")
    authored_by: Unlisted[Any] = None
    claimed_at: Unlisted[Any] = None
    evidence: Unlisted[Any] = None
    evidence_text: Unlisted[Any] = None
    reflection: Unlisted[Any] = None


def _write(call: Call, asked: WriteArguments) -> Json:
    fields = {name: value for name, value in asked if value is not None and name not in ("id", "everywhere")}
    if not asked.id:
        fields |= linked(call, supersedes=asked.supersedes, consolidates=asked.consolidates)
        if asked.everywhere:  # its library is still the one that this workspace is bound to
            call = replace(call, workspace=None, library_name=call.personal.name)
        return record_answer(remember(call, [fields])[0])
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
    return record_answer(editing.update_record(call, record_id, changes))


TOOL = Tool(
    "expmem_write",
    "Save something that will matter in a later session: a preference, a decision, a convention, the fix for an error.",
    WriteArguments,
    _write,
)
