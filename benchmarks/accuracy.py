"""expmem's accuracy through the public API, beside plain BM25, embeddings alone and the paper's formula."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import corpora
import harness
import numpy as np
import stores
from corpora import Corpus

from expmem.retrieval.index.vectors import Embedded
from expmem.retrieval.language.tokens import content_terms

Hits = list[list[int]]


def bm25(corpus: Corpus, k: float = 1.2, b: float = 0.75) -> Hits:
    """With expmem's own terms, so that only the ranking differs."""
    counts = [Counter(content_terms(f"{text.speaker} {text.text}")) for text in corpus.texts]
    lengths = np.array([count.total() for count in counts])

    def scores(term: str) -> np.ndarray:
        frequency = np.array([count[term] for count in counts])
        holding = np.count_nonzero(frequency)
        rarity = np.log1p((len(counts) - holding + 0.5) / (holding + 0.5))
        return rarity * frequency / (frequency + k * (1 - b + b * lengths / lengths.mean()))

    return [_top(sum(map(scores, set(content_terms(query))), np.zeros(len(counts)))) for query in corpus.queries]


def dense(work: Path, corpus: Corpus) -> Hits:
    """An exact scan of the stored vectors. A long text scores as its best passage."""
    with stores.opened(work, corpus) as store:
        call = store.memory._call
        [index], embedder = call.personal.index.tiers(store.tier), call.store.embedder
        keys = index.facts["text"][np.argsort(store.numbered)[-len(corpus.texts) :]]
        stored = index.vectors.read(keys.tolist())
        vectors = Embedded([stored[key] for key in keys.tolist()], embedder.encoder.dimensions)
        return [_top(vectors.closest(query)) for query in embedder.embed(corpus.queries)]


def expmem(work: Path, **settings: str) -> Callable[[Corpus], Hits]:
    def search(corpus: Corpus) -> Hits:
        with stores.opened(work, corpus, **settings) as store:
            return [store.search(query) for query in corpus.queries]

    return search


def measure(search: Callable[[Corpus], Hits], conversations: list[Corpus], languages: list[Corpus]) -> dict[str, float]:
    hits = [found for corpus in conversations for found in search(corpus)]
    answers = [right for corpus in conversations for right in corpus.answers]
    row = {f"LoCoMo R@{k}": corpora.recall_at(k, hits, answers) for k in (5, 10) if hits}
    for corpus in languages:
        hits = search(corpus)
        row |= {f"{corpus.name} R@{k}": corpora.recall_at(k, hits, corpus.answers) for k in (1, 5)}
        row[f"{corpus.name} MRR@10"] = corpora.reciprocal_rank(hits, corpus.answers)
    return row


def _top(scores: np.ndarray) -> list[int]:
    return np.argsort(-scores, kind="stable")[:10].tolist()


def main() -> None:
    parser = harness.arguments(__doc__, "locomo", "notes")
    parser.add_argument("--alone", action="store_true", help="only expmem with its default settings")
    parser.add_argument("--model", help="also try this embedding model")
    parser.add_argument("--chinese", action="store_true", help="only the Chinese notes")
    options = parser.parse_args()
    harness.leave_real_homes(work := options.work)
    methods = {"expmem": expmem(work)}
    if options.model:
        methods[f"expmem with {Path(options.model).name}"] = expmem(work, model=options.model)
    if not options.alone:
        methods["expmem, words alone"] = expmem(work, model="none")
        methods["expmem, the paper's formula"] = expmem(work, ranking="paper")
        methods |= {"BM25": bm25, "MiniLM": partial(dense, work)}
    data = corpora.locomo(options.locomo), corpora.notes(options.notes)
    data, title = (([], data[1][1:]), "Chinese") if options.chinese else (data, "accuracy")
    harness.report(work, title, {name: measure(search, *data) for name, search in methods.items()})


if __name__ == "__main__":
    main()
