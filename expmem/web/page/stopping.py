"""Stopping a record or a turn from wherever it is shown."""

from expmem.core.call import Call
from expmem.records import stopping
from expmem.web.calls import Json, PageBody
from expmem.web.page.all_libraries import call_for_record, each_library, in_each_library
from expmem.web.page.records import OneRecord


class StopBody(OneRecord):
    stopped: bool


def stop(call: Call, asked: StopBody) -> Json:
    """Stop a record or a turn, or undo that. A turn can lie in several libraries."""
    holders = [there for there in in_each_library(call) if there.personal.recall.get(asked.id)]
    for there in holders or [call_for_record(call, asked.id)]:
        stopping.set_stopped(there, asked.id, asked.stopped)
    return {}


def stopped(call: Call, asked: PageBody) -> Json:
    """Return the ids of all that is stopped, and each turn that a stopped record holds back."""
    libraries = each_library(call)
    turns = [name for library in libraries if not library.is_project for name in stopping.stopped_turns(library)]
    records = [name for library in libraries for name in stopping.stopped_records(library)]
    return {"ids": [*records, *turns], "withRecord": list(stopping.turns_of_stopped_records(libraries).items())}
