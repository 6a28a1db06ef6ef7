"""Reflection runs by state, each with the trees of its insights."""

from collections import Counter

from pydantic import Field

from expmem.cognition.reflection.steps import cancel_run
from expmem.core.call import Call
from expmem.model.run import Run, RunStatus
from expmem.records.source_tree import source_tree
from expmem.web.briefs import briefs_of
from expmem.web.calls import Json, PageBody

PAGE = 10
_SOURCES = 12


class RunsBody(PageBody):
    status: RunStatus | None = None
    page: int = Field(0, ge=0)


class OneRun(PageBody):
    id: str


def list_runs(call: Call, asked: RunsBody) -> Json:
    here = call.personal.runs.all() if asked.keys(call) is None else call.personal.runs.of_workspace(call.keys)
    chosen = [run for run in reversed(here) if asked.status in (None, run.status)]
    chosen.sort(key=lambda run: not run.is_open)
    start = asked.page * PAGE
    return {
        "counts": Counter(run.status for run in here),
        "runs": [_run(call, run) for run in chosen[start : start + PAGE]],
        "more": len(chosen) > start + PAGE,
    }


def _run(call: Call, run: Run) -> Json:
    catalogue = call.personal.archive.catalogue
    sources = sorted(run.source_memories, key=lambda source: -source.importance)
    return {
        "id": run.id,
        "status": run.status,
        "trigger": run.trigger,
        "workspaces": run.workspaces,
        "at": run.updated_at,
        "records": len(sources),
        "conversations": len(run.source_turns),
        "sources": list(briefs_of(call, (source.memory_id for source in sources[:_SOURCES])).values()),
        "questions": [question.text for question in run.questions],
        "insights": [source_tree(call, name).to_json() for name in run.insight_memory_ids if catalogue.row(name)],
    }


def cancel(call: Call, asked: OneRun) -> Json:
    cancel_run(call, asked.id)
    return {}
