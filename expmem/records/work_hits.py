"""What a search shows of the work behind its turns: each one's exchange, and the exchanges that a query names."""

from collections.abc import Sequence
from typing import Any

from expmem.core.call import Call
from expmem.disk.retry import retry_on_damaged_cache
from expmem.model.search import Hit
from expmem.model.text import one_line, shorten
from expmem.model.turn import Turn
from expmem.recall.recall import LibraryRecall
from expmem.recall.work.exchanges import Exchange
from expmem.records.searching import search
from expmem.records.stopping import withheld_turns

_NAMED_EXCHANGES = 3
_SAID_CHARS = 200
_MOST_NAMES = 5
_LOOK_BACK = 3  # prompts


def named_work(call: Call, asked: dict[str, Any]) -> list[Hit]:
    """For a search of records alone, return the exchanges that worked on a file or the like that the query names."""
    from expmem.retrieval.language.references import references

    wants_records = any(asked.get(name) for name in ("kinds", "statuses", "tags", "scope"))
    if asked["tier"] != "archive" or wants_records or not (named := references(asked["query"])):
        return []
    (recall := call.personal.recall).restore_work()
    if not any(recall.table.work.naming(kind, name) for kind, name, _ in named):
        return []
    hits = search(call, _kept_from(call), **asked | {"tier": "recall", "limit": 10}).hits
    return [hit for hit in hits if "work" in hit.score_components][:_NAMED_EXCHANGES]


@retry_on_damaged_cache
def exchanges_json(call: Call, hits: Sequence[Hit], query: str) -> dict[str, dict[str, Any]]:
    """Return a short account of each turn's exchange, by the hit's id. It does not repeat the turn itself."""
    if not (turns := [hit.turn for hit in hits if hit.turn]):
        return {}
    recall = call.personal.recall
    found = zip(turns, recall.exchanges(turns), strict=True)
    unsaid, query = _kept_from(call), query.lower()
    return {turn.id: _account(recall, exchange, query, unsaid | {turn.id}) for turn, exchange in found if exchange}


def _kept_from(call: Call) -> frozenset[str]:
    return frozenset(withheld_turns(call) if call.by_tool else ())


def _account(recall: LibraryRecall, exchange: Exchange, query: str, unsaid: frozenset[str]) -> dict[str, Any]:
    said = {"asked": _request(recall, exchange.asked), "ended": exchange.ended}
    texts = {name: _opening(one.text) for name, one in said.items() if one and one.id not in unsaid}
    files = sorted(exchange.names("file"), key=lambda path: path.lower().rpartition("/")[2] not in query)
    fields = {
        "asked": texts.get("asked"),
        "files": files[:_MOST_NAMES],
        "moreFiles": max(len(files) - _MOST_NAMES, 0),
        "branches": exchange.names("branch")[-_MOST_NAMES:],
        "commits": exchange.names("commit")[-_MOST_NAMES:],
        "numbers": list(map(int, exchange.names("number")[-_MOST_NAMES:])),
        "ended": texts.get("ended"),
    }
    return {name: value for name, value in fields.items() if value}


def _request(recall: LibraryRecall, prompt: Turn) -> Turn:
    """Return the prompt, or if it is a mere "yes" or "2", the one that it goes on with."""
    from expmem.retrieval.language.term_weights import topic_words

    earlier = prompt
    for _ in range(_LOOK_BACK):
        if sum(weight for weight, _ in topic_words(earlier.text[:_SAID_CHARS])) >= 1:
            return earlier
        before, _after = recall.neighbours(earlier, before=1, after=0)
        if not before or not (exchange := recall.exchanges(before)[0]):
            break
        earlier = exchange.asked
    return prompt


def _opening(text: str) -> str:
    return shorten(one_line(text[: 4 * _SAID_CHARS]), _SAID_CHARS)
