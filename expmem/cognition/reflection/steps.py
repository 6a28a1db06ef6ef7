"""The steps of a reflection run. Each can be repeated, raced or cut off."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from expmem.archive.catalogue import Catalogue
from expmem.cognition.reflection import runs
from expmem.cognition.reflection.inquiry import Inquiry, inquire
from expmem.cognition.reflection.themes import Theme, find_themes
from expmem.core.call import Call
from expmem.disk.retry import retry_on_damaged_cache
from expmem.errors import InvalidInput
from expmem.model.base import Request
from expmem.model.record import Importance, Provenance, Record, RecordFile, title_of
from expmem.model.redaction import redact, redact_json, redaction_warnings
from expmem.model.run import Run, RunQuestion
from expmem.records.evidence import with_conversation
from expmem.records.reading import view
from expmem.records.requests import Labels, Text, Title

QUESTION_CHARS = 300
_SHORTEST_CITATION = 6


class Insight(Request):
    question_id: str
    content: Text
    title: Title | None = None
    importance: Importance = 5
    source_memory_ids: Labels = Field(min_length=1)
    tags: Labels = Field(default_factory=list)


@dataclass(frozen=True)
class PreparedRun:
    """A prepared reflection run, and the evidence that was retrieved for each of its questions."""

    run: Run
    questions: list[Inquiry]
    warnings: list[str]


@dataclass(frozen=True)
class CommittedRun:
    """A completed reflection run, and the insights that it saved."""

    run: Run
    insights: list[Record]


@retry_on_damaged_cache
def start_run(call: Call) -> Run:
    """Open a run over what has not been reflected on, or return the open one."""
    return runs.start(call, "request", runs.own_turns(call, in_context=False))


def get_run(call: Call, run_id: str) -> Run:
    return call.personal.runs.get(run_id)


def run_themes(call: Call, run_id: str) -> list[Theme]:
    """Return the run's sources in groups, as starting points for questions."""
    return find_themes(call, get_run(call, run_id))


@retry_on_damaged_cache
def prepare_run(call: Call, run_id: str, questions: Sequence[str]) -> PreparedRun:
    """Retrieve evidence for each question. Preparing again replaces the questions."""
    library = call.personal
    run = still_open(get_run(call, run_id))
    texts, redacted = _checked_questions(questions, call.settings.reflection.max_insights)
    inquiries = inquire(call, run, texts)
    with library.archive.writing():
        run = still_open(get_run(call, run.id))
        catalogue = library.archive.catalogue
        if any(catalogue.is_forgotten(hit.id) for inquiry in inquiries for hit in inquiry.hits):
            inquiries = inquire(call, run, texts)
        changed = prepared_with(run, inquiries, catalogue)
        run = run if changed == run else library.runs.save(changed.changed(updated_at=call.now))
    return PreparedRun(run, inquiries, redaction_warnings(redacted))


@retry_on_damaged_cache
def commit_run(
    call: Call, run_id: str, insights: Sequence[Mapping[str, Any]] = (), *, uses_records: bool = True
) -> CommittedRun:
    """Save the insights as candidates and complete the run. A completed run returns what it has.

    Each has `question_id`, `content` and `source_memory_ids`, and may have `title`, `importance` and `tags`.
    Without `uses_records`, the run's records stay for a later one.
    """
    library = call.personal
    archive = library.archive
    warnings: dict[str, list[str]] = {}
    with archive.writing():
        run = get_run(call, run_id)
        if run.status != "completed":
            if still_open(run).status == "pending" and insights:
                raise InvalidInput("prepare the run first: an insight must cite what was retrieved for its question")
            records = []
            for insight in insights:
                clean, kinds = redact_json(dict(insight) if isinstance(insight, Mapping) else insight)
                records.append(_record(call, run, Insight.parse(clean)))
                warnings[records[-1].id] = redaction_warnings(kinds)
            if len(warnings) < len(records):
                raise InvalidInput("insights: give at most one for each question")
            # The run comes last: after a crash it is still prepared, and the same ids are written again.
            archive.save(records)
            ids = [*run.insight_memory_ids, *(run.insight_id(question.id) for question in run.questions)]
            run = library.runs.save(
                run.changed(
                    status="completed",
                    insight_memory_ids=[record_id for record_id in ids if archive.catalogue.row(record_id)],
                    consumed_source_memory_ids=[source.memory_id for source in run.source_memories if uses_records],
                    updated_at=call.now,
                    completed_at=call.now,
                )
            )
            library.usage.warm({cited for record in records for cited in record.source_ids}, call.now.timestamp())
    saved = [view(call, library, record_id) for record_id in run.insight_memory_ids if archive.catalogue.row(record_id)]
    for record in saved:
        record.warnings += warnings.get(record.id, [])
    call.note_seen("saved", list(warnings))
    return CommittedRun(run, saved)


