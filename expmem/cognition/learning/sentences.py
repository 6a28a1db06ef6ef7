"""Splits what the user typed into sentences that can be read alone."""

import re
from collections.abc import Iterator

from expmem.cognition.learning import cues, pasted
from expmem.model.patterns import lazy_pattern

_LONGEST = 320

_EXCEPTION = cues.any_of("unless|except|but only|only if", "除非|除了")
_SENTENCE_END = lazy_pattern(
    r"(?<=[^\s.][.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\betc\.)\s+|(?<=[。！？])|\.{3}\s+"
)
# What comes after this is the next request, run on without a full stop.
_RUN_ON = lazy_pattern(
    r"(?:[,;]|\s[-–—]+)\s*(?:so |and |but |also )?(?=(?:can|could|would) (?:you|we)\b|(?:let'?s|now) (?!always|never))"
    r"|\s(?:so|and) (?=let'?s |can (?:you|we) )"
    rf"|(?:[,;]\s*(?:and |but |so )?|\s(?:and|but)\s)(?=(?:also,? )?(?:{cues.FROM_NOW_ON}),? \w+ \w)"
    r"|[，；](?:另外|还有|对了)，?|，(?=现在|先帮我|帮我)",
    re.IGNORECASE,
)


def own_sentences(prompt: str) -> list[str]:
    """Return the sentences in order. One that cannot stand alone, as "Never do that", stays with the one before."""
    sentences: list[str] = []
    for line in pasted.own_lines(prompt):
        for sentence in _sentences_of(line):
            if pasted.introduces_pasted_text(sentence):
                return _readable(sentences)
            if sentences and (_EXCEPTION.match(sentence) or cues.leans_on_last_sentence(sentence)):
                sentences[-1] += f" {sentence}"
            else:
                sentences.append(sentence)
    return _readable(sentences)


def _readable(sentences: list[str]) -> list[str]:
    return [sentence for sentence in sentences if len(sentence) <= _LONGEST]


def _sentences_of(line: str) -> Iterator[str]:
    for sentence in _SENTENCE_END.split(" ".join(line.split())):
        yield from filter(None, (part.strip() for part in _RUN_ON.split(sentence)))
