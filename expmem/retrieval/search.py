"""Searches several libraries and both tiers.

No one step dominates a warm search. Reading candidates' vectors and terms from SQLite takes a fifth of it, reading and
checking the hits an eighth, and the scan of signs and tantivy each a twelfth. The rest is scoring and looking for
changes, in many small steps.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from datetime import datetime
from functools import cache, partial
from itertools import chain, islice
from typing import Literal, NamedTuple

import numpy as np

from expmem.disk.retry import retry_on_damaged_cache
from expmem.model.search import Hit, Query, Tier
from expmem.retrieval.embedding.encoder import Encoder
from expmem.retrieval.index.library_index import LibraryIndex
from expmem.retrieval.index.tier import TierIndex
from expmem.retrieval.language import key_parts
from expmem.retrieval.ranking import confidence
from expmem.retrieval.ranking.analysed_query import AnalysedQuery, embed_meanwhile
from expmem.retrieval.ranking.candidates import CandidateFinder, TierQuery
from expmem.retrieval.ranking.hits import read_hits
from expmem.retrieval.ranking.record_signals import record_signals
from expmem.retrieval.ranking.scoring import Ranking, Scored, score
from expmem.retrieval.ranking.signals import Signals
from expmem.retrieval.ranking.turn_signals import turn_signals

Inject = Literal["prompt", "error"]
LibraryOfIndex = dict[TierIndex, LibraryIndex]

_HOOK_WAIT_SECONDS = 1.5  # for an index to catch up, before a prompt goes on with what there is
_SPARE_ITEMS = 20
_HALVING_POINTS = 4.0  # points of signal that halve relevance
_DUPLICATE_OVERLAP = 0.75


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
    """Returns the hits, best first. With `inject`, it keeps only what is worth giving unasked, and no duplicates."""
    hits = _search(indexes, query, now, ranking, inject)
    problem = indexes[0].embedder.problem if indexes and query.text.strip() and not inject else None
    return Results(hits, [problem] if problem else [])


def embed_ahead(encoder: Encoder, prompt: str) -> None:
    """Starts on the vectors of a prompt whose search comes later in this block of `looking_once`."""
    for text in _texts_to_search(prompt, "prompt"):
        embed_meanwhile(encoder, text)


def gather_signals(
    records: Collection[TierIndex], turns: Collection[TierIndex], analysed: AnalysedQuery, query: Query
) -> dict[TierIndex, Signals]:
    """Returns each index's candidates with their signals. All words are looked up before a vector is waited for."""
    with ExitStack() as guards:
        for index in (*records, *turns):
            guards.enter_context(index.guard)
        finders: list[CandidateFinder] = []
        for tier in filter(None, (records, turns)):
            tier_query = TierQuery(analysed, tier)
            finders += [CandidateFinder(index, tier_query, query) for index in tier]
        return {
            finder.index: (record_signals if finder.index in records else turn_signals)(finder) for finder in finders
        }


@retry_on_damaged_cache
def _search(
    libraries: Sequence[LibraryIndex], query: Query, now: datetime, ranking: Ranking, inject: Inject | None
) -> list[Hit]:
    if not (texts := _texts_to_search(query.text, inject)):
        return []
    analyse = cache(lambda text: AnalysedQuery(text, now, libraries[0].embedder, is_asked=not inject))
    if libraries and libraries[0].embedder.is_loaded and query.text.strip():
        # Embedding takes longer than all that can be done without the vector, so it starts before all of that.
        (first := analyse(texts[0])).start_embedding(first.text)

    def rank(tier: Tier) -> list[Scored]:
        records, turns = _filled_indexes(libraries, tier, query, _HOOK_WAIT_SECONDS if inject else math.inf)
        if not query.text.strip():
            score(items := _newest(records | turns, query, now.timestamp()), ranking, now.timestamp())
            return items
        items = []
        for text in texts if records or turns else ():
            signals = gather_signals(records, turns, analyse(text), query)
            for indexes in filter(None, (records, turns)):
                found = [(library, signals[index]) for index, library in indexes.items()]
                items += _with_relevance(found, query, indexes is records, inject)
        # No cross-encoder rereads the best items: it gains little for 450 to 900 ms of CPU. See benchmarks/rerank.py.
        score(items, ranking, now.timestamp())
        return sorted(items, key=lambda one: (bool(inject) and not one.is_record, -one.score, -one.touched, -one.n))

    # Unasked, a turn is only the fallback, so Recall is searched only if the records leave room.
    # The paper's formula scales each factor over both tiers, and so needs them together.
    one_by_one = inject and query.tier == "all" and ranking != "paper"
    tiers: list[Tier] = ["archive", "recall"] if one_by_one else [query.tier]
    items = chain.from_iterable(map(rank, tiers))
    ranked = _without_duplicates(items) if inject else items
    hits: list[Hit] = []
    while wanted := list(islice(ranked, query.limit - len(hits))):
        hits += read_hits(wanted)
    return hits


