"""expmem_get"""

from pydantic import Field

from expmem.core.call import Call
from expmem.errors import InvalidInput, NotFound
from expmem.model.text import shorten
from expmem.records import reading
from expmem.tools.answers import PREVIEW_CHARS, record_answer, turn_answer
from expmem.tools.tool import Arguments, Json, Tool

_PAGE_CHARS = 12_000  # hosts cut long results, some by bytes
_EARLIER_TEXTS = 10
_EARLIER_CHARS = 300


class GetArguments(Arguments):
    id: str | None = Field(None, description="Of a record or turn; 8 characters will do")
    key: str | None = None
    workspace: str | None = Field(None, description="As in search")
    offset: int = Field(0, ge=0, description="nextOffset of a long text")


def _get(call: Call, asked: GetArguments) -> Json:
    keys = call.keys_for(asked.workspace)
    if asked.key:
        return _value(call.at(workspace=asked.workspace) if keys else call, asked.key)
    if not asked.id:
        raise InvalidInput("give id or key")
    try:
        record = reading.get_record(call, asked.id)
    except NotFound:
        if len(asked.id) >= reading.SHORTEST_PREFIX and (turn := call.personal.recall.get(asked.id, keys)):
            before, after = call.personal.recall.neighbours(turn)
            call.note_seen("fetched", [turn.id])
            return {
                "turn": turn_answer(turn, 0) | _page("text", turn.text, asked.offset),
                "before": [turn_answer(neighbour, PREVIEW_CHARS) for neighbour in before],
                "after": [turn_answer(neighbour, PREVIEW_CHARS) for neighbour in after],
            }
        raise
    if not reading.is_visible(record, keys):
        raise NotFound(f'record {asked.id} belongs to another workspace: pass workspace "*" to read it')
    reading.fetch_record(call, record.id)
    call.note_seen("fetched", [record.id])
    history = [
        {"content": shorten(old.content, _EARLIER_CHARS), "updatedAt": old.to_json()["updatedAt"]}
        for old in record.history[-_EARLIER_TEXTS:]
    ]
    return (
        record_answer(record)
        | _page("content", record.content, asked.offset)
        | ({"history": history} if history else {})
    )


def _value(call: Call, key: str) -> Json:
    value = reading.look_up(call, key)
    if value.current:
        call.note_seen("fetched", [value.current.id])
    names = ("id", "content", "status", "createdAt", "workspace")
    earlier = (record_answer(record, _EARLIER_CHARS) for record in value.history[:_EARLIER_TEXTS])
    return {
        "key": key,
        "current": record_answer(value.current, _PAGE_CHARS) if value.current else None,
        "history": [{name: record.get(name, "global") for name in names} for record in earlier],
    }


def _page(field: str, text: str, offset: int) -> Json:
    end = offset + _PAGE_CHARS
    return {field: text[offset:end], **({"nextOffset": end} if len(text) > end else {})}


TOOL = Tool(
    "expmem_get",
    "Read a whole record, a turn with its neighbours, or a key's current value and history.",
    GetArguments,
    _get,
    read_only=True,
)
