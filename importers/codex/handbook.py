"""Reads Codex's MEMORY.md: task groups, each with tasks (where it came from) and sections of knowledge."""

import re
from datetime import datetime

from expmem import Draft, Place

from .. import limits
from ..fields import as_list, as_time, split_front_matter
from ..markdown import Section, is_placeholder, sections, unique_keys
from ..notes import kind_of_heading, section_drafts

_GROUP = re.compile(r"task group\s*[:：]\s*(.*)", re.IGNORECASE)
_TASK = re.compile(r"task \d", re.IGNORECASE)
# Tasks are renumbered whenever the handbook is rewritten.
_TASK_REFERENCE = re.compile(r" ?\[Tasks? \d+(?:[,&–-] ?(?:Task )?\d+)*+\]")
_HEADER_LINE = re.compile(r"^(scope|applies_to):(.*)$", re.MULTILINE)
_THREAD_FOLDER = re.compile(r"(.+?)(?:, \w+=|\)[^\\/)]*$)")
# A group's header and keywords go into each of its records. A longer header line is a record's text instead.
_LONGEST_HEADER = 2000
_MOST_KEYWORDS = 200
_ABSOLUTE = re.compile(r"(?:^|(?<=[\s`\"'(]))(?:/[^\s/]|~[/\\]|~$|\$\{?HOME\b|%USERPROFILE%|[A-Za-z]:[/\\]|\\\\)")
_BETWEEN_PATHS = re.compile(r" (?:and|or|plus|with|\+|\||&|和|及) |[,;] | \(|[，、；（]")
_EVERYWHERE = re.compile(r"\b(global|any|all|cross|multiple)\b", re.IGNORECASE)


def handbook_drafts(key: str, text: str) -> list[Draft]:
    groups, by_hand = [], []
    for part in sections(split_front_matter(text)[1], deepest=1):
        if match := _GROUP.fullmatch(part.heading):
            groups.append(Section(1, match[1], part.body))
        else:
            by_hand.append(f"# {part.heading}\n{part.body}" if part.level else part.body)
    drafts = section_drafts(key, "\n".join(by_hand), place=Place(), untitled="Codex notes")
    for group, name in zip(groups, unique_keys(group.heading for group in groups), strict=True):
        drafts += _group_drafts(f"{key}#group/{name}", group)
    return drafts


def _group_drafts(key: str, group: Section) -> list[Draft]:
    opening, *parts = sections(group.body, deepest=2)
    header = {name: value.strip() for name, value in _HEADER_LINE.findall(opening.body)}
    cwd, _, reuse = header.get("applies_to", "").partition("reuse_rule=")
    too_long = any(len(value) > _LONGEST_HEADER for value in header.values())
    knowledge = [Section(2, "", opening.body if too_long else _HEADER_LINE.sub("", opening.body).strip())]
    sources, keywords = "", []
    for part in parts:
        if not _TASK.match(part.heading):
            knowledge.append(part)
            continue
        for detail in sections(part.body, deepest=3):
            if detail.heading.lower() == "keywords":
                keywords += [word for line in detail.body.split("\n") for word in as_list(line.lstrip("-*+ "))]
            elif detail.heading.lower().startswith("rollout_summar"):
                sources += detail.body + "\n"
            else:
                # Knowledge that was filed under its task instead of under the group.
                heading = ": ".join(filter(None, [part.heading.partition(":")[2].strip(), detail.heading]))
                knowledge.append(Section(3, heading, detail.body))
    knowledge = [part for part in knowledge if not is_placeholder(_TASK_REFERENCE.sub("", part.body))]
    remarks = {} if too_long else {"Scope": header.get("scope"), "Reuse": reuse.strip()}
    labels = tuple(word for word in dict.fromkeys(keywords) if len(word) <= limits.LABEL_CHARS)[:_MOST_KEYWORDS]
    place, written_at = Place(_folders(cwd, sources)), _latest_time(sources)
    return [
        Draft(
            key=f"{key}#{name}",
            title=": ".join(filter(None, [group.heading, part.heading])) or "Codex notes",
            text=_TASK_REFERENCE.sub("", part.body),
            kind=kind_of_heading(part.heading),
            remark="\n".join(f"{label}: {words}" for label, words in remarks.items() if words),
            keywords=labels,
            place=place,
            written_at=written_at,
        )
        for part, name in zip(knowledge, unique_keys(part.heading for part in knowledge), strict=True)
    ]


def _folders(cwd: str, sources: str) -> tuple[str, ...]:
    """Return the folders in a `cwd=` value, which a model wrote: one path, several, or prose with or without paths."""
    threads = (_THREAD_FOLDER.match(rest[:_LONGEST_HEADER]) for rest in re.findall(r"\bcwd=(.*)", sources))
    recorded = {cwd_path(match[1]) for match in threads if match}
    recorded = set(filter(_ABSOLUTE.match, recorded))
    folders = set()
    rest = cwd.strip().removeprefix("cwd=").rstrip("; ")[:4000]
    while start := _ABSOLUTE.search(rest):
        rest = cwd_path(rest[start.start() :])
        # The folders of the group's own threads are exact, so they show where a path with spaces ends.
        exact = [path for path in recorded if rest.startswith(path) and rest[len(path) : len(path) + 1] in " \t,;`"]
        path = max(exact, key=len) if exact else _BETWEEN_PATHS.split(rest)[0].partition("`")[0]
        folders.add(cwd_path(path))
        rest = rest[max(len(path), 1) :]
    # Prose about one project must not turn its rules into rules for all.
    return tuple(sorted(folders or (() if _EVERYWHERE.search(cwd) else recorded)))


def cwd_path(path: str) -> str:
    r"""Normalize a folder: without quotes or Windows's `\\?\`, and with `~` for the home folder."""
    path = path.strip(" `\"'").replace("\\\\?\\UNC\\", "\\\\").removeprefix("\\\\?\\")
    return re.sub(r"^(\$HOME\b|\$\{HOME\}|%USERPROFILE%)", "~", path)


def _latest_time(sources: str) -> datetime | None:
    return max(filter(None, map(as_time, re.findall(r"\bupdated_at=([^\s,)]+)", sources))), default=None)
