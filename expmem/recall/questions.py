"""An agent's questions to its user. A question and its options are the model's words, and only the rest the user's."""

from collections.abc import Sequence
from typing import NamedTuple

from expmem.model.redaction import redact


class Question(NamedTuple):
    key: str  # how the host's answer names it
    text: str
    options: Sequence[str] = ()
    takes_several: bool = False


class Answer(NamedTuple):
    question: str
    chosen: Sequence[str]  # labels of options
    typed: str

    @property
    def models_words(self) -> str:
        """The question, with the options that the user picked."""
        return f"{self.question}\nThe user chose: {', '.join(self.chosen)}".strip() if self.chosen else self.question


def split_answer(question: Question, answer: str, note: str = "") -> Answer:
    """Tell picked options from typed words in an answer that is one text. Several parts are joined by commas."""
    rest, chosen = redact(answer)[0].strip(), []
    note = "" if note.strip() == answer.strip() else note  # a typed answer can be repeated as its own note
    labels = sorted(filter(None, map(str.strip, question.options)), key=len, reverse=True)
    if not question.takes_several:
        labels = [label for label in labels if label == rest]
    while label := next((label for label in labels if f"{rest}, ".startswith(f"{label}, ")), None):
        chosen.append(label)
        labels.remove(label)
        rest = rest[len(label) + 2 :]
    return Answer(question.text, chosen, rest if note.strip() == rest else f"{rest}\n{note}".strip())
