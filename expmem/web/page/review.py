"""The review queue: what needs a decision, a page at a time."""

from collections import defaultdict
from functools import cache
from itertools import groupby
from typing import NamedTuple
from weakref import WeakKeyDictionary

from expmem.archive.record_filter import RecordFilter
from expmem.cognition.injection.pack import pack_warnings
from expmem.core.call import Call
from expmem.core.store import Library, Store
from expmem.model.record import Record
from expmem.upkeep.review.choices import Chooser
from expmem.upkeep.review.comparison import Comparison
from expmem.upkeep.review.entries import Entries
from expmem.upkeep.review.report import ITEM_TYPES, ReviewChoice, ReviewItem, ReviewItemType
from expmem.upkeep.review.review import Findings, find, items_of
from expmem.web.calls import Json, PageBody, Paged
from expmem.web.page.briefs import record_brief
from expmem.web.page.markup import Span, difference
from expmem.web.page.on_show import libraries_on_show
from expmem.web.page.records import version_of

PAGE = 20
# Up to this many records, comparing them all is quick enough to repeat after every change.
_COMPARED_UNASKED = 2_000
_BRIEF_WAIT_SECONDS = 0.2  # a comparison that ends within it shows no progress
_CONTEXT_CHARS = 120  # on either side of a difference
_SPAN_CHARS = 2_000

_comparisons: WeakKeyDictionary[Store, defaultdict[object, Comparison]] = WeakKeyDictionary()


class QueueBody(Paged):
    type: ReviewItemType | None = None


class _Part(NamedTuple):
    """The records of one review. Each library on show has its own."""

    entries: Entries
    within: Library | None
    comparison: Comparison
    is_small: bool

    def find(self, limit: int) -> dict[ReviewItemType, Findings]:
        return find(self.entries, ITEM_TYPES, limit, compare=self.comparison.pairs, within=self.within)

    def disputes(self) -> int:
        wanted = RecordFilter(
            visible_from=self.entries.keys, statuses=["disputed"], suspect=True, unexpired_at=self.entries.now
        )
        return sum(
            one.archive.catalogue.count(wanted) for one in ([self.within] if self.within else self.entries.libraries)
        )


def _parts(call: Call, asked: PageBody) -> list[_Part]:
    parts = []
    for library, own in libraries_on_show(call, asked).items():
        if library.is_project and own is call:
            continue  # one review covers it together with the personal library
        keys = own.keys if library.is_project else asked.keys(own)
        entries = Entries(own, keys)
        visible = RecordFilter(visible_from=keys)
        catalogues = [each.archive.catalogue for each in entries.libraries]
        some = sum(
            len(one.select(visible, order="any", columns=["n"], limit=_COMPARED_UNASKED + 1)) for one in catalogues
        )
        comparison = _comparisons.setdefault(call.store, defaultdict(Comparison))[library.paths, keys]
        parts.append(_Part(entries, library if library.is_project else None, comparison, some <= _COMPARED_UNASKED))
    return parts


def is_comparing() -> bool:
    return any(one.is_running for some in list(_comparisons.values()) for one in list(some.values()))


def attention(call: Call, asked: PageBody) -> Json:
    """Count the decisions that wait. Every view asks, so in a large library only disputes are counted."""
    count, parts = 0, _parts(call, asked)
    for part in parts:
        if part.is_small:
            part.comparison.wait(None)  # it may be of the records as they were
            part.comparison.start(part.entries)
            part.comparison.wait(None)
            count += sum(found.total for found in part.find(0).values())
        else:
            count += part.disputes()
    return {"count": count, "complete": all(part.is_small for part in parts)}


def compare(call: Call, asked: PageBody) -> Json:
    for part in _parts(call, asked):
        part.comparison.start(part.entries)
    return {}


def progress(call: Call, asked: PageBody) -> Json:
    return _progress(_parts(call, asked))


def _progress(parts: list[_Part]) -> Json:
    """Say how far the search for pairs is. One that is `outdated` has not seen the latest changes."""
    if running := [part.comparison.share for part in parts if part.comparison.is_running]:
        return {"state": "running", "share": min(running)}
    behind = [part.comparison for part in parts if not part.comparison.covers(part.entries)]
    state = "done" if not behind else "outdated" if all(one.has_run for one in behind) else "none"
    return {"state": state, "failure": next(filter(None, (one.failure for one in behind)), None)}


def queue(call: Call, asked: QueueBody) -> Json:
    parts = _parts(call, asked)
    for part in parts:
        if part.is_small and not part.comparison.failure:
            part.comparison.start(part.entries)
            part.comparison.wait(_BRIEF_WAIT_SECONDS / len(parts))
    comparison = _progress(parts)  # first, so that "done" never comes with the pairs of an earlier one
    found = [(part, part.find((asked.page + 1) * PAGE)) for part in parts]
    totals = {type_: sum(some[type_].total for _, some in found) for type_ in ITEM_TYPES}
    types = [asked.type] if asked.type else ITEM_TYPES
    findings = [(part.entries.call, type_, one) for type_ in types for part, some in found for one in some[type_].first]
    shown, paging = asked.cut(findings, PAGE, sum(totals[type_] for type_ in types))
    chooser_in = cache(Chooser)
    items = [_item(own, item) for own, type_, one in shown for item in items_of(own, chooser_in(own), type_, [one])]
    return {"totals": totals, "items": items, "paging": paging, "comparison": comparison}


def warnings(call: Call, asked: PageBody) -> Json:
    """A call of its own, since it makes a whole pack."""
    return {"warnings": pack_warnings(call)}


def _item(call: Call, item: ReviewItem) -> Json:
    records = {record.id: record for record in item.records}
    return {
        "type": item.type,
        "grounds": item.reason if item.type == "lesson" else None,
        # Where its choices are carried out, which under "all workspaces" is not where the page is.
        "place": {
            "workspace": call.workspace and (call.workspace.root or call.workspace.key),
            "library": call.personal.name,
        },
        "records": [
            record_brief(record) | {"version": version_of(record), "expiresAt": record.expires_at}
            for record in item.records
        ],
        "difference": _folded(difference(*(one.content for one in item.records))) if len(records) == 2 else None,
        "choices": [
            {"action": choice.action, "id": choice.id, "other": choice.other, "drops": _drops(choice, records)}
            for choice in item.choices
        ],
    }


def _drops(choice: ReviewChoice, records: dict[str, Record]) -> list[str]:
    """Return what the records have now, and what is left after this choice no longer has."""
    chosen = records[choice.id]
    if choice.action == "pin":
        return ["expiry"] if chosen.expires_at else []
    if choice.action == "forget":
        lost, left = chosen, [record for record in records.values() if record is not chosen]
    elif choice.other and choice.action != "keep":
        lost, left = records[choice.other], [chosen]
    else:
        return []
    fields = {"pin": "pinned", "guard": "guard", **({"expiry": "expires_at"} if left else {})}
    return [
        name for name, field in fields.items() if getattr(lost, field) and not any(getattr(one, field) for one in left)
    ]


def _folded(spans: list[Span]) -> list[Span]:
    """Put a "fold" in place of the middle of each long stretch, so that the differences of long texts are in sight."""
    joined = [(kind, "".join(text for _, text in run)) for kind, run in groupby(spans, key=lambda span: span[0])]
    folded = []
    for kind, text in joined:
        edge = _CONTEXT_CHARS if kind == "same" else _SPAN_CHARS
        if len(text) > 3 * edge:
            folded += [(kind, text[:edge]), (f"{kind} fold", str(len(text) - 2 * edge)), (kind, text[-edge:])]
        else:
            folded.append((kind, text))
    return folded
