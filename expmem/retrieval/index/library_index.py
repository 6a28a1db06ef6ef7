"""The search indexes of one library. All of it is derived, and lives in the library's cache."""

from collections.abc import Callable, Sequence

import numpy as np

from expmem.archive.archive import Archive
from expmem.archive.usage import Usage
from expmem.disk.layout import LibraryPaths
from expmem.disk.retry import retry_on_damaged_cache
from expmem.model.search import Tier
from expmem.recall.recall import LibraryRecall
from expmem.retrieval.embedding.embedder import Embedder
from expmem.retrieval.index.record_source import RecordSource
from expmem.retrieval.index.tier import TierIndex
from expmem.retrieval.index.turn_source import TurnSource


class LibraryIndex:
    """The indexes of one library. Threads and processes may share it. A library without dialogue has no `recall`."""

    def __init__(
        self, paths: LibraryPaths, archive: Archive, recall: LibraryRecall | None, embedder: Embedder, usage: Usage
    ) -> None:
        self.archive = archive
        self.recall = recall
        self.embedder = embedder
        self.usage = usage
        cache, local = paths.cache, paths.local
        self.records = TierIndex(cache / "records", local / "records.lock", RecordSource(archive), embedder)
        self.turns = TierIndex(cache / "turns", local / "turns.lock", TurnSource(recall), embedder) if recall else None

    def tiers(self, tier: Tier) -> list[TierIndex]:
        records = [self.records] if tier != "recall" else []
        return [*records, self.turns] if self.turns and tier != "archive" else records

    @retry_on_damaged_cache
    def catch_up(self, tier: Tier = "all") -> None:
        """Index the words of what is new, and purge what is gone. A search does the first of these by itself."""
        for index in self.tiers(tier):
            index.purge()

    def purge(self) -> None:
        """Leave no word and no vector of what has been forgotten."""
        self.catch_up()

    @retry_on_damaged_cache
    def pending(self, tier: Tier = "all") -> int:
        """Return how many items have no vector yet."""
        if not self.embedder.enabled:
            return 0
        self.catch_up(tier)
        return sum(len(index.pending()) for index in self.tiers(tier))

    def embed_pending(
        self,
        tier: Tier = "all",
        limit: int | None = None,
        progress: Callable[[int, int], object] | None = None,
        stop: Callable[[], bool] | None = None,
        pause: Callable[[], object] = bool,
    ) -> int:
        """Embed records, then turns, newest first, on one core, and return how many.

        After each batch, `progress` gets (done, total) and `stop` is asked. `pause` is called before each text.
        """
        total = self.pending(tier)
        total = total if limit is None else min(total, limit)
        if not total or not self.embedder.ready():
            return 0
        done = 0

        def count(batch: int) -> bool:
            nonlocal done
            done += batch
            if progress:
                progress(done, total)
            return not (stop and stop())

        @retry_on_damaged_cache
        def embed() -> None:
            for index in self.tiers(tier):
                if not (stop and stop()):
                    index.embed(index.pending()[: total - done], count, pause)

        embed()
        return done

    def embed_records(self, ids: Sequence[str]) -> None:
        """Embed just these, whatever else is waiting."""
        rows = map(self.archive.catalogue.row, ids)
        self._embed_some(self.records, [row["n"] for row in rows if row])

    def embed_turns(self, ids: Sequence[str]) -> None:
        if self.recall and self.turns:
            self._embed_some(self.turns, [row["n"] for row in self.recall.table.rows_by_id(ids).values()])

    def close(self) -> None:
        for index in self.tiers("all"):
            index.close()

    @retry_on_damaged_cache
    def _embed_some(self, index: TierIndex, numbers: list[int]) -> None:
        if numbers and self.embedder.ready():
            index.update()
            index.embed(np.array(numbers, np.intp), lambda _: True)
