"""How often `Memory.context` gives the record that a prompt needs, and how often it speaks when it should not."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import mean
from uuid import uuid4

import corpora
import harness
import own_set
import stores
from corpora import Corpus

from expmem.cognition.injection.inject import Moment, inject


def store_sets(notes: Path) -> Iterator[tuple[str, list[Corpus]]]:
    """Each row of the table, with the stores over which it is averaged."""
    own, languages = own_set.corpus(), corpora.notes(notes)
    yield "5 own records", [_part(own, start, 5) for start in range(0, len(own.texts), 5)]
    yield f"{len(own.texts)} own records", [own]
    for corpus in languages:
        yield f"{len(corpus.texts)} notes, {corpus.name}", [corpus]
    for corpus in languages:
        yield f"own records among 10,000, {corpus.name}", [crowded(corpus)]


def crowded(notes: Corpus) -> Corpus:
    own = own_set.corpus()
    filler = [corpora.Text(text, "2026-01-01") for text in islice(corpora.filler(notes), 10_000)]
    return own._replace(name=f"crowded-{notes.name}", texts=own.texts + filler)


def _part(corpus: Corpus, start: int, size: int) -> Corpus:
    asked = zip(corpus.queries, map(min, corpus.answers), strict=True)
    kept = {query: {answer - start} for query, answer in asked if start <= answer < start + size}
    return Corpus(f"{corpus.name}-{start}", corpus.texts[start : start + size], list(kept), list(kept.values()))


def outcomes(store: stores.Store, corpus: Corpus) -> Iterator[tuple[str, bool]]:
    ids = {position: id_[:8] for id_, position in store.positions.items()}

    def at_prompt(prompt: str) -> str:
        return store.memory.context(prompt, session_id=uuid4().hex)

    def at_error(error: str) -> str:
        return inject(store.memory._call, Moment(event="tool", session_id=uuid4().hex, error=error))

    for number, (prompt, (answer,)) in enumerate(zip(corpus.queries, corpus.answers, strict=True)):
        yield "right record", ids[answer] in at_prompt(prompt)
        yield "beside pasted code", ids[answer] in at_prompt(own_set.with_code(prompt, number))
    errors = {case.text: case.errors for case in own_set.cases()}
    for position, text in enumerate(corpus.texts):
        yield from (("for an error", ids[position] in at_error(error)) for error in errors.get(text.text, ()))
    for kind, prompts in own_set.unrelated().items():
        for prompt in prompts:
            spoke = 'kind="memories"' in at_prompt(prompt)
            yield from ((name, spoke) for name in ("unrelated: all", kind))
    yield from (("other errors", 'kind="memories"' in at_error(error)) for error in own_set.unrelated_errors())


def main() -> None:
    parser = harness.arguments(__doc__, "notes")
    parser.add_argument("--model", help="in place of the default; `none` for words alone")
    options = parser.parse_args()
    harness.leave_real_homes(options.work)
    table = {}
    for name, members in store_sets(options.notes):
        results = defaultdict(list)
        for corpus in members:
            with stores.opened(options.work, corpus, **({"model": options.model} if options.model else {})) as store:
                for measure, outcome in outcomes(store, corpus):
                    results[measure].append(float(outcome))
        table[name] = {measure: mean(values) for measure, values in results.items()}
    harness.report(options.work, f"injection with {Path(options.model).name}" if options.model else "injection", table)


if __name__ == "__main__":
    main()
