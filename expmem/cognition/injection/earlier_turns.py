"""Chooses what a prompt is told of earlier conversations, word for word.

In a project's history some turn resembles almost any prompt. So resemblance is not enough: the agent must have reason
to lack the knowledge, and the passage must state something. benchmarks/replay.py measures these rules.
"""

import re
from collections.abc import Iterable, Iterator, Set
from dataclasses import replace
from functools import cached_property
from itertools import takewhile

from expmem.cognition.injection import blocks, speech
from expmem.cognition.injection.outcomes import REPORT_CHARS, outcome
from expmem.cognition.injection.replies import without_code
from expmem.cognition.injection.subject import Subject, opening_of
from expmem.cognition.learning.pasted import own_lines
from expmem.cognition.learning.sentences import own_sentences
from expmem.model.search import Hit
from expmem.model.turn import Turn
from expmem.recall.lookup import Lookup

_READ_CHARS = 6_000  # of a longer turn, the search's excerpt is read
_QUESTION_CHARS = 300
_RECENT_TURNS = 20
_EXCHANGE_TURNS = 60
_SLASH_COMMAND = re.compile(r"\s*/[\w:-]+(?:\s|$)")

# Weights of telling words.
_ONE_WORD = 1.0
_LEAST_SHARED = 2.0  # between a passage and a prompt that is no question
_LEAST_NEW = 2.0  # that the passage adds to such a prompt
# Shares of a text's telling words.
_SAME = 0.8
_MOST = 0.6
_ALL = 0.9  # a common word may be missing


