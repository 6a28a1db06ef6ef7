"""Reflection runs by state, each with the trees of its insights."""

from collections import Counter

from pydantic import Field

from expmem.cognition.reflection import runs
from expmem.cognition.reflection.steps import Reflection
from expmem.core.call import Scope
from expmem.model.run import Run, RunStatus
from expmem.records.source_tree import source_tree
from expmem.web.briefs import briefs_of
from expmem.web.calls import Call, Json

PAGE = 10
_SOURCES = 12


class Runs(Call):
    status: RunStatus | None = None
    page: int = Field(0, ge=0)


class OneRun(Call):
    id: str


def list_runs(scope: Scope, asked: Runs) -> Json:
    here = scope.personal.runs.all() if asked.keys(scope) is None else runs.runs_here(scope)
    chosen = [run for run in reversed(here) if asked.status in (None, run.status)]
    chosen.sort(key=lambda run: not run.is_open)
    start = asked.page * PAGE
    return {
        "counts": Counter(run.status for run in here),
        "runs": [_run(scope, run) for run in chosen[start : start + PAGE]],
        "more": len(chosen) > start + PAGE,
    }


def _run(scope: Scope, run: Run) -> Json:
    catalogue = scope.personal.archive.catalogue
    sources = sorted(run.source_memories, key=lambda source: -source.importance)
    return {
        "id": run.id,
        "status": run.status,
        "trigger": run.trigger,
        "workspaces": run.workspaces,
        "at": run.updated_at,
        "records": len(sources),
        "conversations": len(run.source_turns),
        "sources": list(briefs_of(scope, (source.memory_id for source in sources[:_SOURCES])).values()),
        "questions": [question.text for question in run.questions],
        "insights": [source_tree(scope, name).to_json() for name in run.insight_memory_ids if catalogue.row(name)],
    }


def cancel(scope: Scope, asked: OneRun) -> Json:
    Reflection(scope).cancel(asked.id)
    return {}
