"""Stored text as trees and spans that the page turns into elements. No HTML is ever sent."""

import re
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq
from typing import Any

from markdown_it import MarkdownIt

Node = str | list[Any]  # text, or [tag, attributes, *children]
Span = tuple[str, str]  # "same", "del" or "ins", and its text

_MARKDOWN_CHARS = 50_000  # longer texts are shown plain: parsing takes seconds at the limit of a record
_COMPARED_PIECES = 2_000  # difflib's time grows with the square
_WORD = re.compile(r"[A-Za-z0-9_]+|\s+|.", re.DOTALL)  # Chinese has no spaces, so there each character counts
_SENTENCE_END = re.compile(r"(?<=[\n。])|(?<=\. )")


# Only its blocks are read. Markdown's inline rules would take `pkg/__init__.py` and `2*3*4` for emphasis.
_BLOCKS = MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")
_BLOCK_TAGS = {"fence": "pre", "code_block": "pre", "table_open": "pre", "heading_open": "h3"}
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")  # as the parser counts them
_INLINE = re.compile(
    r"(?P<code>(?<!`)`[^`\n]+`(?!`))"
    r"|(?P<strong>(?<![A-Za-z0-9*/])\*\*(?=[^\s/.])[^*\n]+(?<!\s)\*\*(?![A-Za-z0-9*/]))"
    r"|(?P<a>\bhttps?://[\w.~:/?#@!$&*+,;=%-]*[\w/])",
    re.ASCII,
)


def rendered(text: str) -> list[Node]:
    """Set off code, headings, bold words and addresses. Every character stays, as the agent is given them all."""
    if len(text) > _MARKDOWN_CHARS:
        return [["pre", {}, text]]
    lines, done = _LINE.findall(text), 0
    nodes: list[Node] = []
    for token in _BLOCKS.parse(text):
        if token.type in _BLOCK_TAGS and token.map:
            start, end = token.map
            nodes += [*_inline("".join(lines[done:start])), [_BLOCK_TAGS[token.type], {}, "".join(lines[start:end])]]
            done = end
    return [*nodes, *_inline("".join(lines[done:]))]


def _inline(text: str) -> list[Node]:
    nodes: list[Node] = []
    done = 0
    for match in _INLINE.finditer(text):
        link = {"href": match[0], "target": "_blank", "rel": "noreferrer"} if match["a"] else {}
        nodes += [text[done : match.start()], [match.lastgroup, link, match[0]]]
        done = match.end()
    return [node for node in (*nodes, text[done:]) if node]


def difference(before: str, after: str) -> list[Span]:
    """Compare two texts by sentence, and within changed sentences by word."""
    spans: list[Span] = []
    for is_same, old, new in _compared(_SENTENCE_END.split(before), _SENTENCE_END.split(after)):
        pieces = [(True, old, new)] if is_same else _compared(_WORD.findall(old), _WORD.findall(new))
        for stays, removed, added in pieces:
            spans += [("same", added)] if stays else [("del", removed), ("ins", added)]
    return [span for span in spans if span[1]]


def _compared(old: list[str], new: list[str]) -> list[tuple[bool, str, str]]:
    if max(len(old), len(new)) > _COMPARED_PIECES:
        start = sum(takewhile(bool, map(eq, old, new)))
        end = sum(takewhile(bool, map(eq, reversed(old[start:]), reversed(new[start:]))))
        head, tail = "".join(old[:start]), "".join(old[len(old) - end :])
        middles = ("".join(old[start : len(old) - end]), "".join(new[start : len(new) - end]))
        return [(True, head, head), (False, *middles), (True, tail, tail)]
    steps = SequenceMatcher(None, old, new).get_opcodes()
    return [(step == "equal", "".join(old[i:j]), "".join(new[k:m])) for step, i, j, k, m in steps]
