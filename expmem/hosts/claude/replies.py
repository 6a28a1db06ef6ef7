"""Finds what the user said inside the result of a Claude Code tool: an answer, or the reason for a refusal."""

import re
from collections.abc import Sequence

from expmem.model.patterns import lazy_pattern
from expmem.recall.log_file import Event
from expmem.recall.log_reader import mapping, string
from expmem.recall.questions import Answer, Question, split_answer

_REFUSED = (
    "The user doesn't want to proceed with this tool use.",
    "The user doesn't want to take this action right now.",
    "Permission for this tool use was denied. The tool use was rejected",  # to a subagent
    "The agent proposed a plan that was rejected by the user.",
    "[Request interrupted by user",
)
_REASON = lazy_pattern(r"[^\n]*[Tt]he user said:\n(.*)", re.DOTALL)
# What the host says in the user's name when they would rather talk about the questions, or skip them.
_DECLINED = ("The user wants to clarify these questions.", "The user has indicated they have provided enough answers")
_ANSWER_SO_FAR = lazy_pattern(r'^- "(.*)"\n +Answer: (.*)', re.MULTILINE)
_AFTER_REASON = lazy_pattern(r"\n\n(?:<system-reminder>|Note: The user's next message may contain a correction)")
_AFTER_ANSWERS = lazy_pattern(r"\. (?:You can now continue with|Read the answers carefully)")
_ANY_QUESTION = lazy_pattern(r'(?:: |, )"([^"]+)"=')
_NOTES = lazy_pattern(r" (?:user )?notes: ")


def is_refusal(error: str) -> bool:
    return error.startswith(_REFUSED)


def refusal_answers(error: str, questions: Sequence[Question]) -> list[Answer]:
    """Return what the user typed on refusing a call, or the answers that they gave before they broke off."""
    reason = _AFTER_REASON.split(match[1])[0].strip() if (match := _REASON.match(error)) else ""
    if not reason.startswith(_DECLINED):
        return [Answer("", (), reason)]
    return [split_answer(_question(questions, asked), answer) for asked, answer in _ANSWER_SO_FAR.findall(reason)]


def question_answers(result: Event, text: str, questions: Sequence[Question]) -> list[Answer]:
    """Return the answers to AskUserQuestion: from its `result`, or from the `text` where the log has no result."""
    if not (given := mapping(result.get("answers"))) and not result.get("response"):
        return _answers_in_text(text, questions)
    notes = {asked: string(mapping(about).get("notes")) for asked, about in mapping(result.get("annotations")).items()}
    answers = [
        split_answer(_question(questions, asked), _joined(given.get(asked)), notes.get(asked, ""))
        for asked in {**given, **notes}
    ]
    return [*answers, Answer("", (), string(result.get("response")))]


def _answers_in_text(text: str, questions: Sequence[Question]) -> list[Answer]:
    """Read `"question"="answer" notes: words, "question"=...`, in which nothing is escaped."""
    text = _AFTER_ANSWERS.split(text)[0]
    known = "|".join(re.escape(question.text) for question in questions)
    _, *parts = re.split(f'(?:: |, )"({known})"=', text) if known else _ANY_QUESTION.split(text)
    answers = []
    for asked, rest in zip(parts[::2], parts[1::2], strict=True):
        answer, *notes = _NOTES.split(rest, maxsplit=1)
        answer = answer.partition(" selected preview:")[0]
        answer = answer[1:].removesuffix('"') if answer.startswith('"') else ""
        answers.append(split_answer(_question(questions, asked), answer, "".join(notes)))
    return answers


def _question(questions: Sequence[Question], asked: str) -> Question:
    return next((question for question in questions if question.text == asked), Question("", asked))


def _joined(answer: object) -> str:
    text = ", ".join(map(string, answer)) if isinstance(answer, list) else string(answer)
    return "" if text == "(notes only)" else text
