"""Picks out of an agent's reply the sentences that say how the work ended, and those that say what is left."""

import re
from typing import NamedTuple

from expmem.cognition.learning.cues import any_of
from expmem.model.patterns import lazy_pattern

_READ_CHARS = 8_000
_CODE = lazy_pattern(r"```.*?(?:```|\Z)", re.DOTALL)
_TABLE_OR_RULER = lazy_pattern(r"\s*(?:\||[-=_─━*]{3,}\s*$)")
_HEADING = lazy_pattern(r"\s*(?:#{1,6} .*|\*\*[^*]+\*\*[:：]?|[^-*\d\s].{0,60}[:：])\s*")
_BARE_HEADING = lazy_pattern(r"#{2,6} [A-Za-z]+(?: [A-Za-z]+){0,2}\W*")
_MARKUP = lazy_pattern(r"^\s*(?:#{1,6}|[-*•>]|\d{1,2}[.)])\s+(?:\[ \] )?|\*\*|`")
_SENTENCE_END = lazy_pattern(r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<=[^\s\d][.!?])\s+|(?<=\d[.!?])\s+(?=[A-Z])|(?<=[。！？])")
_FILLER = lazy_pattern(
    r"(?:(?:all )?done|perfect|great|excellent|good(?: \w+)?|sure|ok(?:ay)?|got it|understood|goodbye|bye"
    r"|you(?:'re| are) (?:\w+ )?(?:right|welcome)|(?:summary|changes)(?: of| made)?(?: \w+)?|what (?:was \w+|changed)"
    r"|context|好的|不客气|完成了?|总结)\W*$|here(?:'s| is| are) .*[:：]$|here(?:'s| is) (?:a|the|what)\b.{0,40}$"
    r"|let me know|(?:is there )?anything else|(?:glad|happy) (?:to|I)\b",
    re.IGNORECASE,
)
_ANNOUNCES = lazy_pattern(
    r"(?:(?:now|next|first|then),? )?(?:let me|let's|I'll|I will|I need to|I'm going to)\b"
    r"|now (?:update|add|fix|run|check|create|remove)\b|(?:现在|接下来)?(?:让我|我来)",
    re.IGNORECASE,
)
_HEADS_WHAT_IS_LEFT = any_of(
    r"^(?:next(?: steps?| up)?|remaining(?: \w+)?|still \w+(?: \w+)?|to-?dos?|follow-ups?|not done|what's left"
    r"|open (?:items|questions|issues)|left to do)(?=\s*(?:[:(]|$))",
    "^(?:下一步|待办|后续|剩余|未完成)",
)
_IS_LEFT = any_of(
    r"still (?:needs?|to (?:do|be)|fail(?:s|ing)?|open|missing|pending|ha(?:s|ve) to)|not (?:\w+ ){0,3}yet"
    r"|(?:have|has|is|are)n't (?:\w+ ){0,4}yet|left to do|remains? (?:to|open)|next step is|(?:is|are) left"
    r"|(?:I|we) (?:could|did|have)(?: not|n't) (?:\w+ )?(?:run|test|verif|finish|commit|push)\w*"
    r"|you(?:'ll| will) need to",
    "还没|尚未|还需要|仍然?(?:失败|需要)|下一步",
)
_SHORT_REPLY = 400


class Gist(NamedTuple):
    outcome: str
    left: str
    is_interim: bool  # the agent was only saying what it would do next


def gist_of(reply: str) -> Gist:
    """Return the reply's own sentences, without code, tables, markup and courtesies."""
    outcome: list[str] = []
    left: list[str] = []
    lists_what_is_left, last = False, ""
    for line in without_code(reply[:_READ_CHARS]).replace("’", "'").splitlines():
        if _TABLE_OR_RULER.match(line) or not (text := _MARKUP.sub("", line).strip()):
            continue
        heads_left = bool(_HEADS_WHAT_IS_LEFT.search(text))
        if _HEADING.fullmatch(line):
            lists_what_is_left = heads_left
            if heads_left or _BARE_HEADING.fullmatch(line):
                continue
        for sentence in filter(None, _SENTENCE_END.split(text)):
            if not _FILLER.match(sentence):
                last = sentence
                is_left = lists_what_is_left or _HEADS_WHAT_IS_LEFT.search(sentence) or _IS_LEFT.search(sentence)
                (left if is_left else outcome).append(sentence)
    if outcome and outcome[-1] == last and last.endswith(("?", "？")):
        left.append(outcome.pop())
    is_interim = len(reply) < _SHORT_REPLY and bool(_ANNOUNCES.match(last))
    return Gist(_joined(outcome), _joined(left), is_interim)


def without_code(reply: str) -> str:
    return _CODE.sub("\n", reply)


def _joined(sentences: list[str]) -> str:
    """Put the sentences on one line. An item of a list has no full stop to part it from the next."""
    return " ".join(one if one[-1] in ".!?:。！？：" else f"{one};" for one in sentences).rstrip(";:：")
