"""Adds and removes one entry of a DSH patch file, which is a YAML list. Every other byte, comments too, stays."""

import re
import textwrap
from collections.abc import Callable
from typing import Any, NamedTuple

import yaml

Chooser = Callable[[Any], bool]


class _ListItem(NamedTuple):
    value: Any
    start: int
    end: int


def entries(text: str) -> list[Any]:
    """Return the list's entries. Every scalar comes back as a string, and no `!!js` expression is evaluated."""
    return [entry.value for entry in _parse(text)[1]]


def put(text: str, entry: str, is_ours: Chooser) -> str:
    """Add our entry, or replace it.

    `entry` is a flow mapping, the one form that is valid in both a block list and a JSON-like one.
    """
    if [value for value in entries(text) if is_ours(value)] == entries(f"[{entry}]"):
        return text
    text = drop(text, is_ours)
    root, items = _parse(text)
    if root is None:
        return f"{_ended(text)}- {entry}\n"
    start, end = root.start_mark.index, root.end_mark.index
    if not items:
        return f"{text[:start]}- {entry}{text[end:]}" if _is_bare(text, root) else _insert(text, start + 1, entry)
    if root.flow_style:
        return _insert(text, items[-1].end, f", {entry}")
    return _ended(text[:end]) + textwrap.indent(f"- {entry}\n", " " * root.start_mark.column) + text[end:]


def drop(text: str, is_ours: Chooser) -> str:
    root, items = _parse(text)
    ours = next((item for item in items if is_ours(item.value)), None)
    if root is None or ours is None:
        return text
    before, after = text[: ours.start], text[ours.end :]
    if root.flow_style:
        if comma := re.search(r",\s*\Z", before):
            before = before[: comma.start()]
        else:
            after = re.sub(r"\A\s*,", "", after)
    else:
        before = re.sub(r" *-\s+\Z", "", before)
        # DSH refuses to start on a file that holds only comments.
        after = f"[]{after}" if len(items) == 1 and (before + after).strip() else after.removeprefix("\n")
    return drop(before + after, is_ours)


def _parse(text: str) -> tuple[yaml.SequenceNode | None, list[_ListItem]]:
    try:
        root = yaml.compose(text, yaml.BaseLoader)
        values = yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from error
    if root is None:
        return None, []
    if not isinstance(root, yaml.SequenceNode) or not all(isinstance(value, dict) for value in values):
        raise ValueError("it is not a YAML list of patch entries")
    pairs = zip(values, root.value, strict=True)
    return root, [_ListItem(value, node.start_mark.index, _end(node)) for value, node in pairs]


def _end(node: yaml.Node) -> int:
    """Return where the last value ends. A block's own end lies beyond the comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        last = node.value[-1]
        return _end(last[1] if isinstance(node, yaml.MappingNode) else last)
    return int(node.end_mark.index)


def _is_bare(text: str, root: yaml.Node) -> bool:
    """Say whether the list is the `[]` of DSH's template, which gives way to a block list that people can add to."""
    return root.start_mark.column == 0 and text[root.start_mark.index : root.end_mark.index] == "[]"


def _insert(text: str, at: int, addition: str) -> str:
    return text[:at] + addition + text[at:]


def _ended(text: str) -> str:
    return text if not text or text.endswith("\n") else f"{text}\n"
