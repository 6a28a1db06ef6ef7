"""Reads front matter line by line. Hosts write invalid YAML, and valid YAML loses what follows ` #`."""

import json
import re
from datetime import UTC, datetime

import frontmatter
from frontmatter.default_handlers import BaseHandler

_FIELD = re.compile(r"([ \t]*)([A-Za-z_][\w.-]*)[ \t]*:(?:[ \t]+(.*)|((?!//).*))")
_BLOCK_MARKER = re.compile(r"[|>][+-]?")
# Enough to tell front matter from prose between two rules, and a stray indent from a wrapped value.
_KNOWN = {"name", "title", "description", "type", "metadata", "tags", "cwd", "thread_id", "updated_at"}

Fields = dict[str, str]


class LineHandler(BaseHandler):
    """Keeps each value as the text that was written. A nested key becomes `parent.key`."""

    FM_BOUNDARY = re.compile(r"^-{3,}[ \t]*$", re.MULTILINE)

    def split(self, text: str) -> tuple[str, str]:
        if not self.detect(text):
            raise ValueError("no front matter")
        block, body = super().split(text)
        lines = [line for line in block.split("\n") if line.strip()]
        keys = [match[2] for line in lines if (match := _FIELD.fullmatch(line))]
        only_fields = all(re.match(r"\s|- |[a-z_][\w.-]*:", line) for line in lines)
        if lines and not (_KNOWN.intersection(map(str.lower, keys)) or (keys and only_fields)):
            raise ValueError("prose between two rules")
        return block, body

    def load(self, fm: str) -> Fields:
        values: dict[str, list[str]] = {}
        key = parent = ""
        block_indent = None
        for line in fm.split("\n"):
            depth = len(line) - len(line.lstrip())
            in_block = block_indent is not None and depth > block_indent
            if not line.strip() or (line.startswith("#") and not in_block):
                continue
            match = None if in_block else _FIELD.fullmatch(line)
            if match and (not depth or parent or not key or match[2] in _KNOWN):
                name, value = match[2].lower(), (match[3] or match[4] or "").strip()
                key = f"{parent}.{name}" if depth and parent else name
                if not depth:
                    parent = "" if value else name
                block_indent = depth if _BLOCK_MARKER.fullmatch(value) else None
                values[key] = [value] if block_indent is None else []
            elif key:
                values[key].append(line.strip())
        return {key: _unquote(" ".join(lines).strip()) for key, lines in values.items()}


def _unquote(value: str) -> str:
    if re.fullmatch(r'"(?:[^"\\]++|\\.)*+"', value):
        try:
            # Encoding refuses an escape that names half a surrogate pair.
            return str(json.loads(value, strict=False).encode().decode())
        except ValueError:  # "C:\Users"
            return value[1:-1]
    if re.fullmatch(r"'(?:[^']++|'')*+'", value):
        return value[1:-1].replace("''", "'")
    return value


def split_front_matter(text: str) -> tuple[Fields, str]:
    fields, body = _parse(text)
    # Some note-syncing tools put a block of their own before the real one.
    second, rest = _parse(body)
    if fields and _KNOWN.intersection(second):
        return fields | second, rest
    return fields, body


def _parse(text: str) -> tuple[Fields, str]:
    fields, body = frontmatter.parse(text, handler=LineHandler())
    return {key: str(value) for key, value in fields.items()}, body


def split_bare_header(text: str) -> tuple[Fields, str]:
    """Split a text into its opening `key: value` lines, which have no fence around them, and the rest."""
    lines = text.strip().split("\n")
    count = next((n for n, line in enumerate(lines) if not re.match(r"[a-z_]+:(\s|$)", line)), len(lines))
    return LineHandler().load("\n".join(lines[:count])), "\n".join(lines[count:]).strip()


def first_value(fields: Fields, *keys: str) -> str:
    """Return the first value under one of these keys, at the top or under `metadata`."""
    return next((value for key in keys for name in (key, f"metadata.{key}") if (value := fields.get(name))), "")


def as_list(value: str) -> tuple[str, ...]:
    """Return the items of `[a, b]`, of `a, b`, or of a list with one `- item` a line."""
    items = re.split(r"(?:^| )- " if value.startswith("- ") else "[,，、]", value.strip("[]"))
    return tuple(item for raw in items if (item := raw.strip(" `'\"")))


def as_time(value: str) -> datetime | None:
    try:
        time = datetime.fromisoformat(value)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
