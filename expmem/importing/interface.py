"""The types that an importer implements and returns. All of them are exported from `expmem`."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Protocol

from expmem.workspaces.keys import folder_slug, plain_path

DraftKind = Literal["habit", "experience", "insight"]


@dataclass(frozen=True)
class Place:
    """The projects to which a draft applies. `Place()` makes its record global.

    Attributes:
        paths: The absolute folders of the projects.
        slug: Instead of `paths`, for a source that names a project only by what `slug_of` makes of its folder.
        find_paths: Returns the known folders that have this slug. It is called only when a record needs them.
    """

    paths: tuple[str, ...] = ()
    slug: str | None = None
    find_paths: Callable[[], tuple[str, ...]] = field(default=tuple, compare=False)

    @property
    def has_custom_slug(self) -> bool:
        """Whether someone chose the slug. One that was made from a folder starts like `-home` or `C--`."""
        return self.slug is not None and not re.match(r"-|[A-Za-z]--", self.slug)

    @property
    def declared(self) -> tuple[str, ...]:
        """The slug or else the paths, which stay the same when the slug's folder becomes known later."""
        return (self.slug,) if self.slug else self.paths

    @staticmethod
    def slug_of(folder: str) -> str:
        """Return the slug of a folder, in which every character but ASCII letters and digits is `-`.

        Args:
            folder: An absolute path, spelt as the source spells it.

        Returns:
            The slug. Several folders can have the same one.
        """
        return folder_slug(folder)

    @staticmethod
    def normalize(folder: str) -> str:
        """Return the spelling of a folder by which expmem compares it with others.

        Args:
            folder: An absolute path of any operating system.

        Returns:
            The path with forward slashes, an upper-case drive letter and no closing slash.
        """
        return plain_path(folder)


@dataclass(frozen=True)
class Draft:
    """One item of another program's memory, of which an import makes one record.

    Attributes:
        key: Names the item among all of its source's. It must be the same on every machine and after every edit.
        title: The record's title.
        text: The item's own words. They identify the item when its key has changed.
        kind: The record's kind.
        remark: What the source says about the item elsewhere, such as in an index. It is appended to the text.
        tags: The record's tags.
        keywords: More words by which a search finds the record.
        place: The projects to which the item applies.
        written_at: When the item was written. A time without a zone is UTC, and None is the time of the import.
        session_id: The conversation in which the item was written.
    """

    key: str
    title: str
    text: str
    kind: DraftKind = "experience"
    remark: str = ""
    tags: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    place: Place = field(default_factory=Place)
    written_at: datetime | None = None
    session_id: str | None = None


@dataclass(frozen=True)
class StoredDocument:
    """A whole record, tombstone or reflection run of another store, which an import copies with its id.

    The import validates it, redacts credentials, and marks a verification as unchecked.

    Attributes:
        type: What the document is.
        fields: Its fields in expmem's file format, with absolute folders as its `workspaces`.
    """

    type: Literal["record", "tombstone", "run"]
    fields: Mapping[str, Any]


@dataclass(frozen=True)
class SourceFile:
    """One file that an importer has looked at, and what it holds.

    Attributes:
        path: The file. If it has drafts, it must lie below one of the scan's `folders`.
        drafts: The items in the file.
        stored: Instead of drafts, the document in the file.
        reason: Why the file gives no record. The report lists such a file as ignored.
        failed: The file could not be read. Its `reason` is a warning, and its earlier items do not count as deleted.
    """

    path: Path
    drafts: Sequence[Draft] = ()
    stored: StoredDocument | None = None
    reason: str | None = None
    failed: bool = False


@dataclass
class Scan:
    """Everything that an importer found in a source.

    Attributes:
        folders: The folders that were read completely. An item that is no longer in one counts as deleted.
        files: Every file that was looked at.
        warnings: The file, a code and a message for each warning.
        tags: Tags for the record of every draft, besides "imported".
        deletion_retracts: The source deletes an item only when it is wrong, so its record is no longer injected.
        per_machine: Each machine writes its own files, so another text under the same key there is another item.
    """

    folders: list[Path] = field(default_factory=list)
    files: list[SourceFile] = field(default_factory=list)
    warnings: list[tuple[Path, str, str]] = field(default_factory=list)
    tags: tuple[str, ...] = ()
    deletion_retracts: bool = False
    per_machine: bool = False


class Importer(Protocol):
    """A module or object that reads one program's memory and writes nothing.

    It is registered in the entry point group `expmem.importers`, under the name that `Memory.import_from` takes.
    """

    def default_folder(self) -> Path:
        """Return the folder to read when the user names none.

        Returns:
            An absolute path, which need not exist.
        """

    def list_files(self, folder: Path) -> list[Path]:
        """Return the files that `scan` would read, without opening them.

        Args:
            folder: The source's absolute folder, which may not exist.

        Returns:
            The files, in a stable order. A change to one of them makes an import due.
        """

    def scan(self, folder: Path) -> Scan:
        """Read the source. Report a file that cannot be read as `failed`, and go on to the next.

        Args:
            folder: The source's absolute folder, which may not exist.

        Returns:
            The files and what they hold.
        """
