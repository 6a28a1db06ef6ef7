"""Edits a host's JSON files, and the list of hooks that several hosts keep there in the same shape."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

Json = dict[str, Any]
IsOurs = Callable[[Json], bool]


def parse(text: str) -> Json:
    try:
        document = json.loads(text) if text.strip() else {}
    except json.JSONDecodeError as error:
        raise ValueError(
            f"line {error.lineno}, column {error.colno} is not JSON, which has no comments or trailing commas"
        ) from None
    if not isinstance(document, dict):
        raise ValueError("it does not hold a JSON object")
    return document


def rewriting(change: Callable[[Json], None]) -> Callable[[str], str]:
    """Turn a change to a document into a change to its text, which keeps the order of keys and the indentation."""

    def rewrite(text: str) -> str:
        document = parse(text)
        change(document)
        if document == parse(text):
            return text
        indent = re.search(r'^[ \t]+(?=")', text, re.MULTILINE)
        text = json.dumps(document, indent=indent[0] if indent else 2, ensure_ascii=False) + "\n" if document else ""
        # A JavaScript host's file can hold half of a surrogate pair, which goes back as the escape that it came from.
        return text.encode(errors="backslashreplace").decode()

    return rewrite


def member(parent: Json, key: str, kind: type) -> Any:
    """Return the dict or list under `key`, which is made if it is missing."""
    if not isinstance(parent.setdefault(key, kind()), kind):
        raise ValueError(f'"{key}" is not {"a list" if kind is list else "an object"}')
    return parent[key]


def discard(parent: Json, key: str, *items: str) -> None:
    """Take keys out of a dict or values out of a list, and drop it if that empties it."""
    container = parent.get(key)
    if isinstance(container, dict | list) and any(item in container for item in items):
        if isinstance(container, dict):
            parent[key] = {name: value for name, value in container.items() if name not in items}
        else:
            parent[key] = [value for value in container if value not in items]
        if not parent[key]:
            del parent[key]


def our_handlers(document: Json, is_ours: IsOurs) -> dict[str, Json]:
    return {event: handler for event, _, handler in _find(document, is_ours)}


def add_hooks(document: Json, groups: dict[str, Json], is_ours: IsOurs) -> None:
    """Update our hooks where they stand, or else append them: a host may trust a hook by its position."""
    for event, group in groups.items():
        member(member(document, "hooks", dict), event, list)
        present = [handler for name, _, handler in _find(document, is_ours) if name == event]
        for handler in present:
            handler.update(group["hooks"][0])
        if not present:
            document["hooks"][event].append(group)


def has_hook(document: Json, event: str, is_ours: IsOurs, tool: str = "") -> bool:
    """Say whether one of our hooks runs at the event, and for that tool."""
    matchers = (str(group.get("matcher") or "*") for name, group, _ in _find(document, is_ours) if name == event)
    return any(not tool or matcher == "*" or tool in re.findall(r"\w+", matcher) for matcher in matchers)


def remove_hooks(document: Json, is_ours: IsOurs, *, keep_positions: bool) -> None:
    for event, group, handler in list(_find(document, is_ours)):
        groups = document["hooks"][event]
        group["hooks"].remove(handler)
        # An emptied group stays where a later hook would otherwise move up and lose its trust.
        if not group["hooks"] and (group is groups[-1] or not keep_positions):
            groups[:] = [other for other in groups if other is not group]
        if not groups:
            discard(document, "hooks", event)


def _find(document: Json, is_ours: IsOurs) -> Iterator[tuple[str, Json, Json]]:
    hooks = document.get("hooks")
    for event, groups in hooks.items() if isinstance(hooks, dict) else ():
        for group in _objects(groups):
            yield from ((event, group, handler) for handler in _objects(group.get("hooks")) if is_ours(handler))


def _objects(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
