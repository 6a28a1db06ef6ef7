"""What a cross-encoder adds when it rereads expmem's best hits. Its folder comes from export_model.py.

expmem has none, because it costs a second model and 450 to 900 ms of CPU a search. With ms-marco-MiniLM-L6-v2 and
`--step 3` on a 2.0 GHz Xeon, blending its score with expmem's lifts LoCoMo R@10 from 0.844 to 0.865, still short of
0.90, and English R@1 from 0.772 to 0.825, which is 3 of 57 queries. Alone it ranks worse than expmem.
"""

import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import corpora
import harness
import numpy as np
import onnxruntime
import stores
import tokenizers

from expmem.retrieval.language.passages import passages

_REREAD = 20
_MOST_TOKENS = 192


class CrossEncoder:
    def __init__(self, folder: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(folder / "model_quantized.onnx", options)
        self._tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json")).compile()

    def score(self, query: str, text: str) -> float:
        first, second = (self._tokenizer.encode(part, padding=None).ids for part in (query, text))
        ids = np.array([(first + second[1:-1])[:_MOST_TOKENS] + second[-1:]])
        sides = (np.arange(ids.shape[1]) >= len(first))[None].astype(np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": sides}
        return self._session.run(None, feed)[0].item()


def reread(work: Path, corpus: corpora.Corpus, model: CrossEncoder, step: int) -> Iterator[tuple]:
    """For each query: its answers, the hits, expmem's scores, the model's, and the milliseconds that those took."""
    with stores.opened(work, corpus) as store:
        for query, answers in [*zip(corpus.queries, corpus.answers, strict=True)][::step]:
            hits = store.memory.search(query, store.tier, _REREAD)
            texts = [f"{hit.title}: {hit.text}" if hit.turn else hit.excerpt or passages(hit.text)[0] for hit in hits]
            start = time.thread_time()
            scores = np.array([model.score(query, text) for text in texts])
            took = (time.thread_time() - start) * 1000
            positions = np.array([store.positions[hit.id] for hit in hits])
            yield answers, positions, np.log([hit.score for hit in hits]), scores, took


def main() -> None:
    parser = harness.arguments(__doc__, "locomo", "notes")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--step", type=int, default=1, help="take only every nth query")
    options = parser.parse_args()
    harness.leave_real_homes(options.work)
    model, table = CrossEncoder(options.folder), {}
    sets = {"LoCoMo": (corpora.locomo(options.locomo), (5, 10)), "en": (corpora.notes(options.notes)[:1], (1,))}
    for name, (members, depths) in sets.items():
        rows = [row for corpus in members for row in reread(options.work, corpus, model, options.step)]
        for share in (0, 0.05, 0.1, 0.2, 1):
            hits = [found[np.argsort(-(1 - share) * own - share * its)].tolist() for _, found, own, its, _ in rows]
            row = table.setdefault(f"the cross-encoder's share: {share}", {})
            row |= {f"{name} R@{k}": corpora.recall_at(k, hits, [row[0] for row in rows]) for k in depths}
            row[f"{name} added ms"] = median(row[-1] for row in rows) if share else 0
    harness.report(options.work, "reranking", table)


if __name__ == "__main__":
    main()
