"""The files and tables of one library's Recall, and the rules that keep them in step."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from pathlib import Path

import orjson

from expmem.disk.files import remove_file
from expmem.disk.layout import LibraryPaths, library_paths
from expmem.disk.lock import Lock
from expmem.model.base import Clock
from expmem.recall.copies import find_copies, is_plain_copy
from expmem.recall.cursors import Cursors
from expmem.recall.day_files import DayFiles, with_key
from expmem.recall.forgotten import FILE_NAME, Forgotten
from expmem.recall.jsonl import append_lines, too_large
from expmem.recall.known_logs import KnownLog, KnownLogs
from expmem.recall.log_reader import LogReaders
from expmem.recall.turn_table import StoredTurn, TurnTable
from expmem.recall.visits import Visits
from expmem.settings import Settings
from expmem.workspaces.bindings import Bindings
from expmem.workspaces.keys import as_text
from expmem.workspaces.workspace import Workspaces


class Storage:
    def __init__(self, paths: LibraryPaths, home: Path, settings: Settings, clock: Clock, readers: LogReaders) -> None:
        self.readers = readers
        self.paths = paths
        self.home = home
        self.clock = clock
        self.lock = Lock(paths.local / "recall.lock")
        self.table = TurnTable(paths.cache)
        self.days = DayFiles(paths.recall, self.table, self.lock)
        self.known = KnownLogs(paths.local)
        self.workspaces = Workspaces(home, share_worktrees=settings.share_worktrees)
        self.bindings = Bindings(home)
        self.visits = Visits(self.workspaces, self.bindings, lambda keys: self.refusal((), keys))
        self._settings = settings.recall
        # What the default library forgets, every library does, even one that is created later.
        self._forgotten_files = list(dict.fromkeys(each.recall / FILE_NAME for each in (paths, library_paths(home))))
        self._forgotten = Forgotten([])
        self._forgotten_copies: list[Path] | None = None

    def keeps(self, host: str) -> bool:
        """Say whether this host's turns are copied into day files."""
        return self._settings.keep == "all" or (self._settings.keep == "expiring" and self.readers[host].expires)

    def cursors(self, host: str) -> Cursors:
        """Return the cursors of a host's logs.

        A cursor lasts as long as what was read: a copied turn that someone removed is not copied again.
        """
        return Cursors(self.known.database if self.keeps(host) else self.table.database)

    def first_kept_day(self, days: int | None = None) -> date:
        days = self._settings.days if days is None else days
        return self.clock().date() - timedelta(days=days) if days else date.min

    def forgotten(self) -> Forgotten:
        """Return what is forgotten. A line counts even if a sync conflict has left it in a copy of the file."""
        if self._forgotten_copies is None:
            self._forgotten_copies = [
                path
                for file in self._forgotten_files
                for path, original in find_copies(file.parent).items()
                if original == FILE_NAME and is_plain_copy(path) and not too_large(path)
            ]
        files = [*self._forgotten_files, *self._forgotten_copies]
        if self._forgotten.stamp != Forgotten.stamp_of(files):
            self._forgotten = Forgotten(files)
        return self._forgotten

    def refusal(
        self, sessions: Iterable[str | None], keys: Sequence[str], forgotten: Forgotten | None = None
    ) -> str | None:
        """Return why a conversation is barred, given all the keys of its workspace, the main one first.

        A key that the workspace shares with a fork or a template does not count.
        """
        forgotten = forgotten or self.forgotten()
        if (reason := forgotten.reason(sessions, keys)) != "excluded":
            return reason
        return forgotten.reason((), forgotten.without_commits_of_others(self.workspaces.checkouts.unshared(keys)))

    def bars(self, log: KnownLog, forgotten: Forgotten | None = None) -> bool:
        return bool(self.refusal((log.session_id, log.parent), log.keys, forgotten))

    def warnings(self) -> list[str]:
        copies = [
            f"{as_text(str(path))} is a copy of {original}{'' if original == FILE_NAME else ', and is not searched'}:"
            " add its lines to that file, then delete it"
            for path, original in find_copies(self.paths.recall).items()
        ]
        return [*self.forgotten().warnings, *self.days.warnings(), *copies]

    def sync(self) -> int:
        """Bring the table in line with the files. Returns how many turns were forgotten on the way."""
        self._forgotten_copies = None
        erased = 0
        if (self.table.note("forgotten") or "") != self.forgotten().stamp.strip():
            with self.lock.held():
                erased = self._erase(self.forgotten())
        if self._settings.days:
            self.prune(self.first_kept_day())
        self.days.sync(self.forgotten())
        return erased

    def forget(self, field: str, values: list[str]) -> int:
        """List conversations or workspaces as forgotten, and erase their turns.

        The line comes first: whoever finds it finishes the job, after a crash or on another machine.
        """
        with self.lock.held():
            self.sync()
            own = Forgotten(self._forgotten_files[:1])
            listed = own.sessions if field == "sessionId" else own.workspaces
            at = self.clock().isoformat(timespec="seconds")
            if lines := [orjson.dumps({field: value, "at": at}) for value in values if value not in listed]:
                append_lines(self._forgotten_files[0], lines)
            return self.sync()

    def count_barred(self, forgotten: Forgotten) -> int:
        """Return the turns that would go if this were what the files say."""
        return self.table.count_turns_of(self._barred(forgotten)[0])

    def prune(self, first_kept: date) -> int:
        """Delete the day files before a date, and count their turns."""
        if not (files := self.days.before(first_kept)):
            return 0
        with self.lock.held():
            for file in files:
                remove_file(file)
            with self.table.database.transaction():
                count = self.table.remove_days_before(first_kept)
                self.table.note_erasure()
            self.table.database.scrub()
        return count

    def relink(self, old_key: str, new_key: str) -> int:
        """Give the conversations of one workspace key to another, and count them."""
        with self.lock.held():
            self.sync()
            for log in self.known.all():
                if old_key in log.keys:
                    self.known.set_keys(log.session_id, with_key(log.keys, old_key, new_key))
            conversations = self.table.conversations_listing(old_key)
            self.days.relink(self.table.days_of(conversations), old_key, new_key)
            self.days.sync(self.forgotten())
            for conversation in conversations:
                turns = self.table.of_conversation_number(conversation)
                self.table.put(
                    [StoredTurn(t.changed(workspaces=with_key(t.workspaces, old_key, new_key))) for t in turns]
                )
            if self.refusal((), [new_key]):
                self._erase(self.forgotten())
        return len(conversations)

    def drop_deleted_logs(self) -> None:
        """Remove the turns that lay only in a log which has been deleted."""
        erasures = self.table.note("erasures")
        for log in self.known.all():
            reader = self.readers[log.host]
            if not self.keeps(log.host) and not reader.log_file(reader.follow(Path(log.path))).stamp():
                with self.lock.held(), self.table.database.transaction():
                    if self.table.remove_uncopied(log.session_id):
                        self.table.note_erasure()
                    self.cursors(log.host).drop([log.session_id])
        if self.table.note("erasures") != erasures:
            self.table.database.scrub()

    def close(self) -> None:
        self.table.database.close()
        for part in (self.known.database, self.workspaces, self.bindings):
            part.close()

    def _barred(self, forgotten: Forgotten) -> tuple[list[int], list[str]]:
        """Return the numbers of the conversations that must go, and the session ids of the logs among them."""
        # A turn lists one key of its workspace, and its log all of them.
        visits = self.bindings.visitors() if forgotten.workspaces else []
        visitors = {name for keys, names in visits if self.refusal((), keys, forgotten) for name in names}
        logs = [log.session_id for log in self.known.all() if log.session_id in visitors or self.bars(log, forgotten)]
        wider = forgotten.including(logs)
        rows = self.table.conversation_owners()
        return [n for n, session, parent, keys in rows if wider.reason((session, parent), orjson.loads(keys))], logs

    def _erase(self, forgotten: Forgotten) -> int:
        cache = self.table.database
        barred, logs = self._barred(forgotten)
        with cache.transaction():
            self.days.distrust(barred)
            count = self.table.remove_conversations(barred)
            self.table.trim_work(logs)  # a log can have work and no turn
            if count:
                self.table.note_erasure()
        self.days.sync(forgotten.including(logs))
        self.days.erase_from_copies(forgotten.including(logs))
        for database in (cache, self.known.database):
            Cursors(database).drop(logs)
            if barred or logs:
                database.vacuum()
        self.table.set_note("forgotten", forgotten.stamp.strip())
        return count
