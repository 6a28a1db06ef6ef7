"""Edits a JSON file that may have comments, one member at a time, so that the rest keeps its bytes."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from expmem.hosts.hooks.commented_json import without_comments
from expmem.hosts.setup import json_files
from expmem.hosts.setup.json_files import Json


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


def parse(text: str) -> Json:
    try:
        return json_files.parse(without_comments(text))
    except ValueError as error:
        raise ValueError(str(error).replace("comments or ", "")) from None


def rewriting(change: Callable[[Json], None]) -> Callable[[str], str]:
    """Turn a change to a document into a change to its text."""

    def rewrite(text: str) -> str:
        change(wanted := parse(text))
        if without_comments(text) == text:
            return json_files.rewriting(change)(text)
        if wanted and not without_comments(text).strip():
            text += "\n{}\n"
        while (present := parse(text)) != wanted:
            plain = without_comments(text)
            text = _one_step(text, plain, _skip_space(plain, 0), present, wanted)
        return text

    return rewrite


def _one_step(text: str, plain: str, start: int, old: Any, new: Any) -> str:
    """Mend the first difference in the value at `start`. `plain` is the text without its comments."""
    end = json.JSONDecoder().raw_decode(plain, start)[1]
    if type(old) is not type(new) or not isinstance(old, dict | list):
        return text[:start] + _written(new, plain, _indent_at(plain, start)) + text[end:]
    members = _members(plain, start)
    for key, member in {member.key: member for member in members}.items():  # of a repeated key, the last counts
        if key not in new if isinstance(old, dict) else len(old) > len(new) and old[key:][:1] != new[key:][:1]:
            return _removed(text, plain, members, member)
        if old[key] != new[key]:
            return _one_step(text, plain, member.value_start, old[key], new[key])
    outer = _indent_at(plain, start)
    indent = outer + _indent_step(plain)
    key = len(old) if isinstance(old, list) else next(key for key in new if key not in old)
    added = ("" if isinstance(old, list) else f"{json.dumps(key)}: ") + _written(new[key], plain, indent)
    last = len(text[: end - 1].rstrip())  # after any comment on the last member
    text = f"{text[:last]}\n{indent}{added}" + ("" if "\n" in text[last:end] else f"\n{outer}") + text[last:]
    return f"{text[: members[-1].end]},{text[members[-1].end :]}" if members else text


def _removed(text: str, plain: str, members: list[_Member], member: _Member) -> str:
    """Take out a member with one comma, and its line if nothing else is on it."""
    position = members.index(member)
    if len(members) > 1:
        comma = plain.index(",", members[min(position, len(members) - 2)].end)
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
