"""Looks through the Archive for what needs a person's decision. It changes nothing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain

from pydantic import Field

from expmem.archive.anchors import file_hash
from expmem.core.call import AnyPath, Call
from expmem.disk.retry import retry_on_damaged_cache
from expmem.model.base import Request
from expmem.model.text import shorten
from expmem.records.reading import present, warnings_of
from expmem.upkeep.review.choices import Chooser
from expmem.upkeep.review.entries import Finding, ReviewedRecord, entries_in, links_of
from expmem.upkeep.review.health import health_of
from expmem.upkeep.review.pairs import alike_pairs
from expmem.upkeep.review.report import ITEM_TYPES, Review, ReviewItem, ReviewItemType

FADING_DAYS = 60
_REASON_CHARS = 200


class _ReviewRequest(Request):
    types: list[ReviewItemType] = Field(default_factory=lambda: list(ITEM_TYPES))
    limit: int = Field(ge=0)


@retry_on_damaged_cache
def review_archive(
    call: Call, *, types: Sequence[ReviewItemType] | None = None, limit: int = 20, workspace: AnyPath | None = None
) -> Review:
    asked = _ReviewRequest.parse({"types": types, "limit": limit})
    keys = call.keys_for(workspace)
    if keys and workspace is not None:
        call = call.at(workspace=workspace)
    entries = entries_in(call, keys)
    found = _findings(call, [entry for entry in entries if entry.stands], asked.types)
    wanted = [type_ for type_ in ITEM_TYPES if type_ in asked.types]
    chooser = Chooser(call)
    items = [item for type_ in wanted for item in _items(call, chooser, type_, found[type_][: asked.limit])]
    warnings = [*warnings_of(call), *map(str, call.personal.runs.problems())]
    health = health_of(call, entries, keys, sound=not warnings)
    return Review(health, {type_: len(found[type_]) for type_ in wanted}, items, warnings)


def _findings(call: Call, entries: list[ReviewedRecord], types: list[ReviewItemType]) -> dict[str, list[Finding]]:
    conflicts = _conflicts(call, entries)
    # One decision at a time: a record in conflict may be gone once that is settled.
    undecided = {entry.id for finding in conflicts for entry in finding.entries}
    calm = [entry for entry in entries if entry.id not in undecided]
    stale = _stale(call, entries) if {"stale", "fading"}.intersection(types) else []
    pairs = alike_pairs(call, calm) if {"duplicate", "disagreement"}.intersection(types) else {}
    listed = {finding.entries[0].id for finding in stale}
    fading = _fading(entry for entry in calm if entry.id not in listed)
    return {"conflict": conflicts, **pairs, "stale": stale, "fading": fading}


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
    anchored = {source for source, _ in links_of(call, "anchor")}
    findings = []
    for entry in entries:
        if entry.id not in anchored or entry.workspaces(call).isdisjoint(call.keys):
            continue
        record = entry.library.archive.read(entry.id)
        changes = [
            f"{anchor.path} {'has changed' if digest else 'is gone'}"
            for anchor in (record.anchors if record else ())
            if (digest := hash_of(anchor.path)) is None or anchor.sha256 not in (None, digest)
        ]
        if changes:
            findings.append(Finding((entry,), ", ".join(changes)))
    return _weightiest_first(findings)


def _fading(entries: Iterable[ReviewedRecord]) -> list[Finding]:
    """Find valuable records that have long been unused. Heat below 0 means that a person has chosen to let it fade."""
    fading = (entry for entry in entries if entry.is_valuable and entry.heat >= 0 and entry.is_idle_for(FADING_DAYS))
    return _weightiest_first(
        Finding(
            (entry,), f"{'verified' if entry.is_verified else 'important'}, but unused for {entry.idle_days:.0f} days"
        )
        for entry in fading
    )


def _weightiest_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: -max(entry.row["importance"] for entry in finding.entries))


def _items(call: Call, chooser: Chooser, type_: ReviewItemType, findings: list[Finding]) -> Iterator[ReviewItem]:
    for finding in findings:
        views = [(entry.library, entry.library.archive.view(entry.id)) for entry in finding.entries]
        records = [present(call, library, view) for library, view in views if view]
        if len(records) == len(views):  # else one has just been removed
            choices = chooser.choices(type_, finding, records)
            yield ReviewItem(type_, shorten(finding.reason, _REASON_CHARS), records, choices)
