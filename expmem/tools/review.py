"""The tool `expmem_review`."""

from itertools import chain, groupby, zip_longest

import orjson
from pydantic import Field

from expmem.core.call import Call
from expmem.model.text import shorten
from expmem.tools.answer_size import fitted
from expmem.tools.answers import few
from expmem.tools.tool import Arguments, Json, Tool
from expmem.upkeep.review.report import ReviewItem, ReviewItemType
from expmem.upkeep.review.review import review_archive

_MOST_ITEMS = 15
_ITEM_BYTES = 6_000  # for all of them
_TEXT_CHARS = 200


class ReviewArguments(Arguments):
    types: list[ReviewItemType] | None = Field(None, description="Default: all; empty: health only")


def _review(call: Call, asked: ReviewArguments) -> Json:
    review = review_archive(call, types=asked.types, limit=_MOST_ITEMS)
    by_type = [list(items) for _, items in groupby(review.items, lambda item: item.type)]
    items, room = [], _ITEM_BYTES
    for item in map(_brief, filter(None, chain(*zip_longest(*by_type)))):  # each type gets its turn
        if (room := room - len(orjson.dumps(item))) < 0:
            break
        items.append(item)
    return {"health": review.health, "totals": review.totals, "items": items, "warnings": few(review.warnings)}


def _brief(item: ReviewItem) -> Json:
    records = [
        {"id": record.id, "status": record.status, "text": shorten(record.content, _TEXT_CHARS)}
        | ({"title": shorten(record.title, _TEXT_CHARS)} if record.has_own_title else {})
        | ({"warnings": record.warnings} if record.warnings else {})
        for record in item.records
    ]
    brief = {"type": item.type, "reason": item.reason, "records": records, "command": item.choices[0].command}
    return fitted(brief, _ITEM_BYTES)  # or one large item would hide all that follow it


TOOL = Tool(
    "expmem_review",
    "Memory's health and what needs a decision. An item's command is for the user to run.",
    ReviewArguments,
    _review,
    read_only=True,
)