def cancel_run(call: Call, run_id: str) -> Run:
    library = call.personal
    with library.archive.writing():
        run = get_run(call, run_id)
        if run.status == "cancelled":
            return run
        return library.runs.save(still_open(run).changed(status="cancelled", updated_at=call.now))


def _record(call: Call, run: Run, insight: Insight) -> RecordFile:
    library = call.personal
    questions = {question.id: question for question in run.questions}
    question = questions[_one_of(insight.question_id, list(questions), "is no question of this run")]
    record_id = run.insight_id(question.id)
    memories, turns = _citations(call, question, record_id, insight.source_memory_ids)
    fields: dict[str, Any] = {
        "title": insight.title or title_of(insight.content),
        "content": insight.content,
        "importance": insight.importance,
        "tags": sorted(insight.tags),
        "reflection": Provenance(
            question=question.text,
            source_memory_ids=memories,
            source_turn_ids=turns,
            run_id=run.id,
            question_id=question.id,
        ),
    }
    if earlier := library.archive.read(record_id):
        return earlier.revised(call.now, **fields)
    return RecordFile(
        id=record_id,
        kind="insight",
        workspaces=run.workspaces,
        authored_by=call.actor,
        evidence=with_conversation(call, []),
        created_at=call.now,
        updated_at=call.now,
        **fields,
    )


def _citations(call: Call, question: RunQuestion, record_id: str, cited: list[str]) -> tuple[list[str], list[str]]:
    library = call.personal
    retrieved = [*question.retrieved_memory_ids, *question.retrieved_turn_ids]
    ids = {_one_of(prefix, retrieved, "was not retrieved for this question") for prefix in cited}
    memories, turns = (
        sorted(ids.intersection(question.retrieved_memory_ids)),
        sorted(ids - {*question.retrieved_memory_ids}),
    )
    for source in ids:
        if not (library.archive.catalogue.row(source) if source in memories else library.recall.get(source)):
            raise InvalidInput(f"the source {source[:8]} is gone: prepare the run again")
        if library.archive.catalogue.reaches(source, record_id, "source"):
            raise InvalidInput(f"the source {source[:8]} is drawn from this very insight")
    return memories, turns


def prepared_with(run: Run, inquiries: Sequence[Inquiry], catalogue: Catalogue) -> Run:
    asked = {inquiry.id: inquiry.as_question() for inquiry in inquiries}
    # A commit that was cut off has answered these already.
    answered = [old for old in run.questions if old.id not in asked and catalogue.row(run.insight_id(old.id))]
    return run.changed(status="prepared", questions=[*asked.values(), *answered])


def still_open(run: Run) -> Run:
    if not run.is_open:
        raise InvalidInput(f"run {run.id[:8]} is {run.status}: start another")
    return run


def _one_of(prefix: str, ids: list[str], fault: str) -> str:
    found = {
        whole for whole in ids if whole == prefix or (len(prefix) >= _SHORTEST_CITATION and whole.startswith(prefix))
    }
    if len(found) != 1:
        raise InvalidInput(f"{prefix[:80]!r} {fault}")
    return found.pop()


def _checked_questions(questions: Sequence[str], most: int) -> tuple[list[str], list[str]]:
    if isinstance(questions, str) or not all(isinstance(text, str) and text.strip() for text in questions):
        raise InvalidInput("questions: give a list of texts, none of them blank")
    if not 1 <= len(questions) <= most or any(len(text) > QUESTION_CHARS for text in questions):
        raise InvalidInput(f"questions: give 1 to {most}, of at most {QUESTION_CHARS} characters each")
    cleaned = [redact(" ".join(text.split())) for text in questions]
    return list(dict.fromkeys(text for text, _ in cleaned)), [kind for _, kinds in cleaned for kind in kinds]
