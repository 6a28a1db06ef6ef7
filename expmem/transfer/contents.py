"""One library's files, read and checked, whether they come from this store, an archive or a remote."""

import codecs
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import orjson

from expmem.archive.documents import complete_record, parse_document
from expmem.archive.moves import Move
from expmem.errors import InvalidInput
from expmem.model.merging import digest
from expmem.model.record import RecordFile, Tombstone
from expmem.model.redaction import redact_json, redaction_warnings
from expmem.model.run import Run
from expmem.recall.forgotten import Forgotten
from expmem.transfer.names import Member, member_of

_ID = re.compile(rb'"id"\s*:\s*"([\w-]{1,64})"')
_UNKNOWN_TIME = datetime(2000, 1, 1, tzinfo=UTC)  # the same on every machine


class Line(NamedTuple):
    """A turn, or an entry of forgotten.jsonl or stopped.jsonl."""

    data: bytes
    sessions: list[str]
    workspaces: list[str]

    def is_barred(self, forgotten: Forgotten) -> bool:
        return bool(forgotten.reason(self.sessions, self.workspaces))


class Unread(NamedTuple):
    """A file that is broken, newer than this version, or a second one with the same id."""

    data: bytes
    id: str | None


@dataclass
class Contents:
    records: dict[str, RecordFile] = field(default_factory=dict)
    tombstones: dict[str, Tombstone] = field(default_factory=dict)
    runs: dict[str, Run] = field(default_factory=dict)
    moves: dict[str, Move] = field(default_factory=dict)
    imports: dict[str, dict[str, Any]] = field(default_factory=dict)  # by path
    lines: dict[str, dict[str, Line]] = field(default_factory=dict)  # by path, then by what tells one from another
    unread: dict[str, Unread] = field(default_factory=dict)  # by path
    paths: dict[str, str] = field(default_factory=dict)  # of records and runs, by id
    redacted: set[str] = field(default_factory=set)  # paths: such a file's name may spell the credential too
    warnings: list[str] = field(default_factory=list)

    @property
    def unread_ids(self) -> set[str]:
        """The ids that only unreadable files have."""
        return {file.id for file in self.unread.values() if file.id} - self.paths.keys()


class ContentsParser:
    """Parses a library's files, and remembers the results, since most files are the same on both sides of a sync."""

    def __init__(self) -> None:
        self._documents: dict[tuple[str, bytes], tuple[Any, list[str]]] = {}
        self._lines: dict[bytes, tuple[str, Line, list[str]]] = {}

    def read(self, source: str, files: Mapping[str, bytes]) -> dict[str, Contents]:
        """Return the contents by library, without credentials. A bad file is a warning, and spoils no other."""
        libraries: dict[str, Contents] = defaultdict(Contents)
        # Of two files with one id the original stands, as in the catalogue.
        for name in sorted(files, key=lambda name: (not _is_named_by_id(name, files[name]), len(name), name)):
            if member := member_of(name):
                contents = libraries[member.library]
                take = self._take_lines if member.path.endswith(".jsonl") else self._take_document
                contents.warnings += [f"{name} in {source}: {fault}" for fault in take(contents, member, files[name])]
        return dict(libraries)

    def _take_document(self, contents: Contents, member: Member, data: bytes) -> list[str]:
        path = member.path
        try:
            if (path, data) not in self._documents:
                self._documents[path, data] = _parse(member, data)
        except InvalidInput as error:
            if member.role in ("record", "run"):
                found = _ID.search(data[:400])
                contents.unread[path] = Unread(data, found[1].decode() if found else None)
            return [str(error)]
        item, redacted = self._documents[path, data]
        if isinstance(item, Tombstone):
            contents.tombstones[item.id] = item
        elif isinstance(item, Move):
            contents.moves[item.id] = item
        elif isinstance(item, dict):
            contents.imports[path] = item
        elif contents.paths.setdefault(item.id, path) != path:
            contents.unread[path] = Unread(data, item.id)
            return [f"has the id of {contents.paths[item.id]}"]
        elif isinstance(item, Run):
            contents.runs[item.id] = item
        else:
            contents.records[item.id] = item
        if redacted:
            contents.redacted.add(path)
        return redaction_warnings(redacted)

    def _take_lines(self, contents: Contents, member: Member, data: bytes) -> list[str]:
        lines = contents.lines[member.path] = {}
        faults: dict[str, str] = {}
        for number, text in enumerate(data.removeprefix(codecs.BOM_UTF8).splitlines(), 1):
            if not (text := text.strip()):
                continue
            try:
                if text not in self._lines:
                    self._lines[text] = _parse_line(text)
            except InvalidInput:
                faults.setdefault("broken", f"line {number} is no JSON object, and was left out")
                continue
            key, line, redacted = self._lines[text]
            lines.setdefault(key, line)
            faults.update((warning, warning) for warning in redaction_warnings(redacted))
        return list(faults.values())


def _is_named_by_id(name: str, data: bytes) -> bool:
    found = _ID.search(data[:400])
    return bool(found and name.endswith(f"-{found[1][:8].decode()}.json"))


def _parse(member: Member, data: bytes) -> tuple[Any, list[str]]:
    if member.role == "tombstone":
        return _tombstone(PurePosixPath(member.path).stem, data), []
    document = parse_document(data)
    if member.role == "record":
        complete_record(document, member.path.removeprefix("archive/"), _UNKNOWN_TIME.timestamp())
    document, redacted = redact_json(document)
    if member.role == "record":
        return RecordFile.parse(document), redacted
    if member.role == "import":
        return document, redacted
    return (Run if member.role == "run" else Move).parse(document), redacted


def _tombstone(record_id: str, data: bytes) -> Tombstone:
    """Read a tombstone. It counts by its name, so that even a damaged one keeps its record away."""
    try:
        return Tombstone.parse({**redact_json(parse_document(data))[0], "id": record_id})
    except InvalidInput:
        return Tombstone(id=record_id, deleted_at=_UNKNOWN_TIME)


def _parse_line(text: bytes) -> tuple[str, Line, list[str]]:
    fields, redacted = redact_json(parse_document(text))
    sessions = [str(fields[name]) for name in ("sessionId", "session_id", "parent") if fields.get(name)]
    keys = fields.get("workspaces")
    line = Line(
        orjson.dumps(fields) if redacted else text, sessions, [*map(str, keys)] if isinstance(keys, list) else []
    )
    # A turn that was edited on one side is kept both ways, but one that was only relinked is the same turn.
    return digest([fields["id"], fields.get("text")] if "id" in fields else fields), line, redacted
