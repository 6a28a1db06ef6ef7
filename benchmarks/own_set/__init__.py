"""The project's own small set: records with prompts that need them, and prompts that need nothing."""

from pathlib import Path
from typing import NamedTuple

from corpora import Corpus, Text


class Case(NamedTuple):
    text: str
    prompts: list[str]
    errors: list[str]  # what a failing tool call prints


def cases() -> list[Case]:
    found = []
    for text, *lines in map(str.splitlines, _read("memories").strip().split("\n\n")):
        prompts = [line[2:] for line in lines if line.startswith(">")]
        found.append(Case(text, prompts, [_unescaped(line[2:]) for line in lines if line.startswith("!")]))
    return found


def corpus() -> Corpus:
    asked = [(prompt, {position}) for position, case in enumerate(cases()) for prompt in case.prompts]
    texts = [Text(case.text, "2026-01-01") for case in cases()]
    return Corpus("own", texts, [prompt for prompt, _ in asked], [answers for _, answers in asked])


def unrelated() -> dict[str, list[str]]:
    """Prompts by kind."""
    kinds: dict[str, list[str]] = {}
    for line in _read("unrelated").splitlines():
        if line.startswith("["):
            prompts = kinds[line.strip("[]")] = []
        else:
            prompts.append(line)
    kinds["pasted code"] = [
        prompt for questions, code in _pastes() for question in questions for prompt in _around(question, code)
    ]
    return kinds


def unrelated_errors() -> list[str]:
    return list(map(_unescaped, _read("errors").splitlines()))


def with_code(prompt: str, variant: int) -> str:
    """The prompt beside a paste that has nothing to do with it."""
    pastes = _pastes()
    return _around(prompt, pastes[variant % len(pastes)][1])[variant // len(pastes) % 3]


def _around(question: str, code: str) -> list[str]:
    return [f"{question}\n\n```\n{code * 4}```", f"{code * 2}\n{question}", f"{question}\n{code}"]


def _pastes() -> list[tuple[list[str], str]]:
    parts = (part.split("\n", 1) for part in _read("pasted").split("---\n"))
    return [(questions.split("|"), code) for questions, code in parts]


def _read(name: str) -> str:
    lines = Path(__file__).with_name(f"{name}.txt").read_text("utf-8").splitlines(keepends=True)
    return "".join(line for line in lines if not line.startswith("# "))


def _unescaped(line: str) -> str:
    return line.replace("\\n", "\n").replace("\\t", "\t")
