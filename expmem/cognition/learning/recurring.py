"""Finds the earlier conversations in which the user asked for the same thing."""

from expmem.cognition.learning import matters
from expmem.cognition.learning.statements import statements_in
from expmem.core.call import Call
from expmem.model.patterns import lazy_pattern
from expmem.model.turn import Turn

SEVERAL = 3  # conversations, this one included
_RECENT_PROMPTS, _MOST_PROMPTS = 1_000, 40
_ALIKE = 0.7
_WORD = lazy_pattern("[A-Za-z]{3,}|[\u3400-\u9fff]{2}")


def asked_before(call: Call, request: str, turn: Turn) -> list[Turn]:
    """Return one prompt of each other conversation here that holds the request, oldest first."""
    # Its start will do, so that another ending of the word is found too.
    clue = max((word for word in _WORD.findall(request) if matters.words_of(word)), key=len, default="")[:6]
    if not clue:
        return []
    found: dict[str, Turn] = {}
    table = call.personal.recall.table
    for other in table.newest_prompts_holding(clue, call.keys, among=_RECENT_PROMPTS, limit=_MOST_PROMPTS):
        is_news = other.session_id != turn.session_id and other.session_id not in found and other.at <= turn.at
        if not is_news or other.workspaces != turn.workspaces or not matters.could_share(request, other.text, _ALIKE):
            continue
        if matters.share_in(request, other.text) < _ALIKE:
            continue
        if any(is_alike(request, said.text) for said in statements_in(other.text, None)):
            found[other.session_id] = other
    return sorted(found.values(), key=lambda other: other.at)


def is_alike(one: str, other: str) -> bool:
    left, right = matters.words_of(one), matters.words_of(other)
    return len(left & right) >= _ALIKE * len(left | right)
