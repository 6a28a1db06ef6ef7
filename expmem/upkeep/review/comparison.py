"""Compares records in a thread, and keeps the pairs, so that a page can show progress and need not compare again."""

import threading
from typing import NamedTuple

from expmem.archive.record_filter import RecordFilter
from expmem.upkeep.review.entries import Entries, Finding
from expmem.upkeep.review.pairs import Pairs, is_kept
from expmem.upkeep.review.review import compare_all


class _Pair(NamedTuple):
    """A finding without its records, which would keep their library loaded."""

    type: str
    ids: list[str]
    claims: list[str]
    generations: list[int]
    reason: str
    may_both_hold: bool


class Comparison:
    """The latest comparison of one set of records."""

    def __init__(self) -> None:
        self.share = 0.0  # of the one that is running
        self.failure: str | None = None
        self._starting = threading.Lock()
        self._thread = threading.Thread()
        self._compared: object = None
        self._pairs: list[_Pair] = []

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    @property
    def has_run(self) -> bool:
        return self._compared is not None

    def covers(self, entries: Entries) -> bool:
        return self._compared == _version(entries)

    def start(self, entries: Entries) -> None:
        """Compare these records, unless that is under way or they are as they were last time."""
        with self._starting:
            if not self.is_running and not self.covers(entries):
                self.share, self.failure = 0, None
                self._thread = threading.Thread(target=self._run, args=(entries,), name="expmem-compare", daemon=True)
                self._thread.start()

    def wait(self, seconds: float | None) -> None:
        if self.is_running:
            self._thread.join(seconds)

    def pairs(self, entries: Entries) -> Pairs:
        """Return those of the pairs found that still wait for a decision."""
        pairs = self._pairs
        wanted = RecordFilter(ids=[name for pair in pairs for name in pair.ids])
        standing = {entry.id: entry for entry in entries.matching(wanted) if entry.stands}
        found: Pairs = {"duplicate": [], "disagreement": []}
        for pair in pairs:
            both = tuple(standing[name] for name in pair.ids if name in standing)
            if [entry.row["claim"] for entry in both] == pair.claims:
                is_untouched = [entry.row["generation"] for entry in both] == pair.generations
                if is_untouched or not is_kept(*both):
                    found[pair.type].append(Finding(both, pair.reason, pair.may_both_hold))
        return found

    def _run(self, entries: Entries) -> None:
        version = _version(entries)
        try:
            found = compare_all(entries, lambda share: setattr(self, "share", share))
        except Exception as error:  # nobody else would see it: the page shows it, and offers to try again
            self.failure = str(error) or type(error).__name__
            return
        self._pairs = [_pair(type_, finding) for type_, findings in found.items() for finding in findings]
        self._compared = version


def _version(entries: Entries) -> object:
    return [(library.archive.catalogue.epoch, library.archive.catalogue.generation) for library in entries.libraries]


def _pair(type_: str, finding: Finding) -> _Pair:
    ids, claims, generations = (
        [entry.row[name] for entry in finding.entries] for name in ("id", "claim", "generation")
    )
    return _Pair(type_, ids, claims, generations, finding.reason, finding.may_both_hold)
