"""What an importer hands over: the files it found, and the records it proposes for each."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

from expmem.model.record import RecordFile, Tombstone
from expmem.model.run import Run

DraftKind = Literal["habit", "experience", "insight"]


@dataclass(frozen=True)
class Place:
    """Where a draft applies. With no path and no slug, that is everywhere."""

    paths: tuple[str, ...] = ()
    # Claude Code names a project by a lossy slug instead.
    slug: str | None = None
    # The known folders that give this slug. Finding them means reading transcripts, which few imports need to do.
    find_paths: Callable[[], tuple[str, ...]] = field(default=tuple, compare=False)

    @property
    def has_custom_slug(self) -> bool:
        """Whether the slug is a name that someone chose. One made from a path starts as `-home` or `C--` does."""
        return self.slug is not None and not re.match(r"-|[A-Za-z]--", self.slug)

    @property
    def declared(self) -> tuple[str, ...]:
        """What the source itself says, which stays the same when a slug is resolved later."""
        return (self.slug,) if self.slug else self.paths


@dataclass(frozen=True)
class Draft:
    # Names this item among all of its provider's, alike on every machine and through every edit.
    key: str
    title: str
    # The item's own words. They identify it after its file or heading was renamed.
    text: str
    kind: DraftKind = "experience"
    # What the source says about the item elsewhere, such as its line in an index.
    remark: str = ""
    tags: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    place: Place = field(default_factory=Place)
    written_at: datetime | None = None
    session_id: str | None = None


@dataclass(frozen=True)
class SourceFile:
    path: Path
    drafts: Sequence[Draft] = ()
    # Instead of drafts, where the source is a store of records: what the file holds, with paths as its workspaces.
    stored: RecordFile | Tombstone | Run | None = None
    # Why the file gives nothing.
    reason: str | None = None
    # The file may hold memory that could not be read, so its earlier records have not lost their source.
    failed: bool = False


@dataclass
class Scan:
    """One reading of a provider's memory."""

    # The folders of memory that were read to the end.
    folders: list[Path] = field(default_factory=list)
    files: list[SourceFile] = field(default_factory=list)
    # The file, a code and a message.
    warnings: list[tuple[Path, str, str]] = field(default_factory=list)
    # For the provider's records, beside "imported".
    tags: tuple[str, ...] = ()
    # The provider deletes an item only because it has turned out to be wrong.
    deletion_retracts: bool = False
