"""Imports another program's memory. An import can be previewed, repeated, and cut off at any point."""

import os
from contextlib import ExitStack, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import cast

from expmem.archive.import_ledger import Sightings, hash_of
from expmem.core.call import Call
from expmem.disk.files import stamp_of
from expmem.disk.layout import DEFAULT, PROJECT
from expmem.disk.lock import Lock
from expmem.disk.retry import retry_on_damaged_cache
from expmem.errors import InvalidInput, StoreError
from expmem.importing.drafts import DraftImport
from expmem.importing.interface import Importer, Scan
from expmem.importing.job import ImportJob, Progress, display_path
from expmem.importing.stores import StoreImport, parse_documents
from expmem.model.import_report import ImportItem, ImportNotice, ImportReport

_ENTRY_POINTS = "expmem.importers"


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


def source_stamp(source: str, folder: Path) -> str:
    """Return a hash that changes when a file of the source is edited, added or deleted. No file is opened."""
    parts: list[str] = []
    for path in find_importer(source).list_files(folder):
        with suppress(OSError):
            parts += (str(path), stamp_of(path.lstat()))
    return hash_of(*parts)


def import_from(
    call: Call,
    source: str,
    folder: str | os.PathLike[str] | None = None,
    *,
    workspace: str | os.PathLike[str] | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> ImportReport:
    """Bring in the memory of `source`, from its usual folder unless one is given.

    Records go to the workspaces that their sources name, not to the call's; `workspace` overrides that.
    """
    if call.chosen_name == PROJECT:
        raise InvalidInput(
            "imported records name files of this machine, so they cannot go into a project's library: "
            f"choose a personal one, as with --library {DEFAULT}"
        )
    root = source_folder(source, folder)
    if os.path.isfile(root):
        raise InvalidInput(f"{root} is a file: give the folder that holds the memory")
    with nullcontext() if dry_run else _lock(call, source).held():
        report = _import(call, source, root, None if workspace is None else os.fspath(workspace), dry_run, progress)
    if folder is not None and not report.scanned:
        message = "no memory was found here" if os.path.isdir(root) else "there is no such folder"
        report.warnings.append(ImportNotice(display_path(root), "no-memory", message))
    return report


def import_changes(call: Call, source: str, folder: str | os.PathLike[str] | None = None) -> ImportReport | None:
    """Import a source if its files have changed, or another machine's imports have arrived.

    Return None if neither is so, or if another process is importing it.
    """
    root = source_folder(source, folder)
    sightings = Sightings(call.personal.paths, source)
    unchanged = source_stamp(source, root) == sightings.stamps.get(str(root), hash_of())
    if unchanged and not sightings.has_ledger_changed(str(root)):
        return None
    with ExitStack() as stack:
        try:
            stack.enter_context(_lock(call, source).held(timeout=0))
        except StoreError as error:
            if error.__cause__:  # the system refused the lock, so no other process holds it
                raise
            return None
        return _import(call, source, root, workspace=None, dry_run=False, progress=None)


def _lock(call: Call, source: str) -> Lock:
    """Return the source's lock. Without it, two imports could take each other's unfinished work for an edit."""
    return Lock(call.personal.paths.local / "imports" / f"{source}.lock")


@retry_on_damaged_cache
def _import(
    call: Call, source: str, root: Path, workspace: str | None, dry_run: bool, progress: Progress | None
) -> ImportReport:
    library = call.personal
    # Taken before reading, so that a file which changes meanwhile is read again next time.
    stamp = source_stamp(source, root)
    scan = find_importer(source).scan(root)
    scan, documents = parse_documents(scan)
    sightings = Sightings(library.paths, source)
    job = ImportJob(
        call, ImportReport(source, display_path(root), display_path(library.paths.root), dry_run), workspace, progress
    )
    if stamp == sightings.stamps.get(str(root)):
        library.archive.refresh()
    else:  # records may be changed now, and the watcher may not have reported a hand edit yet
        job.refresh_once()
    _report_files(job, scan)
    DraftImport(job, scan, sightings).run()
    StoreImport(job, documents).run()
    if not dry_run:
        sightings.note_import(str(root), stamp)
        sightings.save()
    job.report.items.sort(key=lambda item: item.path)
    return job.report


def _report_files(job: ImportJob, scan: Scan) -> None:
    job.report.scanned = len(scan.files)
    for file in scan.files:
        if file.reason:
            job.report.items.append(ImportItem(display_path(file.path), "ignored", reason=file.reason))
            if file.failed:
                job.warn(file.path, "not-imported", file.reason)
        if any("\ufffd" in draft.title + draft.text + draft.remark for draft in file.drafts):
            job.warn(file.path, "not-utf8", "it has bytes that are not UTF-8, imported as \ufffd")
    for path, code, message in scan.warnings:
        job.warn(path, code, message)
