"""Makes drafts of the two shapes of Markdown memory: a file that is one note, and a file of sections."""

import re
from datetime import datetime
from pathlib import PurePath

from expmem import Draft, DraftKind, Place

from .fields import Fields, as_list, as_time, first_value
from .markdown import first_heading, is_placeholder, sections, unique_keys

_KIND_OF_TYPE: dict[str, DraftKind] = {
    "user": "habit",
    "feedback": "habit",
    "project": "experience",
    "reference": "insight",
}
_HABIT_HEADING = re.compile(r"\b(preferences?|feedback|user profile|about the user|working style)\b|^user$|偏好|习惯")
_INSIGHT_HEADING = re.compile(r"\b(reusable knowledge|tips|references?)\b|参考")
_DATED_NAME = re.compile(r"(\d{4}-\d\d-\d\d)(?:T(\d\d)-(\d\d)-(\d\d)Z?)?[-_ ]*")
_DATE_STAMP = re.compile(r"^[>*_ ]*(last updated|updated|最后更新)[*_ ]*[:：][*_ ]*\d[\d\-/.: TZ*_]*$", re.I | re.M)


def note_type(fields: Fields, path: PurePath) -> str | None:
    """Return Claude Code's type of a note: user, feedback, project or reference."""
    prefix = re.split(r"[-_]", path.stem)[0]
    stated = (first_value(fields, "type"), first_value(fields, "node_type"), prefix)
    # A known word may be followed by a YAML comment, which the line reader keeps.
    words = (value.lower().partition(" ")[0] for value in stated)
    return next((word for word in words if word in _KIND_OF_TYPE), None)


def note_drafts(
    key: str, path: PurePath, fields: Fields, body: str, *, place: Place, label: str = "", remark: str = ""
) -> list[Draft]:
    """Return the draft of a whole file, or none if it says nothing. `label` and `remark` come from an index."""
    name, description = first_value(fields, "name", "title"), first_value(fields, "description")
    title = (
        ("" if _is_slug(name) else name)
        or ("" if _is_slug(label) or label.lower().endswith(".md") else label)
        or description
        or first_heading(body)
        or _words_of(name or path.stem)
    )
    if is_placeholder(body):
        body = ""
    repeated = body and (description == title or description in body)
    text = body if repeated else f"{description}\n\n{body}".strip()
    if is_placeholder(text):
        return []
    return [
        Draft(
            key=key,
            title=title,
            text=text,
            kind=_KIND_OF_TYPE.get(note_type(fields, path) or "", "experience"),
            remark="" if remark.casefold() in f"{title}\n{text}".casefold() else remark,
            tags=as_list(first_value(fields, "tags")),
            # Other notes link to this one by that name.
            keywords=(name,) if _is_slug(name) else (),
            place=place,
            written_at=as_time(first_value(fields, "modified", "updated_at")) or _time_in(path.stem),
            session_id=first_value(fields, "originsessionid", "thread_id") or None,
        )
    ]


def section_drafts(key: str, text: str, *, place: Place, untitled: str) -> list[Draft]:
    """Return one draft for each `#` or `##` section that says something."""
    parts = sections(text, deepest=2)
    drafts = []
    for part, heading_key in zip(parts, unique_keys(part.heading for part in parts), strict=True):
        body = part.body if part.level == 2 else _DATE_STAMP.sub("", part.body).strip()
        # A quotation under the file's title describes the file.
        describes_file = part.level < 2 and part is not parts[-1] and not re.search(r"^[^>\n]", body, re.M)
        if not describes_file and not is_placeholder(body):
            title = part.heading or untitled
            drafts.append(Draft(f"{key}#{heading_key}", title, body, kind_of_heading(part.heading), place=place))
    return drafts


def kind_of_heading(heading: str) -> DraftKind:
    if _HABIT_HEADING.search(heading.lower()):
        return "habit"
    return "insight" if _INSIGHT_HEADING.search(heading.lower()) else "experience"


def _is_slug(name: str) -> bool:
    return bool(re.fullmatch(r"[a-z0-9_.-]+", name) and re.search("[a-z]", name))


def _words_of(stem: str) -> str:
    dated = _DATED_NAME.match(stem)
    return re.sub(r"[-_\s]+", " ", stem[dated.end() if dated else 0 :]).strip() or stem


def _time_in(stem: str) -> datetime | None:
    dated = _DATED_NAME.match(stem)
    return as_time("{}T{}:{}:{}".format(*dated.groups("00"))) if dated else None
