"""What has been imported. It holds ids and hashes, never text.

`Ledger` is shared between machines. Each entry is a file named after its own contents and never changed, so two
machines can only add the same file or different ones, and git merges both without a conflict.

`Sightings` is this machine's own: what each source held when we last looked. Without it, a source that only another
machine has would look deleted, and two machines with different versions of one file would undo each other's imports.
"""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from expmem.archive.documents import dump_document, read_document
from expmem.disk.files import scan_json, store_errors, sync_folder, write_file
from expmem.disk.layout import LibraryPaths
from expmem.errors import InvalidInput
from expmem.model.ids import derive_id, text_hash

_FIELDS = ("recordId", "sourceSha256", "placeSha256", "textSha256", "versionSha256")


def hash_of(*parts: str) -> str:
    return text_hash("\0".join(parts))


class LedgerEntry(NamedTuple):
    """Says that one version of one source item has been imported as this record."""

    record_id: str
    source: str  # the item's key
    place: str  # where the item says that it applies
    text: str  # its own words
    version: str  # all that the record takes from it

    @property
    def name(self) -> str:
        return derive_id(*self)


class Ledger:
    def __init__(self, paths: LibraryPaths, provider: str) -> None:
        self._folder = paths.imports / provider
        self.by_name: dict[str, LedgerEntry] = {}
        self.by_record: dict[str, list[LedgerEntry]] = defaultdict(list)
        self.by_source: dict[str, list[LedgerEntry]] = defaultdict(list)
        self.by_text: dict[str, list[LedgerEntry]] = defaultdict(list)
        self.broken: list[Path] = []
        for name in sorted(scan_json(self._folder)):
            try:
                document = read_document(self._folder / name)
                self._index(LedgerEntry(*(str(document[field]) for field in _FIELDS)))
            except (InvalidInput, OSError, KeyError):
                self.broken.append(self._folder / name)

    def add(self, entries: Iterable[LedgerEntry]) -> None:
        new = [entry for entry in dict.fromkeys(entries) if entry.name not in self.by_name]
        for entry in new:
            data = dump_document(dict(zip(_FIELDS, entry, strict=True)))
            write_file(self._folder / f"{entry.name}.json", data, flush_folder=False)
            self._index(entry)
        if new:
            with store_errors("write", self._folder):
                sync_folder(self._folder)

    def _index(self, entry: LedgerEntry) -> None:
        self.by_name[entry.name] = entry
        self.by_record[entry.record_id].append(entry)
        self.by_source[entry.source].append(entry)
        self.by_text[entry.text].append(entry)


class Sighting(NamedTuple):
    entry: str  # the name of a ledger entry
    file: str  # the hash of the file's path: a file's name may be a forgotten record's title


class Sightings:
    def __init__(self, paths: LibraryPaths, provider: str) -> None:
        self._path = paths.local / "imports" / f"{provider}.json"
        self._ledger = paths.imports / provider
        # By the folder that was asked for: a hash of its files' names, sizes and times.
        self.stamps: dict[str, str] = {}
        # By the same: how many entries the ledger had after its import.
        self._ledger_sizes: dict[str, int] = {}
        # By memory folder, then by the hash of the item's key.
        self.folders: dict[str, dict[str, Sighting]] = {}
        # A lost or damaged file costs only the deletions since the last import, which go unnoticed.
        with suppress(InvalidInput, OSError, KeyError, TypeError, ValueError, AttributeError):
            document = read_document(self._path)
            self.folders = {
                folder: {source: Sighting(*seen) for source, seen in items.items()}
                for folder, items in document["folders"].items()
            }
            self.stamps = dict(document["stamps"])
            self._ledger_sizes = dict(document.get("ledgerSizes", {}))
        self._saved = self._dump()

    def note_import(self, folder: str, stamp: str) -> None:
        self.stamps[folder], self._ledger_sizes[folder] = stamp, self._ledger_size()

    def has_ledger_changed(self, folder: str) -> bool:
        """Return whether entries have come since this folder was imported, as they do with a sync."""
        return folder in self.stamps and self._ledger_sizes.get(folder) != self._ledger_size()

    def _ledger_size(self) -> int:
        return len(os.listdir(self._ledger)) if self._ledger.is_dir() else 0

    def save(self) -> None:
        if (data := self._dump()) != self._saved:
            write_file(self._path, data)
            self._saved = data

    def _dump(self) -> bytes:
        folders = {
            folder: {source: list(seen) for source, seen in sorted(items.items())}
            for folder, items in sorted(self.folders.items())
        }
        return dump_document({"stamps": self.stamps, "ledgerSizes": self._ledger_sizes, "folders": folders})
