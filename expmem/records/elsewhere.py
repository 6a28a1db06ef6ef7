"""Counts what a search would have found in conversations or in other workspaces, when it found nothing itself."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from expmem.core.call import Call
from expmem.disk.retry import retry_on_damaged_cache
from expmem.model.search import Hit, Query
from expmem.model.text import count
from expmem.records.searching import query_of, run_query
from expmem.records.stopping import withheld_ids

# A search by meaning also returns items that are merely near. Below this relevance they count as nothing.
_ON_TOPIC = 0.55
_BETTER_THAN_NOTHING = 0.3
_MOST_COUNTED = 10


@retry_on_damaged_cache
def hint(call: Call, asked: dict[str, Any], hits: Sequence[Hit], *, tier_option: str, everywhere_option: str) -> str:
    """Return where else the query has matches and how to get them, or "". It holds counts, and no stored text.

    The options are spelled as the caller would give them, with `{}` for the tier.
    """
    query = replace(query_of(call, asked), limit=_MOST_COUNTED, hide_context_of=call.session_id)
    if not query.text.strip() or any(_relevance(hit) >= _ON_TOPIC for hit in hits):
        return ""
    if call.by_tool:
        query = replace(query, exclude_ids=withheld_ids(call))
    wants_records = bool(asked.get("statuses") is not None or query.kinds is not None or query.tags or query.scope)
    adds_recall = query.tier == "archive" and not wants_records
    least, places = _ON_TOPIC if hits else _BETTER_THAN_NOTHING, []
    if adds_recall and (turns := _matches(call, replace(query, tier="recall"), least)):
        places.append(f"Past conversations have {_counted(turns)}: search with {tier_option.format('recall')}.")
    if query.workspaces is not None and not call.confined:
        wider = replace(query, workspaces=None, tier="all" if adds_recall else query.tier)
        if others := [hit for hit in _matches(call, wider, least) if _is_outside(hit, query.workspaces)]:
            tier = f" and {tier_option.format('all')}" if adds_recall and any(hit.turn for hit in others) else ""
            places.append(f"Other workspaces have {_counted(others)}: search with {everywhere_option}{tier}.")
    return " ".join(places)


def _matches(call: Call, query: Query, least: float) -> list[Hit]:
    return [hit for hit in run_query(call, call.libraries(), query).hits if _relevance(hit) >= least]


def _relevance(hit: Hit) -> float:
    return hit.score_components["relevance"]


def _is_outside(hit: Hit, keys: Sequence[str]) -> bool:
    item = hit.record or hit.turn
    return bool(item and item.workspaces and set(item.workspaces).isdisjoint(keys))


def _counted(hits: Sequence[Hit]) -> str:
    numbers = {"record": sum(bool(hit.record) for hit in hits), "turn": sum(bool(hit.turn) for hit in hits)}
    counts = " and ".join(count(number, f"matching {noun}") for noun, number in numbers.items() if number)
    return f"at least {counts}" if len(hits) == _MOST_COUNTED else counts
