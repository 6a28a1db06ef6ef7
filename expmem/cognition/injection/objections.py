"""Finds what the user said against the result, the last times that they asked for the same kind of thing.

"Are these really testing anything?" states no rule, and shares no telling word with "add some tests". But a user who
has objected so in two conversations will object again. The patterns are model-written.
"""

import re
from collections.abc import Iterator, Set
from itertools import islice

from expmem.cognition.injection import speech
from expmem.cognition.learning.cues import any_of
from expmem.cognition.learning.pasted import own_lines
from expmem.core.call import Call
from expmem.model.patterns import lazy_pattern
from expmem.model.search import Hit
from expmem.model.text import one_line, shorten
from expmem.model.turn import Turn
from expmem.recall.turn_table import TurnTable, TurnTime
from expmem.retrieval.language.tokens import content_terms, letters_of

_CONVERSATIONS = 2  # that must each hold an objection, and whose last ones are given
_RECENT_PROMPTS, _MOST_PROMPTS = 500, 100
_OBJECTION_CHARS, _REQUEST_CHARS = 400, 60
_MOST_THINGS = 2  # words after the verb, as in "unit tests"

_ASKS_TO_MAKE = lazy_pattern(
    r"\b(?:add|writ|creat|generat)(?:e|ing)? ((?:[\w'-]+ ?){1,4})"
    r"|(?:添加|编写|生成|补充?|[加写])(?:一?[个些下点])?(?:单元|集成)?([\u3400-\u9fff]{2})",
    re.IGNORECASE,
)
# Before such words, these forbid the thing or ask about it.
_ASKS_NOT_TO = lazy_pattern(
    r"(?:\b(?:dont|not|never|without|stop|skip|no need to|did you|have you)|n't) (?:\w+ )?$"
    r"|(?:别|不要|不用|为什么)再?$",
    re.IGNORECASE,
)
# These describe a thing, or stand for any.
_NAME_NO_KIND = frozenset(
    content_terms(
        "new simple small quick proper missing extra better few couple called named file folder code function method"
        " line field option feature support change 文件 代码 功能"
    )
)
_OBJECTS = any_of(
    r"doubt|useless|unnecessary|pointless|redundant|overkill|duplicat\w+|too (?:many|much|long|verbose|complex)|no need"
    r"|(?:not|\w+n't|dont)(?: \w+)? (?:useful|helpful|needed|necessary)|(?:don'?t|do not) (?:want|need|like)"
    r"|(?:couldn't|shouldn't|should not) (?:\w+ ){0,2}(?:be|have)|really(?=.*\?)|(?:are|is) (?:just|only)"
    r"|(?:these|those|they)(?: \w+)? (?:just|only)|why did you",
    "不要|不需要|不喜欢|没(?:有)?(?:必要|用|意义)|太[多长]|多余|重复|真的.*吗",
)
# These agree, or report that the thing is broken, which says nothing of the user's taste.
_NO_OBJECTION = any_of(
    r"^\W*(?:yes|yeah|yep|sure|great|nice|good|perfect|thanks?)|(?:not|\w+n't) (?:\w+ )?(?:work|pass|run|compil)\w*",
    "^(?:好的|可以|谢谢)|不通过|跑不",
)


def earlier_objections(call: Call, prompt: str, withheld: Set[str]) -> Iterator[Hit]:
    """Yield the user's last objections to a thing that the prompt asks for, oldest first."""
    for thing in _things_asked_for(prompt):
        found = list(islice(_objections_to(call, thing, withheld), _CONVERSATIONS))
        if len(found) == _CONVERSATIONS:
            yield from reversed(found)
            return


def _things_asked_for(prompt: str) -> list[str]:
    """Return the terms that name what the agent is to make."""
    if not _ASKS_TO_MAKE.search(prompt) or not (asked := _ASKS_TO_MAKE.search(" ".join(own_lines(prompt)))):
        return []
    if _ASKS_NOT_TO.search(asked.string, max(asked.start() - 40, 0), asked.start()):
        return []
    terms = [asked[2]] if asked[2] else content_terms(asked[1])
    return [term for term in terms if term not in _NAME_NO_KIND][:_MOST_THINGS]


def _objections_to(call: Call, thing: str, withheld: Set[str]) -> Iterator[Hit]:
    """Yield one for each other conversation, newest first."""
    table, seen = call.personal.recall.table, {call.session_id}
    letters = letters_of(thing)
    for turn in table.newest_prompts_holding(letters, call.keys, among=_RECENT_PROMPTS, limit=_MOST_PROMPTS):
        if turn.session_id in seen or turn.id in withheld or not _objects_to(thing, turn.text):
            continue
        request = _answered_before(table, turn)
        if request and request.id not in withheld and thing in _things_asked_for(request.text):
            seen.add(turn.session_id)
            asked = shorten(one_line(request.text), _REQUEST_CHARS)
            yield Hit(id=turn.id, text=f'(On the result of "{asked}") {one_line(turn.text)}', score=0, turn=turn)


def _objects_to(thing: str, prompt: str) -> bool:
    if len(prompt) > _OBJECTION_CHARS or not _OBJECTS.search(prompt.replace("’", "'")):
        return False
    own = " ".join(own_lines(prompt))
    is_objection = _OBJECTS.search(own) and not (_NO_OBJECTION.search(own) or speech.names_a_fault(own))
    return bool(is_objection) and thing in content_terms(own)


def _answered_before(table: TurnTable, prompt: Turn) -> Turn | None:
    """Return the prompt before this one, if the agent replied to it."""
    span = table.exchanges_at([TurnTime(prompt.session_id, prompt.at.timestamp(), n=0)]).get(0)
    before = table.by_numbers([span.asked]).get(span.asked) if span and span.ended else None
    return before if before and before.role == "user" and before.id != prompt.id else None
