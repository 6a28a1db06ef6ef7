"""The review queue, and the store's health."""

from dataclasses import asdict

from expmem.cognition.injection.pack import pack_warnings
from expmem.core.call import Call
from expmem.errors import InvalidInput
from expmem.hosts.error_log import last_failure
from expmem.records import editing, forgetting, lifecycle, reading
from expmem.upkeep.heat import change_heat
from expmem.upkeep.review.pairs import keep_both
from expmem.upkeep.review.report import ReviewAction, ReviewItem, ReviewItemType
from expmem.upkeep.review.review import review_archive
from expmem.web.briefs import call_for_record, record_brief
from expmem.web.calls import Json, PageBody, covered
from expmem.web.markup import difference
from expmem.web.overview import count_records
from expmem.web.records import AsSeen, as_seen, check_version, version_of

# Up to this many records, comparing them all is quick enough to repeat after every change.
_COMPARED_UNASKED = 2_000
_WITHOUT_COMPARING: list[ReviewItemType] = ["conflict", "stale", "fading", "lesson"]
_TEXT_CHARS = 2_000


class QueueBody(PageBody):
    compare: bool = False


class SettleBody(AsSeen):
    action: ReviewAction
    other: str | None = None
    other_version: str | None = None


def attention(call: Call, asked: PageBody) -> Json:
    """Count the decisions that wait. In a large store only disputes are counted."""
    if count_records(call, asked) > _COMPARED_UNASKED:
        return {"count": count_records(call, asked, ["disputed"]), "complete": False}
    return {
        "count": sum(review_archive(call, limit=0, workspace=covered(asked.workspace)).totals.values()),
        "complete": True,
    }


def queue(call: Call, asked: QueueBody) -> Json:
    compared = asked.compare or count_records(call, asked) <= _COMPARED_UNASKED
    found = review_archive(call, types=None if compared else _WITHOUT_COMPARING, workspace=covered(asked.workspace))
    items = [_item(item) for item in found.items]
    return {"totals": found.totals, "items": items, "compared": compared, "warnings": pack_warnings(call)}


def _item(item: ReviewItem) -> Json:
    texts = [record.content[:_TEXT_CHARS] for record in item.records]
    return {
        "type": item.type,
        "grounds": item.reason if item.type == "lesson" else None,
        "records": [record_brief(record) | {"version": version_of(record)} for record in item.records],
        "difference": difference(*texts) if len(texts) == 2 else None,
        "choices": [{"action": choice.action, "id": choice.id, "other": choice.other} for choice in item.choices],
    }


def settle(call: Call, asked: SettleBody) -> Json:
    """Carry out one of an item's choices, if its records are still as they were shown."""
    if asked.other:
        check_version(reading.get_record(call_for_record(call, asked.other), asked.other), asked.other_version)
    with as_seen(call, asked) as there:
        if asked.action in ("verify", "resolve"):
            status = "verified" if asked.action == "verify" else "candidate"
            fields = {"status": status, "supersedes": [asked.other] if asked.other else []}
            return {"warnings": lifecycle.transition_record(there, asked.id, fields).warnings}
    # These take locks of their own, of two libraries or of the indexes.
    match asked.action:
        case "keep" if asked.other:
            keep_both(there, asked.id, asked.other)
        case "confirm":
            editing.confirm_record(there, asked.id)
        case "pin":
            editing.update_record(there, asked.id, {"pinned": True})
        case "cool":
            change_heat(there, asked.id, -1)
        case "forget":
            forgetting.forget_record(there, asked.id)
        case "edit":
            raise InvalidInput("action: a record is edited on its own page")
        case _:
            raise InvalidInput("other: name the record to keep beside it")
    return {}


def health(call: Call, asked: PageBody) -> Json:
    found = review_archive(call, types=(), workspace=covered(asked.workspace))
    store = call.store
    embedder = store.embedder
    return found.health | {
        "home": store.home,
        "model": embedder.model if embedder.enabled else None,
        "modelProblem": embedder.problem if embedder.enabled else None,
        "lastInjection": store.conversation_states.last_injection(),
        "lastError": last_failure(store.home),
        "warnings": [*found.warnings, *call.personal.recall.warnings()],
    }


def check_hosts(call: Call, asked: PageBody) -> Json:
    """Run the hosts' part of `expmem doctor`. It starts processes, so it runs only on request."""
    from expmem.hosts.setup.diagnosis import diagnose

    return {"checks": [asdict(check) for check in diagnose(call.store.home).checks]}