class EarlierTurns:
    """Judges the turns that a search found for one prompt."""

    def __init__(self, recall: Lookup, session_id: str, prompt: str, withheld: Set[str]) -> None:
        self._recall, self._session_id, self._prompt = recall, session_id, prompt.strip()[:_READ_CHARS]
        self._subject, self._withheld = Subject(self._prompt), withheld
        self.asks = len(self._prompt) <= _QUESTION_CHARS and speech.is_question(self._prompt)

    def has_subject(self) -> bool:
        """Say whether the prompt names anything. "Fix it" and "does that work?" do not, and "what is my name?" does."""
        return self._subject.weight >= _ONE_WORD or not speech.leans_on_a_pronoun(self._prompt)

    def takes_up_earlier_work(self) -> bool:
        """Say whether a conversation opens with "this branch", "the PR" or the like, which no search can resolve."""
        return speech.names_work_under_way(" ".join(own_lines(self._prompt))) and self._is_opening

    def are_wanted(self) -> bool:
        """Say whether any turn could qualify. If not, Recall need not be searched."""
        is_specific = self._subject.weight >= _LEAST_SHARED
        if self.asks and is_specific and not speech.follows_up(self._prompt):
            return True
        return (self.asks or is_specific) and (self.lacks_context or not self.is_on_work_in_hand)

    def worth_telling(self, hits: Iterable[Hit]) -> Iterator[Hit]:
        """Yield the turns that qualify, each with only the passage to give as its text."""
        given: list[Hit] = []
        for hit in hits:
            if not hit.turn or not (told := self._telling(hit, hit.turn)):
                continue
            if not any(told.id == other.id or told.text in other.text for other in given):
                given.append(told)
                yield told

    @cached_property
    def _recent(self) -> list[Turn]:
        numbers = sorted(self._recall.in_context(self._session_id))[-_RECENT_TURNS:]
        turns = self._recall.table.by_numbers(numbers).values()
        return [turn for turn in turns if turn.text.strip()[:_READ_CHARS] != self._prompt]

    @cached_property
    def _is_opening(self) -> bool:
        return all(turn.role == "user" for turn in self._recent)

    @cached_property
    def lacks_context(self) -> bool:
        """Whether the agent has not replied yet in this cycle, or the user points to the past."""
        return self._is_opening or speech.looks_back(" ".join(own_lines(self._prompt)))

    @cached_property
    def is_on_work_in_hand(self) -> bool:
        if speech.follows_up(self._prompt) if self.asks else speech.points_at_hand(self._prompt):
            return True
        return self._subject.share_in("\n".join(turn.text[:_READ_CHARS] for turn in self._recent)) >= _SAME

    def _telling(self, hit: Hit, turn: Turn) -> Hit | None:
        if turn.role == "user" and self._repeats(turn.text[:_READ_CHARS]):
            return self._outcome(hit, turn)
        if turn.role == "user" and _SLASH_COMMAND.match(turn.text):
            return None
        text = turn.text if len(turn.text) <= _READ_CHARS else hit.excerpt
        passage = self._answer_in(text, turn) if self.asks else self._background_in(text, turn)
        return replace(hit, text=passage, excerpt="") if passage else None

    def _answer_in(self, text: str, turn: Turn) -> str:
        """Return the passage that may answer the prompt's question, or ""."""
        if turn.role == "tool" and not speech.names_a_fault(self._prompt):
            return ""
        if turn.role == "assistant" and self.is_on_work_in_hand and not self.lacks_context:
            text = without_code(text)  # the agent has that code before it, and newer
        passage = self._subject.passage_of(text, turn.role).text
        if turn.role == "user" and self._subject.share_in(passage) < _ALL:  # then what they pasted does not count
            passage = self._subject.passage_of("\n".join(own_lines(turn.text)), turn.role).text
        least = 0 if self.lacks_context else _ALL if self.is_on_work_in_hand else _MOST
        is_close = self._subject.share_in(f"{turn.speaker or ''} {passage}") >= least
        return passage if is_close and Subject(passage).weight else ""

    def _background_in(self, text: str, turn: Turn) -> str:
        """Return the passage that adds to a prompt which is no question, or ""."""
        if turn.role == "tool" or not self.lacks_context:
            return ""
        passage = self._subject.passage_of(
            "\n".join(own_sentences(turn.text)) if turn.role == "user" else text, turn.role
        )
        if passage.weight < _LEAST_SHARED or not self._adds(passage.text):
            return ""
        if turn.role == "assistant" and not speech.gives_a_cause(passage.text) and not self._ends_exchange(turn):
            return ""
        if turn.role == "assistant" and len(turn.text) >= REPORT_CHARS:
            (exchange,) = self._recall.exchanges([turn])
            return outcome(exchange and exchange.asked, turn, self._withheld, passage.text)
        return passage.text

    def _ends_exchange(self, reply: Turn) -> bool:
        return all(turn.role == "user" for turn in self._recall.neighbours(reply, 0, 1)[1])

    def _adds(self, text: str) -> bool:
        said = Subject(text)
        return said.weight * (1 - said.share_in(self._prompt)) >= _LEAST_NEW

    def _repeats(self, earlier: str) -> bool:
        """Say whether the prompt asks what the earlier one did. A statement in a question's words is its answer."""
        if self.asks and not speech.is_question(earlier):
            return False
        least = _MOST if self.asks else _SAME
        return self._subject.share_in(earlier) >= least and Subject(earlier).share_in(self._prompt) >= least

    def _outcome(self, hit: Hit, request: Turn) -> Hit | None:
        """Return the last reply to the request, if it says more than "done"."""
        if speech.points_at_hand(" ".join(own_lines(request.text))):  # the same words, about another thing
            return None
        _, later = self._recall.neighbours(request, 0, _EXCHANGE_TURNS)
        exchange = list(takewhile(lambda turn: turn.role != "user", later))
        if not (replies := [turn for turn in exchange if turn.role == "assistant"]) or len(exchange) == _EXCHANGE_TURNS:
            return None
        text = opening_of(replies[-1].text[:_READ_CHARS], "assistant")
        if not (Subject(text).weight if self.asks else self._adds(text)):
            return None
        return replace(hit, id=replies[-1].id, turn=replies[-1], text=f"{blocks.OUTCOME} {text}", excerpt="")
