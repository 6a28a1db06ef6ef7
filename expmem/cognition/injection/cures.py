"""Finds what was done when the same error came before: what the agent concluded, and the command that then worked."""

import re
from collections.abc import Iterator, Sequence, Set
from itertools import islice, takewhile
from typing import NamedTuple

from expmem.cognition.injection import speech
from expmem.cognition.injection.signatures import Signature, signatures_of, words_of
from expmem.cognition.injection.subject import Subject, sentences_of
from expmem.cognition.learning.cues import any_of
from expmem.model.patterns import lazy_pattern
from expmem.model.record import Record
from expmem.model.text import one_line, shorten
from expmem.model.turn import Turn
from expmem.recall.recall import LibraryRecall
from expmem.recall.work.repairs import steps_of, without_wrapper

_MOST_SIGNATURES = 4
_MOST_LOOKED_AT = 60  # earlier failures that hold a word of one signature
_MOST_CONVERSATIONS = 8  # whose cures are compared
_MOST_LOGS = 2  # that are read for the command that worked
_TURNS_AFTER = 12
_REPLIES_AFTER = 3
# A longer or later reply reports on the whole task.
_REACTION_CHARS, _REACTION_SECONDS = 600, 90
_LEAST_WEIGHT = 2.5  # of telling words, which "Let me remove it" lacks
_LEAST_SHARE = 0.3  # of a reply's telling words that are in the error
_SAID_CHARS, _COMMAND_CHARS = 320, 200
_FEWEST_SAME_FAULTS = 2

_REMEDY = any_of(
    r"add(?:ed|ing)?|us(?:e|es|ed|ing)|wrap\w*|remov\w+|replac\w+|renam\w+|extract\w*|refactor\w*|split\w*|switch\w*"
    r"|chang\w+|install\w*|instead|requires?|must|needs?(?! to (?:check|look|see|read|fix|find))|missing|because"
    r"|(?:is|are) (?:being|only)|isn['’]t|not (?:available|installed|supported|running)|correct",
    "改[为用成]|换[成用]|加上|添加|安装|删除|需要|必须|因为",
)
_SPEAKS_OF_A_FAULT = any_of(r"\w*lint\w*|warnings?|the (?:issue|problem|error)|fail\w+|complain\w*", "报错|错误|问题")
_ONLY_LOOKS = lazy_pattern(
    r"\b(?:check|look|read|see|find|search|examine|investigate|understand)\b|看看|检查|查看", re.I
)


class Recurrence(NamedTuple):
    signature: Signature
    failures: list[Turn]  # the last of each earlier conversation, newest first


class Cure(NamedTuple):
    failure: Turn
    said: list[tuple[Turn, str]]  # sentences of the replies that followed
    worked: str

    def text(self, signature: Signature) -> str:
        said = shorten(one_line(" ".join(sentence for _, sentence in self.said)), _SAID_CHARS)
        worked = self.worked and f"This then worked: {shorten(self.worked, _COMMAND_CHARS)}"
        return " ".join(filter(None, (f"({signature.text})" if signature.kind == "rule" else "", said, worked)))


def recurrences(
    recall: LibraryRecall, keys: Sequence[str], session_id: str, commands: Sequence[str], error: str
) -> Iterator[Recurrence]:
    """Yield each signature of the error that the workspace has seen before, outside the agent's context."""
    signatures = signatures_of(error)
    in_context = set(recall.in_context(session_id)) if signatures else set()
    for signature in signatures[:1] if _is_in_the_code(signatures) else signatures[:_MOST_SIGNATURES]:
        word = max(re.findall(r"\w+", signature.text), key=len, default="")
        last: dict[str, Turn] = {}
        for turn in islice(recall.table.holding_word(word, "tool", keys), _MOST_LOOKED_AT if word else 0):
            if turn.session_id in last or signature not in (earlier := _signatures(turn)):
                continue
            if recall.table.rows_by_id([turn.id])[turn.id]["n"] in in_context:
                continue
            # The same faults from the same command on another day are no longer the work in hand.
            if signature.kind != "code" or (
                len(set(signatures).intersection(earlier)) >= _FEWEST_SAME_FAULTS
                and any(_target(turn.text.partition("\n")[0]) == _target(now) for now in commands)
            ):
                last[turn.session_id] = turn
        yield Recurrence(signature, list(last.values()))


