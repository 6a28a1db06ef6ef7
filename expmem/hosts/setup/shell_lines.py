"""A command as a line of shell, for a host that takes no list of words. On Windows the shell is PowerShell."""

import re
import shlex
import sys

_QUOTE = "['‘’‚‛]"  # PowerShell ends a string at a typographic one too


def shell_line(argv: list[str]) -> str:
    return powershell_line(argv) if sys.platform == "win32" else shlex.join(argv)


def powershell_line(argv: list[str]) -> str:
    # PowerShell only prints a quoted path unless it is called with `&`.
    return "& " + " ".join("'" + re.sub(_QUOTE, r"\g<0>\g<0>", word) + "'" for word in argv)


def shell_words(line: str) -> list[str]:
    if sys.platform == "win32":
        return [re.sub(rf"({_QUOTE})\1", r"\1", word) for word in re.findall(r"'((?:[^']|'')*)'", line)]
    return shlex.split(line)
