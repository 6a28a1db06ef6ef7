"""Picks out of a prompt the statements that may last, each as one line that can be read alone."""

import re
from typing import NamedTuple

from expmem.cognition.learning import cues, pasted
from expmem.cognition.learning.classifier import classify
from expmem.cognition.learning.forms import forms_of, is_order, is_outright
from expmem.cognition.learning.moment import is_about_the_moment
from expmem.cognition.learning.sentences import own_sentences
from expmem.model.patterns import lazy_pattern
from expmem.model.record import LessonType
from expmem.model.redaction import MARK
from expmem.retrieval.embedding.embedder import Embedder
from expmem.retrieval.language.tokens import content_terms

_SURE, _SURE_IF_OUTRIGHT, _WORTH_ASKING, _A_WAY_OF_WORKING = 0.75, 0.65, 0.45, 0.4
_MOST_SENTENCES = 30

_QUESTION = lazy_pattern(
    r"[?？]\W*$|[吗呢么]\W*$|是不是|要不要|为什么|^(?:why|what|how(?! many times)|where|which|should|is|are|does|did)\b"
    r"|^(?:do|can|could|would) (?:we|you|i)\b",
    re.IGNORECASE,
)
_POLITE_ORDER = lazy_pattern(r"^(?:can|could|would) you (?:please )?", re.IGNORECASE)
_LEAD_IN = lazy_pattern(
    r"^(?:(?:no|nope|yes|yeah|ok|okay|oh|ugh|hm+|well|good|great|thanks|now|first(?:ly)?|second(?:ly)?|third|finally"
    r"|lastly|additionally|actually|again|by the way|(?:one more|another) thing|wait)\s*[,:!.–—-]+\s*"
    r"|(?:and|but|so|also|btw|please)\b,?\s+|(?:不对|不是|不|另外|还有|对了|好的?)[，,！]\s*)+",
    re.IGNORECASE,
)
_ORDERS_A_FEATURE = lazy_pattern(
    r"(?:(?:let'?s )?(?:build|write|create|add|implement|make|design)(?: me)?|I want|we need) an? "
    r"|(?:请|帮我)*(?:写|做|实现|加|新增|开发)一?个",
    re.IGNORECASE,
)
_FOR_THIS_TASK = cues.any_of(r"(?:for|in|during) this (?:task|session|conversation|chat|demo|spike)", "这个任务|本次")
_BEYOND_THE_TASK = lazy_pattern(
    rf"{cues.LASTING.pattern}|{cues.REMEMBER.pattern}|\b(?:we|you|your|our|repo|commit\w*|push\w*|run|tests?|use)\b"
    "|我们|项目|提交|测试",
    re.IGNORECASE,
)
_ASKING = lazy_pattern(r"\bI(?: want| need|'d like| would like) you to ")
# It describes something that was named earlier, or announces a rule that is still to come.
_ONLY_POINTS = lazy_pattern(
    r"^(?:it|they) (?!is |are |matters )\w+ you\b"
    r"|\b(?:adopt|follow|following|introduce|discuss|have) (?:a|some|a few) (?:new|specific|certain|different) "
    r"(?:\w+ )?(?:convention|guideline|standard|style|practice|rule)s?\b(?!.*(?:[:'`]|\b(?:that|of|which|where)\b))",
    re.IGNORECASE,
)
_AND = lazy_pattern(r",? and,? (?:also )?|; ")
_OPENS_A_RULE = lazy_pattern(r"(?:always|never) ", re.IGNORECASE)
_OPENS_A_CONDITION = lazy_pattern(
    r"\b(?:when|whenever|if|before|after)\b|^(?:for|in|on) (?!(?:the )?future)", re.IGNORECASE
)
_LITERAL = lazy_pattern(r"(?<!\w)(['\"`])\S+\1")
_PRONOUN = cues.any_of("it|them|they|their|its|that|those")


class Statement(NamedTuple):
    text: str
    type: LessonType
    lasts: bool
    may_last: bool  # likely enough to ask the agent, which has the context
    is_request: bool  # for a way of working, which lasts only if it comes back


