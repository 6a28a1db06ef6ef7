"""Reads and writes the JSON of records, runs and tombstones, as editors really save it."""

import json
import re
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from expmem import limits
from expmem.disk.files import read_file
from expmem.errors import InvalidInput
from expmem.model.base import SCHEMA_VERSION, Model
from expmem.model.ids import derive_id
from expmem.model.record import KINDS, RecordFile, title_of
from expmem.workspaces.keys import typed_key


class Problem(NamedTuple):
    """What is wrong with one file."""

    path: str
    code: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}: {self.message}"


class BadFile(InvalidInput):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def fault_code(error: Exception) -> str:
    if isinstance(error, BadFile):
        return error.code
    return "unreadable" if isinstance(error, OSError) else "invalid-record"


def parse_document(data: bytes) -> dict[str, Any]:
    try:
        document = orjson.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise BadFile("invalid-json", "not UTF-8 text: save it as UTF-8") from None
    except orjson.JSONDecodeError as error:
        raise BadFile("invalid-json", f"line {error.lineno}, column {error.colno}: {error.msg}") from None
    if not isinstance(document, dict):
        raise BadFile("invalid-record", "must be one JSON object")
    if data.count(b"{") + data.count(b"[") > limits.NESTING:
        check_nesting(document)
    version = document.get("schemaVersion")
    if isinstance(version, int | float) and version > SCHEMA_VERSION:
        raise BadFile("unsupported-schema", f"schemaVersion {version} needs a newer expmem")
    if version in (1, "reflection-run@1"):
        raise BadFile("unsupported-schema", "schemaVersion: a file of dsh-expmem; use `expmem import dsh-expmem`")
    return document


def check_nesting(data: object) -> None:
    level = [data]
    for _ in range(limits.NESTING + 1):
        level = [
            item
            for value in level
            if isinstance(value, dict | list | tuple)
            for item in (value.values() if isinstance(value, dict) else value)
        ]
        if not level:
            return
    raise BadFile("invalid-record", f"nested deeper than the limit of {limits.NESTING} levels")


def check_no_field_twice(data: bytes) -> None:
    """Refuse JSON that gives a field twice.

    A parser takes the last, so an edit would go unseen and the next save would drop it. `data` is valid JSON.
    """

    def check(pairs: list[tuple[str, object]]) -> None:
        if len(dict(pairs)) < len(pairs):
            name = Counter(name for name, _ in pairs).most_common(1)[0][0]
            raise BadFile("invalid-record", f"{name[:80]}: given twice; keep one of them")

    json.loads(data, object_pairs_hook=check)


def read_document(path: str | Path) -> dict[str, Any]:
    return parse_document(read_file(path))


def dump_document(document: Model | dict[str, Any]) -> bytes:
    data = document.to_json() if isinstance(document, Model) else document
    if isinstance(document, RecordFile) and not document.has_own_title:
        data.pop("title", None)  # so that it follows a hand edit of the content
    try:
        text = orjson.dumps(data, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
    except orjson.JSONEncodeError as error:
        raise InvalidInput(f"cannot be saved as JSON: {error}") from None
    if len(text) > limits.FILE_BYTES:
        raise InvalidInput(f"the file would be larger than the limit of {limits.FILE_BYTES // 2**20} MB")
    return text


def complete_record(document: dict[str, Any], relative: str, modified: float) -> dict[str, Any]:
    """Fill in what a file added by hand leaves out, from its path below archive/ and its time."""
    if not document.get("id"):
        document["id"] = derive_id("file", relative)
    if not document.get("kind") and (folder := relative.partition("/")[0]) in KINDS:
        document["kind"] = folder
    if not document.get("title"):
        content = document.get("content")
        document["title"] = title_of(content) if isinstance(content, str) else ""
    if not document.get("createdAt"):
        document["createdAt"] = document.get("updatedAt") or datetime.fromtimestamp(modified, UTC).isoformat()
    if not document.get("updatedAt"):
        document["updatedAt"] = document["createdAt"]
    # Kept as an unknown field, dsh-expmem's name for it would leave the record global.
    places = document.pop("workspace") if "workspace" in document and not document.get("workspaces") else None
    if places := places or document.get("workspaces"):
        listed = places if isinstance(places, list) else [places]
        document["workspaces"] = [typed_key(place) if isinstance(place, str) else place for place in listed]
    return document


def id_in_broken_file(path: Path) -> str | None:
    """Return the id in a broken file, so that nothing is saved under it before the file is mended."""
    try:
        with path.open("rb") as file:
            match = re.search(rb'"id"\s*:\s*"([\w-]{1,64})"', file.read(400))
    except OSError:
        return None
    return match[1].decode() if match else None
