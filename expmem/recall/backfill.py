"""Brings the hosts' existing logs into Recall. Each log is read from where we stopped, so a run can be repeated."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from expmem.disk.database import looking_once
from expmem.disk.layout import SCRATCH
from expmem.disk.paths import is_share
from expmem.errors import InvalidInput
from expmem.recall.capture import Capture
from expmem.recall.log_reader import Header, LogReaders
from expmem.recall.recall import LibraryRecall
from expmem.recall.visits import workspace_of
from expmem.workspaces.keys import path_key
from expmem.workspaces.workspace import Workspace, Workspaces

# Takes the number of logs done, and of all.
Progress = Callable[[int, int], object]
# The Recall that a conversation in a workspace belongs to.
Route = Callable[[str, Workspace], LibraryRecall]
# Takes a library's name, and the number of turns written to it so far.
Written = Callable[[str, int], object]


@dataclass
class BackfillReport:
    """The result of a backfill: the numbers of logs read and turns kept, and of logs `skipped` for each reason."""

    logs: int = 0
    turns: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)


class _Log(NamedTuple):
    host: str
    path: Path
    header: Header


def backfill(
    readers: LogReaders,
    folders: Mapping[str, Path],
    route: Route,
    workspaces: Workspaces,
    only: Sequence[str] | None = None,
    progress: Progress | None = None,
    written: Written | None = None,
    since: datetime | None = None,
) -> BackfillReport:
    """Read the hosts' logs into Recall.

    `folders` gives the home of each host to read. `only` holds the keys of the one workspace to take.
    With `since`, a log that was last written before then is passed over.
    """
    report = BackfillReport()
    logs = _find(readers, folders, report)
    headers = {log.header.session_id: log.header for log in logs}
    captures: dict[LibraryRecall, Capture] = {}
    places: dict[tuple[str, str | None, Path | None], Workspace] = {}
    workspaces.known()  # which notes their worktrees, also those whose folder has been deleted

    def capture_for(session_id: str, workspace: Workspace) -> tuple[bool, Capture]:
        recall = route(session_id, workspace)
        if recall not in captures:
            recall.refresh(force=True)
            captures[recall] = Capture(recall.storage, headers)
        return recall.storage.paths.name == SCRATCH, captures[recall]

    def capture_of(header: Header, workspace: Workspace) -> Capture:
        _, capture = capture_for(header.session_id, workspace)
        # What descends from a scratch conversation stays in scratch.
        lineage = [capture_for(name, workspace) for name in capture.lineage.ancestors(header)[1:]]
        return next((inherited for is_scratch, inherited in lineage if is_scratch), capture)

    @looking_once()
    def take(host: str, path: Path, header: Header) -> str | None:
        place = (header.cwd, header.remote, None if header.cwd else path.parent)
        workspace = places[place] = places.get(place) or workspace_of(header, path, workspaces)
        recall, is_wanted = route(header.session_id, workspace), only is None or workspace.key in only
        if is_wanted and recall in captures and captures[recall].has_read_all(host, path, header, workspace):
            return None
        recall.storage.visits.note_start(header, workspace)  # in another workspace too, for the sake of its forks
        if not is_wanted:
            return "other workspace"
        if since and readers[host].log_file(path).written_at() < since.timestamp():
            return "too old"
        is_gone = not is_share(header.cwd) and not os.path.isdir(header.cwd)
        known = recall.storage.known.get(header.session_id) if is_gone else None
        if known and workspace.key != known.keys[0] == path_key(header.cwd):
            # It was filed under a deleted folder, whose project has become known since.
            recall.relink(known.keys[0], workspace.key)
        keys = list(dict.fromkeys((workspace.key, *workspace.keys)))
        capture = capture_of(header, workspace)
        refusal = capture.add(host, path, header, keys, live=False)
        # The log may have shown that the conversation went on in a workspace that is bound to a library.
        if route(header.session_id, workspace) is not recall:
            return capture_of(header, workspace).add(host, path, header, keys, live=False)
        return refusal

    for done, log in enumerate(logs, 1):
        try:
            refusal = take(*log)
        except (OSError, InvalidInput) as error:
            refusal = _unreadable(log.path, error, report)
        if refusal:
            report.skipped[refusal] += 1
        else:
            report.logs += 1
        if written:
            for recall, capture in captures.items():
                written(recall.storage.paths.name, capture.added)
        if progress:
            progress(done, len(logs))
    for capture in captures.values():
        capture.flush()
        report.turns += capture.added
        report.warnings += capture.warnings
    return report


def _find(readers: LogReaders, folders: Mapping[str, Path], report: BackfillReport) -> list[_Log]:
    """Find the logs, oldest first, so that a conversation comes before its forks."""
    found = []
    for host, folder in folders.items():
        for path in readers[host].find_logs(folder.absolute()):
            try:
                if header := readers[host].read_header(path):
                    written_at = readers[host].log_file(path).written_at()
                    found.append((header.started_at, written_at, _Log(host, path, header)))
                else:
                    report.skipped["no conversation"] += 1
            except OSError as error:
                report.skipped[_unreadable(path, error, report)] += 1
    return [log for *_, log in sorted(found, key=lambda entry: entry[:2])]


def _unreadable(path: Path, error: Exception, report: BackfillReport) -> str:
    report.warnings.append(f"{path}: {getattr(error, 'strerror', None) or error}")
    return "unreadable"
