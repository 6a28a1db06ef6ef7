"""The figures at the top of a review."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from expmem.core.call import Call
from expmem.model.text import shorten
from expmem.upkeep.review.entries import ReviewedRecord

_AGES = {"week": 7, "month": 30, "year": 365}
_MOST_WRITERS = 10


def health_of(call: Call, entries: list[ReviewedRecord], keys: Sequence[str] | None, *, sound: bool) -> dict[str, Any]:
    now = call.now.timestamp()
    rows = [entry.row for entry in entries]
    ages = Counter(_age(now - row["created"]) for row in rows)
    writers = Counter(shorten(row["author"] or "unknown", 40) for row in rows)
    recall = call.personal.recall
    recall.refresh()
    conversations = recall.conversations(keys)
    run = call.personal.runs.open_in(call.keys)
    return {
        "state": "ok" if sound else "needs attention",
        "records": len(rows),
        "libraries": dict(Counter(entry.library.name for entry in entries)),
        "kinds": dict(Counter(row["kind"] for row in rows).most_common()),
        "statuses": dict(Counter(entry.status for entry in entries).most_common()),
        "writers": dict(writers.most_common(_MOST_WRITERS)),
        "ages": {name: ages[name] for name in (*_AGES, "older")},
        "oldest": _time(rows[0]["created"]) if rows else None,
        "newest": _time(rows[-1]["created"]) if rows else None,
        "pinned": sum(row["pinned"] for row in rows),
        "expired": sum(entry.is_expired for entry in entries),
        "expiring": sum(entry.row["expires"] is not None and not entry.is_expired for entry in entries),
        "conversations": len(conversations),
        "turns": sum(conversation.turns for conversation in conversations),
        "openRun": run and run.id,
    }


def _age(seconds: float) -> str:
    return next((name for name, days in _AGES.items() if seconds < days * 86_400), "older")


def _time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
