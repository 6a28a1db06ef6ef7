"""Retrieves the evidence for a run's questions, within a size that does not grow with the store."""

from dataclasses import dataclass, replace
from itertools import chain, zip_longest

import orjson

from expmem.core.call import Call
from expmem.model.ids import derive_id
from expmem.model.run import Run, RunQuestion
from expmem.model.search import Hit, Query
from expmem.model.text import shorten
from expmem.records.searching import run_query

# The whole answer stays under 12,000 characters, also as indented JSON.
_EVIDENCE_CHARS = 10_500
_CHARS_AROUND_A_QUESTION = 150
_CHARS_AROUND_A_HIT = 280
_EXCERPT_CHARS = 400
TITLE_CHARS = 100
_RECORDS, _TURNS = 8, 6


@dataclass(frozen=True)
class Inquiry:
    """A question and its evidence. Each hit's `excerpt` is the part to show."""

    id: str
    text: str
    hits: list[Hit]

    def as_question(self) -> RunQuestion:
        return RunQuestion(
            id=self.id,
            text=self.text,
            retrieved_memory_ids=[hit.id for hit in self.hits if hit.record],
            retrieved_turn_ids=[hit.id for hit in self.hits if hit.turn],
        )


def inquire(call: Call, run: Run, questions: list[str]) -> list[Inquiry]:
    # The run's workspace, not the caller's: a run can be finished from anywhere.
    keys = call.keys if not set(run.workspaces).isdisjoint(call.keys) else ()
    keys = keys or tuple(key for listed in run.workspaces for key in call.store.workspaces.resolve(listed).keys)
    call.personal.archive.refresh()
    own = frozenset(run.insight_id(question.id) for question in run.questions)
    inquiries = []
    for text in questions:
        query = Query(text=text, limit=_RECORDS, workspaces=keys, exclude_ids=own)
        records = run_query(call, [call.personal], query).hits
        hits = [hit for hit in chain(*zip_longest(records, _turns(call, run, query))) if hit]
        room = _EVIDENCE_CHARS // len(questions) - _CHARS_AROUND_A_QUESTION - _size(text)
        inquiries.append(Inquiry(derive_id("question", run.id, text), text, _fitted(hits, room)))
    return inquiries


def _turns(call: Call, run: Run, query: Query) -> list[Hit]:
    hits: list[Hit] = []
    for span in run.source_turns:
        within = replace(
            query, tier="recall", limit=_TURNS, session_id=span.session_id, since=span.since, until=span.until
        )
        hits += run_query(call, [call.personal], within).hits
    return sorted(hits, key=lambda hit: -hit.score)[:_TURNS]


def _fitted(hits: list[Hit], room: int) -> list[Hit]:
    fitted = []
    for hit in hits:
        room -= _CHARS_AROUND_A_HIT + _size(shorten(hit.title, TITLE_CHARS))
        excerpt = shorten(hit.excerpt or hit.text, min(_EXCERPT_CHARS, max(room, 100)))
        room -= _size(excerpt)
        if room < 0:
            break
        fitted.append(replace(hit, excerpt=excerpt))
    return fitted


def _size(text: str) -> int:
    return len(orjson.dumps(text).decode())
