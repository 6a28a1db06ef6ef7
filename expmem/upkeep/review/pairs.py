"""Pairs of records that repeat or contradict each other, and the mark that keeps a pair out of later reviews."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple, TypeVar

from expmem.archive.documents import read_document
from expmem.core.call import Call
from expmem.disk.retry import retry_on_damaged_cache
from expmem.errors import InvalidInput
from expmem.model.ids import derive_id
from expmem.model.record import RecordFile, title_of
from expmem.model.redaction import redact_json
from expmem.records import links
from expmem.records.local_exceptions import exceptions_in
from expmem.records.reading import locate
from expmem.upkeep.review.entries import Finding, ReviewedRecord, links_of

_NAMES = ("key", "subject", "scope")  # where these differ, the user has said that the facts do

Pairs = dict[str, list[Finding]]  # by type
Progress = Callable[[float], object]  # is given the share that is done
_T = TypeVar("_T")
_STAGES = 3  # reading, matching and judging


class _Text(NamedTuple):
    entry: ReviewedRecord
    title: str  # empty if it only repeats the content
    content: str
    marks: list[str]


def alike_pairs(call: Call, entries: list[ReviewedRecord], progress: Progress) -> Pairs:
    """Return the duplicates and the disagreements, the most alike first.

    A record is paired with one earlier record at most, so ten alike records are nine decisions and not 45.
    """
    found: Pairs = {"duplicate": [], "disagreement": []}
    texts = list(_texts(_stage(0, entries, progress)))
    if len(texts) < 2:
        return found
    from expmem.upkeep.review.similar import earlier_matches  # scikit-learn is slow to import
    from expmem.upkeep.review.wording import judge

    citing = defaultdict(set)
    for source, target in links_of(call, "source"):
        citing[target].add(source)
    summaries = {text.entry.id for text in texts if text.entry.row["reflective"]}
    judged = []
    alike = earlier_matches(f"{text.title}\n{text.content}" for text in _stage(1, texts, progress))
    for position, matches in _stage(2, alike.items(), progress):
        new = texts[position]
        for other, cosine in matches:
            old = texts[other]
            if _are_separate_facts(call, new.entry, old.entry):
                continue
            if verdict := judge(new.content, old.content, cosine):
                if not _is_settled(new, old, citing, summaries):
                    judged.append((cosine, verdict, new, old))
                break
    for _, verdict, new, old in sorted(judged, key=lambda pair: -pair[0]):
        first, second = sorted((new, old), key=lambda text: _worth_keeping(text, verdict.type), reverse=True)
        named_apart = new.title and old.title and new.title.casefold() != old.title.casefold()
        reason = f"{verdict.reason}, under different titles" if named_apart else verdict.reason
        found[verdict.type].append(Finding((first.entry, second.entry), reason, verdict.may_both_hold))
    return found


def _stage(number: int, items: Collection[_T], progress: Progress) -> Iterator[_T]:
    for done, item in enumerate(items):
        progress((number + done / len(items)) / _STAGES)
        yield item


def is_kept(one: ReviewedRecord, other: ReviewedRecord) -> bool:
    """Say whether the user has chosen to keep both."""
    mark = _mark(one.row["claim"], other.row["claim"])
    return any(mark in text.marks for text in _texts((one, other)))


@retry_on_damaged_cache
def keep_both(call: Call, prefix: str, other_prefix: str) -> None:
    """Note that both records hold. That ends a conflict between them, and lapses when either text changes."""
    sides = sorted((locate(call, prefix), locate(call, other_prefix)), key=lambda side: side[0].is_project)
    one, other = (links.read(*side) for side in sides)
    if one.id == other.id:
        raise InvalidInput("name two different records")
    if sides[0][0] is sides[1][0] and other.id in links.same_key(call, sides[0][0], one):
        raise InvalidInput(f"the key {one.key!r} has one value: let one of the two supersede the other")
    mark = _mark(one.claim_sha256, other.claim_sha256)
    for (library, record_id), opposite in zip(sides, (other, one), strict=True):
        with library.archive.writing():
            before = links.read(library, record_id)
            after = _without_conflict(before, opposite.id)
            if record_id == one.id:  # one side is enough, and a project's shared files are spared if they can be
                after = after.changed(kept_pairs=list(dict.fromkeys([*after.kept_pairs, mark])))
            if after != before:
                library.archive.save([after.revised(call.now)])


def _without_conflict(record: RecordFile, opposite: str) -> RecordFile:
    if opposite not in record.conflicts_with:
        return record
    rest = [other for other in record.conflicts_with if other != opposite]
    if rest or record.status != "disputed":
        return record.changed(conflicts_with=rest)
    return record.changed(conflicts_with=[], status="verified" if links.is_vouched_for(record) else "candidate")


def _mark(*claims: str) -> str:
    return derive_id("pair", *sorted(claims))


def _texts(entries: Iterable[ReviewedRecord]) -> Iterator[_Text]:
    """Read the texts straight from the files: the catalogue has validated them, and doing so again would double the
    time.
    """
    for entry in entries:
        with suppress(InvalidInput, OSError):  # changed a moment ago
            document = read_document(os.path.join(entry.library.paths.archive, entry.row["path"]))
            if entry.row["has_secret"]:
                document = redact_json(document)[0]
            if isinstance(content := document.get("content"), str):
                title, marks = str(document.get("title") or ""), document.get("keptPairs") or []
                yield _Text(entry, "" if title == title_of(content) else title, content, marks)


def _are_separate_facts(call: Call, one: ReviewedRecord, other: ReviewedRecord) -> bool:
    if any(one.row[name] and other.row[name] and one.row[name] != other.row[name] for name in _NAMES):
        return True
    if one.row["key"] and other.row["key"] and one.is_global != other.is_global:  # a workspace's own value
        return True
    if one.is_global != other.is_global:
        rule, own = (one, other) if one.is_global else (other, one)
        keys = own.workspaces(call)
        return bool(
            exceptions_in(call, call.keys if keys.issuperset(call.keys) and call.keys else list(keys), only=rule.id)
        )
    if one.is_global or one.row["workspaces"] == other.row["workspaces"]:
        return False
    return one.workspaces(call).isdisjoint(other.workspaces(call))


def _is_settled(new: _Text, old: _Text, citing: dict[str, set[str]], summaries: set[str]) -> bool:
    """Say whether the user keeps both, one was drawn from the other, or a consolidation has summed up both."""
    one, other = new.entry, old.entry
    if (new.marks or old.marks) and _mark(one.row["claim"], other.row["claim"]) in [*new.marks, *old.marks]:
        return True
    if one.id in citing[other.id] or other.id in citing[one.id]:
        return True
    shared = map(one.library.archive.read, citing[one.id] & citing[other.id] & summaries)
    return any(record and record.consolidates for record in shared)


def _worth_keeping(text: _Text, type_: str) -> tuple[object, ...]:
    entry, row = text.entry, text.entry.row
    if type_ == "disagreement":
        return entry.is_verified, row["updated"]
    labels = (entry.is_verified, row["pinned"], bool(row["key"]), entry.is_global, row["importance"])
    return *labels, len(text.content), row["updated"]
