"""The figures at the top of a review."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any

from expmem.archive.record_filter import RecordFilter
from expmem.core.call import Call
from expmem.core.store import Library
from expmem.model.text import shorten
from expmem.records.local_exceptions import exceptions_in

_AGES = {"week": 7, "month": 30, "year": 365}
_AGE_NAMES = (*_AGES, "older")
_MOST_WRITERS = 10


def health_of(call: Call, libraries: Iterable[Library], keys: Sequence[str] | None, *, sound: bool) -> dict[str, Any]:
    now, exceptions = call.now.timestamp(), list(exceptions_in(call, keys))
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    times = []
    for library in libraries:
        tally = partial(library.archive.catalogue.tally, now=now, ages=[days * 86_400 for days in _AGES.values()])
        rows = [dict(row) for row in tally(RecordFilter(visible_from=keys, except_ids=exceptions or None))]
        rows += [dict(row, status="superseded") for row in tally(RecordFilter(visible_from=keys, ids=exceptions))]
        for row in rows:
            names = {"libraries": library.name, "kinds": row["kind"], "statuses": row["status"]}
            names |= {"writers": shorten(row["author"] or "unknown", 40), "ages": _AGE_NAMES[row["age"]]}
            for figure, name in names.items():
                counts[figure][name] += row["records"]
            counts["sums"].update({name: row[name] for name in ("records", "pinned", "expired", "expiring")})
            times += [row["oldest"], row["newest"]]
        if not library.is_project:
            library.recall.refresh()
            table = library.recall.table
            counts["sums"].update(conversations=table.count_conversations(keys), turns=table.count_turns(keys))
    run = call.personal.runs.open_in(call.keys)
    return {
        "state": "ok" if sound else "needs attention",
        "records": counts["sums"]["records"],
        "libraries": dict(counts["libraries"]),
        "kinds": dict(counts["kinds"].most_common()),
        "statuses": dict(counts["statuses"].most_common()),
        "writers": dict(counts["writers"].most_common(_MOST_WRITERS)),
        "ages": {name: counts["ages"][name] for name in _AGE_NAMES},
        "oldest": _time(min(times)) if times else None,
        "newest": _time(max(times)) if times else None,
        **{name: counts["sums"][name] for name in ("pinned", "expired", "expiring", "conversations", "turns")},
        "openRun": run and run.id,
    }


def _time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
