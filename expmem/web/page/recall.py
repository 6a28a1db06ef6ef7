"""Recall by day, and the conversations that were active lately."""

import sqlite3
from collections import Counter
from datetime import date, datetime, time

from pydantic import Field

from expmem.conversations.whole import WholeConversation, all_recalls
from expmem.core.call import Call
from expmem.core.sent import forgotten_conversations
from expmem.recall.recall import LibraryRecall
from expmem.recall.turn_table import Keys
from expmem.web.calls import Json, Paged
from expmem.web.page.conversations import heading
from expmem.web.page.on_show import libraries_on_show

PAGE = 50
_RECENT = 6


class OneDay(Paged):
    day: date | None = Field(None, ge=date(1971, 1, 1), le=date(2999, 1, 1))


def by_day(call: Call, asked: OneDay) -> Json:
    """List the days with turns, and one day's conversations. Days are this machine's, which is also the browser's."""
    keys = asked.keys(call)
    recalls = [library.recall for library in libraries_on_show(call, asked) if not library.is_project]
    turns: Counter[str] = Counter()
    for recall in recalls:
        recall.catch_up()
        turns.update({row["day"]: row["turns"] for row in recall.table.turns_per_day(keys, local=True)})
    day = asked.day or (date.fromisoformat(max(turns)) if turns else None)
    shown, paging = asked.cut(_on_day(recalls, day, keys) if day else [], PAGE)
    everywhere = all_recalls(call)
    return {
        "days": [{"day": name, "turns": count} for name, count in sorted(turns.items(), reverse=True)],
        "day": day,
        "conversations": [heading(WholeConversation(call, one["session"], everywhere)) | one for one in shown],
        "paging": paging,
        "recent": [
            heading(WholeConversation(call, state["id"], everywhere))
            | {"at": state["touched"], "pressure": state["pressure"]}
            for state in _recently_served(call, keys)
        ],
    }


def _on_day(recalls: list[LibraryRecall], day: date, keys: Keys) -> list[Json]:
    """Return them newest first. One that lies in two libraries is listed once."""
    start, end = (datetime.combine(day, moment).timestamp() for moment in (time.min, time.max))
    rows = [row for recall in recalls for row in recall.table.conversations_between(start, end, keys)]
    listed: dict[str, Json] = {}
    for row in sorted(rows, key=lambda row: row["at"]):
        first = row["first_turn"] if row["last_at"] > end else None  # one that went on opens at this day
        one = listed.setdefault(
            row["session_id"], {"session": row["session_id"], "at": row["at"], "turn": first, "turns": 0}
        )
        one["turns"] += row["turns"]
    return list(listed.values())[::-1]


def _recently_served(call: Call, keys: Keys) -> list[sqlite3.Row]:
    """Return conversations that asked for memory lately, also those whose turns are not kept."""
    states = call.store.conversation_states.latest_first()
    here = [state for state in states if keys is None or state["workspace"] in (None, *keys)]
    forgotten = set().union(*(forgotten_conversations(library, here) for library in call.store.libraries()))
    return [state for state in here if state["id"] not in forgotten][:_RECENT]
