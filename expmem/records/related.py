"""Finds the records that a new one may repeat or contradict."""

from dataclasses import replace

from expmem.core.call import Call
from expmem.disk.retry import retry_on_damaged_cache
from expmem.model.record import RULE_KINDS, Record
from expmem.model.search import Query
from expmem.records.requests import as_query
from expmem.records.searching import run_query

_MOST = 3
_OPENING_CHARS = 2_000


@retry_on_damaged_cache
def related_records(call: Call, record: Record) -> list[Record]:
    """Return the nearest current records. For a rule, the nearest rules come first and in addition."""
    libraries = call.trusted_libraries()
    text = as_query(record.content[:_OPENING_CHARS])
    query = Query(text=text, limit=_MOST, workspaces=call.keys, exclude_ids=frozenset([record.id]))
    queries = [replace(query, kinds=RULE_KINDS), query] if record.is_rule else [query]
    hits = (hit for each in queries for hit in run_query(call, libraries, each).hits)
    return list({hit.id: hit.record for hit in hits if hit.record}.values())