def _is_in_the_code(signatures: Sequence[Signature]) -> bool:
    return bool(signatures) and signatures[0].kind == "code"


def is_about(recall: LibraryRecall, record: Record, signature: Signature) -> bool:
    """Say whether a record was learned from this error, or is a fix that names it."""
    if record.kind == "experience" and set(signature.text.split()) <= set(words_of(record.content)):
        return True
    cited = (recall.get(item.turn_id) for item in record.evidence if item.turn_id and item.found_in == "tool")
    return record.lesson in ("fix", "how") and any(turn and signature in _signatures(turn) for turn in cited)


def best_cure(recall: LibraryRecall, recurrence: Recurrence, withheld: Set[str]) -> Cure | None:
    """Return the most telling cure. Of each conversation only the last failure counts: what came before it failed."""
    signature, cures = recurrence.signature, []
    for place, failure in enumerate(recurrence.failures[:_MOST_CONVERSATIONS]):
        # A linter's complaint is cured by an edit, and the same command then passes.
        worked = _worked(recall, failure) if signature.kind != "rule" and place < _MOST_LOGS else ""
        cures.append(Cure(failure, _said_after(recall, failure, signature), worked))
    cures = [cure for cure in cures if withheld.isdisjoint([cure.failure.id, *(turn.id for turn, _ in cure.said)])]
    return max((cure for cure in cures if cure.said or cure.worked), key=_worth, default=None)


def _worth(cure: Cure) -> int:
    said = shorten(" ".join(sentence for _, sentence in cure.said), _SAID_CHARS)
    return 3 * bool(cure.worked) + 2 * ("`" in said) + min(len(cure.said), 2)


def _worked(recall: LibraryRecall, failure: Turn) -> str:
    repair = next((one for one in recall.repairs(failure.session_id) if one.failure.id == failure.id), None)
    failed = without_wrapper(failure.text.partition("\n")[0])
    return repair.worked if repair and repair.worked[: _COMMAND_CHARS // 2] != failed[: _COMMAND_CHARS // 2] else ""


def _said_after(recall: LibraryRecall, failure: Turn, signature: Signature) -> list[tuple[Turn, str]]:
    """Return the sentences that state a cause or a remedy: in the agent's reaction, or later if they name the rule."""
    later = list(takewhile(lambda turn: turn.role != "user", recall.neighbours(failure, 0, _TURNS_AFTER)[1]))
    reaction = _reaction(failure, signature, later)
    said = [
        (reply, sentence)
        for reply in later
        for sentence in (sentences_of(reply.text) if reply.role == "assistant" else ())
        if (reply is reaction or (signature.kind == "rule" and signature.text in sentence.lower()))
        and _states_a_remedy(sentence)
    ]
    return said if Subject(" ".join(sentence for _, sentence in said)).weight >= _LEAST_WEIGHT else []


def _reaction(failure: Turn, signature: Signature, later: Sequence[Turn]) -> Turn | None:
    """Return the reply that answers this very error. An agent often mends it without a word, and then goes on."""
    # A rule may have a number as well as a name.
    is_alone = sum(not one.text[-1:].isdigit() for one in _signatures(failure)) <= 1
    for reply in takewhile(lambda turn: turn.role == "assistant", later[:_REPLIES_AFTER]):
        if len(reply.text) > _REACTION_CHARS or (reply.at - failure.at).total_seconds() > _REACTION_SECONDS:
            return None
        is_about_it = signature.text in reply.text.lower() or (
            (is_alone or signature.kind != "rule")
            and reply is not later[-1]
            and (_SPEAKS_OF_A_FAULT.search(reply.text) or Subject(reply.text).share_in(failure.text) >= _LEAST_SHARE)
        )
        if is_about_it and any(map(_states_a_remedy, sentences_of(reply.text))):
            return reply
    return None


def _states_a_remedy(sentence: str) -> bool:
    only_looks = speech.is_narration(sentence) and _ONLY_LOOKS.search(sentence)
    return bool(_REMEDY.search(sentence) or speech.gives_a_cause(sentence)) and not only_looks


def _signatures(failure: Turn) -> list[Signature]:
    return signatures_of(failure.text.partition("\n")[2])


def _target(command: str) -> list[str]:
    """Return the program and the last argument of the last step, since flags are spelled in several ways."""
    return [*steps[-1][:2], steps[-1][-1]] if (steps := steps_of(command)) else []
