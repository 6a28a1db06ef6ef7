"""Looks through the Archive for what needs a person's decision. It changes nothing."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

from pydantic import Field

from expmem.archive.anchors import file_hash, names_one_file
from expmem.archive.record_filter import RecordFilter
from expmem.core.call import AnyPath, Call
from expmem.core.store import Library
from expmem.disk.retry import retry_on_damaged_cache
from expmem.model.base import Request
from expmem.model.text import shorten
from expmem.records.moved_files import followed
from expmem.records.reading import present, warnings_of
from expmem.upkeep.review.choices import Chooser
from expmem.upkeep.review.entries import Entries, Finding, ReviewedRecord, links_of
from expmem.upkeep.review.health import health_of
from expmem.upkeep.review.lessons import grounds_of, new_lessons
from expmem.upkeep.review.pairs import Pairs, Progress, alike_pairs
from expmem.upkeep.review.report import ITEM_TYPES, Review, ReviewItem, ReviewItemType

FADING_DAYS = 60
_REASON_CHARS = 200
# Expired records come only on request: a program that takes every first choice must not bring them all back.
_UNASKED: list[ReviewItemType] = [name for name in ITEM_TYPES if name != "expired"]


class Findings(NamedTuple):
    total: int
    first: list[Finding]


class _ReviewRequest(Request):
    types: list[ReviewItemType] = Field(default_factory=lambda: list(_UNASKED))
    limit: int = Field(ge=0)


@retry_on_damaged_cache
def review_archive(
    call: Call,
    *,
    types: Sequence[ReviewItemType] | None = None,
    limit: int = 20,
    workspace: AnyPath | None = None,
    other_warnings: Callable[[Call], list[str]] = lambda call: [],  # from other features, about the same workspace
) -> Review:
    asked = _ReviewRequest.parse({"types": types, "limit": limit})
    keys = call.keys_for(workspace)
    if keys and workspace is not None:
        call = call.at(workspace=workspace)
    entries = Entries(call, keys)
    found = find(entries, asked.types, asked.limit)
    if types is None and not found["lesson"].total:
        del found["lesson"]  # a program that knows only the other types meets no new key until there is a lesson
    chooser = Chooser(call)
    items = [item for type_, some in found.items() for item in items_of(call, chooser, type_, some.first)]
    warnings = [*warnings_of(call), *map(str, call.personal.runs.problems())]
    health = health_of(call, entries.libraries, keys, sound=not warnings)
    totals: dict[str, int] = {type_: some.total for type_, some in found.items()}
    return Review(health, totals, items, warnings + other_warnings(call))


def compare_all(entries: Entries, progress: Progress = lambda share: None) -> Pairs:
    """Find the duplicates and disagreements. This alone reads every record, and takes long in a large store."""
    standing = [entry for entry in entries.matching() if entry.stands]
    undecided = _ids_in(_conflicts(entries.call, standing))
    return alike_pairs(entries.call, [entry for entry in standing if entry.id not in undecided], progress)


def find(
    entries: Entries,
    types: Sequence[ReviewItemType],
    limit: int,
    *,
    compare: Callable[[Entries], Pairs] = compare_all,
    within: Library | None = None,
) -> dict[ReviewItemType, Findings]:
    """Return each type's count and first findings. `within` leaves out those with no record in that library."""
    call = entries.call
    suspects = entries.matching(RecordFilter(suspect=True)) if types else []
    standing = [entry for entry in suspects if entry.stands]
    conflicts = _conflicts(call, standing)
    # One decision at a time: a record in conflict may be gone once that is settled.
    undecided = _ids_in(conflicts)
    stale = _stale(call, standing) if {"stale", "fading"}.intersection(types) else []
    pairs = compare(entries) if {"duplicate", "disagreement"}.intersection(types) else {}
    lists = {
        "conflict": conflicts,
        **{type_: [one for one in some if undecided.isdisjoint(_ids_in([one]))] for type_, some in pairs.items()},
        "stale": stale,
        "lesson": new_lessons([entry for entry in standing if entry.id not in undecided]),
        "expired": _expired(suspects),
    }
    found: dict[ReviewItemType, Findings] = {}
    for type_ in (type_ for type_ in ITEM_TYPES if type_ in types):
        if type_ == "fading":
            libraries = [within] if within else entries.libraries
            found[type_] = _fading(entries, libraries, undecided | _ids_in(stale), limit)
        else:
            own = [one for one in lists[type_] if not within or any(each.library is within for each in one.entries)]
            found[type_] = Findings(len(own), own[:limit])
    return found


