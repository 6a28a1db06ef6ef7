"""Edits a JSON file that may have comments, one member at a time, so that the rest keeps its bytes."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from expmem.hosts.hooks.commented_json import without_comments
from expmem.hosts.setup import json_files
from expmem.hosts.setup.json_files import Json

_STRING_OR_TRAILING_COMMA = r'("(?:[^"\\\n]|\\.)*+")|,(?=\s*[\]}])'


class _Member(NamedTuple):
    key: Any  # a name, or a place in a list
    start: int
    value_start: int
    end: int


def parse(text: str, *, trailing_commas: bool = False) -> Json:
    """Read the file as its host does. Only some allow a comma after the last member."""
    try:
        return json_files.parse(_plain(text) if trailing_commas else without_comments(text))
    except ValueError as error:
        allowed = ", which has no comments or trailing commas" if trailing_commas else "comments or "
        raise ValueError(str(error).replace(allowed, "")) from None


def rewriting(change: Callable[[Json], None], *, trailing_commas: bool = False) -> Callable[[str], str]:
    """Turn a change to a document into a change to its text."""

    def rewrite(text: str) -> str:
        change(wanted := parse(text, trailing_commas=trailing_commas))
        if _plain(text) == text:
            return json_files.rewriting(change)(text)
        if wanted and not _plain(text).strip():
            text += "\n{}\n"
        while (present := json_files.parse(plain := _plain(text))) != wanted:
            text = _one_step(text, plain, _skip_space(plain, 0), present, wanted)
        return text

    return rewrite


def _plain(text: str) -> str:
    """Return plain JSON, in which everything is where it was."""
    return re.sub(_STRING_OR_TRAILING_COMMA, lambda found: found[1] or " ", without_comments(text))


def _comma_after(text: str, member: _Member) -> int | None:
    bare = without_comments(text)
    return at if bare[at := _skip_space(bare, member.end)] == "," else None


def _one_step(text: str, plain: str, start: int, old: Any, new: Any) -> str:
    """Mend the first difference in the value at `start`. `plain` is the text as plain JSON."""
    end = json.JSONDecoder().raw_decode(plain, start)[1]
    if type(old) is not type(new) or not isinstance(old, dict | list):
        return text[:start] + _written(new, plain, _indent_at(plain, start)) + text[end:]
    members = _members(plain, start)
    for key, member in {member.key: member for member in members}.items():  # of a repeated key, the last counts
        if key not in new if isinstance(old, dict) else len(old) > len(new) and old[key:][:1] != new[key:][:1]:
            return _removed(text, members, member)
        if old[key] != new[key]:
            return _one_step(text, plain, member.value_start, old[key], new[key])
    outer = _indent_at(plain, start)
    indent = outer + _indent_step(plain)
    key = len(old) if isinstance(old, list) else next(key for key in new if key not in old)
    added = ("" if isinstance(old, list) else f"{json.dumps(key)}: ") + _written(new[key], plain, indent)
    has_comma = bool(members and _comma_after(text, members[-1]))
    added += "," * has_comma
    last = len(text[: end - 1].rstrip())  # after any comment on the last member
    text = f"{text[:last]}\n{indent}{added}" + ("" if "\n" in text[last:end] else f"\n{outer}") + text[last:]
    return f"{text[: members[-1].end]},{text[members[-1].end :]}" if members and not has_comma else text


def _removed(text: str, members: list[_Member], member: _Member) -> str:
    """Take out a member with one comma, and its line if nothing else is on it."""
    if comma := _comma_after(text, member) or (len(members) > 1 and _comma_after(text, members[-2])):
        text = f"{text[:comma]}\0{text[comma + 1 :]}"  # no JSON has this character, and the offsets still hold
    before, after = text[: member.start].replace("\0", ""), text[member.end :].replace("\0", "")
    return (before.rstrip(" \t").removesuffix("\n") if after.startswith("\n") else before) + after


def _members(plain: str, start: int) -> list[_Member]:
    decoder, at = json.JSONDecoder(), _skip_space(plain, start + 1)
    members: list[_Member] = []
    while plain[at] not in "]}":
        key, value_start = len(members), at
        if plain[start] == "{":
            key, key_end = decoder.raw_decode(plain, at)
            value_start = _skip_space(plain, plain.index(":", key_end) + 1)
        members.append(_Member(key, at, value_start, decoder.raw_decode(plain, value_start)[1]))
        at = _skip_space(plain, members[-1].end)
        at = _skip_space(plain, at + 1) if plain[at] == "," else at
    return members


def _skip_space(plain: str, at: int) -> int:
    return len(plain) - len(plain[at:].lstrip())


def _indent_at(plain: str, at: int) -> str:
    line = plain[plain.rfind("\n", 0, at) + 1 : at]
    return line.removesuffix(line.lstrip())


def _indent_step(plain: str) -> str:
    found = re.search(r'^[ \t]+(?=")', plain, re.MULTILINE)
    return found[0] if found else "  "


def _written(value: Any, plain: str, indent: str) -> str:
    return json.dumps(value, indent=_indent_step(plain), ensure_ascii=False).replace("\n", f"\n{indent}")
