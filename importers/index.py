"""Reads a MEMORY.md: lines that point at topic files, mixed with knowledge that is nowhere else."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from urllib.parse import unquote

from .markdown import code_lines

# Patterns, not a Markdown parser: a hint must keep its own spelling, and models leave spaces in link targets.
_REFERENCE = re.compile(
    r"\[(?P<label>(?:[^\[\]]|\[[^\[\]]*\])*)\]\(<?(?P<link>(?![a-z]+://)[^()<>#]+\.md)(?:#[^()]*)?>?(?: \"[^\"]*\")?\)"
    r"|\[\[(?P<wiki>[^\[\]]+)\]\]"
    r"|`(?P<code>[^`]+\.md)`"
    r"|(?<![\w./-])(?P<bare>[\w./-]+\.md)\b",
    re.IGNORECASE,
)
_MARKUP = " \t-*+_|>.:：—–·,;"
_LEAD_IN = re.compile(r"(\d*|.{0,40}[:：|—–→]|(.{0,40}\b)?see( also)?|.{0,20}[详参]见)[\s*_.)]*", re.IGNORECASE)
_TABLE_RULE = re.compile(r"\s*\|[\s|:-]+")
_TYPES = {"user", "feedback", "project", "reference"}
# A longer line is knowledge in its own right, whatever it links to.
_LONGEST_POINTER = 2000
_OUTSIDE = re.compile(r"\.\./|[/~]|\w:")
# No record can take the hint of a link that leaves the folder, so more than "start here" stays as a fact.
_LONGEST_LOST_HINT = 24  # bytes


@dataclass
class Index:
    # By the topic file's path within the folder.
    labels: dict[str, str] = field(default_factory=dict)
    hints: dict[str, list[str]] = field(default_factory=dict)
    dead_links: list[str] = field(default_factory=list)
    # The file without its pointers.
    inline: str = ""


def read_index(text: str, topics: Collection[str]) -> Index:
    index, kept = Index(), []
    code = code_lines(text)
    pointer: tuple[str, int] | None = None
    for n, line in enumerate(text.split("\n")):
        depth = len(line) - len(line.lstrip())
        target = None if n in code else _take_pointer(line, topics, index)
        if target is not None:
            pointer = (target, depth) if target in topics else None
        elif pointer and n not in code and line.strip() and depth > pointer[1]:
            _add_hint(index, pointer[0], line)
        else:
            pointer = None
            kept.append(line)
    index.dead_links = list(dict.fromkeys(index.dead_links))
    index.inline = "\n".join(_without_empty_tables(kept))
    return index


def _take_pointer(line: str, topics: Collection[str], index: Index) -> str | None:
    """If the line is a pointer, note what it says and return its target."""
    if len(line) > _LONGEST_POINTER or line.startswith("#"):
        return None
    references = [(match, _target(match)) for match in _REFERENCE.finditer(line)]
    # The mere name of a file points somewhere only if that file is here: `CHANGELOG.md` may open a fact.
    references = [(match, target) for match, target in references if match["link"] or target in topics]
    if not references:
        return None
    head, target = references[0]
    before = line[: head.start()].lstrip(_MARKUP)
    leads = not before.strip(_MARKUP + "0123456789)")
    if not leads and not (target in topics and _LEAD_IN.fullmatch(before)):
        return None
    elsewhere = _OUTSIDE.match(target) and posixpath.basename(target) not in topics
    if elsewhere and len(line[head.end() :].strip(_MARKUP).encode()) > _LONGEST_LOST_HINT:
        return None
    for match, path in references:
        if path in topics:
            index.labels.setdefault(path, (match["label"] or "").strip("*_` "))
        elif not _OUTSIDE.match(path):
            index.dead_links.append(path)
    rest = _REFERENCE.sub(lambda match: "" if _target(match) in topics else match[0], line[head.end() :])
    _add_hint(index, target, rest if leads else f"{before.rstrip(_MARKUP)} {rest.lstrip(_MARKUP)}")
    return target


def _target(match: re.Match[str]) -> str:
    path = match["link"] or match["code"] or match["bare"] or match["wiki"].removesuffix(".md") + ".md"
    return posixpath.normpath(unquote(path.strip()).replace("\\", "/"))


def _add_hint(index: Index, target: str, words: str) -> None:
    cells = words.split("|") if words.rstrip().endswith("|") else [words]
    # Punctuation that joins the hint to its link goes; the dashes of `--force` stay.
    parts = (re.sub(r"^(?:[*_]*[\s:：—–·,;]+|[-*+]+\s|[*_.]+$)++", "", cell).strip() for cell in cells)
    index.hints.setdefault(target, []).extend(part for part in parts if part and part not in _TYPES)


def _without_empty_tables(lines: list[str]) -> list[str]:
    """Drop the head of a table all of whose rows were pointers."""
    dropped = set()
    for n, line in enumerate(lines):
        has_row = n + 1 < len(lines) and lines[n + 1].lstrip().startswith("|")
        if n and _TABLE_RULE.fullmatch(line) and not has_row:
            dropped |= {n - 1, n}
    return [line for n, line in enumerate(lines) if n not in dropped]
