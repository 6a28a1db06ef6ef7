"""The page's search and its list, and the list for programs."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from pydantic import Field
from starlette.datastructures import QueryParams

from expmem import limits
from expmem.archive.record_filter import RecordFilter
from expmem.core.call import Call
from expmem.core.store import Library
from expmem.disk.retry import retry_on_damaged_cache
from expmem.errors import InvalidInput, NotFound
from expmem.model.record import CURRENT, Kind, Record, Status
from expmem.model.search import Hit, Query, Tier
from expmem.model.turn import Turn
from expmem.records import reading, searching
from expmem.records.local_exceptions import exceptions_in
from expmem.records.requests import Label, Labels, Listing, ScopePrefix
from expmem.records.stopping import stopped_turns
from expmem.retrieval.language.tokens import content_terms, terms
from expmem.web.calls import Json, PageBody, covered, placed
from expmem.web.page.briefs import hit_brief, record_brief, turn_brief
from expmem.web.page.completion import completed
from expmem.web.page.on_show import libraries_on_show

PAGE = 25
_SUGGESTED_TAGS = 200
_LEAST_CONFIDENCE = 0.2
_MARKED_WORDS = 20
_PARAMETERS = ("workspace", "library", "kind", "status", "tag", "scope", "subject", "limit")


@retry_on_damaged_cache
def list_for_programs(call: Call, query: QueryParams) -> Json:
    """List records as `expmem list --json` does."""
    if unknown := [name for name in query if name not in _PARAMETERS]:
        raise InvalidInput(f"unknown parameter {unknown[0][:80]!r}: use {', '.join(_PARAMETERS)}")
    fields = {name: query.get(name) for name in ("scope", "subject", "limit")}
    lists = {"kinds": query.getlist("kind"), "statuses": query.getlist("status"), "tags": query.getlist("tag")}
    asked = Listing.parse(fields | {name: values for name, values in lists.items() if values})
    workspace = query.get("workspace")
    call = placed(call, workspace, query.get("library"))
    records = reading.list_matching(call, asked, covered(workspace))
    hint = [] if workspace else ["no workspace was named, so these are the global records: add workspace=DIR, or *"]
    return {"records": [record.to_json() for record in records], "warnings": [*reading.warnings_of(call), *hint]}


class SearchBody(PageBody):
    query: str = Field("", max_length=limits.QUERY_CHARS)
    tier: Tier = "all"
    kinds: list[Kind] = Field(default_factory=list)
    statuses: list[Status] = Field(default_factory=list)  # none is the current ones
    tags: Labels = Field(default_factory=list)
    scope: ScopePrefix = ""
    subject: Label = ""
    only: Literal["rules", "lessons", "open", "expired", "stopped"] | None = None
    page: int = Field(0, ge=0, le=10**6)

    @property
    def is_filtered(self) -> bool:
        return bool(self.kinds or self.statuses or self.tags or self.scope or self.subject or self.only)


class ListEntry(NamedTuple):
    at: float
    id: str
    library: Library
    call: Call  # that reads it

    def read(self) -> Record | Turn | None:
        if self.library.archive.catalogue.row(self.id):
            with suppress(NotFound):
                return reading.view(self.call, self.library, self.id)
        return None if self.library.is_project else self.library.recall.get(self.id)


def search(call: Call, asked: SearchBody) -> Json:
    shown, start = libraries_on_show(call, asked), asked.page * PAGE
    warnings = reading.warnings_of(call, list(shown))
    if asked.tier == "recall" or asked.query.strip():
        return _ranked(call, shown, asked, warnings)
    total, entries = newest(shown, asked, start + PAGE)
    items = [dated_brief(item) for entry in entries[start:] if (item := entry.read())]
    return {"items": items, "total": total, "more": total > start + PAGE, "warnings": warnings}


def tags(call: Call, asked: PageBody) -> Json:
    """Return the commonest tags, for the filter to suggest."""
    counts: Counter[str] = Counter()
    for library in libraries_on_show(call, asked):
        counts.update(library.archive.catalogue.counts_by_tag(RecordFilter(visible_from=asked.keys(call))))
    return {"tags": [tag for tag, _ in counts.most_common(_SUGGESTED_TAGS)]}


def newest(shown: Mapping[Library, Call], asked: SearchBody, most: int) -> tuple[int, list[ListEntry]]:
    """Return how many pass the filters, and the newest of them. The catalogue chooses, so no file is opened."""
    total, entries = 0, []
    for library, call in shown.items():
        wanted, catalogue = _filter_of(call, library, asked), library.archive.catalogue
        rows = catalogue.select(wanted, columns=["created", "id"], limit=most)
        total += len(rows) if len(rows) < most else catalogue.count(wanted)
        entries += [ListEntry(created, record_id, library, call) for created, record_id in rows]
        if asked.only == "stopped" and asked.tier == "all" and not asked.changed(only=None).is_filtered:
            turns = _stopped_turns(library, asked.keys(call))
            total += len(turns)
            entries += [ListEntry(turn.at.timestamp(), turn.id, library, call) for turn in turns]
    return total, sorted(entries, key=lambda entry: entry.at, reverse=True)[:most]


def dated_brief(item: Record | Turn) -> Json:
    """Return the brief with the date by which a list is ordered."""
    return turn_brief(item) if isinstance(item, Turn) else record_brief(item) | {"at": item.created_at}


def _filter_of(call: Call, library: Library, asked: SearchBody) -> RecordFilter:
    keys, now = asked.keys(call), call.now.timestamp()
    wanted = RecordFilter(
        visible_from=keys,
        kinds=asked.kinds or None,
        statuses=asked.statuses or None,
        current=not asked.statuses and asked.only != "stopped",
        also_superseded=exceptions_in(call, keys).keys(),
        tags=asked.tags,
        scope_prefix=asked.scope,
        subject=asked.subject or None,
    )
    match asked.only:
        case None:
            return wanted
        case "expired":
            return wanted._replace(expired_by=now)
        case "stopped":
            return wanted._replace(stopped=True)
    # A group holds only what an agent can be given.
    return wanted._replace(
        group=asked.only, unexpired_at=now, retracted=False, ids=None if call.trusts(library) else ()
    )


def _stopped_turns(library: Library, keys: Sequence[str] | None) -> list[Turn]:
    return [turn for name in stopped_turns(library) if (turn := library.recall.get(name, keys))]


def _ranked(call: Call, shown: Mapping[Library, Call], asked: SearchBody, warnings: list[str]) -> Json:
    # A turn has no kind, status or tag.
    tier: Tier = "archive" if asked.is_filtered and asked.tier == "all" else asked.tier
    start, text = asked.page * PAGE, completed(shown, asked.query, asked.keys(call))
    hits: list[Hit] = []
    for library, there in shown.items():
        if tier != "archive" and not library.is_project:
            library.recall.restore_work()
        found = searching.run_query(there, [library], _query_of(there, library, asked.changed(query=text, tier=tier)))
        hits += [hit for hit in found.hits if tier != "all" or hit.record or _matches_by_itself(hit, text)]
        warnings += found.warnings + ([] if tier == "archive" or library.is_project else library.recall.warnings())
    hits.sort(key=lambda hit: hit.score if text.strip() or not hit.turn else hit.turn.at.timestamp(), reverse=True)
    hits = list({hit.id: hit for hit in hits}.values())  # two clones of a project hold the same records
    items = [
        hit_brief(hit) | ({"factors": hit.score_components} if text.strip() else {})
        for hit in hits[start : start + PAGE]
    ]
    marks = [word for word in re.findall(r"\w{2,60}", text)[:_MARKED_WORDS] if content_terms(word)]
    more = len(hits) > start + PAGE
    return {"items": items, "more": more, "query": text, "marks": marks, "warnings": list(dict.fromkeys(warnings))}


def _query_of(call: Call, library: Library, asked: SearchBody) -> Query:
    needs_ids = asked.only or asked.subject  # which the index knows nothing of
    return Query(
        text=asked.query,
        tier=asked.tier,
        limit=min(2 * (asked.page + 1) * PAGE, searching.MOST_HITS),
        workspaces=asked.keys(call),
        kinds=tuple(asked.kinds) or None,
        statuses=tuple(asked.statuses) or CURRENT,
        tags=tuple(asked.tags),
        scope=asked.scope,
        among=frozenset(library.archive.catalogue.ids(_filter_of(call, library, asked))) if needs_ids else None,
        expired_too=True,
    )


def _matches_by_itself(turn: Hit, query: str) -> bool:
    """Say whether the turn itself matches.

    A turn also ranks by those around it, but a bare "OK" beside a match should not stand among the records.
    """
    is_close = turn.score_components.get("confidence", 1) >= _LEAST_CONFIDENCE
    return is_close or not set(terms(query)).isdisjoint(terms(turn.excerpt or turn.text))
