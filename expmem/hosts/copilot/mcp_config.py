"""Edits our entry in Copilot's mcp-config.json, which may have comments and trailing commas."""

import json
import re
from typing import NamedTuple

from expmem.hosts.setup.json_files import Json, member
from expmem.hosts.setup.registration import SERVER

_SERVERS = "mcpServers"
_STRING = r'("(?:[^"\\]|\\.)*")'
_COMMENT = rf"{_STRING}|//[^\n]*|/\*(?s:.*?)\*/"
_TRAILING_COMMA = rf"{_STRING}|,(?=\s*[\]}}])"
_KEY = re.compile(rf"[\s,]*{_STRING}\s*:\s*")


class _Member(NamedTuple):
    start: int
    value_start: int
    end: int


def our_entry(text: str) -> Json:
    entry: Json = member(member(parse(text), _SERVERS, dict), SERVER, dict)
    return entry


def add_server(text: str, command: list[str]) -> str:
    present = our_entry(text)
    entry = {"type": "local", "tools": ["*"], "deferTools": "never"} | present
    entry = {key: value for key, value in entry.items() if key not in ("url", "headers")}
    entry |= {"type": "local", "command": command[0], "args": command[1:]}
    if entry == present:
        return text
    if not _plain(text).strip():
        text = f"{text}\n{{}}\n".lstrip()
    top = _plain(text).index("{")
    if not (servers := _members(text, top).get(_SERVERS)):
        return _with_first(text, top, _SERVERS, {SERVER: entry}, depth=1)
    if not (ours := _members(text, servers.value_start).get(SERVER)):
        return _with_first(text, servers.value_start, SERVER, entry, depth=2)
    return text[: ours.value_start] + _written(text, entry, depth=2) + text[ours.end :]


def remove_server(text: str) -> str:
    document = parse(text)
    if not isinstance(servers := document.get(_SERVERS), dict) or SERVER not in servers:
        return text
    if len(document) == len(servers) == 1 and _blanked(_COMMENT, text) == text:
        return ""
    members = _members(text, _members(text, _plain(text).index("{"))[_SERVERS].value_start)
    ours, bare = members[SERVER], _blanked(_COMMENT, text)
    before, after = text[: ours.start], text[ours.end :]
    if bare[ours.end :].lstrip().startswith(","):
        comma = bare.index(",", ours.end) - ours.end
        after = after[:comma] + after[comma + 1 :]
    elif len(members) > 1:
        comma = bare.rindex(",", 0, ours.start)
        before = before[:comma] + before[comma + 1 :]
    return (before.rstrip(" \t").removesuffix("\n") if after.startswith("\n") else before) + after


def _with_first(text: str, opening: int, key: str, value: Json, depth: int) -> str:
    """Put a member at the top of an object, where no comment or comma of the user's is in the way."""
    comma = "," if _members(text, opening) else ""
    closing = f"\n{_indent(text) * (depth - 1)}" if text[opening + 1] == "}" else ""
    line = f'\n{_indent(text) * depth}"{key}": {_written(text, value, depth)}{comma}{closing}'
    return text[: opening + 1] + line + text[opening + 1 :]


def _written(text: str, value: Json, depth: int) -> str:
    return json.dumps(value, indent=_indent(text)).replace("\n", "\n" + _indent(text) * depth)


def _indent(text: str) -> str:
    found = re.search(r'^[ \t]+(?=")', text, re.MULTILINE)
    return found[0] if found else "  "


def _members(text: str, opening: int) -> dict[str, _Member]:
    """Return where each member is, of the object that opens there."""
    plain, found, position = _plain(text), {}, opening + 1
    while key := _KEY.match(plain, position):
        position = json.JSONDecoder().raw_decode(plain, key.end())[1]
        found[json.loads(key[1])] = _Member(key.start(1), key.end(), position)
    return found


def parse(text: str) -> Json:
    plain = _plain(text)
    try:
        document = json.loads(plain) if plain.strip() else {}
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno}, column {error.colno} is not JSON") from None
    if not isinstance(document, dict):
        raise ValueError("it does not hold a JSON object")
    return document


def _plain(text: str) -> str:
    """Return plain JSON in which everything is where it was."""
    return _blanked(_TRAILING_COMMA, _blanked(_COMMENT, text))


def _blanked(pattern: str, text: str) -> str:
    return re.sub(pattern, lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)
