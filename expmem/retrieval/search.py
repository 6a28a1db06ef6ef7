"""A search over several libraries and both tiers."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from expmem.archive.recovery import recovering
from expmem.model.search import Hit, Query
from expmem.retrieval import gist, silence
from expmem.retrieval.candidates import Probe, Reader
from expmem.retrieval.excerpt import excerpt
from expmem.retrieval.index import LibraryIndex
from expmem.retrieval.question import Question
from expmem.retrieval.ranking import Ranking, Scored, score
from expmem.retrieval.record_signals import record_signals
from expmem.retrieval.signals import Signals
from expmem.retrieval.tier import TierIndex
from expmem.retrieval.turn_signals import turn_signals

Inject = Literal["prompt", "error"]

_HOOK_PATIENCE = 1.5  # seconds for an index to catch up, before a prompt goes on with what there is
_SHORTLIST = 20
_HALVING = 4.0  # points of signal that halve relevance
_SAME_TERMS = 0.75


class Results(NamedTuple):
    hits: list[Hit]
    warnings: list[str]


def search(
    indexes: Sequence[LibraryIndex],
    query: Query,
    *,
    now: datetime,
    ranking: Ranking = "relevance",
    inject: Inject | None = None,
) -> Results:
    """Best first. With `inject`, only what is worth giving unasked, and no two hits that say the same."""
    hits = _search(indexes, query, now, ranking, inject)
    problem = indexes[0].embedder.problem if indexes and query.text.strip() and not inject else None
    return Results(hits, [problem] if problem else [])


def gather(tier: Sequence[TierIndex], question: Question, query: Query, are_records: bool) -> list[Signals]:
    """The candidates of each library's index of one tier."""
    probe, found = Probe(question, tier), []
    for index in tier:
        with index.guard:
            signals = record_signals if are_records else turn_signals
            found.append(signals(Reader(index, probe), index.allowed(query, question.now), query.limit))
    return found


@recovering
def _search(
    libraries: Sequence[LibraryIndex], query: Query, now: datetime, ranking: Ranking, inject: Inject | None
) -> list[Hit]:
    texts = [query.text]
    if inject:
        parts = gist.of_prompt(query.text) if inject == "prompt" else gist.of_error(query.text)
        texts = list(filter(silence.says_something, parts))
    if not texts:
        return []
    filled = []
    for library in libraries:
        for index in library.tiers(query.tier):
            index.update(_HOOK_PATIENCE if inject else math.inf)
            with index.guard:
                filled += [(library, index)] if index.totals()[0] else []
    if not query.text.strip():
        items = _newest(filled, query, now.timestamp())
    else:
        items = []
        for text in texts if filled else ():
            question = Question(text, now, libraries[0].embedder)
            for are_records in (True, False):
                tier = [(library, index) for library, index in filled if (index is library.records) == are_records]
                items += _relevant(tier, question, query, are_records, inject) if tier else []
    score(items, ranking, now.timestamp())
    if query.text.strip():
        items.sort(key=lambda item: (-item.score, -item.touched, -item.n))
    hits = filter(None, map(_hit, _unlike(items) if inject else items))
    return list(islice(hits, query.limit))


def _relevant(
    tier: Sequence[tuple[LibraryIndex, TierIndex]],
    question: Question,
    query: Query,
    are_records: bool,
    inject: Inject | None,
) -> list[Scored]:
    """Signals order the items of a tier, and the confidence in its best ones puts it on a scale with the other."""
    at_prompt = silence.RECORD_THRESHOLD if are_records else silence.TURN_THRESHOLD
    threshold = {None: 0, "prompt": at_prompt, "error": silence.ERROR_THRESHOLD}[inject]
    found = []
    gathered = gather([index for _, index in tier], question, query, are_records)
    for (library, _), signals in zip(tier, gathered, strict=True):
        candidates, totals = signals.candidates, signals.total()
        confidence = silence.confidence(candidates)
        rows = np.flatnonzero(signals.eligible & (confidence >= threshold))
        rows = rows[np.argsort(-totals[rows])[: query.limit + _SHORTLIST]]
        columns = (rows, candidates.numbers[rows], candidates.facts["at"][rows], confidence[rows], totals[rows])
        for row, n, at, sure, total in zip(*(column.tolist() for column in columns), strict=True):
            found.append((total, Scored(library, are_records, n, at, confidence=sure, signals=signals, row=row)))
    top = max((total for total, _ in found), default=0)
    scale = math.sqrt(max((item.confidence for total, item in found if total > top - _HALVING), default=0))
    for total, item in found:
        item.relevance = scale * 0.5 ** ((top - total) / _HALVING)
    return [item for _, item in found]


def _newest(filled: Sequence[tuple[LibraryIndex, TierIndex]], query: Query, now: float) -> list[Scored]:
    items = []
    for library, index in filled:
        with index.guard:
            numbers = np.flatnonzero(index.allowed(query, now))
            times = index.facts["at"][numbers]
        for row in np.argsort(times, kind="stable")[: -query.limit - 1 : -1].tolist():
            items.append(Scored(library, index is library.records, int(numbers[row]), float(times[row])))
    return sorted(items, key=lambda item: -item.touched)


def _unlike(items: Sequence[Scored]) -> Iterator[Scored]:
    """Without those that have nearly the same terms as a better one."""
    given: list[set[int]] = []
    for item in items:
        terms = set(item.signals.candidates.terms.of(item.row).tolist()) if item.signals else set()
        if not any(len(terms & other) >= _SAME_TERMS * len(terms | other) for other in given):
            given.append(terms)
            yield item


def _hit(item: Scored) -> Hit | None:
    """None for an item that has gone since the index caught up."""
    library, record, turn = item.library, None, None
    if item.is_record:
        rows = library.archive.catalogue.select(("n = ?", (item.n,)))
        record = library.archive.view(rows[0]) if rows else None
    elif library.recall:
        turn = library.recall.table.by_numbers([item.n]).get(item.n)
    if not (found := record or turn):
        return None
    text = record.content if record else turn.text if turn else ""
    return Hit(
        id=found.id,
        text=text,
        score=item.score,
        score_components=item.components(),
        excerpt=excerpt(text, item.signals.candidates, item.row) if item.signals else "",
        record=record,
        turn=turn,
    )