def _texts_to_search(text: str, inject: Inject | None) -> list[str]:
    if not inject:
        return [text]
    parts = key_parts.of_prompt(text) if inject == "prompt" else key_parts.of_error(text)
    return list(filter(confidence.says_something, parts))


def _filled_indexes(
    libraries: Sequence[LibraryIndex], tier: Tier, query: Query, seconds: float
) -> tuple[LibraryOfIndex, LibraryOfIndex]:
    """Returns the indexes of records and of turns that hold anything, after each has had `seconds` to catch up."""
    records: LibraryOfIndex = {}
    turns: LibraryOfIndex = {}
    for library in libraries:
        for index in library.tiers(tier):
            index.update(seconds, partial(index.source.hidden, query))
            with index.guard:
                if index.totals()[0]:
                    (records if index is library.records else turns)[index] = library
    return records, turns


def _with_relevance(
    tier: Iterable[tuple[LibraryIndex, Signals]], query: Query, are_records: bool, inject: Inject | None
) -> list[Scored]:
    """Returns a tier's best items with their relevance.

    Signals order the items, and the confidence in the best ones puts the tier on one scale with the other tier.
    """
    at_prompt = confidence.RECORD_THRESHOLD if are_records else confidence.TURN_THRESHOLD
    threshold = {None: 0, "prompt": at_prompt, "error": confidence.ERROR_THRESHOLD}[inject]
    totalled = []
    for library, signals in tier:
        candidates, totals = signals.candidates, signals.total()
        estimates = confidence.estimate(candidates, words_suffice=inject == "prompt" and not are_records)
        if "work" in signals.values:  # the text of a turn need not name what its exchange worked on
            estimates = np.maximum(estimates, signals.values["work"])
        rows = np.flatnonzero(signals.eligible & (estimates >= threshold))
        rows = rows[np.argsort(-totals[rows])[: query.limit + _SPARE_ITEMS]]
        columns = (rows, candidates.numbers[rows], candidates.facts["at"][rows], estimates[rows], totals[rows])
        for row, n, at, estimate, total in zip(*(column.tolist() for column in columns), strict=True):
            totalled.append((total, Scored(library, are_records, n, at, confidence=estimate, signals=signals, row=row)))
    top = max((total for total, _ in totalled), default=0)
    scale = math.sqrt(max((item.confidence for total, item in totalled if total > top - _HALVING_POINTS), default=0))
    for total, item in totalled:
        item.relevance = scale * 0.5 ** ((top - total) / _HALVING_POINTS)
    return [item for _, item in totalled]


def _newest(libraries: LibraryOfIndex, query: Query, now: float) -> list[Scored]:
    items = []
    for index, library in libraries.items():
        with index.guard:
            numbers = np.flatnonzero(index.allowed(query, now))
            times = index.facts["at"][numbers]
        for row in np.argsort(times, kind="stable")[: -query.limit - 1 : -1].tolist():
            items.append(Scored(library, index is library.records, int(numbers[row]), float(times[row])))
    return sorted(items, key=lambda item: -item.touched)


def _without_duplicates(items: Iterable[Scored]) -> Iterator[Scored]:
    """Yields the items, but for those that have nearly the same terms as a better one."""
    given: list[set[int]] = []
    for item in items:
        terms = set(item.signals.candidates.terms.of(item.row).tolist()) if item.signals else set()
        if not any(len(terms & other) >= _DUPLICATE_OVERLAP * len(terms | other) for other in given):
            given.append(terms)
            yield item
