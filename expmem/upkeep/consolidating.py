"""Saves one record that sums up several."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import Field

from expmem.core.call import Call
from expmem.disk.retry import retry_on_damaged_cache
from expmem.errors import InvalidInput
from expmem.model.base import Request
from expmem.model.record import Kind, Record
from expmem.records import saving
from expmem.records.reading import locate, view
from expmem.records.requests import Labels


class _Sources(Request):
    ids: Labels = Field(default_factory=list)


@retry_on_damaged_cache
def consolidate(
    call: Call,
    ids: Sequence[str],
    content: str,
    title: str | None = None,
    kind: Kind = "insight",
    importance: int | None = None,
) -> Record:
    """Save a record that sums up two or more others, which stay. By default it is as important as they are."""
    located = dict.fromkeys(locate(call, prefix) for prefix in _Sources.parse({"ids": ids}).ids)
    sources = [view(call, *source) for source in located]
    if len(sources) < 2:
        raise InvalidInput("name two or more records to consolidate")
    library, _ = next(iter(located))
    # It belongs where its sources do, so that a project's facts never become global this way.
    places = [source.workspaces for source in sources if source.workspaces]
    if library.is_project or (places and all(not set(keys).isdisjoint(call.keys) for keys in places)):
        call = call.at(library_name=library.name)
    elif not places:
        call = replace(call, workspace=None, library_name=library.name)
    else:
        raise InvalidInput("a record belongs to another workspace: consolidate it there")
    fields = {
        "content": content,
        "title": title,
        "kind": kind,
        "importance": max(source.importance for source in sources) if importance is None else importance,
        "consolidates": [source.id for source in sources],
    }
    return saving.add_records(call, [fields])[0]
