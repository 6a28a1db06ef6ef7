"""A search over several libraries and both tiers."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from datetime import datetime
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from expmem.disk.retry import retry_on_damaged_cache
from expmem.model.search import Hit, Query
from expmem.retrieval.index.library_index import LibraryIndex
from expmem.retrieval.index.tier import TierIndex
from expmem.retrieval.language import key_parts
from expmem.retrieval.ranking import confidence as confidence_model
from expmem.retrieval.ranking.candidates import CandidateFinder, Probe
from expmem.retrieval.ranking.hits import read_hits
from expmem.retrieval.ranking.question import AnalysedQuery
from expmem.retrieval.ranking.record_signals import record_signals
from expmem.retrieval.ranking.scoring import Ranking, Scored, score
from expmem.retrieval.ranking.signals import Signals
from expmem.retrieval.ranking.turn_signals import turn_signals

Inject = Literal["prompt", "error"]
# The indexes that hold anything, with their libraries.
Filled = dict[TierIndex, LibraryIndex]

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


def gather(
    records: Collection[TierIndex], turns: Collection[TierIndex], question: AnalysedQuery, query: Query
) -> dict[TierIndex, Signals]:
    """The candidates of each index. All words are looked up before a vector is waited for."""
    with ExitStack() as guards:
        for index in (*records, *turns):
            guards.enter_context(index.guard)
        readers: list[CandidateFinder] = []
        for tier in filter(None, (records, turns)):
            probe = Probe(question, tier)
            readers += [CandidateFinder(index, probe, query) for index in tier]
        return {each.index: (record_signals if each.index in records else turn_signals)(each) for each in readers}


@retry_on_damaged_cache
def _search(
    libraries: Sequence[LibraryIndex], query: Query, now: datetime, ranking: Ranking, inject: Inject | None
) -> list[Hit]:
    texts = [query.text]
    if inject:
        parts = key_parts.of_prompt(query.text) if inject == "prompt" else key_parts.of_error(query.text)
        texts = list(filter(confidence_model.says_something, parts))
    if not texts:
        return []
    records: Filled = {}
    turns: Filled = {}
    for library in libraries:
        for index in library.tiers(query.tier):
            index.update(_HOOK_PATIENCE if inject else math.inf)
            with index.guard:
                if index.totals()[0]:
                    (records if index is library.records else turns)[index] = library
    items = []
    if not query.text.strip():
        items = _newest(records | turns, query, now.timestamp())
    elif records or turns:
        for text in texts:
            found = gather(records, turns, AnalysedQuery(text, now, libraries[0].embedder), query)
            for tier in (records, turns):
                items += _relevant([(tier[index], found[index]) for index in tier], query, tier is records, inject)
    score(items, ranking, now.timestamp())
    if query.text.strip():
        items.sort(key=lambda item: (-item.score, -item.touched, -item.n))
    hits: list[Hit] = []
    ranked = _unlike(items) if inject else iter(items)
    while wanted := list(islice(ranked, query.limit - len(hits))):
        hits += read_hits(wanted)
    return hits


def _relevant(
    tier: Iterable[tuple[LibraryIndex, Signals]], query: Query, are_records: bool, inject: Inject | None
) -> list[Scored]:
    """Signals order the items of a tier, and the confidence in its best ones puts it on a scale with the other."""
    at_prompt = confidence_model.RECORD_THRESHOLD if are_records else confidence_model.TURN_THRESHOLD
    threshold = {None: 0, "prompt": at_prompt, "error": confidence_model.ERROR_THRESHOLD}[inject]
    found = []
    for library, signals in tier:
        candidates, totals = signals.candidates, signals.total()
        confidence = confidence_model.confidence(candidates)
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


def _newest(filled: Filled, query: Query, now: float) -> list[Scored]:
    items = []
    for index, library in filled.items():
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
