"""Tells from their wording whether two alike texts say the same, disagree, or only share a pattern."""

import re
import unicodedata
from functools import lru_cache
from itertools import groupby
from typing import Literal, NamedTuple

from expmem.model.text import shorten
from expmem.retrieval.language.tokens import is_cjk, is_function_term, terms
from expmem.upkeep.review.compatible import Difference, can_both_hold
from expmem.upkeep.review.similar import OPENING_CHARS

# Cosines.
_RELATED, _NEARLY_THE_SAME = 0.55, 0.75
_LONGEST_VALUE, _FEW_WORDS = 4, 7  # words, or Chinese characters
_SHOWN_CHARS = 40

_WORD = re.compile(
    r"而不是|而非|不要|不能|不用|禁止|避免|没有|[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
    r"|(?:(?<![A-Za-z\d-])-(?=\d)|(?<![^\s*/`])\.(?=[A-Za-z]))?"  # a minus, not a hyphen; the dot of .env
    r"[^\W\u3040-\ud7af]+(?:(?:['’]|(?<=\d)[.:,](?=\d))[^\W\u3040-\ud7af]+)*"
    r"(?:(?:\+\+|#)(?![A-Za-z]))?"  # C++, C#
    r"|[<>!=]=|(?<![-=])[<>]|[≤≥≠$€£¥%]"
    r"|[.,;:!?。、\n]"
)
_SPACE_IN_CHINESE = re.compile(r"(?<=[\u3400-\u9fff]) | (?=[\u3400-\u9fff])")
_CLAUSE_ENDS = frozenset(".,;:!?。、\n")
# What follows one of these in its clause is ruled out, or comes second.
_DENIALS = frozenset(
    """
    not no never cannot avoid without instead than over before
    而不是 而非 不要 不能 不用 禁止 避免 没有 不 别 勿 没 无
    """.split()  # noqa: SIM905
)
# A search passes these over, but they can turn a claim round.
_TELLING = frozenset(
    "on off before after above below up down all some only < > <= >= == != ≤ ≥ ≠ $ € £ ¥ %".split()  # noqa: SIM905
)
# The two sides of one of these can change places and say the same.
_SYMMETRIC = frozenset("is are and or nor with = == 是 和 与 或 及".split()) | _CLAUSE_ENDS  # noqa: SIM905


class Verdict(NamedTuple):
    type: Literal["duplicate", "disagreement"]
    reason: str
    may_both_hold: bool = False  # only a word differs, and we cannot tell whether it excludes the other


class _Word(NamedTuple):
    stem: str
    shown: str
    is_number: bool
    is_telling: bool
    is_denial: bool


Swap = tuple[list[_Word], list[_Word]]


def judge(one: str, other: str, cosine: float) -> Verdict | None:
    """Say whether two texts repeat or contradict each other. Return None if they are about different things."""
    left, right = _words(one), _words(other)
    if [word.stem for word in left] == [word.stem for word in right]:
        return Verdict("duplicate", "they have the same words") if cosine >= _RELATED else None
    if _are_separate_rules(left, right):
        return None
    swaps = _swaps(_telling(left), _telling(right))
    if swaps and (len(swaps) == 1 or all(_has_number(a) and _has_number(b) for a, b in swaps)):
        return _differing(*swaps[0])
    if max(len(one), len(other)) > OPENING_CHARS:  # one template may open two very different notes
        cosine = min(cosine, _overlap(left, right))
    if cosine < _RELATED:
        return None
    if swaps and cosine < _NEARLY_THE_SAME and _swaps(left, right):  # "A is on port 1", "B is on port 2"
        return None
    if denied := _denied_only_in(left, right) or _denied_only_in(right, left):
        return Verdict("disagreement", f'they take opposite sides on "{_phrase(denied)}"')
    own = _own(_telling(left), right), _own(_telling(right), left)
    numbers = [[word for word in words if word.is_number][:3] for words in own]
    if all(numbers):
        return _differing(*numbers)
    if exchanged := _exchanged(left, right):
        return Verdict("disagreement", '"{}" and "{}" change places'.format(*(_phrase([word]) for word in exchanged)))
    if cosine >= _NEARLY_THE_SAME:
        return Verdict("duplicate", "they have nearly the same words")
    return _differing(*own) if all(own) and sum(map(len, own)) <= _FEW_WORDS else None


def _are_separate_rules(left: list[_Word], right: list[_Word]) -> bool:
    own = [
        [word for word in _own(words, others) if word.is_telling] for words, others in ((left, right), (right, left))
    ]
    if any(len(words) > _FEW_WORDS for words in own) or all(map(_has_number, own)):  # one digit may be a name: flake8
        return False
    return can_both_hold(_differences(left, own[0]), _differences(right, own[1]))


def _differences(words: list[_Word], own: list[_Word]) -> list[Difference]:
    found = []
    for _, run in groupby(words, lambda word: word.stem in _CLAUSE_ENDS):
        clause = list(run)
        found += [
            Difference(_joined(clause[:place]), word.shown.casefold(), _joined(clause[place + 1 :]))
            for place, word in enumerate(clause)
            if word in own
        ]
    return found


