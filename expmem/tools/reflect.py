"""The tool `expmem_reflect`."""

from dataclasses import asdict
from typing import Annotated, Any, Literal

from pydantic import Field, WithJsonSchema

from expmem.cognition.reflection import agent_steps, steps
from expmem.cognition.reflection.inquiry import TITLE_CHARS
from expmem.cognition.reflection.request import INSTRUCTIONS
from expmem.cognition.reflection.steps import PreparedRun
from expmem.core.call import Call
from expmem.errors import InvalidInput, NotFound
from expmem.model.run import Run
from expmem.model.search import Hit
from expmem.model.text import shorten
from expmem.tools.answers import record_answer, run_answer
from expmem.tools.tool import Arguments, Json, Tool

_COMMIT = 'Now call action "commit" with `lessons`, a list of objects that may be empty, and `done`.'
_GO_ON = 'The next part: "commit" its lessons in the same way. If the user is waiting, stop: the run keeps its place.'
_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
# The instructions that come with a digest explain these, and name the rarer fields.
_LESSON = {
    "type": "object",
    "properties": {"type": _TEXT, "content": _TEXT, "turns": _TEXTS, "quote": _TEXT, "replaces": _TEXTS},
}
_INSIGHT = {
    "type": "object",
    "properties": {
        "questionId": _TEXT,
        "title": _TEXT,
        "content": _TEXT,
        "importance": {"type": "integer"},
        "sourceMemoryIds": {"type": "array", "items": _TEXT, "description": "Ids of this question's hits"},
    },
    "required": ["questionId", "content", "sourceMemoryIds"],
}


class ReflectArguments(Arguments):
    action: Literal["start", "status", "prepare", "commit", "cancel"]
    run_id: str | None = None
    lessons: list[Annotated[Any, WithJsonSchema(_LESSON)]] | None = None
    done: list[str] | None = None
    questions: list[str] | None = Field(None, description="For prepare: 1-3")
    insights: list[Annotated[Any, WithJsonSchema(_INSIGHT)]] | None = Field(
        None, description="For commit: at most one per question; may be empty"
    )


def _reflect(call: Call, asked: ReflectArguments) -> Json:
    if asked.action == "start":
        return _state(call, steps.start_run(call))
    run = steps.get_run(call, asked.run_id) if asked.run_id else call.personal.runs.open_in(call.keys)
    if asked.action == "status":
        return _state(call, run) if run else {"run": None}
    if asked.action == "prepare" and not asked.questions:
        return digest_answer(call, run if run and asked.run_id else steps.start_run(call))
    if not run:
        raise NotFound('no run is open: call action "start"')
    if asked.action == "prepare":
        return prepared_answer(steps.prepare_run(call, run.id, asked.questions or []))
    if asked.action == "cancel":
        return {"run": run_answer(steps.cancel_run(call, run.id))}
    if asked.lessons or asked.done or (asked.lessons is not None and not run.questions):
        saved = lessons_answer(call, run, asked.lessons or [], asked.done or [])
        if not asked.insights:
            return saved
    if asked.insights is None and run.is_open:
        raise InvalidInput("give a list of lessons, or of insights. It may be empty")
    committed = steps.commit_run(call, run.id, asked.insights or [])
    insights = [record_answer(record) for record in committed.insights if not record.lesson]
    return {"run": run_answer(committed.run), "insights": insights}


def digest_answer(call: Call, run: Run) -> Json:
    if run.is_open and not run.source_turns:
        raise InvalidInput('questions: this run has only records, so give some. Action "status" suggests themes')
    offer = agent_steps.offer_part(call, run.id)
    asked = {"instructions": f"{INSTRUCTIONS}\n{_COMMIT}", **offer.data} if offer.data else {}
    return {"run": run_answer(offer.run), **asked}


def lessons_answer(call: Call, run: Run, lessons: list[Any], done: list[str]) -> Json:
    """Save the lessons, and give the next part of the digest in the same answer."""
    saved = call.personal.archive.views(agent_steps.commit_lessons(call, run.id, lessons, done))
    offer = agent_steps.offer_part(call, run.id)
    return {
        "run": run_answer(offer.run),
        "lessons": [{"id": record.short_id, "type": record.lesson, "status": record.status} for record in saved],
        **({"instructions": _GO_ON, **offer.data} if offer.data else {}),
    }


def _state(call: Call, run: Run) -> Json:
    answer: Json = {"run": run_answer(run)}
    if run.status == "pending":
        answer["themes"] = [asdict(theme) for theme in steps.run_themes(call, run.id)]
    if run.questions:
        answer["questions"] = [question.to_json() for question in run.questions]
    return answer


def prepared_answer(prepared: PreparedRun) -> Json:
    questions = [
        {
            "id": inquiry.id,
            "text": inquiry.text,
            "retrievedMemoryIds": [hit.id for hit in inquiry.hits],
            "hits": [_evidence(hit) for hit in inquiry.hits],
        }
        for inquiry in prepared.questions
    ]
    return {
        "run": run_answer(prepared.run),
        "questions": questions,
        **({"warnings": prepared.warnings} if prepared.warnings else {}),
    }


def _evidence(hit: Hit) -> Json:
    about = {"kind": hit.record.kind, "status": hit.record.status} if hit.record else {"kind": "turn"}
    return {"id": hit.id, **about, "title": shorten(hit.title, TITLE_CHARS), "text": hit.excerpt}


TOOL = Tool(
    "expmem_reflect",
    "Learn from recent work: prepare gives a digest of conversations, then commit lessons. Or start, prepare with "
    "questions to get evidence, then commit insights.",
    ReflectArguments,
    _reflect,
)
