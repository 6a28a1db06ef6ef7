"""Reduces a failed command's output to what stays the same when the error comes again in other work."""

import re
from itertools import islice
from typing import Literal, NamedTuple, get_args

from expmem.model.patterns import lazy_pattern
from expmem.model.text import without_colour

# A linter's "rule" and a tool's "message" hold for any work. A fault in the "code" is mostly the work in hand.
Kind = Literal["rule", "code", "message"]

_READ_CHARS = 4_000  # of each end
_LINE_CHARS = 400
_FEWEST_WORDS = 5  # of a message that says enough without the name beside it

# "[lint:go] " or "web:test: ", which a task runner puts before each line, or pytest's "E".
_RUNNERS_PREFIX = lazy_pattern(r"^(?:\[[\w:./@ -]+\] |[\w@/-]+:[\w-]+: |E {3})")
_PLACE = lazy_pattern(r"(?:\S+\.\w{1,5}[:(]|\s+(?=\d+:\d+\s))\d+(?P<column>[:,]\d+)?\)?:?\s(?:- )?")
_QUOTED_SOURCE = lazy_pattern(r"^(?:\t| {4})|[{;]$")
# How linters name a rule: MD040, "(errcheck)", "[no-untyped-def]", "Style/For:", or after two spaces at the end.
_RULE = lazy_pattern(
    r"\s[(\[](@?[a-z][a-z/_-]{3,40})[)\]]$"
    r"|^(?:(?:error|warning|[CEFW]):? )?(?:\[\w+\] )?([A-Z]{1,4}\d{3,4}\b|\w+/\w+(?=:))"
    r"|\s{2}(@?[a-z][a-z/-]*[a-z]-[a-z-]+)$"
)
# Clippy, Ruff, Biome and commitlint name it on a line that has no place before it.
_RULE_ALONE = lazy_pattern(r"\bclippy::(\w+)\)|^([A-Z]{1,4}\d{3,4}) |\slint/\w+/(\w+)|^✖.*\[([a-z-]+)\]$")
# These are compilers' codes, and say only that the code is not finished.
_COMPILER = lazy_pattern(r"typecheck|compile|syntax|(?:ts|cs)\d+|f82\d|arg-type|attr-defined|assignment|name-defined")
_FAULT = lazy_pattern(
    r"error|err[_!]|fatal|exception|\b(?:not found|no such|cannot|can't|could not|couldn't|unable|denied|refused"
    r"|missing|unknown|invalid|illegal|unrecognized|unsupported|unexpected|no module|did not|does not|is not"
    r"|not (?:set|installed|running)|already in use|timed out|rejected|requires|needed)\b|错误|无法|找不到",
    re.IGNORECASE,
)
_SAYS_NOTHING = lazy_pattern(
    r"exit(?:ed with)? (?:code|status)|(?:task|command|script|build|tests?) failed|^make\S* \*\*\*|^traceback|^file \""
    r"|^(?:at|raise|return|hint:|usage:|warning:?|ok|pass|\$|>|#) |^\W*(?:fail|run|pass|skip)"
    r"|\b\d+ (?:failed|errors?|problems?)\b|due to (?:an|previous) error|for more information|compile error"
    r"|recursive_run|reverting to"
    # What is missing is another file each time.
    r"|no such file|no matches found"
    r"|tool_use_error|permission to use|user doesn't want|interrupted",
    re.IGNORECASE,
)
_IN_THE_CODE = lazy_pattern(
    r"\b(?:Assertion|Type|Name|Attribute|Key|Index|Value|Reference|Syntax|Indentation|Range)Error\b|^error\[E\d"
    r"|\bassert|\bexpect|^panic|panicked"
)
_PASSING = lazy_pattern(
    r"\S*[/\\]\S*|\b[\w-]+\.[a-z]\w{0,4}\b|\b(?=[\w-]*\d)[0-9a-f-]{7,}\b|(?<![a-z_])\d[\w.:]*", re.IGNORECASE
)
_CLAUSE_END = lazy_pattern(r":\s|[.;]\s|[\"'][:,][\"']|\"\}|\s\(")
_WORD = lazy_pattern(r"-{0,2}\w[\w-]*")
_PREFIXES = frozenset({"error", "fatal", "err", "eval", "zsh", "bash", "sh", "line", "npm"})


class Signature(NamedTuple):
    kind: Kind
    text: str


def signatures_of(output: str) -> list[Signature]:
    """Return what is wrong, without paths, numbers and times. All are of one kind, and a red test has none."""
    text = output if len(output) <= 2 * _READ_CHARS else f"{output[:_READ_CHARS]}\n{output[-_READ_CHARS:]}"
    lines = (_RUNNERS_PREFIX.sub("", line[:_LINE_CHARS]).rstrip() for line in without_colour(text).splitlines())
    found = list(dict.fromkeys(signature for line in lines for signature in _in_line(line)))
    # The messages beside a linter's or a compiler's complaints only say that it has complained.
    kinds = (kind for kind in get_args(Kind) if any(signature.kind == kind for signature in found))
    return [signature for kind in islice(kinds, 1) for signature in found if signature.kind == kind]


def _in_line(line: str) -> list[Signature]:
    place = _PLACE.match(line)
    message = line[place.end() :].strip() if place else line
    named = (*_RULE_ALONE.finditer(line), *(_RULE.finditer(message) if place else ()))
    names = [name.lower() for found in named for name in found.groups() if name]
    if names and not any(map(_COMPILER.fullmatch, names)):
        return [Signature("rule", name) for name in names]
    if place or names:
        # Without a column, it is a line of a test's log or of a traceback.
        return [Signature("code", " ".join(words_of(message)))] if names or (place and place["column"]) else []
    if _QUOTED_SOURCE.search(line) or not _FAULT.search(line) or _SAYS_NOTHING.search(line := line.strip()):
        return []
    if _IN_THE_CODE.search(line):
        return [Signature("code", " ".join(words_of(line)))]
    return [Signature("message", text)] if (text := _gist(line)) else []


def _gist(line: str) -> str:
    """Return the clause that names the fault. A short one, such as "command not found", needs the name beside it."""
    clauses = [words for clause in _CLAUSE_END.split(line) if not _PREFIXES.issuperset(words := words_of(clause))]
    faults = [clause for clause in clauses if _FAULT.search(" ".join(clause))]
    if len(longest := max(faults or clauses, key=len, default=[])) >= _FEWEST_WORDS:
        return " ".join(longest)
    words = [word for clause in clauses for word in clause]
    # Shells put the name before the complaint or after it.
    return " ".join(sorted(words)) if len(words) > 2 else ""


def words_of(text: str) -> list[str]:
    return _WORD.findall(_PASSING.sub(" ", text).lower())
