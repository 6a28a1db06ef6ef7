"""Writes backups and exports, and restores either."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from expmem.archive.documents import dump_document
from expmem.core.call import Call
from expmem.core.store import Library
from expmem.disk.files import make_folder, write_file
from expmem.disk.layout import PROJECT, check_library_name
from expmem.errors import InvalidInput, NotFound
from expmem.model.merging import digest
from expmem.model.redaction import redact
from expmem.transfer import choices, dialogue
from expmem.transfer.contents import Contents, ContentsParser
from expmem.transfer.logged_turns import drop_turns_in_logs, left_out_warning, read_logged_turns
from expmem.transfer.manifest import Manifest, read_manifest
from expmem.transfer.merge import Merge
from expmem.transfer.names import MANIFEST, check_sizes, is_portable, prefix_of
from expmem.transfer.outgoing import document_changes, line_changes
from expmem.transfer.report import TransferCounts, TransferReport
from expmem.transfer.snapshot import take_snapshot
from expmem.transfer.sync_base import SyncBase
from expmem.transfer.zip_file import pack, unpack


def check_destination(call: Call, path: Path, *, replace: bool) -> Path:
    path = path.expanduser().resolve()
    if path.is_relative_to(call.store.home):
        raise InvalidInput(f"{path} is inside the store, where forgetting could not reach it: choose another place")
    if path.exists() and not path.is_file():
        raise InvalidInput(f"{path} is not a file: give a name such as memory.zip")
    if path.exists() and not replace:
        raise InvalidInput(f"{path} exists: choose another name, or replace it with --force")
    return path


def write_zip(
    call: Call, path: Path, libraries: Sequence[Library], *, with_dialogue: bool, is_backup: bool
) -> TransferReport:
    names = [library.name for library in libraries]
    if PROJECT in names:
        raise InvalidInput("a project's library travels with its repository: export it with --markdown, or commit it")
    report = TransferReport(names)
    reader, talking = ContentsParser(), libraries if with_dialogue else ()
    for library in talking:
        library.recall.catch_up()  # which also reads the logs again if cache/ was deleted
    snapshot = take_snapshot(libraries, reader, [library.name for library in talking])
    manifest = Manifest(type="backup" if is_backup else "export", created_at=call.now, libraries=names)
    files = {MANIFEST: dump_document(manifest), **(choices.choice_files(call.store, libraries) if is_backup else {})}
    for library in libraries:
        ours, nothing = snapshot[library.name], Contents()
        changes = dict(document_changes(library.name, ours, nothing, report.sent))
        if ours.lines:
            changes.update(line_changes(ours, nothing, library.recall.storage.forgotten(), report.sent, dialogue=True))
        for name, file in ours.unread.items() if is_backup else ():
            keeps_name = is_portable(name) and name not in changes
            changes[name if keeps_name else f"{name.partition('/')[0]}/{digest(ascii(name))}.json"] = file.data
        files.update((prefix_of(library.name) + name, data) for name, data in changes.items() if data is not None)
        report.warn(*ours.warnings)
    logged = {library: read_logged_turns(library, reader, report) for library in talking}
    write_file(path, pack(_with_logged_turns(files, snapshot, logged, report), call.now))
    return report


def _with_logged_turns(
    files: dict[str, bytes],
    snapshot: Mapping[str, Contents],
    logged: Mapping[Library, Contents],
    report: TransferReport,
) -> dict[str, bytes]:
    """Return the files with the turns that lie only in logs, unless those would make the archive too large."""
    whole, added = dict(files), TransferCounts()
    for library, turns in logged.items():
        forgotten = library.recall.storage.forgotten()
        for name, data in line_changes(turns, snapshot[library.name], forgotten, added, dialogue=True):
            if data:
                whole[prefix_of(library.name) + name] = data
    try:
        check_sizes("the archive", ((name, len(data)) for name, data in whole.items()))
    except InvalidInput:
        report.warn(left_out_warning(added.turns, "would make the archive too large"))
        return files
    report.sent.turns += added.turns
    return whole


def restore_zip(call: Call, path: Path, wanted: Sequence[str] | None, into: str | None) -> TransferReport:
    store, reader = call.store, ContentsParser()
    files = unpack(path)
    manifest = read_manifest(str(path), files)
    made = choices.read_choices(str(path), files)
    found = {name: Contents() for name in manifest.libraries} | reader.read(path.name, files)
    targets = {name: store.library(target) for name, target in _targets(path, found, wanted, into).items()}
    arriving = {library: found[name] for name, library in targets.items()}
    report = TransferReport([library.name for library in arriving])
    if manifest.type == "backup" and not wanted and not into:
        choices.restore_choices(store, made)  # first, since they say which conversations are private
        report.warn(*choices.restore_config(store, files))
    for name, library in targets.items():
        make_folder(library.paths.archive)
        report.warn(*found[name].warnings)
        if name != library.name:
            found[name].moves.clear()  # they speak of the library by its old name
        dialogue.take_forgotten(library, found[name], reader)
    Merge(call, report).run(arriving, dict.fromkeys(arriving, SyncBase()))
    for name, library in targets.items():
        drop_turns_in_logs(library, found[name])
        report.received.turns += dialogue.take_turns(library, found[name], reader)
        if manifest.type == "backup":
            _restore_unread(library, found[name])
            choices.restore_usage(library, made.usage.get(name, []))
    for library in store.libraries() if any(contents.lines for contents in arriving.values()) else ():
        dialogue.settle(library)
    return report


def _targets(
    path: Path, found: Mapping[str, Contents], wanted: Sequence[str] | None, into: str | None
) -> dict[str, str]:
    """Return the library here for each one of the archive."""
    names = list(dict.fromkeys(wanted or found))
    held = ", ".join(name[:80] for name in found)
    for name in names:
        if name not in found:
            raise NotFound(f"{path} holds no library {name[:80]!r}, but: {held}")
    if into and len(names) != 1:
        raise InvalidInput(f"--into takes one library: choose with --library from {held}")
    if PROJECT in (targets := {name: check_library_name(into or name) for name in names}).values():
        raise InvalidInput("restore into a library of your own, then `expmem move` records to the project's")
    return targets


def _restore_unread(library: Library, contents: Contents) -> None:
    """Restore a file that waited to be mended as it was, unless its record has been forgotten."""
    archive = library.archive
    with archive.writing():
        for path, (data, record_id) in contents.unread.items():
            if not is_portable(path) or os.path.lexists(library.paths.root / path):
                continue
            if record_id and archive.catalogue.is_forgotten(record_id):
                continue
            text = redact(data.decode(errors="surrogateescape"))[0]
            write_file(library.paths.root / path, text.encode(errors="surrogateescape"))
        if contents.unread:
            archive.refresh(scan=True)
