"""Tells two rules that can both hold from two that exclude each other, by where in the sentence they differ.

"Run ruff" and "Run mypy" are two things to do, but "Use tabs" and "Use spaces" are one choice made in two ways.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple


class Difference(NamedTuple):
    """A word that only one of the rules has, with the rest of its clause. All are in lower case."""

    before: str
    word: str
    after: str


# Doing one of these to one thing does not keep anyone from doing it to another.
_ADDS = (
    "run|execute|check|add|update|write|install|include|test|lint|format|review|read|document|validate|verify|bump"
    "|regenerate|rebuild|restart|remove|delete|mention|notify|needs?|requires?|supports?|includes|contains"
)
_ADDS_IN_CHINESE = "运行|执行|检查|更新|添加|安装|编写|支持|跑"
_PLAIN_WORD = r"(?!(?:with|using|via|in|on|at|to|as|by|from|through|under|is|are|be|use|uses)\b)\S+"
_OBJECT = re.compile(rf"(?<!\bthe )\b(?:{_ADDS})(?: {_PLAIN_WORD}){{0,3}}$|(?:{_ADDS_IN_CHINESE})\w{{0,4}}$")
_FORBIDDEN = re.compile(r"\b(?:never|avoid|no|(?:do|must|should) not|(?:don|mustn|shouldn)['’]t)\b|不要|禁止|避免|不能")
_IN_A_CONDITION = re.compile(rf"\b(?:for|when|whenever|before|after|if)(?: {_PLAIN_WORD}){{0,3}}$")
_ENDS_A_CONDITION = re.compile(r"\w{0,3}(?:之前|之后|以前|以后|的时候)")
_ENDS_A_SUBJECT = re.compile(rf"(?:{_PLAIN_WORD} ){{0,2}}(?:must|should|needs?|requires|uses|supports)\b")
# These say how, or which one of two, wherever they stand.
_EXCLUSIVE = re.compile(
    r"\w+ly|first|last|short|long|small|large|old|new|more|less|fewer|before|after|on|off|above|below|all|some"
    r"|enabled?|disabled?|true|false|tabs|spaces|english|chinese|[前后<>≤≥]=?"
)
_ONLY = re.compile(r"\bonly\b|只|仅")
_EMPHASIS = ("always", "never", "please", "must", "should", "do", "not", "don't")


def can_both_hold(one: Sequence[Difference], other: Sequence[Difference]) -> bool:
    """Say whether the rules are for different cases, or ask for or forbid different things."""
    sides = [[each for each in side if each.word not in _EMPHASIS] for side in (one, other)]
    if not all(sides) or any(_EXCLUSIVE.fullmatch(each.word) for side in sides for each in side):
        return False
    return all(any(map(_names_the_case, side)) for side in sides) or all(all(map(_adds_up, side)) for side in sides)


def _names_the_case(difference: Difference) -> bool:
    before, _, after = difference
    return bool(_IN_A_CONDITION.search(before) or _ENDS_A_CONDITION.match(after) or _ENDS_A_SUBJECT.match(after))


def _adds_up(difference: Difference) -> bool:
    before, word, after = difference
    is_verb = before in ("", *_EMPHASIS) and re.fullmatch(_ADDS, word)
    return not _ONLY.search(f"{before} {after}") and bool(
        is_verb or _OBJECT.search(before) or _FORBIDDEN.search(before)
    )
