"""Tells from its output that a command failed, where its exit code does not. Hooks load this after tool calls."""

import re

_TAIL_CHARS = 4_000
_FAILURE = (
    r"(?m)^(?:\S+:? ){0,2}(?:fatal|error|Error|ERROR|ERR!|FAILED|FAIL|panic|Traceback|\w+(?:Error|Exception))"
    r"(?:[:\[ \t]|$)"
    r"|: (?:command not found(?:: \S+)?|not found|No such file or directory|Permission denied)$"
    r"|^E {3}\w|^make\S* \*\*\* |\b[1-9]\d* (?:failed|errors?)\b"
)
_SIGNS = ("err", "fail", "fatal", "panic", "traceback", "exception", "not found", "no such", "denied", "\ne   ", "***")
# The step whose exit code is lost: the one before a pipe, an `|| true` or a `; echo`.
_HIDDEN_STEP = r"(?:^|[;\n]|&&)\s*(?:\w+=\S*\s+)*((?:[^|;&\n]|>&|&>)+?)(?:\|(?!\|)|\|\|\s*(?:true|:|echo)|;\s*echo)"
# What these print is another's text, in which an error is only quoted.
_SHOWS_TEXT = (
    r"(?:ls|cat|head|tail|grep|rg|find|sed|awk|jq|echo|printf|diff|curl|ps|ssh|journalctl|for|do|done|if|then"
    r"|git|gh)\b|.*\blogs?\b"
)


def looks_failed(output: str) -> bool:
    return bool(re.search(_FAILURE, output[-_TAIL_CHARS:]))


def hides_an_error(command: str, output: str) -> bool:
    """Say whether a command that reported success has failed, as `pytest | tail` can."""
    # Most calls end here, before any pattern is compiled.
    tail = output[-_TAIL_CHARS:].lower()
    if not ("|" in command or "echo" in command) or not any(word in tail for word in _SIGNS):
        return False
    bare = re.sub(r"\"[^\"]*\"|'[^']*'", "''", command.partition("<<")[0][:_TAIL_CHARS])
    steps = re.findall(_HIDDEN_STEP, re.sub(r"^\S*\b(?:ba|z|da)?sh -l?c ", "", bare))
    return any(not re.match(_SHOWS_TEXT, step) for step in steps) and looks_failed(output)
