"""Picks the parts of a prompt or of a tool's output that say what it is about."""

import re

from expmem.model.patterns import lazy_pattern
from expmem.model.text import without_colour
from expmem.retrieval.language.passages import byte_length, passages

_PART_BYTES = 300
_FENCED = lazy_pattern(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)", re.DOTALL | re.MULTILINE)
_CODE_LINE = lazy_pattern(
    r"^(?:\s{4}|\t|  \S|[$>@#/<{}]|(?:import|from|def|class|return|const|let|var|package|func|fn|use|SELECT|FROM) )"
    r"|[{}(\[;]$|^\S+ [-+:]?= |^[\w.]+\(.*\)$"
)
_ERROR_LINE = lazy_pattern(
    r"(?:error|exception|fatal|panic|err!)\b|\b(?:fail(?:ed|ure)|cannot|can't|could not|unable|denied|refused|no such"
    r"|not found|timed out|invalid|missing|(?-i:E[A-Z_]{4,}))\b|错误|失败|异常|无法|找不到",
    re.IGNORECASE,
)
_BOILERPLATE = lazy_pattern(
    r"^\W*(?:(?:error: )?exit(?:ed with)? code|traceback \(most|file \".*\", line|at \S|raise )", re.I
)


def of_prompt(prompt: str) -> list[str]:
    """Returns the start and the end of what the person wrote, and a pasted error. Pasted code is left out."""
    if byte_length(prompt) <= _PART_BYTES and "\n" not in prompt.strip():
        return [prompt]
    lines = [line.rstrip()[:2_000] for line in _FENCED.sub("", prompt).splitlines()]
    prose = [line for line in lines if line and not _CODE_LINE.search(line) and not _BOILERPLATE.match(line)]
    errors = [line for line in _error_lines(prompt) if ": " in line and not _CODE_LINE.search(line)]
    if not prose:
        return errors[-1:]
    # The first and the last line stand alone, since what lies between may be a paste that does not look like one.
    ends = [passages(prose[0], _PART_BYTES)[0], passages(prose[-1], _PART_BYTES)[-1]]
    others = [part for part in (*errors[-1:], *passages("\n".join(prose), _PART_BYTES, 2)) if part not in ends]
    return list(dict.fromkeys([*ends, *others[:1]]))


def of_error(output: str) -> list[str]:
    """Returns the first two and the last of the lines that name a fault, or else the last lines."""
    lines = _error_lines(output)
    return list(dict.fromkeys([*lines[:1], *lines[1:2], *lines[-1:]] or _lines(output)[-2:]))


def _error_lines(text: str) -> list[str]:
    return [line for line in _lines(text) if _ERROR_LINE.search(line)]


def _lines(text: str) -> list[str]:
    lines = (line.strip()[:_PART_BYTES] for line in without_colour(text).splitlines())
    return [line for line in lines if line and not _BOILERPLATE.match(line)]
