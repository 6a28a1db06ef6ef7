"""Finds the headings, sections and code lines of a Markdown text."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt

# Only blocks are needed. Setext headings are off because memory files put `---` right under a line of text as
# a rule, and HTML because a line such as `<project>` would hide the headings that follow it.
_BLOCKS = MarkdownIt("commonmark").disable(["inline", "lheading", "html_block", "reference"])
_COMMENT = re.compile(r"^ *<!--(?:(?!<!--|-->).)*+-->$", re.DOTALL | re.MULTILINE)
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_NOTED = r"(recorded|saved|noted|added|captured|identified|observed|documented|known|found|available|here)"
# "No tabs" is a rule, so any other noun needs a "yet" or a "recorded" after it.
_PLACEHOLDER = re.compile(
    r"\W*(n/a|tbd|tba|todo|placeholder|not applicable|coming soon|to be (added|filled|determined|written)( in)?"
    r"|(currently |intentionally (left )?)?(empty|blank)|nothing to (report|note|add)"
    r"|(nothing|none|no (\w+ ){0,3}(entries|memories|notes|preferences|tips))"
    rf"( (has |have )?(been )?{_NOTED})?( yet| so far)?"
    rf"|no \w+( {_NOTED})? (yet|so far)|no (\w+ ){{1,3}}(recorded|noted)( yet| so far)?"
    r"|暂无(内容|记录|记忆)?|无|空|待补充|待定)?\W*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Section:
    # 0, with an empty heading, for what comes before the first heading.
    level: int
    heading: str
    body: str


def _headings(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the line, level and words of each heading that is not inside code, a list or a quotation."""
    tokens = _BLOCKS.parse(text) if "#" in text else []
    for n, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            yield token.map[0], int(token.tag[1]), tokens[n + 1].content


def first_heading(text: str) -> str:
    return next((words for _, _, words in _headings(text) if words), "")


def sections(text: str, deepest: int) -> list[Section]:
    """Cut a text at each heading down to this level. Deeper headings stay in the bodies."""
    lines = text.split("\n")
    starts = [(-1, 0, ""), *(heading for heading in _headings(text) if heading[1] <= deepest)]
    ends = [line for line, _, _ in starts[1:]] + [len(lines)]
    return [
        Section(level, words, _trim(lines[start + 1 : end]))
        for (start, level, words), end in zip(starts, ends, strict=True)
    ]


def _trim(lines: list[str]) -> str:
    """Join lines, without the blank lines and rules around them."""
    filled = [n for n, line in enumerate(lines) if line.strip(" \t-*_")]
    return "\n".join(lines[filled[0] : filled[-1] + 1]).rstrip() if filled else ""


def code_lines(text: str) -> set[int]:
    tokens = _BLOCKS.parse(text) if "```" in text or "~~~" in text else []
    fences = (token.map for token in tokens if token.type == "fence" and token.map)
    return {line for start, end in fences for line in range(start, end)}


def tidy(text: str) -> str:
    """Remove trailing spaces, and the colour codes and no-break spaces that keep a heading from being recognised."""
    text = _COLOUR_CODE.sub("", text)
    code = code_lines(text) if "\xa0" in text else set()
    lines = (line if n in code else line.replace("\xa0", " ") for n, line in enumerate(text.split("\n")))
    return "\n".join(line.rstrip(" \t") for line in lines)


def is_placeholder(body: str) -> bool:
    """Return whether a section holds only sub-headings, comments and placeholders such as "Nothing yet"."""
    lines = (line.strip(" \t_") for line in _COMMENT.sub("", body).split("\n"))
    return "\ufffd" not in body and all(  # bytes that could not be decoded were words
        re.match(r"#{1,6} ", line) or (len(line) < 80 and _PLACEHOLDER.fullmatch(line)) for line in lines
    )


def unique_keys(headings: Iterable[str]) -> Iterator[str]:
    """Yield a key for each heading that does not depend on its position, unless the heading is repeated."""
    seen: Counter[str] = Counter()
    for heading in headings:
        key = " ".join(heading.casefold().split())
        seen[key] += 1
        yield key if seen[key] == 1 else f"{key}#{seen[key]}"
