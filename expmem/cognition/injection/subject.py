"""What a prompt is about, and the passage of a turn that says most on that."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from expmem.cognition.injection import speech
from expmem.model.turn import Role
from expmem.retrieval.language.term_weights import topic_words
from expmem.retrieval.language.tokens import code_of, codes

_PASSAGE_CHARS = 600
_WHOLE_CHARS = 300
_MARKUP = re.compile(r"```\w*|[\W_]*")
_SENTENCE = re.compile(r"\S.{0,300}?(?:(?<!\s\d)[.!?](?=\s)|[。！？]|$)|\S.{0,300}(?=\s)|\S.{0,300}", re.MULTILINE)


class Passage(NamedTuple):
    text: str
    weight: float  # of the subject's words that it holds


class Subject:
    """The telling words of a text. A word weighs 1, and one that any conversation has weighs less."""

    def __init__(self, text: str) -> None:
        self._words = [(weight, set(map(code_of, matching))) for weight, matching in topic_words(text)]
        self.weight = sum(weight for weight, _ in self._words)

    def share_in(self, text: str) -> float:
        return self._weight_in(_terms(text)) / (self.weight or 1)

    def passage_of(self, text: str, role: Role) -> Passage:
        """Return the run of statements that holds most of the words. It is empty if the text states nothing."""
        statements = [(sentence, _terms(sentence)) for sentence in _statements(text, role)]
        if len(whole := "".join(sentence for sentence, _ in statements)) <= _WHOLE_CHARS:
            return Passage(whole.strip(), self._weight_in(_terms(whole)))
        best, best_rank = Passage("", 0), -1.0
        for start, (_, opening) in enumerate(statements):
            if not (first := self._weight_in(opening)) and start:
                continue
            run, held = "", set[int]()
            for sentence, terms in statements[start:]:
                if len(run) + len(sentence) > _PASSAGE_CHARS:
                    break
                run += sentence
                held |= terms
            # The first sentence counts twice, since the passage may be cut to fit.
            if (weight := self._weight_in(held)) + first > best_rank:
                best, best_rank = Passage(run.strip(), weight), weight + first
        return best

    def _weight_in(self, terms: set[int]) -> float:
        return sum(weight for weight, matching in self._words if not matching.isdisjoint(terms))


def opening_of(text: str, role: Role) -> str:
    """Return the first statements of a text, as many as a passage holds."""
    return Subject("").passage_of(text, role).text


def sentences_of(text: str) -> list[str]:
    return [sentence for found in _SENTENCE.findall(text) if not _MARKUP.fullmatch(sentence := found.rstrip())]


def _statements(text: str, role: Role) -> Iterator[str]:
    """Yield the sentences that state something, each with the space or line break after it."""
    says_nothing = speech.is_bare_request if role == "user" else speech.is_narration
    for found in _SENTENCE.finditer(text):
        sentence = found[0].rstrip()
        if _MARKUP.fullmatch(sentence):
            continue
        if not (speech.ends_in_question_mark(sentence) or says_nothing(sentence)):
            after = text[found.end() : found.end() + 1]
            yield sentence + (after if after.isspace() else "")


def _terms(text: str) -> set[int]:
    return set(memoryview(codes(text)).cast("I"))