def statements_in(prompt: str, embedder: Embedder | None) -> list[Statement]:
    """Return the user's sentences that state or ask for a way of working, lasting or not."""
    found = []
    needed: re.Pattern[str] | None = None
    sentences = own_sentences(prompt)[:_MOST_SENTENCES]
    for sentence in sentences:
        if (not needed or needed.search(sentence)) and _could_last(sentence):
            found += _statements_of(sentence, embedder)
        if len(sentences) == 1:
            break
        # After "Build a shop.", "Never show prices" describes the shop. After "For this task, …" it ends with the task.
        if _FOR_THIS_TASK.search(sentence):
            needed = cues.LASTING
        elif not needed and _ORDERS_A_FEATURE.match(_tidy(sentence)):
            needed = _BEYOND_THE_TASK
    return found


def wordings_in(prompt: str) -> list[str]:
    """Return each of the user's sentences as it would be worded in a lesson."""
    return [part for sentence in own_sentences(prompt) for part in _rules_in(_tidy(sentence))]


def _statements_of(sentence: str, embedder: Embedder | None) -> list[Statement]:
    forms, text = forms_of(sentence), _tidy(sentence)
    odds = classify(sentence, embedder if forms else None)
    if any(map(is_outright, forms)):
        # The form says that it lasts, and the classifier only has to say that it is about the agent's work.
        certainty, needed = 1 - odds.other, _SURE_IF_OUTRIGHT
    else:
        certainty, needed = odds.lasting if forms else 0, _SURE
    lasts, may_last = certainty >= needed, certainty >= _WORTH_ASKING
    is_request = not lasts and is_order(text) and odds.rule + odds.request >= _A_WAY_OF_WORKING
    type_: LessonType = "how" if odds.how > odds.rule + odds.request else "rule"
    parts = filter(_says_something, _rules_in(text)) if may_last or is_request else ()
    return [Statement(part, type_, lasts, may_last, is_request) for part in parts]


def _could_last(sentence: str) -> bool:
    """Say whether the sentence is worth classifying. What rules out most sentences is asked first."""
    if sentence.endswith((":", "：")) or MARK in sentence or pasted.GAP in sentence:
        return False
    bare = _LEAD_IN.sub("", sentence)
    if _only_asks(bare) or not (forms_of(sentence) or is_order(_tidy(sentence))):
        return False
    if cues.PASSING.search(sentence) or cues.HEDGE.search(sentence) or pasted.is_reported(sentence):
        return False
    return not (cues.RECOUNTS.search(bare) or cues.ASKS_AGAIN.search(bare) or is_about_the_moment(bare))


def _only_asks(bare: str) -> bool:
    """Say whether it is a question, or a polite order that is not meant to last."""
    if order := _POLITE_ORDER.match(bare):
        is_standing = cues.LASTING.search(bare) or cues.TAKE_NOTE.search(bare)
        return not (is_standing or re.match(r"(?:always|never|stop|remember) ", bare[order.end() :]))
    return bool(_QUESTION.search(bare))


def _tidy(sentence: str) -> str:
    """Take off the words that tie a sentence to its place in the conversation. None is added."""
    text = _LEAD_IN.sub("", sentence[1:-1] if sentence[0] + sentence[-1] == "()" else sentence)
    if order := _POLITE_ORDER.match(text):
        text = text[order.end() :].rstrip("? ")
    if note := cues.TAKE_NOTE.search(text):
        text = text[note.end() :]
    return _ASKING.sub("", text).strip(" ,;，；")


def _rules_in(text: str) -> list[str]:
    """Split two rules that share a sentence, so that a later statement can supersede one of them."""
    for joint in _AND.finditer(text):
        first, second = text[: joint.start()], text[joint.end() :]
        has_own_verb = _OPENS_A_RULE.match(second) or (
            _LITERAL.search(first) and _LITERAL.search(second) and is_order(second)
        )
        if has_own_verb and len(first.split()) > 2 and not _OPENS_A_CONDITION.search(first):
            return [first, *_rules_in(second)] if not _PRONOUN.search(second) else [text]
    return [text]


def _says_something(text: str) -> bool:
    return bool(content_terms(text)) and not cues.leans_on_last_sentence(text) and not _ONLY_POINTS.search(text)
