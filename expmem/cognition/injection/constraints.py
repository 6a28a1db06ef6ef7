"""Finds the limits that the user has set in this conversation, which a compaction's summary may have lost."""

import re
from typing import NamedTuple

from expmem.cognition.injection import blocks
from expmem.cognition.learning import cues, pasted
from expmem.cognition.learning.sentences import own_sentences
from expmem.core.call import Call
from expmem.model.ids import SHORT_ID
from expmem.model.search import Hit
from expmem.model.turn import PYTHON, Turn
from expmem.retrieval.language.tokens import content_terms

_CHARS = 900
_LINE_CHARS = 30  # besides the user's words

_START = (
    r"(?:^\(?|[,;:–—]\s*|\s-\s|\b(?:and|but|so|also|please|just|then|now|btw|ok|no)\s+"
    r"|\b(?:let'?s|(?:make sure|be sure) (?:to|you)|(?:can|could) you)\s+)"
)
_LIMIT = re.compile(
    rf"{_START}(?:(?:don'?t|do not) (?!know|think|see|understand|worry|have|get|like|remember|care|mind|really|seem)\w"
    r"|(?:never|always) (?!mind)(?!\w+(?:[^e]ed|[^s]s)\b)\w|(?:avoid|skip|ignore|stick (?:to|with)|stay (?:in|on|out)"
    r"|hold off|no need to|only (?:use|touch|change|edit|modify|run|work|commit|fix)|(?:ask|check with) me before)\b"
    r"|leave .+ (?:alone|as (?:it )?is|as they are|untouched|unchanged)|stop \w+ing\b"
    r"|keep .+ (?:as (?:it )?is|unchanged|intact|the same|compatible|stable|minimal|small|under \d)"
    r"|no (?:new|more) \w+|no \w+ changes|use \S+(?: \S+)?,? (?:not|instead of|rather than) )"
    r"|\blet'?s not\b|\b(?:we|you) (?:must(?: not|n't)|should(?: not|n'?t)|may not) (?!have|be able|need)"
    r"|\bI (?:don'?t|do not) want\b|\bwithout (?:chang|touch|modify|break|add)ing\b|\boff[ -]limits\b"
    r"|\bmust (?:not|stay|remain)\b"
    r"|不要|不许|不准|禁止|先不|暂时不|跳过|只(?:能|改|用|修改)|保持.*不变|(?<![分区特类级识性个告差])别(?![的人名处])",
    re.IGNORECASE,
)
# An order that names how long it holds.
_FOR_A_WHILE = re.compile(
    rf"\b(?:for now|for the (?:time being|moment)|{cues.FROM_NOW_ON}"
    r"|(?:for|in|during) (?:the rest of )?this (?:task|session|conversation))\b|这次|本次|暂时",
    re.IGNORECASE,
)
_ORDER = re.compile(rf"{_START}(?:use|keep|leave|run|work|only|put|write|answer|reply)\b|[只用]", re.IGNORECASE)
_QUESTION = re.compile(r"[?？]\W*$|[吗呢]\W*$|要不要|^(?:why|what|how|should|is|are|does|did)\b", re.IGNORECASE)
# It points at something that is gone with the context, or holds for one request: "don't change anything, just look".
_FOR_ONE_REQUEST = re.compile(
    r"\b(?:don'?t|do not|no need to|ignore|skip) (?:\w+ )?(?:it|this|that|them|these|those)\b"
    r"|\b(?:do|change|edit|implement|fix) anything(?: yet)?(?:[,.;]|$)|^(?:can|could) you (?:review|check|look)",
    re.IGNORECASE,
)
_GIVES_A_PURPOSE = re.compile(r"to \w+ [^,]* and avoid ", re.IGNORECASE)
_ALLOWS = cues.any_of(
    r"(?:you|we) (?:can|may)(?!'| not)|go ahead|feel free|(?:ok|okay|fine) to|never ?mind|forget what I said"
    r"|(?:again|now|after all)(?=\W*$)",
    "(?<!不)可以",
)
_NO_SUBJECT = cues.any_of(
    r"don'?t|dont|never|always|avoid|skip|ignore|touch|change|edit|modify|leave|alone|keep|run|use|please|just|now|yet"
    r"|let'?s|ok|need|want|one",
    "不要|先|暂时|别|动|改|跳过",
)


class Constraint(NamedTuple):
    turn: Turn
    words: str


def constraints(call: Call, standing: str) -> list[tuple[Turn, str]]:
    """Return the newest that fit, oldest first, as a line for each turn. What `standing` says already is left out."""
    recall = call.personal.recall
    recall.refresh()
    # A program may use one conversation's name in several workspaces.
    turns = recall.turns(call.session_id or "", keys=call.keys if call.host == PYTHON else None)
    held: list[Constraint] = []
    prompts = [turn for turn in turns if turn.role == "user"]
    for turn in prompts:
        for sentence in own_sentences(turn.text):
            if _QUESTION.search(sentence) or cues.HEDGE.search(_ALLOWS.sub("", sentence)):
                continue
            if _is_constraint(sentence) and (turn is prompts[-1] or not _FOR_ONE_REQUEST.search(sentence)):
                held = [one for one in held if one.words.casefold() != sentence.casefold()]
                held.append(Constraint(turn, sentence))
            elif _ALLOWS.search(sentence) and not pasted.is_reported(sentence):
                held = [one for one in held if one.turn is turn or not _lifts(sentence, one.words)]
    kept: dict[str, list[Constraint]] = {}
    room = _CHARS
    for one in reversed(held):
        if one.words.rstrip(".。") not in standing and len(one.words) + _LINE_CHARS <= room:
            room -= len(one.words) + _LINE_CHARS
            kept.setdefault(one.turn.id, []).insert(0, one)
    return [(of_turn[0].turn, _line(of_turn)) for of_turn in reversed(kept.values())]


def _is_constraint(sentence: str) -> bool:
    if pasted.is_reported(sentence) or pasted.GAP in sentence or sentence.endswith((":", "：")):
        return False
    is_order = _LIMIT.search(sentence) or (_FOR_A_WHILE.search(sentence) and _ORDER.search(sentence))
    return bool(is_order and not _GIVES_A_PURPOSE.match(sentence) and (_subject(sentence) or "anything" in sentence))


def _subject(sentence: str) -> set[str]:
    return set(content_terms(_NO_SUBJECT.sub(" ", sentence)))


def _lifts(permission: str, constraint: str) -> bool:
    """Say whether the permission names most of what the constraint is about."""
    subject = _subject(constraint)
    return not cues.DENIAL.search(permission) and len(subject & _subject(permission)) * 2 > len(subject)


def _line(of_turn: list[Constraint]) -> str:
    quotes = " ".join(f'"{one.words}"' for one in of_turn)
    return blocks.item(Hit(id=of_turn[0].turn.id[:SHORT_ID], text=quotes, score=0), _CHARS)
