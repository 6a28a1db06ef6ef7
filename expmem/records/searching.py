"""A search as a caller asks it: checked, over the libraries of its call, with current values only."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time
from typing import Any, Literal, NamedTuple

from pydantic import Field, ValidationInfo, field_validator

from expmem import limits
from expmem.core.call import Call
from expmem.core.store import Library
from expmem.disk.database import looking_once
from expmem.disk.retry import retry_on_damaged_cache
from expmem.errors import StoreError
from expmem.model.base import Request, Time
from expmem.model.record import CURRENT, STATUSES, Kind, Status
from expmem.model.search import Hit, Query, Tier
from expmem.records.local_exceptions import apply_exception, exceptions_in
from expmem.records.reading import is_outranked, present, warnings_of
from expmem.records.requests import ScopePrefix

MOST_HITS = 10_000
_LOCK_SECONDS = 1
_SPARE_HITS = 5  # in place of values that turn out not to be current


class Found(NamedTuple):
    hits: list[Hit]
    warnings: list[str]


class SearchRequest(Request):
    query: str = Field(max_length=limits.QUERY_CHARS)
    tier: Tier = "archive"
    limit: int = Field(10, ge=1, le=MOST_HITS)
    workspace: Any = None
    kinds: list[Kind] | None = None
    statuses: list[Status] | None = None
    tags: list[str] = Field(default_factory=list)
    scope: ScopePrefix | None = None
    session_id: str | None = None
    since: Time | None = None
    until: Time | None = None

    @field_validator("since", "until", mode="before")
    @classmethod
    def _whole_local_day(cls, value: object, field: ValidationInfo) -> object:
        """Read a date without a time as all of that day, in the person's own zone."""
        if type(value) is date or (isinstance(value, str) and re.fullmatch(r"(19[7-9]|2\d\d)\d-\d\d-\d\d", value)):
            edge = time.min if field.field_name == "since" else time.max
            return datetime.combine(date.fromisoformat(str(value)), edge).astimezone()
        return value


@retry_on_damaged_cache
@looking_once()
def search(call: Call, without: frozenset[str] = frozenset(), /, **arguments: Any) -> Found:
    """Return the hits, other than those whose ids are in `without`."""
    query = replace(query_of(call, arguments), exclude_ids=without)
    libraries = call.libraries()
    if query.tier != "archive":
        libraries[0].recall.restore_work()
    found = run_query(call, libraries, query)
    of_recall = libraries[0].recall.warnings_at_last_scan() if query.tier != "archive" else ()
    return Found(found.hits, [*warnings_of(call, libraries), *of_recall, *found.warnings])


@retry_on_damaged_cache
def own_prompt(call: Call, query: str, tier: str) -> frozenset[str]:
    """Return the id of the prompt that the caller is working on, which would be the best hit and tell it nothing."""
    if not call.session_id or call.subagent or tier == "archive" or not query.strip():
        return frozenset()
    recall = call.personal.recall
    recall.refresh()
    if log := recall.storage.known.get(call.session_id):  # or the prompt before could be taken for it
        with suppress(StoreError), recall.storage.lock.held(_LOCK_SECONDS):
            recall.capture(log.host, log.path, seconds=0)
    # Once it is compacted away, it is worth finding.
    prompt = recall.table.last_prompt_in_context(call.session_id, recall.storage.known.compacted(call.session_id))
    return frozenset([prompt] if prompt else [])


def query_of(call: Call, arguments: dict[str, Any]) -> Query:
    asked = SearchRequest.parse(arguments)
    return Query(
        text=asked.query,
        tier=asked.tier,
        limit=asked.limit,
        workspaces=call.keys_for(asked.workspace),
        kinds=None if asked.kinds is None else tuple(asked.kinds),
        statuses=CURRENT if asked.statuses is None else tuple(asked.statuses),
        tags=tuple(asked.tags),
        scope=asked.scope,
        session_id=asked.session_id,
        since=asked.since,
        until=asked.until,
    )


def run_query(
    call: Call, libraries: Sequence[Library], query: Query, inject: Literal["prompt", "error"] | None = None
) -> Found:
    from expmem.retrieval.search import search as rank

    for library in libraries:
        if query.tier != "archive" and not library.is_project:
            library.recall.refresh()
        if call.store.fetch and query.text.strip() and call.store.embedder.fetch():
            library.embed_written()
    indexes = [library.index for library in libraries]
    exceptions = exceptions_in(call, query.workspaces) if query.tier != "recall" else {}
    wider = query
    if "superseded" not in query.statuses:
        wider = replace(query, exclude_ids=query.exclude_ids.union(exceptions))
    elif exceptions:  # the index knows them by the status that they have elsewhere
        wider = replace(query, statuses=STATUSES)
    while True:
        results = rank(indexes, wider, now=call.now, ranking=call.settings.ranking, inject=inject)
        hits = [hit for hit in results.hits if _settle(call, libraries, query, hit, exceptions)]
        if len(hits) >= query.limit or len(results.hits) < wider.limit:
            return Found(hits[: query.limit], list(results.warnings))
        wider = replace(wider, limit=wider.limit * 2 + _SPARE_HITS)


def _settle(call: Call, libraries: Sequence[Library], query: Query, hit: Hit, exceptions: dict[str, str]) -> bool:
    """Complete a hit's record, and say whether it stays."""
    if hit.record is None:
        return True
    library = next(library for library in libraries if library.name == hit.record.library)
    apply_exception(present(call, library, hit.record), exceptions)
    if exceptions and hit.record.status not in query.statuses:
        return False
    return query.statuses != CURRENT or not is_outranked(call, libraries, library, hit.record, query.workspaces)
