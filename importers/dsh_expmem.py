"""The store of the dsh-expmem plugin: records (schema 1 and the 0.2 form), tombstones and reflection runs."""

import os
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import orjson

from expmem import limits
from expmem.archive.documents import check_nesting
from expmem.errors import InvalidInput
from expmem.model.base import SCHEMA_VERSION
from expmem.model.draft import Scan, SourceFile
from expmem.model.ids import derive_id
from expmem.model.record import RecordFile, Tombstone
from expmem.model.redaction import redact_json, redaction_warnings
from expmem.model.run import Run

from .folder import Unreadable, is_link, read_text, walk

_PARTS = ("archive", "reflection-runs")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TIMES = ("createdAt", "updatedAt", "claimedAt", "observedAt", "verifiedAt", "deletedAt", "completedAt")
# A whole surrogate pair or an escaped backslash, or else half a pair, which JavaScript leaves when it cuts an emoji.
_ESCAPE = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)

Document = dict[str, Any]


def default_folder() -> Path:
    return Path(os.environ.get("DSH_HOME") or Path.home() / ".dsh").expanduser().absolute() / "expmem"


def list_files(folder: Path) -> list[Path]:
    parts = [folder / name for name in _PARTS if os.path.isdir(folder / name)]
    return [path for part in parts for path in ([part] if is_link(part) else walk(part))]


def scan(folder: Path) -> Scan:
    found = Scan([folder] if any(os.path.isdir(folder / name) for name in _PARTS) else [])
    for path in list_files(folder):
        if path.name.startswith(".") or (path.suffix != ".json" and os.path.isfile(path)):
            found.files.append(SourceFile(path, reason="it is no file of the store"))
            continue
        try:
            document, secrets = redact_json(_load(path))
            found.files.append(SourceFile(path, stored=_convert(path.parent.name, document)))
            found.warnings += [(path, "redacted", message) for message in redaction_warnings(secrets)]
        except (Unreadable, InvalidInput) as error:
            found.files.append(SourceFile(path, reason=str(error), failed=True))
    return found


def _load(path: Path) -> Document:
    text = _ESCAPE.sub(lambda match: match[1] or "\ufffd", read_text(path, limits.FILE_BYTES))
    try:
        document = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise Unreadable(f"line {error.lineno}, column {error.colno}: {error.msg}") from None
    if not isinstance(document, dict):
        raise Unreadable("it must be one JSON object")
    check_nesting(document)
    return document


def _convert(folder_name: str, document: Document) -> RecordFile | Tombstone | Run:
    if "schemaVersion" not in document and document.get("version") == 1:
        document = _from_legacy(document)
    version = document.get("schemaVersion")
    if version != ("reflection-run@1" if folder_name == "reflection-runs" else 1):
        raise Unreadable("schemaVersion: it is not one that dsh-expmem 0.2 to 0.5 writes")
    document = {**_with_times(document), "schemaVersion": SCHEMA_VERSION}
    if folder_name == "tombstones":
        return Tombstone.parse(document)
    # The import turns this path into a workspace key.
    if workspace := document.pop("workspace", None):
        document["workspaces"] = [workspace]
    return Run.parse(document) if folder_name == "reflection-runs" else _record(document)


def _record(document: Document) -> RecordFile:
    # Every search of the plugin rewrites this. Here use is counted outside the record.
    document.pop("lastAccessedAt", None)
    record = RecordFile.parse(document)
    # The plugin checks only the shape of evidence, so nothing that it accepted counts as seen by us.
    record.evidence = [item.changed(found_in=None) for item in record.evidence]
    if record.verification:
        record.verification = record.verification.changed(claim_sha256=record.claim_sha256, unchecked=True)
    return record


def _from_legacy(document: Document) -> Document:
    """The schema 1 record that the plugin itself makes of a 0.2 one."""
    record = {name: value for name, value in document.items() if name != "version"}
    source, session = record.pop("importedFrom", None), record.pop("sourceSession", None)
    if source is not None and not isinstance(source, dict):
        raise Unreadable("importedFrom: it must be an object")
    evidence = []
    if source:
        digest = f"sha256:{str(source['sha256']).lower()}" if "sha256" in source else None
        evidence.append({**source, "kind": "imported-file", "sha256": digest})
    if session:
        evidence.append({"kind": "session-event", "sessionId": session})
    for item in evidence:
        item.update(id=derive_id(f"{record.get('id')}:{item['kind']}"), observedAt=record.get("createdAt"))
    author = {"kind": "agent", "id": (source or {}).get("provider") or session}
    return {**record, "schemaVersion": 1, "authoredBy": author, "evidence": evidence}


def _with_times(value: Any) -> Any:
    """Unix milliseconds become times. pydantic would take a small number for seconds."""
    if isinstance(value, list):
        return [_with_times(item) for item in value]
    if not isinstance(value, dict):
        return value
    converted = dict(value)
    for name, item in value.items():
        if name in _TIMES and type(item) in (int, float):
            try:
                converted[name] = _EPOCH + timedelta(milliseconds=item)
            except OverflowError:
                raise Unreadable(f"{name}: it is no time in Unix milliseconds") from None
        elif name in ("evidence", "verification", "sourceMemories"):
            converted[name] = _with_times(item)
    return converted
