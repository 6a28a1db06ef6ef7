"""One sync: fetch a remote's newest commit, merge it into the store, and push what the remote lacks."""

import re
from collections.abc import Mapping
from contextlib import suppress

from expmem.archive.documents import dump_document
from expmem.core.call import Call
from expmem.core.store import Library
from expmem.disk.layout import PROJECT, SCRATCH, check_library_name, library_names
from expmem.disk.sync_scratch import sync_lock, sync_scratch
from expmem.errors import ExpmemError, InvalidInput, NotFound
from expmem.transfer import dialogue
from expmem.transfer.contents import Contents, ContentsParser
from expmem.transfer.git import Clone, Overtaken, checked_url, shown
from expmem.transfer.manifest import Manifest, read_manifest
from expmem.transfer.merge import Merge
from expmem.transfer.names import MANIFEST, check_sizes, member_of, prefix_of
from expmem.transfer.outgoing import document_changes, line_changes
from expmem.transfer.remotes import Remote, Remotes
from expmem.transfer.report import TransferCounts, TransferReport
from expmem.transfer.snapshot import take_snapshot
from expmem.transfer.sync_base import SyncBase

_ATTEMPTS = 6
_OF_A_NEW_REPOSITORY = re.compile(r"(?i)(readme|licen[cs]e|\.git)[^/]*")


def sync_store(call: Call, url: str | None, library: str | None, with_dialogue: bool | None) -> TransferReport:
    if library is not None and check_library_name(library) in (SCRATCH, PROJECT):
        reason = "is for trials" if library == SCRATCH else "travels with the project's repository"
        raise InvalidInput(f"the library {library} {reason}, and is never synced")
    report = TransferReport()
    failures: list[ExpmemError] = []
    with sync_lock(call.store.home).held():
        remotes = Remotes(call.store.home)
        for remote in _chosen(remotes.by_library, url, library, with_dialogue):
            if shown(remote.url) != remote.url:
                report.warn("the remote is remembered without its password: give that to a git credential helper")
            try:
                _Sync(call, remotes, remote, library or remote.library, report).run()
            except ExpmemError as error:  # a team's server that is out of reach must not stop one's own sync
                failures.append(error)
    if failures:
        raise failures[0]
    return report


def _chosen(
    known: Mapping[str | None, Remote], url: str | None, library: str | None, talk: bool | None
) -> list[Remote]:
    if url is not None:
        remote, before = Remote(url=checked_url(url), library=library), known.get(library)
        # Leave to send dialogue is given to one remote, and does not pass to the next.
        chosen = [remote.changed(dialogue=bool(before and before.url == shown(remote.url) and before.dialogue))]
    elif library is not None:
        chosen = [known[name] for name in (library, None) if name in known][:1]
    else:
        chosen = list(known.values())
    if not chosen:
        raise InvalidInput("no remote yet: make an empty, private git repository, and run `expmem sync --remote URL`")
    if talk and (len(chosen) > 1 or chosen[0].library != library):
        raise InvalidInput("--dialogue is a choice for one remote: name that with --remote")
    return [
        remote.changed(url=checked_url(remote.url), dialogue=remote.dialogue if talk is None else talk)
        for remote in chosen
    ]


