"""Stores filled through the public API, and kept in the work folder so that each text is embedded once."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from corpora import Corpus

from expmem import Memory


class Store(NamedTuple):
    memory: Memory
    tier: str
    positions: dict[str, int]  # of each id's text in the corpus
    numbered: np.ndarray  # the same, by the index's own numbers

    def search(self, query: str, limit: int = 10) -> list[int]:
        return [self.positions[hit.id] for hit in self.memory.search(query, tier=self.tier, limit=limit)]


@contextmanager
def opened(work: Path, corpus: Corpus, **settings: str) -> Iterator[Store]:
    """Dialogue goes into Recall, and other texts into the Archive."""
    home, listing = work / "expmem" / corpus.name, work / "expmem" / f"{corpus.name}.json"
    tier = "recall" if corpus.texts[0].session else "archive"
    if not listing.exists():
        shutil.rmtree(home, ignore_errors=True)
    with patch.dict(os.environ, {f"EXPMEM_{name.upper()}": value for name, value in settings.items()}):
        memory = Memory(home)
    with memory:
        if not listing.exists():
            listing.write_text(json.dumps(_fill(memory, corpus, tier)))
        call = memory._call
        if not call.store.embedder.fetch() and call.store.embedder.enabled:
            raise SystemExit(call.store.embedder.problem)
        call.personal.index.embed_pending()  # after a change of model, or a run that was cut off
        positions = {id_: position for position, id_ in enumerate(json.loads(listing.read_bytes()))}
        library = call.personal
        table = library.recall.table if tier == "recall" else library.archive.catalogue
        ids = dict(map(tuple, table.database.query(f"SELECT n, id FROM {'turns' if tier == 'recall' else 'records'}")))
        yield Store(memory, tier, positions, np.array([positions.get(ids.get(n), -1) for n in range(max(ids) + 1)]))


def _fill(memory: Memory, corpus: Corpus, tier: str) -> list[str]:
    if tier == "recall":
        return [memory.observe(turn.session, "user", turn.text, turn.at, turn.speaker).id for turn in corpus.texts]
    return [record.id for record in memory.add_many({"content": t.text, "created_at": t.at} for t in corpus.texts)]
