"""How many of the ten nearest texts are lost because vectors are kept as bytes and scanned as signs."""

import tempfile
from itertools import islice
from pathlib import Path

import corpora
import harness
import numpy as np

from expmem.retrieval.embedding.embedder import Embedder
from expmem.retrieval.index.vectors import Embedded, VectorStore, pack
from expmem.settings import Settings

_RESCORED = 80  # as in a search


def main() -> None:
    parser = harness.arguments(__doc__, "notes")
    parser.add_argument("--texts", type=int, default=10_000)
    options = parser.parse_args()
    harness.leave_real_homes(options.work)
    notes, embedder = corpora.notes(options.notes)[0], Embedder(Settings().model)
    embedder.fetch()
    exact, queries = embedder.embed([*islice(corpora.filler(notes), options.texts)]), embedder.embed(notes.queries)
    numbers, dimensions = np.arange(len(exact)), exact.shape[1]
    packed = {n: pack(vector[None]) for n, vector in enumerate(exact)}
    as_bytes = Embedded(list(packed.values()), dimensions).whole
    with tempfile.TemporaryDirectory() as folder:
        store = VectorStore(Path(folder) / "vectors.sqlite")
        store.write(numbers, numbers, packed, dimensions)
        store.signs.load()
        store.database.close()
    scanned = {
        "bytes": [numbers] * len(queries),
        "signs, then bytes": [store.nearest(query, numbers >= 0, _RESCORED) for query in queries],
    }
    nearest, table = [np.argsort(-exact @ query)[:10].tolist() for query in queries], {}
    for name, near in scanned.items():
        hits = [some[np.argsort(-as_bytes[some] @ query)].tolist() for some, query in zip(near, queries, strict=True)]
        table[name] = {f"top {k} kept": corpora.recall_at(k, hits, [set(n[:k]) for n in nearest]) for k in (1, 10)}
    harness.report(options.work, "quantisation", table)


if __name__ == "__main__":
    main()