class _Sync:
    def __init__(self, call: Call, remotes: Remotes, remote: Remote, only: str | None, report: TransferReport):
        self._call = call
        self._remotes = remotes
        self._remote = remote
        self._only = only
        self._report = report
        self._source = shown(remote.url)
        self._reader = ContentsParser()

    def run(self) -> None:
        before = self._remotes.by_library.get(self._remote.library)
        if before and before.url == self._source:
            self._remotes.remember(self._remote)  # --no-dialogue holds even if the remote is out of reach
        self._until_not_overtaken()
        self._remotes.remember(self._remote)  # only one that works replaces another

    def _until_not_overtaken(self) -> None:
        for _ in range(_ATTEMPTS - 1):
            with suppress(Overtaken):
                return self._attempt()
        return self._attempt()

    def _attempt(self) -> None:
        call, report = self._call, self._report
        with sync_scratch(call.store.home) as scratch:
            clone = Clone(self._remote.url, scratch, call.settings.sync.timeout)
            changes = self._introduction(clone)
            files = clone.read(lambda name: bool((member := member_of(name)) and self._covers(member.library)))
            found = self._reader.read(self._source, files)
            names = [name for name in dict.fromkeys([*library_names(call.store.home), *found]) if self._covers(name)]
            if self._only and not names:
                raise NotFound(f"there is no library {self._only!r}, here or at {self._source}")
            if self._remote.library not in self._remotes.by_library:
                self._remotes.remember(self._remote)  # before a team's records arrive, so that no other gets them
            report.libraries += [name for name in names if name not in report.libraries]
            theirs = {call.store.library(name): found.get(name, Contents()) for name in names}
            bases = self._receive(theirs)

            talking = [library.name for library, contents in theirs.items() if self._remote.dialogue or contents.lines]
            ours = take_snapshot(list(theirs), self._reader, talking)
            sent = TransferCounts(**vars(report.sent))  # it counts only once the push has succeeded
            for library, contents in theirs.items():
                changes.update(self._changes(library, ours[library.name], contents, sent))
            if changes:
                after = {name: data for name, data in (files | changes).items() if data is not None}
                check_sizes("with these changes, the remote", ((name, len(data)) for name, data in after.items()))
                clone.push(changes, "Sync memory\n", call.now)
                report.sent = sent
                for library, contents in theirs.items():
                    unread = contents.unread_ids | ours[library.name].unread_ids
                    self._advance(library, bases[library], ours[library.name], unread)

    def _covers(self, name: str) -> bool:
        if self._only:
            return name == self._only
        return name != SCRATCH and name not in self._remotes.by_library

    def _introduction(self, clone: Clone) -> dict[str, bytes | None]:
        """Return the manifest for a new remote. One that is for something else is refused before anything is sent."""
        if MANIFEST not in clone.names:
            if not all(map(_OF_A_NEW_REPOSITORY.fullmatch, clone.names)):
                raise InvalidInput(f"{self._source} holds other files than expmem's: use an empty repository")
            libraries = [self._remote.library] if self._remote.library else []
            return {MANIFEST: dump_document(Manifest(type="sync", created_at=self._call.now, libraries=libraries))}
        libraries = read_manifest(self._source, clone.read(MANIFEST.__eq__)).libraries
        if libraries and self._only not in libraries:
            raise InvalidInput(f"{self._source} is shared for one library only: add --library {libraries[0][:80]}")
        return {}

    def _receive(self, theirs: Mapping[Library, Contents]) -> dict[Library, SyncBase]:
        bases = {library: self._remotes.base(self._remote, library.name) for library in theirs}
        for library, contents in theirs.items():
            self._report.warn(*contents.warnings)
            dialogue.take_forgotten(library, contents, self._reader)
        merge = Merge(self._call, self._report)
        merge.run(theirs, bases)
        for library, contents in theirs.items() if self._remote.dialogue else ():
            self._report.received.turns += dialogue.take_turns(library, contents, self._reader, bases[library].turns)
        for library in self._call.store.libraries() if any(contents.lines for contents in theirs.values()) else ():
            dialogue.settle(library)
        # From here on the store has all of theirs, whether or not the push succeeds.
        return {
            library: self._advance(library, bases[library], contents, merge.left_out | contents.unread_ids)
            for library, contents in theirs.items()
        }

    def _changes(
        self, library: Library, ours: Contents, theirs: Contents, sent: TransferCounts
    ) -> dict[str, bytes | None]:
        self._report.warn(*ours.warnings)
        changes = dict(document_changes(library.name, ours, theirs, sent))
        if ours.lines or theirs.lines:
            forgotten = library.recall.storage.forgotten()
            changes.update(line_changes(ours, theirs, forgotten, sent, dialogue=self._remote.dialogue))
        return {prefix_of(library.name) + path: data for path, data in changes.items()}

    def _advance(self, library: Library, base: SyncBase, shared: Contents, left_out: set[str]) -> SyncBase:
        after = base.advanced(shared, left_out, dialogue.turn_keys(shared) if self._remote.dialogue else ())
        if after != base:
            self._remotes.save_base(self._remote, library.name, after)
        return after
