"""Stored text as trees and spans that the page turns into elements. No HTML is ever sent."""

import re
from difflib import SequenceMatcher
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

Node = str | list[Any]  # text, or [tag, attributes, *children]
Span = tuple[str, str]  # "same", "del" or "ins", and its text

_MARKDOWN_CHARS = 50_000  # longer texts are shown plain: parsing takes seconds at the limit of a record
_COMPARED_PIECES = 2_000  # difflib's time grows with the square
_WORD = re.compile(r"[A-Za-z0-9_]+|\s+|.", re.DOTALL)  # Chinese has no spaces, so there each character counts


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://"))


# These rules are off because each would hide or change what was written, or load something.
_MARKDOWN = (
    _Markdown("commonmark", {"html": False})
    .enable(["table", "strikethrough"])
    .disable(["image", "reference", "entity", "escape"])
)


def rendered(text: str) -> list[Node]:
    if len(text) > _MARKDOWN_CHARS:
        return [["pre", {}, text]]
    try:
        return _nodes(SyntaxTreeNode(_MARKDOWN.parse(text)), 0)
    except RecursionError:
        return [["pre", {}, text]]


def _nodes(node: SyntaxTreeNode, depth: int) -> list[Node]:
    # At its own limit of 20 levels the parser drops the rest of the text.
    if depth >= _MARKDOWN.options.maxNesting - 1:
        raise RecursionError
    children = [part for child in node.children for part in _nodes(child, depth + 1)]
    match node.type:
        case "root" | "inline":
            return children
        case "text":
            return [node.content] if node.content else []
        case "softbreak" | "hardbreak":
            return [["br", {}]]
        case "code_inline":
            return [["code", {}, node.content]]
        case "fence" | "code_block":
            return [["pre", {}, node.content]]
        case "heading":  # below the page's own two levels
            return [[f"h{min(int(node.tag[1]) + 2, 6)}", {}, *children]]
        case "link":
            return [["a", {**node.attrs, "target": "_blank", "rel": "noreferrer"}, *children]]
        case "ordered_list":
            return [["ol", node.attrs, *children]]
    return children if node.hidden else [[node.tag, {}, *children]]


def difference(before: str, after: str) -> list[Span]:
    """Compare two texts by line, and within changed lines by word."""
    spans: list[Span] = []
    for is_same, old, new in _compared(before.splitlines(keepends=True), after.splitlines(keepends=True)):
        pieces = [(True, old, new)] if is_same else _compared(_WORD.findall(old), _WORD.findall(new))
        for stays, removed, added in pieces:
            spans += [("same", added)] if stays else [("del", removed), ("ins", added)]
    return [span for span in spans if span[1]]


def _compared(old: list[str], new: list[str]) -> list[tuple[bool, str, str]]:
    if max(len(old), len(new)) > _COMPARED_PIECES:
        return [(old == new, "".join(old), "".join(new))]
    steps = SequenceMatcher(None, old, new).get_opcodes()
    return [(step == "equal", "".join(old[i:j]), "".join(new[k:m])) for step, i, j, k, m in steps]
