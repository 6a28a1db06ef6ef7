"""The report of an import, file by file. The JSON has dsh-expmem's field names."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

ImportStatus = Literal["created", "updated", "skipped", "ignored"]
UNCHANGED = "it is unchanged"


@dataclass(frozen=True)
class ImportItem:
    """What an import did with one record, or with a file that gives none, whose status is "ignored"."""

    path: str
    status: ImportStatus
    id: str | None = None
    title: str | None = None
    reason: str | None = None
    # A dsh-expmem store also holds these, which are listed but not counted as records.
    type: Literal["tombstone", "run"] | None = None

    @property
    def is_unchanged(self) -> bool:
        return self.reason == UNCHANGED


@dataclass(frozen=True)
class ImportNotice:
    """A warning about one file of an import."""

    path: str
    code: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}: {self.message}"


@dataclass
class ImportReport:
    """The result of an import. `scanned` and `ignored` count files; `created`, `updated` and `skipped`, records."""

    provider: str
    source_dir: str
    root_dir: str
    dry_run: bool = False
    scanned: int = 0
    items: list[ImportItem] = field(default_factory=list)
    warnings: list[ImportNotice] = field(default_factory=list)

    @property
    def created(self) -> int:
        return self._count("created")

    @property
    def updated(self) -> int:
        return self._count("updated")

    @property
    def skipped(self) -> int:
        return self._count("skipped")

    @property
    def ignored(self) -> int:
        return self._count("ignored")

    @property
    def changes(self) -> list[ImportItem]:
        return [item for item in self.items if item.status in ("created", "updated")]

    def to_json(self) -> dict[str, Any]:
        """Return the report as JSON data."""
        return {
            "provider": self.provider,
            "sourceDir": self.source_dir,
            "rootDir": self.root_dir,
            "scanned": self.scanned,
            "created": self.created,
            "updated": self.updated,
            "skipped": self.skipped,
            "ignored": self.ignored,
            "dryRun": self.dry_run,
            "warnings": [asdict(warning) for warning in self.warnings],
            "items": [{name: value for name, value in asdict(item).items() if value} for item in self.items],
        }

    def _count(self, status: ImportStatus) -> int:
        return sum(item.status == status and item.type is None for item in self.items)
