"""The tool `expmem_search`."""

from pydantic import Field, model_validator

from expmem.core.call import Call
from expmem.model.escaped_size import escaped_size
from expmem.model.record import Kind, Status
from expmem.model.search import Hit, Tier
from expmem.records import elsewhere, searching, stopping, work_hits
from expmem.tools.answer_size import ANSWER_BYTES, fitted
from expmem.tools.answers import few, hit_answer
from expmem.tools.tool import Arguments, Json, Tool

_HIT_BYTES = 12_000
_WORK_BYTES = 4_000
_FIRST_ROUND = 21  # the largest page, and one hit that shows whether there are more


class SearchArguments(Arguments):
    query: str = Field("", description="Words, or a file, branch, commit or PR. Empty lists the newest")
    tier: Tier = Field("archive", description="archive: saved records (default); recall: past conversations, verbatim")
    kinds: list[Kind] | None = None
    statuses: list[Status] | None = None
    tags: list[str] | None = None
    scope: str | None = Field(None, description="Prefix")
    workspace: str | None = Field(None, description='Default: this project and global; "*": all')
    session_id: str | None = None
    since: str | None = Field(None, description="ISO date")
    until: str | None = None
    limit: int = Field(10, ge=1, le=20, description="1-20")
    cursor: int = Field(0, ge=0, le=searching.MOST_HITS - 21, json_schema_extra={"type": "string"})

    @model_validator(mode="before")
    @classmethod
    def _blank_means_absent(cls, data: object) -> object:
        """Drop empty strings, with which models fill the fields that they have no use for."""
        return {name: value for name, value in data.items() if value != ""} if isinstance(data, dict) else data


def _search(call: Call, asked: SearchArguments) -> Json:
    end = asked.cursor + asked.limit
    filters = {name: value for name, value in asked if name not in ("limit", "cursor")}
    found = _in_lasting_order(call, filters, end + 1)
    empty = [f"{name}: an empty list matches nothing" for name in ("kinds", "statuses") if filters[name] == []]
    warnings = few(empty + found.warnings)
    hint = elsewhere.hint(call, filters, found.hits, tier_option='tier "{}"', everywhere_option='workspace "*"')
    notes: Json = {"warnings": warnings, **({"hint": hint} if hint else {})}
    page = found.hits[asked.cursor : end]
    named = [] if asked.cursor else work_hits.named_work(call, filters)
    exchanges = work_hits.exchanges_json(call, [*page, *named], asked.query)

    def shown_as(hit: Hit, room: int) -> Json:
        return fitted(hit_answer(hit) | ({"exchange": exchanges[hit.id]} if exchanges.get(hit.id) else {}), room)

    if named:
        notes["work"] = [shown_as(hit, _WORK_BYTES) for hit in named]
    hits, room = [], ANSWER_BYTES - escaped_size({"hits": [], **notes, "nextCursor": str(end)})
    for hit in page:
        shown = shown_as(hit, _HIT_BYTES)
        if (room := room - escaped_size(shown)) < 0:  # the next page starts here
            break
        hits.append(shown)
    call.note_seen("fetched", [*(hit["id"] for hit in hits), *(hit.id for hit in named)])
    end = asked.cursor + len(hits)
    more = {"nextCursor": str(end)} if len(found.hits) > end else {}
    return {"hits": hits, **notes, **more}


def _in_lasting_order(call: Call, filters: Json, wanted: int) -> searching.Found:
    """Return at least `wanted` hits, if there are that many, in an order that does not depend on `wanted`.

    A search for more hits ranks them differently, so pages cut from different searches would skip some.
    """
    hits: dict[str, Hit] = {}
    limit, own_prompt = _FIRST_ROUND, searching.own_prompt(call, filters["query"], filters["tier"])
    without = own_prompt | stopping.withheld_ids(call)
    while True:
        found = searching.search(call, without, **filters, limit=limit)
        for hit in found.hits:
            hits.setdefault(hit.id, hit)
        if len(hits) >= wanted or len(found.hits) < limit or limit == searching.MOST_HITS:
            return searching.Found(list(hits.values()), found.warnings)
        limit = min(limit * 4, searching.MOST_HITS)


TOOL = Tool(
    "expmem_search",
    "Search long-term memory by words and meaning. Use it before redoing or guessing at earlier work.",
    SearchArguments,
    _search,
    read_only=True,
)
