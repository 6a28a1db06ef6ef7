"""A command as a line of shell, for a host that takes no list of words. On Windows the shell is PowerShell."""

import re
import shlex
import sys


def shell_line(argv: list[str]) -> str:
    if sys.platform == "win32":
        # PowerShell only prints a quoted path unless it is called with `&`.
        return "& " + " ".join("'" + word.replace("'", "''") + "'" for word in argv)
    return shlex.join(argv)


def shell_words(line: str) -> list[str]:
    if sys.platform == "win32":
        return [word.replace("''", "'") for word in re.findall(r"'((?:[^']|'')*)'", line)]
    return shlex.split(line)