def _joined(words: list[_Word]) -> str:
    return _SPACE_IN_CHINESE.sub("", " ".join(word.shown for word in words).casefold())


def _words(text: str) -> list[_Word]:
    return list(map(_word, _WORD.findall(unicodedata.normalize("NFKC", text).rstrip(".!。 \n"))))


@lru_cache(maxsize=50_000)
def _word(shown: str) -> _Word:
    plain = shown.casefold()
    is_denial = plain in _DENIALS or plain.endswith(("n't", "n’t"))
    is_number = any(map(str.isdigit, plain))
    stems = [] if is_number or is_denial else terms(shown)
    is_telling = is_number or plain in _TELLING or not all(map(is_function_term, stems))
    return _Word(" ".join(stems) or plain, shown, is_number, is_telling, is_denial)


def _telling(words: list[_Word]) -> list[_Word]:
    return [word for word in words if word.is_telling or word.is_denial]


def _own(words: list[_Word], others: list[_Word]) -> list[_Word]:
    shared = {word.stem for word in others}
    return [word for word in words if word.stem not in shared]


def _overlap(left: list[_Word], right: list[_Word]) -> float:
    one, other = ({word.stem for word in words} for words in (left, right))
    return 2 * len(one & other) / (len(one) + len(other))


def _swaps(left: list[_Word], right: list[_Word]) -> list[Swap]:
    """Return what each text has in the gaps, where the two are one pattern filled in differently."""
    if len(left) == len(right):  # word for word, which also sees a value that occurs elsewhere in the text
        runs = groupby(zip(left, right, strict=True), lambda pair: pair[0].stem != pair[1].stem)
        gaps = [list(run) for differs, run in runs if differs]
        swaps = [([a for a, _ in gap], [b for _, b in gap]) for gap in gaps]
    else:
        (pattern, fillings), (other_pattern, other_fillings) = _pattern(left, right), _pattern(right, left)
        swaps = list(zip(fillings, other_fillings, strict=True)) if pattern == other_pattern else []
    if any(len(words) > _LONGEST_VALUE for swap in swaps for words in swap):
        return []
    return [(a, b) for a, b in swaps if _contradict(a, b)]


def _pattern(words: list[_Word], others: list[_Word]) -> tuple[list[str], list[list[_Word]]]:
    shared = {word.stem for word in others}
    pattern, fillings = [], []
    for is_shared, run in groupby(words, lambda word: word.stem in shared):
        if is_shared:
            pattern += [word.stem for word in run]
        else:
            pattern.append("")
            fillings.append(list(run))
    return pattern, fillings


def _contradict(left: list[_Word], right: list[_Word]) -> bool:
    """Say whether two fillings of a gap contradict each other.

    Words in another order say the same, but numbers do not.
    """
    if all(word.is_number for word in (*left, *right)):
        return True
    return all(any(word.is_telling for word in own) for own in (_own(left, right), _own(right, left)))


def _exchanged(left: list[_Word], right: list[_Word]) -> list[_Word]:
    """Return the two words that take each other's part, as in "from A to B" and "from B to A"."""
    if len(left) != len(right):
        return []
    places = [place for place, word in enumerate(left) if word.stem != right[place].stem]
    if len(places) != 2:
        return []
    first, last = places
    between = {word.shown.casefold() for word in left[first + 1 : last]}
    mirrored = (left[first].stem, left[last].stem) == (right[last].stem, right[first].stem)
    return [left[first], left[last]] if mirrored and between and between.isdisjoint(_SYMMETRIC) else []


def _has_number(words: list[_Word]) -> bool:
    return any(word.is_number for word in words)


def _denied_only_in(words: list[_Word], others: list[_Word]) -> list[_Word]:
    """Return the start of a clause that one text rules out and the other states."""
    stated = {word.stem for word in others if word.is_telling}
    denied_there = {word.stem for clause in _denied_clauses(others) for word in clause}
    for clause in _denied_clauses(words):
        shared = [word for word in clause if word.stem in stated]
        if shared and shared[0].stem not in denied_there:
            return shared[:_LONGEST_VALUE]
    return []


def _denied_clauses(words: list[_Word]) -> list[list[_Word]]:
    clauses: list[list[_Word]] = []
    denying = False
    for word in words:
        if word.stem in _CLAUSE_ENDS:
            denying = False
        elif denying:
            clauses[-1].append(word)
        elif word.is_denial:
            denying = True
            clauses.append([])
    return clauses


def _differing(left: list[_Word], right: list[_Word]) -> Verdict:
    plain_words = not any(word.is_number or word.is_denial or word.shown in _TELLING for word in (*left, *right))
    return Verdict("disagreement", f'one says "{_phrase(left)}" where the other says "{_phrase(right)}"', plain_words)


def _phrase(words: list[_Word]) -> str:
    space = "" if all(is_cjk(word.shown) for word in words) else " "
    return shorten(space.join(word.shown for word in words), _SHOWN_CHARS)
