"""The page's search and its list, and the list for programs."""

import re

from pydantic import Field
from starlette.datastructures import QueryParams

from expmem import limits
from expmem.core.call import Call
from expmem.disk.retry import retry_on_damaged_cache
from expmem.errors import InvalidInput
from expmem.model.record import Kind, Status
from expmem.model.search import Hit, Tier
from expmem.records import reading, searching
from expmem.records.local_exceptions import apply_exception, exceptions_in
from expmem.records.requests import Listing
from expmem.retrieval.language.tokens import content_terms, terms
from expmem.web.briefs import record_brief, turn_brief
from expmem.web.calls import Json, PageBody, covered, placed
from expmem.web.completion import completed

PAGE = 25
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
    kind: Kind | None = None
    status: Status | None = None
    tag: str | None = None
    page: int = Field(0, ge=0, le=10**6)

    @property
    def filters(self) -> Json:
        named = {"kinds": self.kind, "statuses": self.status, "tags": self.tag}
        return {name: [value] for name, value in named.items() if value}


def search(call: Call, asked: SearchBody) -> Json:
    tier = "archive" if asked.filters else asked.tier  # a turn has no kind, status or tag
    if tier != "recall" and not asked.query.strip():
        return _newest_records(call, asked)
    start, query = asked.page * PAGE, completed(call, asked.query, covered(asked.workspace))
    hits, warnings = searching.search(
        call,
        query=query,
        tier=tier,
        limit=min(2 * (start + PAGE), searching.MOST_HITS),
        workspace=covered(asked.workspace),
        **asked.filters,
    )
    if tier == "all":
        hits = [hit for hit in hits if hit.record or _matches_by_itself(hit, query)]
    items = [_hit(hit, scored=bool(asked.query.strip())) for hit in hits[start : start + PAGE]]
    marks = [word for word in re.findall(r"\w{2,60}", query)[:_MARKED_WORDS] if content_terms(word)]
    return {"items": items, "more": len(hits) > start + PAGE, "query": query, "marks": marks, "warnings": warnings}


def _matches_by_itself(turn: Hit, query: str) -> bool:
    """Say whether the turn itself matches.

    A turn also ranks by those around it, but a bare "OK" beside a match should not stand among the records.
    """
    is_close = turn.score_components.get("confidence", 1) >= _LEAST_CONFIDENCE
    return is_close or not set(terms(query)).isdisjoint(terms(turn.excerpt or turn.text))


def _hit(hit: Hit, scored: bool) -> Json:
    brief = (
        record_brief(hit.record, hit.excerpt) if hit.record else turn_brief(hit.turn, hit.excerpt) if hit.turn else {}
    )
    return brief | ({"factors": hit.score_components} if scored else {})


def _newest_records(call: Call, asked: SearchBody) -> Json:
    """List a page of the newest records. The catalogue chooses them, so that only their files are opened."""
    wanted = reading.record_filter(Listing.parse(asked.filters), asked.keys(call))
    if not asked.status:
        wanted = wanted._replace(current=True, unexpired_at=call.now.timestamp())
    libraries = call.libraries()
    exceptions = exceptions_in(call, wanted.visible_from)
    wanted = wanted._replace(also_superseded=exceptions.keys())
    start, total, newest = asked.page * PAGE, 0, []
    for library in libraries:
        catalogue = library.archive.catalogue
        total += catalogue.count(wanted)
        rows = catalogue.select(wanted, columns=["created", "id"], limit=start + PAGE)
        newest += [(created, record_id, library) for created, record_id in rows]
    newest.sort(key=lambda entry: entry[0], reverse=True)
    items = [
        record_brief(apply_exception(reading.present(call, library, record), exceptions)) | {"at": record.created_at}
        for _, record_id, library in newest[start : start + PAGE]
        if (record := library.archive.view(record_id))
    ]
    return {"items": items, "total": total, "more": total > start + PAGE, "warnings": reading.warnings_of(call)}
