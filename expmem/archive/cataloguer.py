"""Brings the catalogue in line with the files."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

import orjson

from expmem.archive.anchors import files_to_follow
from expmem.archive.catalogue import Catalogue
from expmem.archive.documents import (
    check_no_field_twice,
    complete_record,
    fault_code,
    id_in_broken_file,
    parse_document,
)
from expmem.archive.shell import split_commands
from expmem.disk.files import read_file, scan_json, stamp_of
from expmem.errors import InvalidInput
from expmem.model.record import RecordFile, Status, fingerprint
from expmem.model.redaction import redact_json

TOMBSTONES = "tombstones"
_BATCH = 500  # files per transaction, so that a rebuild does not starve other processes
_SECRET = "holds a credential, which expmem hides: take it out of the file"
_COPY = "has the id of {}: remove its `id` to make it a record of its own"
_FORGOTTEN = "has the id of a forgotten record: delete the file, or remove its `id` to make it a new record"
_OUTVOTED = ("duplicate-id", "forgotten")

Parsed = tuple[RecordFile, bool]  # and whether a credential was hidden


class Cataloguer:
    def __init__(self, folder: Path, catalogue: Catalogue) -> None:
        self._folder = folder
        self._catalogue = catalogue

    def scan(self) -> None:
        """Compare every file with the catalogue."""
        stamps = scan_json(self._folder)
        changed = [path for path, stamp in self._catalogue.stamps() if stamps.pop(path, None) != stamp]
        self.update([*changed, *stamps], unless_current=True)

    def update(self, paths: Iterable[str], *, unless_current: bool = False) -> None:
        """Look at these files again. They are read inside the transaction, so an older reading never wins."""
        # Tombstones first: no reader may meet a forgotten record halfway through a rebuild.
        ordered = sorted(filter(_is_storable, paths), key=lambda path: (not _is_tombstone(path), path))
        for start in range(0, len(ordered), _BATCH):
            with self._catalogue.database.transaction():
                parsed: dict[str, Parsed] = {}
                ids: dict[str, None] = {}
                for path in ordered[start : start + _BATCH]:
                    # Several processes often find the same changes, and only the first needs to read them.
                    if not (unless_current and self.is_current(path)):
                        ids.update(dict.fromkeys(self._note_file(path, parsed)))
                for record_id in ids:
                    self._note_record(record_id, parsed)

    def is_current(self, path: str) -> bool:
        if not _is_storable(path):
            return True
        found = self._stat(path)
        known = self._catalogue.stamp(path)
        return bool(known == (found and stamp_of(found)))

    def _stat(self, path: str) -> os.stat_result | None:
        try:
            found = os.lstat(self._folder / path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        return found if stat.S_ISREG(found.st_mode) else None

    def _parse(self, path: str, modified: float) -> Parsed:
        document = parse_document(data := read_file(self._folder / path))
        check_no_field_twice(data)
        document, secrets = redact_json(complete_record(document, path, modified))
        return RecordFile.parse(document), bool(secrets)

    def _note_file(self, path: str, parsed: dict[str, Parsed]) -> list[str]:
        """Read one file into the catalogue, and return the ids that it had and has."""
        ids = self._catalogue.remove_file(path)
        if found := self._stat(path):
            record_id: str | None
            code = message = None
            stamp = stamp_of(found)
            if _is_tombstone(path):
                record_id = PurePosixPath(path).stem  # by name, so that even a damaged one keeps its record away
            else:
                try:
                    record, has_secret = parsed[path] = self._parse(path, found.st_mtime)
                    record_id = record.id
                    code, message = ("credential", _SECRET) if has_secret else (None, None)
                except (InvalidInput, OSError) as error:
                    record_id = id_in_broken_file(self._folder / path)
                    code, message = fault_code(error), getattr(error, "strerror", None) or str(error)
                    if isinstance(error, OSError):
                        stamp = ""  # the cause may pass while the file stays the same: the next scan tries again
            self._catalogue.add_file(path, stamp, record_id, _is_tombstone(path), code, message)
            ids.append(record_id)
        return [record_id for record_id in ids if record_id]

    def _note_record(self, record_id: str, parsed: dict[str, Parsed]) -> None:
        replaced = self._catalogue.linked_from(record_id, "supersedes")
        self._catalogue.set_links(record_id, [])
        if path := self._choose_file(record_id, parsed):
            record, has_secret = parsed[path]
            self._catalogue.set_links(record_id, _links(record))
            self._catalogue.put_record(record_id, {**_columns(record), "path": path, "has_secret": has_secret})
            replaced += record.supersedes
        elif self._catalogue.row(record_id):
            self._catalogue.put_record(record_id, None)
        else:
            return
        for affected in dict.fromkeys([record_id, *replaced]):
            self._settle_status(affected)

    def _choose_file(self, record_id: str, parsed: dict[str, Parsed]) -> str | None:
        """Choose among the files with one id: the original stands, and a tombstone beats them all."""
        rows = self._catalogue.files_of(record_id)
        sound = [row["path"] for row in rows if row["code"] in (None, "credential", *_OUTVOTED)]
        sound.sort(key=lambda path: (not path.endswith(f"-{record_id[:8]}.json"), len(path), path))
        chosen = None
        forgotten = self._catalogue.is_forgotten(record_id)
        for path in sound:
            if forgotten or chosen:
                fault = ("forgotten", _FORGOTTEN) if forgotten else ("duplicate-id", _COPY.format(chosen))
                self._catalogue.set_fault(path, *fault)
                continue
            if path not in parsed:
                for other in set(self._note_file(path, parsed)) - {record_id}:
                    self._note_record(other, parsed)
            if path in parsed and parsed[path][0].id == record_id:
                chosen = path
        return chosen

    def _settle_status(self, record_id: str) -> None:
        if row := self._catalogue.row(record_id):
            links = self._catalogue.links_to([record_id]).get(record_id, [])
            status = status_under(links, row["own_status"], row["restored_status"])
            if status != row["status"]:
                self._catalogue.set_status(record_id, status)


def status_under(links: list[tuple[str, str]], own_status: Status, restored_status: Status) -> Status:
    """Return the status of a record, given the links that lead to it."""
    types = {link for link, _ in links}
    if "supersedes" in types:
        return "superseded"
    # Older files say "superseded" also where a single workspace made an exception.
    return restored_status if "exception" in types else own_status


def _is_tombstone(path: str) -> bool:
    return path.startswith(f"{TOMBSTONES}/")


def _is_storable(path: str) -> bool:
    """Say whether SQLite can hold the file's name, which on Linux need not be text."""
    return path.isascii() or not any("\ud800" <= character <= "\udfff" for character in path)


