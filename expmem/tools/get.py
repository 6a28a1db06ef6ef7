"""The tool `expmem_get`."""

import orjson
from pydantic import Field

from expmem.core.call import Call
from expmem.errors import InvalidInput, NotFound
from expmem.model.text import shorten
from expmem.model.turn import Turn
from expmem.records import reading
from expmem.tools.answer_size import fitted, start_that_fits
from expmem.tools.answers import PREVIEW_CHARS, record_answer, turn_answer
from expmem.tools.tool import Arguments, Json, Tool

_PAGE_CHARS = 12_000
# Together they stay under ANSWER_BYTES.
_PAGE_BYTES, _OTHER_BYTES = 21_000, 14_000
_EARLIER_TEXTS = 10
_EARLIER_CHARS = 300


class GetArguments(Arguments):
    id: str | None = Field(None, description="Of a record or turn; 8 characters will do")
    key: str | None = None
    workspace: str | None = Field(None, description="As in search")
    offset: int = Field(0, ge=0, description="nextOffset of a long text")
    field: str | None = Field(None, description="Read only this one, whole")


def _get(call: Call, asked: GetArguments) -> Json:
    keys = call.keys_for(asked.workspace)
    if asked.key:
        return _value(call.at(workspace=asked.workspace) if keys else call, asked.key, asked)
    if not asked.id:
        raise InvalidInput("give id or key")
    try:
        record = reading.get_record(call, asked.id)
    except NotFound:
        if len(asked.id) >= reading.SHORTEST_PREFIX and (turn := call.personal.recall.get(asked.id, keys)):
            return _turn(call, turn, asked)
        raise
    if not reading.is_visible(record, keys):
        if call.confined:
            raise NotFound(f"no record {asked.id!r} in this workspace")
        raise NotFound(f'record {asked.id} belongs to another workspace: pass workspace "*" to read it')
    reading.fetch_record(call, record.id)
    call.note_seen("fetched", [record.id])
    if asked.field:
        return _field(record.to_json(), asked.field, asked.offset)
    history = [
        {"content": shorten(old.content, _EARLIER_CHARS), "updatedAt": old.to_json()["updatedAt"]}
        for old in record.history[-_EARLIER_TEXTS:]
    ]
    others = record_answer(record, 0) | ({"history": history} if history else {})
    return fitted(others, _OTHER_BYTES) | _page("content", record.content, asked.offset)


def _turn(call: Call, turn: Turn, asked: GetArguments) -> Json:
    call.note_seen("fetched", [turn.id])
    if asked.field:
        return _field(turn.to_json(), asked.field, asked.offset)
    before, after = call.personal.recall.neighbours(turn)
    others = {
        "turn": turn_answer(turn, 0),
        "before": [turn_answer(neighbour, PREVIEW_CHARS) for neighbour in before],
        "after": [turn_answer(neighbour, PREVIEW_CHARS) for neighbour in after],
    }
    return _with_page(others, "turn", _page("text", turn.text, asked.offset))


def _value(call: Call, key: str, asked: GetArguments) -> Json:
    value = reading.look_up(call, key)
    names = ("id", "content", "status", "createdAt", "workspace")
    earlier = (record_answer(record, _EARLIER_CHARS) for record in value.history[:_EARLIER_TEXTS])
    others = {
        "key": key,
        "current": record_answer(value.current, 0) if value.current else None,
        "history": [{name: record.get(name, "global") for name in names} for record in earlier],
    }
    if not value.current:
        return others
    call.note_seen("fetched", [value.current.id])
    if asked.field:
        return _field(value.current.to_json(), asked.field, asked.offset)
    return _with_page(others, "current", _page("content", value.current.content, asked.offset))


def _with_page(others: Json, part: str, page: Json) -> Json:
    answer = fitted(others, _OTHER_BYTES)
    return answer | {part: answer.get(part, {}) | page}


def _field(fields: Json, name: str, offset: int) -> Json:
    """Return a page of one field. What is no text is given as JSON."""
    if name not in fields:
        raise NotFound(f"no field {name[:80]!r}: it has {', '.join(fields)}")
    text = fields[name] if isinstance(fields[name], str) else orjson.dumps(fields[name]).decode()
    return {"id": fields["id"], "field": name} | _page("text", text, offset)


def _page(field: str, text: str, offset: int) -> Json:
    page = start_that_fits(text[offset : offset + _PAGE_CHARS], _PAGE_BYTES)
    end = offset + len(page)
    return {field: page, **({"nextOffset": end} if len(text) > end else {})}


TOOL = Tool(
    "expmem_get",
    "Read a whole record, a turn with its neighbours, or a key's current value and history.",
    GetArguments,
    _get,
    read_only=True,
)
