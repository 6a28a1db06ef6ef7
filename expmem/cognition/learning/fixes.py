"""Learns from an error and the command that cured it. A failure that an edit of the code cured teaches nothing."""

import re
from collections.abc import Iterator, Sequence

from expmem.model.patterns import lazy_pattern
from expmem.model.text import one_line, shorten, without_colour
from expmem.recall.work.repairs import Repair, steps_of, without_wrapper

_COMMAND_CHARS, _ERROR_CHARS = 160, 200
# Looking around fails all the time, and the next look is at something else.
_LOOKING = lazy_pattern(
    r"(?:ls|cat|head|tail|grep|rg|find|sed|awk|jq|wc|which|test|\[|diff|stat|cp|mv|rm|mkdir|for|if|while|curl|gh"
    r"|git (?:show|diff|log|grep|add|checkout|switch|branch|rebase|merge|stash)|\S+ -[ce]|\S+ - ?<<\S*)(?: |$)"
)
_IN_THE_CODE = lazy_pattern(
    r"--- FAIL|AssertionError|SyntaxError|\b\d+ (?:failed|failing)\b|\.\w{1,4}[:(]\d+[:,]\d+|user doesn't want"
    r"|tool_use_error"
    r"|\bcd:|[Ii]nterrupted|was rejected"
)
_SAYS_WHAT_IS_WRONG = lazy_pattern(
    r"error|err[_!]|fatal|not found|no such|cannot|can't|could not|couldn't|unable|denied|refused|missing|unknown"
    r"|invalid|unrecognized|unsupported|not (?:set|installed|running|recognized)|no module|required|needed|in use"
    r"|does not exist|failed",
    re.IGNORECASE,
)
_ONLY_SAYS_IT_FAILED = lazy_pattern(
    r"exit(?:ed with)? (?:code|status)|(?:task|command) failed|^make\S* \*\*\*|^\W*$", re.I
)
_PREPARES = lazy_pattern(
    r"\b(?:install|sync|ci|migrate|generate|codegen|up|start|login|init|setup|bootstrap|tidy|download|chmod|seed"
    r"|clean)\b"
)
_VARIABLE = lazy_pattern(r"(?<![\w-])[A-Z][A-Z0-9_]+=|\bsource \S+")
_ONLY_SHOWS_MORE = frozenset({"-v", "-vv", "-q", "-x", "-s", "--verbose", "--quiet", "--help", "-h", "--version"})


def could_be_cured(failure: str) -> bool:
    """Say whether it is worth reading the log for what came after this failure."""
    command, _, error = failure.partition("\n")
    steps = steps_of(command)
    is_work = bool(steps) and not any(_LOOKING.match(" ".join(step)) for step in steps)
    return is_work and not _IN_THE_CODE.search(error) and bool(_error_line(error))


def fixes_among(repairs: Sequence[Repair]) -> Iterator[tuple[Repair, str, str]]:
    """Yield each repair that teaches something, with the line of its error and the lesson's text."""
    for repair in repairs:
        command, _, output = repair.failure.text.partition("\n")
        command = without_wrapper(command)
        if could_be_cured(repair.failure.text) and (cure := _cure(command, repair)):
            error = _error_line(output)
            yield repair, error, f'`{shorten(command, _COMMAND_CHARS)}` failed with "{error}". {cure}'


def _cure(failed: str, repair: Repair) -> str:
    worked = repair.worked
    # A pipe or an `||` reports success whatever happened before it.
    if not worked or len(worked) > _COMMAND_CHARS or "|" in worked:
        return ""
    before, after = steps_of(failed), steps_of(worked)
    if set(_VARIABLE.findall(worked)) - set(_VARIABLE.findall(failed)) or _is_run_differently(before, after):
        return f"This worked: `{worked}`"
    steps = [step for step in repair.between if _prepares(step) and len(step) <= _COMMAND_CHARS]
    if before == after and 0 < len(steps) <= 2:
        return f"It worked after {' and '.join(f'`{step}`' for step in steps)}"
    return ""


def _prepares(command: str) -> bool:
    steps = [" ".join(step) for step in steps_of(command)]
    return any(_PREPARES.search(step) and not _LOOKING.match(step) for step in steps)


def _is_run_differently(before: list[list[str]], after: list[list[str]]) -> bool:
    """Say whether the same job was given to another program, with other flags, or after a step that prepares it."""
    old, new = before[-1], after[-1]
    if old == new:
        return any(_prepares(" ".join(step)) for step in after[:-1] if step not in before)
    if new[-len(old) :] == old or (old[0] != new[0] and old[1:] == new[1:]):
        return True
    changed = set(old).symmetric_difference(new) - _ONLY_SHOWS_MORE
    return bool(changed) and all(word.startswith("-") for word in changed)


def _error_line(output: str) -> str:
    lines = [one_line(line) for line in without_colour(output).splitlines() if not _ONLY_SAYS_IT_FAILED.search(line)]
    telling = [line for line in lines if _SAYS_WHAT_IS_WRONG.search(line)] or lines[-1:]
    # Python puts the cause last, and most other programs first.
    return shorten(telling[-1 if "Traceback" in output else 0], _ERROR_CHARS) if telling else ""
