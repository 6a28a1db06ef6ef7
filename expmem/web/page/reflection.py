"""Reflection runs by state, each with the trees of its insights."""

from collections import Counter

from expmem.cognition.reflection.steps import cancel_run
from expmem.conversations.whole import WholeConversation, all_recalls
from expmem.core.call import Call
from expmem.model.run import Run, RunStatus
from expmem.records.source_tree import source_tree
from expmem.web.calls import Json, PageBody, Paged
from expmem.web.page.briefs import briefs_of
from expmem.web.page.conversations import heading
from expmem.web.page.on_show import libraries_on_show

PAGE = 10
_SOURCES = 12


class RunsBody(Paged):
    status: RunStatus | None = None


class OneRun(PageBody):
    id: str


def list_runs(call: Call, asked: RunsBody) -> Json:
    here = [
        (own, run)
        for library, own in libraries_on_show(call, asked).items()
        if not library.is_project
        for run in (library.runs.all() if asked.keys(call) is None else library.runs.of_workspace(call.keys))
    ]
    chosen = [(own, run) for own, run in here if asked.status in (None, run.status)]
    chosen.sort(key=lambda pair: (pair[1].is_open, pair[1].created_at), reverse=True)
    shown, paging = asked.cut(chosen, PAGE)
    return {"counts": Counter(run.status for _, run in here), "runs": [_run(*one) for one in shown], "paging": paging}


def _run(call: Call, run: Run) -> Json:
    recalls = all_recalls(call)
    sessions = dict.fromkeys(span.session_id for span in sorted(run.source_turns, key=lambda span: span.until)[::-1])
    catalogue = call.personal.archive.catalogue
    sources = sorted(run.source_memories, key=lambda source: -source.importance)
    return {
        "id": run.id,
        "library": call.personal.name,
        "status": run.status,
        "trigger": run.trigger,
        "workspaces": run.workspaces,
        "at": run.updated_at,
        "records": len(sources),
        "conversations": [heading(WholeConversation(call, session, recalls)) for session in sessions],
        "sources": list(briefs_of(call, (source.memory_id for source in sources[:_SOURCES])).values()),
        "questions": [question.text for question in run.questions],
        "insights": [source_tree(call, name).to_json() for name in run.insight_memory_ids if catalogue.row(name)],
    }


def cancel(call: Call, asked: OneRun) -> Json:
    cancel_run(call, asked.id)
    return {}
