"""Says whether a file lies in a folder or fits a glob. Standard library only."""

import re

_WILDCARDS = "*?[{"
_TOKEN = r"\*\*/|\*\*|[*?]|\[[!^]?[\w.-]+\]|\{[^{}]*,[^{}]*\}|."
_AS_REGEX = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def is_pattern(path: str) -> bool:
    """Say whether the path is written as a folder or a glob."""
    return path.endswith("/") or any(sign in path for sign in _WILDCARDS)


def covers(pattern: str, path: str) -> bool:
    """Say whether the pattern names the file, or a folder that holds it.

    As in .gitignore, `*` stays within a name, `**` crosses folders, and a glob without a slash holds at any depth.
    """
    pattern = pattern.removeprefix("./").rstrip("/")
    if path == pattern or path.startswith(f"{pattern}/"):
        return True
    if not is_pattern(pattern):
        return False
    # Compiling every rule's glob would take longer than the rest of a hook.
    plain = re.split(r"\*+/?|\?|\[.*\]|\{.*\}", pattern)
    if not all(part in path for part in plain):
        return False
    try:
        return bool(re.fullmatch(f"{'' if '/' in pattern else '(?:.*/)?'}{_regex(pattern)}(?:/.*)?", path))
    except re.error:  # such as [z-a]
        return False


def _regex(glob: str) -> str:
    parts = []
    for token in re.findall(_TOKEN, re.sub(r"\*{3,}", "**", glob)):
        if token in _AS_REGEX or len(token) == 1:
            parts.append(_AS_REGEX.get(token) or re.escape(token))
        elif token[0] == "[":
            parts.append(token.replace("[!", "[^"))
        else:
            parts.append(f"(?:{'|'.join(map(_regex, token[1:-1].split(',')))})")
    return "".join(parts)
