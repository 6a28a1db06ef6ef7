"""The tool `expmem_forget`."""

from pydantic import Field

from expmem.core.call import Call
from expmem.errors import InvalidInput
from expmem.model.record import ReasonCode
from expmem.records import forgetting, reading
from expmem.tools.targets import target
from expmem.tools.tool import Arguments, Json, Tool, Unlisted


class ForgetArguments(Arguments):
    id: str | None = None
    subject: str | None = Field(None, description="In place of id: all records on it")
    reason_code: ReasonCode = "user-request"
    kind: Unlisted[str | None] = None


def _forget(call: Call, asked: ForgetArguments) -> Json:
    if asked.id:
        library, record_id = reading.locate(call, asked.id, forgotten=True)
        ids = [record_id if library.archive.catalogue.is_forgotten(record_id) else target(call, asked.id, asked.kind)]
    elif asked.subject:
        ids = forgetting.ids_on_subject(call, asked.subject, asked.kind)
    else:
        raise InvalidInput("give id or subject")
    for record_id in ids:  # refuse before the first is gone
        forgetting.plan_forgetting(call, record_id)
    tombstones = [forgetting.forget_record(call, record_id, asked.reason_code).to_json() for record_id in ids]
    return {"forgotten": True, **({"tombstone": tombstones[0]} if asked.id else {"tombstones": tombstones})}


TOOL = Tool(
    "expmem_forget",
    "Delete a candidate record for good. To correct one, write a new one that supersedes it.",
    ForgetArguments,
    _forget,
    destructive=True,
)
