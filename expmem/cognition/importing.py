"""Imports another program's memory. An import can be previewed, repeated, and cut off at any point."""

import os
from contextlib import nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Protocol, cast

from expmem.archive.files import stamp_of
from expmem.archive.import_ledger import Sightings, hash_of
from expmem.archive.layout import PROJECT
from expmem.archive.lock import Lock
from expmem.cognition.import_drafts import DraftImport
from expmem.cognition.import_job import ImportJob, Progress, shown
from expmem.cognition.import_store import StoreImport
from expmem.cognition.scope import Scope
from expmem.errors import InvalidInput
from expmem.model.draft import Scan
from expmem.model.import_report import ImportItem, ImportReport

_ENTRY_POINTS = "expmem.importers"


class Importer(Protocol):
    """A module that reads one program's memory, and writes nothing."""

    def default_folder(self) -> Path: ...

    def list_files(self, folder: Path) -> list[Path]:
        """The files that `scan` would look at, without opening them."""

    def scan(self, folder: Path) -> Scan: ...


@cache
def find_importer(source: str) -> Importer:
    from importlib.metadata import entry_points  # slow to import

    points = entry_points(group=_ENTRY_POINTS)
    if source not in points.names:
        raise InvalidInput(f"cannot import from {source[:80]!r}: choose one of {', '.join(sorted(points.names))}")
    return cast(Importer, points[source].load())


def source_folder(source: str, folder: str | os.PathLike[str] | None = None) -> Path:
    if folder is None:
        return find_importer(source).default_folder()
    if not os.fspath(folder) or "\0" in os.fspath(folder):
        raise InvalidInput(f"give the folder of {source}'s memory")
    return Path(os.path.abspath(os.path.expanduser(folder)))


def import_from(
    scope: Scope,
    source: str,
    folder: str | os.PathLike[str] | None = None,
    *,
    workspace: str | os.PathLike[str] | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> ImportReport:
    """Bring in the memory of `source`, from its usual folder unless one is given.

    Records go to the workspaces that their sources name, not to the scope's; `workspace` overrides that.
    """
    if scope.chosen_name == PROJECT:
        raise InvalidInput("imported records name files of this machine, so they cannot go into a project's library")
    importer, root = find_importer(source), source_folder(source, folder)
    if os.path.isfile(root):
        raise InvalidInput(f"{root} is a file: give the folder that holds the memory")
    paths = scope.personal.paths
    report = ImportReport(source, shown(root), shown(paths.root), dry_run)
    # Two imports at once could each take the other's half-finished work for an edit or a deletion.
    with nullcontext() if dry_run else Lock(paths.local / "imports" / f"{source}.lock").held():
        # Taken before reading, so that a file which changes meanwhile is read again next time.
        stamp = _stamp(importer, root)
        scan = importer.scan(root)
        scope.personal.archive.refresh(scan=True)
        job = ImportJob(scope, report, None if workspace is None else os.fspath(workspace), progress)
        _account_for_files(job, scan)
        if folder is not None and not scan.files:
            job.warn(root, "no-memory", "no memory was found here" if root.is_dir() else "there is no such folder")
        sightings = Sightings(paths, source)
        DraftImport(job, scan, sightings).run()
        StoreImport(job, scan).run()
        if not dry_run:
            sightings.stamps[str(root)] = stamp
            sightings.save()
    report.items.sort(key=lambda item: item.path)
    return report


def import_changes(
    scope: Scope,
    source: str,
    folder: str | os.PathLike[str] | None = None,
) -> ImportReport | None:
    """As `import_from`, but None, without opening a source file, where none has changed since the last import."""
    root = source_folder(source, folder)
    last = Sightings(scope.personal.paths, source).stamps.get(str(root), hash_of())
    if _stamp(find_importer(source), root) == last:
        return None
    return import_from(scope.at(library_name=scope.personal.name), source, folder)


class SourceWatch:
    """Tells when a source has changed and come to rest.

    It compares file stamps instead of listening for events: memory folders appear later, and lie among transcripts
    that change with every message.
    """

    def __init__(self, source: str, folder: str | os.PathLike[str] | None) -> None:
        self._importer, self._folder = find_importer(source), source_folder(source, folder)
        self._reported = self._last = _stamp(self._importer, self._folder)

    def has_settled(self) -> bool:
        """True once per change, at the first call that finds nothing newer: half a save is not worth a revision."""
        before, self._last = self._last, _stamp(self._importer, self._folder)
        if self._last != before or self._last == self._reported:
            return False
        self._reported = self._last
        return True


def _stamp(importer: Importer, folder: Path) -> str:
    parts: list[str] = []
    for path in importer.list_files(folder):
        with suppress(OSError):
            parts += (str(path), stamp_of(path.lstat()))
    return hash_of(*parts)


def _account_for_files(job: ImportJob, scan: Scan) -> None:
    job.report.scanned = len(scan.files)
    for file in scan.files:
        if file.reason:
            job.report.items.append(ImportItem(shown(file.path), "ignored", reason=file.reason))
            if file.failed:
                job.warn(file.path, "not-imported", file.reason)
    for path, code, message in scan.warnings:
        job.warn(path, code, message)