def _ids_in(findings: Iterable[Finding]) -> set[str]:
    return {entry.id for finding in findings for entry in finding.entries}


def _conflicts(call: Call, entries: list[ReviewedRecord]) -> list[Finding]:
    by_id = {entry.id: entry for entry in entries}
    declared = ((by_id[a], by_id[b]) for a, b in links_of(call, "conflicts") if a in by_id and b in by_id)
    findings = {}
    for pair in chain(declared, _with_one_key(call, entries)):
        one, other = sorted(pair, key=lambda entry: (entry.is_verified, entry.row["updated"]), reverse=True)
        key = one.row["key"] == other.row["key"] and one.row["key"]
        reason = f'two values for the key "{key}"' if key else "one disputes the other"
        findings[frozenset((one.id, other.id))] = Finding((one, other), reason)
    paired = set(chain.from_iterable(findings))
    alone = [entry for entry in entries if entry.row["status"] == "disputed" and entry.id not in paired]
    return _weightiest_first([*findings.values(), *(Finding((entry,), "it is disputed") for entry in alone)])


def _with_one_key(call: Call, entries: list[ReviewedRecord]) -> Iterator[tuple[ReviewedRecord, ReviewedRecord]]:
    """Yield the pairs that give one key two values.

    Saving leaves one value per key, but a hand edit, a merge or a relinked workspace can bring a second.
    """
    holders = defaultdict(list)
    for entry in entries:
        if entry.row["key"]:
            holders[entry.library, entry.row["key"], min(entry.workspaces(call), default="")].append(entry)
    for *earlier, newest in holders.values():
        yield from ((newest, entry) for entry in earlier)


def _stale(call: Call, entries: list[ReviewedRecord]) -> list[Finding]:
    """Find this workspace's records whose files have changed. Other workspaces' files are not at hand."""
    if not call.workspace or not call.workspace.root:
        return []
    hash_of = cache(partial(file_hash, call.workspace.root))  # many records share a file
    anchored = {source for source, _ in links_of(call, "anchor") + links_of(call, "pattern")}
    findings = []
    for entry in entries:
        if entry.id not in anchored or entry.workspaces(call).isdisjoint(call.keys):
            continue
        record = entry.library.archive.read(entry.id)
        changes = [
            f"{anchor.path} {'has changed' if digest else 'is gone'}"
            for anchor in (followed(call, record) if record and not record.guard else ())
            if names_one_file(anchor)
            and ((digest := hash_of(anchor.path)) is None or anchor.sha256 not in (None, digest))
        ]
        if changes:
            findings.append(Finding((entry,), ", ".join(changes)))
    return _weightiest_first(findings)


def _fading(entries: Entries, libraries: Sequence[Library], besides: Collection[str], limit: int) -> Findings:
    counted = [entries.idle_valuables(library, FADING_DAYS, besides, limit) for library in libraries]
    findings = _weightiest_first(
        Finding(
            (entry,), f"{'verified' if entry.is_verified else 'important'}, but unused for {entry.idle_days:.0f} days"
        )
        for entry in sorted((entry for _, first in counted for entry in first), key=lambda entry: entry.row["created"])
    )
    return Findings(sum(total for total, _ in counted), findings[:limit])


def _expired(entries: Iterable[ReviewedRecord]) -> list[Finding]:
    expired = (entry for entry in entries if entry.is_expired and entry.status != "superseded")
    return _weightiest_first(Finding((entry,), "it has expired, and is hidden from search") for entry in expired)


def _weightiest_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: -max(entry.row["importance"] for entry in finding.entries))


def items_of(call: Call, chooser: Chooser, type_: ReviewItemType, findings: list[Finding]) -> Iterator[ReviewItem]:
    for finding in findings:
        views = [(entry.library, entry.library.archive.view(entry.id)) for entry in finding.entries]
        records = [present(call, library, view) for library, view in views if view]
        if len(records) == len(views):  # else one has just been removed
            choices = chooser.choices(type_, finding, records)
            reason = shorten(finding.reason, _REASON_CHARS) or grounds_of(finding.entries[0].library, records[0])
            yield ReviewItem(type_, reason, records, choices)
