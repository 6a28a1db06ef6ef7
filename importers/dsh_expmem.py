"""Reads the store of the dsh-expmem plugin: records (schema 1 and the 0.2 form), tombstones and reflection runs."""

import hashlib
import os
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import orjson

from expmem import Scan, SourceFile, StoredDocument

from . import limits
from .folder import Unreadable, is_link, read_text, walk

_EXPMEM_SCHEMA = 2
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
            text = read_text(path, limits.FILE_BYTES)
            found.files.append(SourceFile(path, stored=_convert(path.parent.name, _load(text))))
            if "\ufffd" in text:
                found.warnings.append((path, "not-utf8", "it has bytes that are not UTF-8, imported as \ufffd"))
        except Unreadable as error:
            found.files.append(SourceFile(path, reason=str(error), failed=True))
        except RecursionError:
            found.files.append(SourceFile(path, reason="it is nested deeper than can be read", failed=True))
    return found


def _load(text: str) -> Document:
    text = _ESCAPE.sub(lambda match: match[1] or "\ufffd", text)
    try:
        document = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise Unreadable(f"line {error.lineno}, column {error.colno}: {error.msg}") from None
    if not isinstance(document, dict):
        raise Unreadable("it must be one JSON object")
    return document


def _convert(folder_name: str, document: Document) -> StoredDocument:
    if "schemaVersion" not in document and document.get("version") == 1:
        document = _from_legacy(document)
    version = document.get("schemaVersion")
    if version != ("reflection-run@1" if folder_name == "reflection-runs" else 1):
        raise Unreadable("schemaVersion: it is not one that dsh-expmem 0.2 to 0.5 writes")
    document = {**_with_times(document), "schemaVersion": _EXPMEM_SCHEMA}
    if folder_name == "tombstones":
        return StoredDocument("tombstone", document)
    # The import turns this path into a workspace key.
    if workspace := document.pop("workspace", None):
        document["workspaces"] = [workspace]
    if folder_name == "reflection-runs":
        return StoredDocument("run", document)
    # Every search of the plugin rewrites this. expmem counts use outside the record.
    document.pop("lastAccessedAt", None)
    return StoredDocument("record", document)


def _from_legacy(document: Document) -> Document:
    """Convert a 0.2 record to schema 1, as the plugin itself does."""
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
        item.update(id=_evidence_id(f"{record.get('id')}:{item['kind']}"), observedAt=record.get("createdAt"))
    author = {"kind": "agent", "id": (source or {}).get("provider") or session}
    return {**record, "schemaVersion": 1, "authoredBy": author, "evidence": evidence}


def _evidence_id(seed: str) -> str:
    """Return the id that the plugin derives for a 0.2 record's evidence: a hash in the form of a UUID."""
    digits = hashlib.sha256(seed.encode()).hexdigest()
    variant = "89ab"[int(digits[16], 16) % 4]
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-{variant}{digits[17:20]}-{digits[20:32]}"


def _with_times(value: Any) -> Any:
    """Convert Unix milliseconds to times, because expmem would take a small number for seconds."""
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
