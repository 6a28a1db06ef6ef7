"""The two steps by which a running agent distils a run: it is offered a part of the digest, and commits its lessons."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from expmem.cognition.reflection import runs
from expmem.cognition.reflection.digest import offered_part, unread_parts
from expmem.cognition.reflection.distilling import CheckedAnswer, check_answer, save_answer
from expmem.cognition.reflection.request import request_data
from expmem.cognition.reflection.steps import commit_run, get_run, still_open
from expmem.core.call import Call
from expmem.disk.retry import retry_on_damaged_cache
from expmem.errors import InvalidInput
from expmem.model.run import Run

# With the instructions, an answer stays under the size past which tools/answer_size.py would cut it.
_PART_BYTES, _RECORD_BYTES = 22_000, 8_000


class Offer(NamedTuple):
    run: Run
    data: dict[str, Any] | None  # the part and its records, or None when all has been read


@retry_on_damaged_cache
def offer_part(call: Call, run_id: str) -> Offer:
    """Prepare the run with the next part of its digest. If none is left, complete the run."""
    library = call.personal
    with library.archive.writing():
        run = get_run(call, run_id)
        if run.status == "completed":
            return Offer(run, None)
        call = runs.in_workspace_of(call, still_open(run).workspaces)
        part = next(unread_parts(call, run, _PART_BYTES), None)
        if not part or not part.entries:
            run = library.runs.save(save_answer(call, run, part, CheckedAnswer([], [], []))) if part else run
            # Questions still wait for their insights.
            return Offer(run if run.questions else commit_run(call, run.id, uses_records=False).run, None)
        spans = [span.changed(offered=part.reaches.get(span.session_id)) for span in run.source_turns]
        run = library.runs.save(run.changed(status="prepared", source_turns=spans, updated_at=call.now))
    return Offer(run, request_data(call, part, _RECORD_BYTES))


@retry_on_damaged_cache
def commit_lessons(call: Call, run_id: str, lessons: Sequence[object], done: Sequence[str]) -> list[str]:
    """Save the lessons of the part that was offered, all or none, and return their ids."""
    library = call.personal
    with library.archive.writing():
        run = get_run(call, run_id)
        if run.status == "completed":
            return []
        call = runs.in_workspace_of(call, still_open(run).workspaces)
        part = offered_part(call, run)
        if not part.reaches:
            raise InvalidInput("prepare the run first, without questions: a lesson must cite the digest")
        answer = check_answer(call, run, part, lessons, done, has_read_more=True)
        if answer.refused:
            raise InvalidInput(f"nothing was saved. {'; '.join(answer.refused[:5])}")
        run = library.runs.save(save_answer(call, run, part, answer))
    saved = [lesson.id for lesson in answer.lessons if lesson.id in run.insight_memory_ids]
    call.note_seen("saved", saved)
    return saved
