"""Completes reflection runs without an agent. Each part of a digest is saved once it is answered, so all can resume."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from pydantic import Field

from expmem.cognition.reflection import request, runs
from expmem.cognition.reflection.digest import Part, unread_parts
from expmem.cognition.reflection.distilling import check_answer, save_answer
from expmem.cognition.reflection.endpoint import Halt
from expmem.cognition.reflection.insights import CHANGED, draw_insights
from expmem.cognition.reflection.steps import CommittedRun, commit_run
from expmem.cognition.reflection.thinker import BYTES_PER_TOKEN, Thinker, configured_thinker
from expmem.core.call import Call
from expmem.disk.retry import retry_on_damaged_cache
from expmem.errors import EditConflict, InvalidInput
from expmem.model.base import Model
from expmem.model.run import Run, TurnSpan

# With the instructions, a request is under 20,000 tokens.
PART_BYTES, RECORD_BYTES = 40_000, 12_000


class _Reply(Model):
    lessons: list[Any]
    done: list[str] = Field(default_factory=list)


@dataclass(frozen=True)
class AutoReflection:
    """The result of automatic reflection.

    `failed` maps the id of each run that was left open to the cause. `warnings` names the lessons that were refused.
    """

    completed: list[CommittedRun] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    calls: int = 0
    tokens: int = 0
    warnings: list[str] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        """Return the result as JSON data."""
        return {
            "completed": [
                {"run": done.run.to_json(), "insights": [insight.to_json() for insight in done.insights]}
                for done in self.completed
            ],
            "failed": [{"runId": run_id, "error": error} for run_id, error in self.failed.items()],
            "calls": self.calls,
            "tokens": self.tokens,
            "warnings": self.warnings,
        }


class Job(NamedTuple):
    """The work of one workspace: its open run, if any, and the turns to add to it."""

    call: Call
    run: Run | None
    spans: list[TurnSpan]


class Size(NamedTuple):
    conversations: int
    requests: int
    tokens: int  # an estimate, on the high side


def reflect_automatically(call: Call, *, all_workspaces: bool = False) -> AutoReflection:
    """Reflect with the thinker that is set under [llm]. Raises InvalidInput if there is none."""
    thinker, name = configured_thinker(call.settings.llm)
    return work_through(plan(call, all_workspaces=all_workspaces), thinker, name)


@retry_on_damaged_cache
def plan(call: Call, *, all_workspaces: bool, since: datetime | None = None, ended_only: bool = False) -> list[Job]:
    """Return the open runs and the new conversations: this workspace's and the global ones, or all."""
    library = call.personal
    library.archive.refresh()
    library.recall.catch_up()
    runs.open_if_due(call)
    jobs = [
        Job(runs.in_workspace_of(call, run.workspaces), run, [])
        for run in library.runs.all()
        if run.is_open and (all_workspaces or not run.workspaces or not set(run.workspaces).isdisjoint(call.keys))
    ]
    wanted = since or call.settings.reflection.enabled
    for new in runs.new_conversations(call, None if all_workspaces else call.keys, since) if wanted else ():
        if new.conversation.ended or not ended_only:
            there = runs.in_workspace_of(call, new.conversation.workspaces)
            if not (job := next((job for job in jobs if job.call.keys[:1] == there.keys[:1]), None)):
                jobs.append(job := Job(there, None, []))
            job.spans.append(new.span)
    return jobs


def measure(jobs: Sequence[Job]) -> Size:
    """Return how much there is to read. Nothing is changed or sent."""
    sessions: set[str] = set()
    requests = size = 0
    for call, run, spans in jobs:
        run = run or Run(id="planned", created_at=call.now, updated_at=call.now)
        widened = run.changed(source_turns=runs.joined_spans([*run.source_turns, *spans]))
        for part in unread_parts(call, widened, PART_BYTES):
            sessions.update(turn.session_id for turn in part.turns)
            requests += bool(part.entries)
            size += part.size
    return Size(
        len(sessions), requests, (size + requests * (len(request.INSTRUCTIONS) + RECORD_BYTES)) // BYTES_PER_TOKEN
    )


def work_through(
    jobs: Sequence[Job], thinker: Thinker, name: str, on_part: Callable[[], object] = lambda: None
) -> AutoReflection:
    """Complete each job's run. A useless reply stops that run, and a Halt stops all. `name` signs the records."""
    completed, failed, warnings = [], {}, list[str]()
    halted = None
    for job in jobs:
        call = job.call.at(by_tool=True, host=name)
        run = job.run if job.run and not job.spans else runs.start(call, "conversations", job.spans)
        try:
            if halted:
                raise halted
            while part := next(unread_parts(call, run, PART_BYTES), None):
                run = _distil(call, thinker, run, part, warnings)
                on_part()
            completed.append(_finish(call, thinker, run))
        except Halt as halt:
            halted, failed[run.id] = halt, str(halt)
        except EditConflict as error:
            failed[run.id] = str(error)
        except InvalidInput as error:
            failed[run.id] = f"the model's reply was refused: {error}"
    return AutoReflection(completed, failed, thinker.calls, thinker.tokens, warnings)


def _distil(call: Call, thinker: Thinker, run: Run, part: Part, warnings: list[str]) -> Run:
    reply = _Reply(lessons=[])
    if part.entries:
        data = retry_on_damaged_cache(request.request_data)(call, part, RECORD_BYTES)
        reply = _Reply.parse(thinker.ask(request.INSTRUCTIONS + request.REPLY_FORM, data))
    return _save(call, run, part, reply, warnings)


@retry_on_damaged_cache
def _save(call: Call, before: Run, part: Part, reply: _Reply, warnings: list[str]) -> Run:
    """Save what can be used of a reply. Asking again for one bad lesson would cost as much as the whole part."""
    library = call.personal
    with library.archive.writing():
        run = library.runs.get(before.id)  # a hook may have added turns
        read_before, read_now = (
            [span.read for span in each.source_turns if span.session_id in part.reaches] for each in (before, run)
        )
        library.recall.refresh(force=True)
        if not run.is_open or read_before != read_now or not all(library.recall.get(turn.id) for turn in part.turns):
            raise EditConflict(f"the run or its conversations {CHANGED}")
        answer = check_answer(call, run, part, reply.lessons, reply.done)
        run = library.runs.save(save_answer(call, run, part, answer))
    warnings += answer.refused
    return run


def _finish(call: Call, thinker: Thinker, run: Run) -> CommittedRun:
    is_about_records = run.source_memories and (not run.source_turns or run.trigger in ("importance", "request"))
    if run.questions or is_about_records:
        return draw_insights(call, thinker, run)
    return commit_run(call, run.id, uses_records=not run.source_turns)