def _columns(record: RecordFile) -> dict[str, object]:
    origin, author, status = record.imported_from, record.authored_by, record.own_status
    return {
        "kind": record.kind,
        "status": status,
        "own_status": status,
        "restored_status": record.restored_status,
        "importance": record.importance,
        "pinned": record.pinned,
        "created": record.created_at.timestamp(),
        "updated": record.updated_at.timestamp(),
        "expires": record.expires_at.timestamp() if record.expires_at and not record.pinned else None,
        "retracted": bool(record.retracted_at or record.stopped_at),
        "stopped": record.stopped_at is not None,
        "lesson": record.lesson,
        "key": record.key,
        "subject": record.subject,
        "scope": record.scope,
        "tags": orjson.dumps(record.tags).decode(),
        "workspaces": orjson.dumps(record.workspaces).decode(),
        "fingerprint": fingerprint(record.content),
        "claim": record.claim_sha256,
        "provider": origin and (origin.provider or "unknown"),
        "author": author and (author.id or author.kind),
        "reflective": bool(record.reflection or record.consolidates),
        "binding": _binding(record),
    }


def _binding(record: RecordFile) -> int:
    if not record.is_rule:
        return 0
    return 1 + record.guard + (record.is_users_word or any(item.found_in == "user" for item in record.evidence))


def _links(record: RecordFile) -> list[tuple[str, str]]:
    targets = {
        "supersedes": record.supersedes,
        "conflicts": record.conflicts_with,
        "source": record.source_ids,
        "withholds": [item.turn_id for item in record.evidence if item.turn_id] if record.stopped_at else [],
        "anchor": files_to_follow(record),
        "pattern": [anchor.path for anchor in record.anchors if not anchor.sha256],
        "command": ["\n".join(command.words) for named in record.commands for command in split_commands(named)[:1]],
    }
    return [(link, target) for link, ids in targets.items() for target in ids if target != record.id]
