"""The records of one library. The files are the truth; the catalogue only says where to look."""

import os
import re
import sqlite3
import sys
import threading
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any

from expmem.archive.catalogue import Catalogue
from expmem.archive.cataloguer import TOMBSTONES, Cataloguer, status_under
from expmem.archive.documents import Problem, complete_record, dump_document, read_document
from expmem.archive.record_filter import RecordFilter
from expmem.disk.database import asked_once
from expmem.disk.files import TEMPORARY, editor_copies, remove_file, store_errors, sync_folder, write_file
from expmem.disk.layout import PROJECT, LibraryPaths
from expmem.disk.lock import Lock
from expmem.errors import InvalidInput, NotFound, StoreError
from expmem.model.record import Record, RecordFile, Tombstone
from expmem.model.redaction import redact_json

if TYPE_CHECKING:
    from expmem.archive.watcher import Watcher

_SLUG_BYTES = 48
_REPORTED_ONLY = [
    name
    for field, about in Record.model_fields.items()
    if field not in RecordFile.model_fields
    for name in {field, about.alias or field}
]


class Archive:
    """The records of one library.

    With `watch=False` the files are scanned once, which suits a process that runs one command.
    """

    def __init__(
        self, paths: LibraryPaths, *, watch: bool = True, on_save: Callable[[list[str]], None] | None = None
    ) -> None:
        self.paths = paths
        self._folder = str(paths.archive)  # each hit of a search needs it, and making a Path is slow
        self.lock = Lock(paths.lock)
        self.catalogue = Catalogue(paths.catalogue)
        self._cataloguer = Cataloguer(paths.archive, self.catalogue)
        self._refreshing = threading.RLock()
        self._scanned_epoch = ""
        self._on_save = on_save
        self._watcher: Watcher | None = None
        if watch:
            from expmem.archive import watcher

            self._watcher = watcher.Watcher(paths.archive)

    def refresh(self, *, scan: bool = False) -> None:
        """Take in hand edits, and what a writer that died left behind. `scan` looks at every file."""
        with self._refreshing:
            changed = self._watcher.take_changes() if self._watcher else set()
            epoch, scanned = self.catalogue.epoch, self._scanned_epoch
            self._scanned_epoch = ""  # the changes are taken: after a failure only a scan finds them again
            if scan or changed is None or epoch != scanned:
                self._cataloguer.scan()
            else:
                changed.update(self.catalogue.intents())
                self._cataloguer.update([path for path in changed if not self._cataloguer.is_current(path)])
            self._scanned_epoch = epoch

    def refresh_for_reading(self) -> None:
        """Like `refresh`, but once in a block of `looking_once`. An injection asks five times."""
        asked_once(("refreshed", self, self.catalogue.epoch), self.refresh)

    def problems(self) -> list[Problem]:
        rows = self.catalogue.faulty_files()
        return sorted(Problem(str(self.paths.archive / row["path"]), row["code"], row["message"]) for row in rows)

    def read(self, record_id: str) -> RecordFile | None:
        """Return the record as its file has it now. Every change starts from that."""
        for scan in (False, True):
            if scan:  # moved or broken a moment ago, and the watcher has not said so yet
                self.refresh(scan=True)
            if not (row := self.catalogue.row(record_id)):
                break
            with suppress(InvalidInput, OSError):
                if (record := RecordFile.parse(self._document(row))).id == record_id:
                    return record
        return None

    def view(self, record: str | sqlite3.Row) -> Record | None:
        """Return the record of an id or a catalogue row, as it stands among the others."""
        return next(iter(self.views([record])), None)

    def views(self, records: Iterable[str | sqlite3.Row]) -> list[Record]:
        rows = (self.catalogue.row(record) if isinstance(record, str) else record for record in records)
        views = [view for row in rows if row and row["live"] and (view := self._unrelated_view(row))]
        links = self.catalogue.links_to([view.id for view in views])
        for view in views:
            self._relate(view, links.get(view.id, []))
        return views

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the library's lock around reading, deciding and saving."""
        if self.lock.is_held:
            yield
            return
        self.refresh()  # the long part, before others have to wait
        with self.lock.held():
            if left := self.catalogue.intents():
                self._finish(left)
            yield

    def save(self, records: Sequence[RecordFile]) -> list[list[str]]:
        """Write the records in order, without credentials. Returns the kinds of credential that each lost."""
        if not records:
            return []
        with self.writing():
            files: dict[str, bytes] = {}
            chosen: dict[str, str] = {}
            redacted = []
            for record in records:
                if isinstance(record, Record):
                    raise TypeError("save what Archive.read returns: a view holds fields that no file should")
                document, kinds = redact_json(record.to_json())
                clean = RecordFile.parse(document)
                path = chosen[clean.id] = chosen.get(clean.id) or self._path_for(clean, files)
                files[path] = dump_document(clean)
                redacted.append(kinds)
            with self._changing(list(files)):
                for path, data in files.items():
                    write_file(self.paths.archive / path, data, flush_folder=False)
                for folder in {(self.paths.archive / path).parent for path in files}:
                    with store_errors("write", folder):
                        sync_folder(folder)
            if self._on_save:
                self._on_save(list(chosen))
            return redacted

    def retire(self, record_id: str, now: datetime) -> None:
        """Make a record superseded by its own file, so that it stays so whatever becomes of the others."""
        with self.writing():
            links = self.catalogue.links_to([record_id]).get(record_id, [])
            exceptions = filter(None, (self.read(source) for link, source in links if link == "exception"))
            changed = [one.without_superseding(record_id, now) for one in exceptions]
            if (record := self.read(record_id)) and record.status != "superseded":
                changed.insert(0, record.revised(now, status="superseded"))
            self.save(changed)

    def write_status(self, record_id: str, now: datetime) -> None:
        """Correct a file that says "superseded" because of an exception. Call it before the exception goes."""
        with self.writing():
            record, row = self.read(record_id), self.catalogue.row(record_id)
            if record and row and record.status == "superseded" != row["status"]:
                self.save([record.revised(now, status=record.restored_status)])

    def write_tombstone(self, tombstone: Tombstone) -> None:
        """Hide a record for good. Its files stay until `remove_files`."""
        path = f"{TOMBSTONES}/{tombstone.id}.json"
        with self.writing(), self._changing([path]):
            write_file(self.paths.archive / path, dump_document(tombstone))

    def tombstone(self, record_id: str) -> Tombstone | None:
        with suppress(InvalidInput, OSError):
            if self.catalogue.is_forgotten(record_id):
                return Tombstone.parse(read_document(self.paths.archive / TOMBSTONES / f"{record_id}.json"))
        return None

    def remove_files(self, record_id: str) -> None:
        """Remove every file that carries the id, broken ones too, and the copies that editors made of them."""
        with self.writing():
            paths = [row["path"] for row in self.catalogue.files_of(record_id)]
            with self._changing(paths):
                for path in paths:
                    for file in (*editor_copies(self.paths.archive / path), self.paths.archive / path):
                        remove_file(file)

    def remove_debris(self) -> None:
        """Remove what interrupted writes left, which may hold the text of a forgotten record."""
        with self.writing():
            for folder in (self.paths.archive, self.paths.runs):
                for debris in list(folder.rglob(TEMPORARY)):
                    remove_file(debris)

    def stop_watching(self) -> None:
        """End the watcher's threads, until the next `refresh`."""
        if self._watcher:
            self._watcher.close()

    def close(self) -> None:
        self.stop_watching()
        self.catalogue.database.close()

    def _document(self, row: sqlite3.Row) -> dict[str, Any]:
        path = os.path.join(self._folder, row["path"])
        document = complete_record(read_document(path), row["path"], row["created"])
        return redact_json(document)[0] if row["has_secret"] else document

    def _unrelated_view(self, row: sqlite3.Row) -> Record | None:
        try:
            document = self._document(row)
            for name in _REPORTED_ONLY:
                document.pop(name, None)
            view = Record.parse(document)
        except (InvalidInput, OSError):
            return None
        view.path, view.library = os.path.join(self._folder, *row["path"].split("/")), self.paths.name
        return view if view.id == row["id"] else None

    def _relate(self, view: Record, links: list[tuple[str, str]]) -> None:
        view.superseded_by = next((source for link, source in links if link == "supersedes"), None)
        view.status = status_under(links, view.own_status, view.restored_status)
        conflicting = sorted({*view.conflicts_with, *(source for link, source in links if link == "conflicts")})
        if conflicting:  # a conflict ends when either side is superseded or forgotten
            standing = sorted(self.catalogue.ids(RecordFilter(ids=conflicting, current=True), order="any"))
            view.conflicts_with = [] if view.status == "superseded" else standing

    def _path_for(self, record: RecordFile, taken: dict[str, bytes]) -> str:
        if row := self.catalogue.row(record.id):
            return str(row["path"])
        if self.catalogue.is_forgotten(record.id):
            raise NotFound(f"record {record.short_id} has been forgotten")
        for broken in self.catalogue.files_of(record.id):
            raise InvalidInput(f"mend {self.paths.archive / broken['path']} first: {broken['message']}")
        if self.paths.name == PROJECT and (self.paths.archive / record.kind).is_symlink():
            raise StoreError(f"{self.paths.archive / record.kind} is a link, which could lead out of the project")
        stem = f"{record.kind}/{_slug(record.title)}-{record.short_id}"
        path, copy = f"{stem}.json", 1
        while path in taken or os.path.lexists(self.paths.archive / path):
            copy += 1
            path = f"{stem}-{copy}.json"
        return path

    @contextmanager
    def _changing(self, paths: list[str]) -> Iterator[None]:
        """Log the intent first: if this process dies, running ones still learn which files to read again."""
        self.catalogue.add_intents(paths)
        yield
        self._finish(paths)

    def _finish(self, paths: list[str]) -> None:
        self._cataloguer.update(paths)
        self.catalogue.clear_intents()


def _slug(title: str) -> str:
    encoding = sys.getfilesystemencoding()  # a name holds only what this process can write
    name = unicodedata.normalize("NFC", title[:200]).lower().encode(encoding, errors="ignore").decode(encoding)
    words = re.findall(r"[^\W_]+", name)
    return "-".join(words).encode()[:_SLUG_BYTES].decode(errors="ignore").strip("-") or "record"
