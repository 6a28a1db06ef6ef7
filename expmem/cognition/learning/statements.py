"""Picks out of a prompt the statements that may last, each as one line that can be read alone."""

import re
from typing import NamedTuple

from expmem.cognition.learning import cues
from expmem.cognition.learning.classifier import classify
from expmem.cognition.learning.forms import forms_of, is_outright
from expmem.cognition.learning.sentences import own_sentences
from expmem.model.record import LessonType
from expmem.model.redaction import MARK
from expmem.retrieval.embedding.embedder import Embedder
from expmem.retrieval.language.tokens import content_terms

_SURE, _WORTH_ASKING = 0.7, 0.5
_MOST_SENTENCES = 30

_QUESTION = re.compile(
    r"[?？]\W*$|[吗呢么]\W*$|是不是|要不要|为什么|^(?:why|what|how(?! many times)|where|which|should|is|are|does|did)\b"
    r"|^(?:do|can|could|would) (?:we|you|i)\b",
    re.IGNORECASE,
)
_POLITE_ORDER = re.compile(r"^(?:can|could|would) you (?:please )?", re.IGNORECASE)
_LEAD_IN = re.compile(
    r"^(?:(?:no|nope|yes|yeah|ok|okay|oh|ugh|hm+|well|good|great|thanks|now|first(?:ly)?|second(?:ly)?|third|finally"
    r"|lastly|additionally|actually|again|by the way|(?:one more|another) thing|wait)\s*[,:!.–—-]+\s*"
    r"|(?:and|but|so|also|btw|please)\b,?\s+|(?:不对|不是|不|另外|还有|对了|好的?)[，,！]\s*)+",
    re.IGNORECASE,
)
_ASKING = re.compile(r"\bI(?: want| need|'d like| would like) you to ")
_AND = re.compile(r",? and,? (?:also )?|; ")
_OPENS_A_RULE = re.compile(r"(?:always|never) ", re.IGNORECASE)
_OPENS_A_CONDITION = re.compile(
    r"\b(?:when|whenever|if|before|after)\b|^(?:for|in|on) (?!(?:the )?future)", re.IGNORECASE
)
_LITERAL = re.compile(r"(?<!\w)(['\"`])\S+\1")
_PRONOUN = cues.any_of("it|them|they|their|its|that|those")


class Statement(NamedTuple):
    text: str
    type: LessonType
    certainty: float  # that it is meant to last

    @property
    def lasts(self) -> bool:
        return self.certainty >= _SURE

    @property
    def may_last(self) -> bool:
        return self.certainty >= _WORTH_ASKING


def statements_in(prompt: str, embedder: Embedder | None) -> list[Statement]:
    """Return the user's sentences that state or ask for a way of working, lasting or not."""
    found = []
    for sentence in filter(_could_last, own_sentences(prompt)[:_MOST_SENTENCES]):
        forms = forms_of(sentence)
        odds = classify(sentence, embedder if forms else None)
        if 1 - odds.other < _WORTH_ASKING:
            continue
        # Where the form says that it lasts, the classifier only has to say that it is about the agent's work.
        certainty = 1 - odds.other if any(map(is_outright, forms)) else odds.lasting if forms else 0
        type_: LessonType = "how" if odds.how > odds.rule + odds.request else "rule"
        found += [Statement(part, type_, certainty) for part in _rules_in(_tidy(sentence)) if _says_something(part)]
    return found


def _could_last(sentence: str) -> bool:
    if cues.PASSING.search(sentence) or cues.HEDGE.search(sentence) or cues.is_reported(sentence):
        return False
    if sentence.endswith((":", "：")) or MARK in sentence:
        return False
    bare = _LEAD_IN.sub("", sentence)
    if order := _POLITE_ORDER.match(bare):
        return bool(cues.LASTING.search(bare) or re.match(r"(?:always|never|stop) ", bare[order.end() :]))
    return not _QUESTION.search(bare)


def _tidy(sentence: str) -> str:
    """Take off the words that tie a sentence to its place in the conversation. None is added."""
    text = _LEAD_IN.sub("", sentence[1:-1] if sentence[0] + sentence[-1] == "()" else sentence)
    if order := _POLITE_ORDER.match(text):
        text = text[order.end() :].rstrip("? ")
    return _ASKING.sub("", text).strip(" ,;，；")


def _rules_in(text: str) -> list[str]:
    """Split two rules that share a sentence, so that a later statement can supersede one of them."""
    for joint in _AND.finditer(text):
        first, second = text[: joint.start()], text[joint.end() :]
        has_own_verb = _OPENS_A_RULE.match(second) or (_LITERAL.search(first) and _LITERAL.search(second, 12))
        if has_own_verb and len(first.split()) > 3 and not _OPENS_A_CONDITION.search(first):
            return [first, *_rules_in(second)] if not _PRONOUN.search(second) else [text]
    return [text]


def _says_something(text: str) -> bool:
    return bool(content_terms(text)) and not cues.leans_on_last_sentence(text)
