"""The files and tables of one library's Recall, and the rules that keep them in step."""

from datetime import date, timedelta
from pathlib import Path

import orjson

from expmem.disk.files import remove_file
from expmem.disk.layout import LibraryPaths, library_paths
from expmem.disk.lock import Lock
from expmem.model.base import Clock
from expmem.recall.cursors import Cursors
from expmem.recall.day_files import DayFiles, with_key
from expmem.recall.forgotten import FILE_NAME, Forgotten
from expmem.recall.jsonl import append_lines, stamp
from expmem.recall.known_logs import KnownLogs
from expmem.recall.log_reader import LogReaders
from expmem.recall.turn_table import StoredTurn, TurnTable
from expmem.settings import RecallSettings


class Storage:
    def __init__(
        self, paths: LibraryPaths, home: Path, settings: RecallSettings, clock: Clock, readers: LogReaders
    ) -> None:
        self.readers = readers
        self.paths = paths
        self.home = home
        self.clock = clock
        self.lock = Lock(paths.local / "recall.lock")
        self.table = TurnTable(paths.cache)
        self.days = DayFiles(paths.recall, self.table, self.lock)
        self.known = KnownLogs(paths.local)
        self._settings = settings
        # What the default library forgets, every library does, even one that is created later.
        self._forgotten_files = list(dict.fromkeys(each.recall / FILE_NAME for each in (paths, library_paths(home))))
        self._forgotten = Forgotten([])

    def keeps(self, host: str) -> bool:
        """Whether this host's turns are copied into day files."""
        return self._settings.keep == "all" or (self._settings.keep == "expiring" and self.readers[host].expires)

    def cursors(self, host: str) -> Cursors:
        """A cursor lasts as long as what was read: a copied turn that someone removed is not copied again."""
        return Cursors(self.known.database if self.keeps(host) else self.table.database)

    def first_kept_day(self, days: int | None = None) -> date:
        days = self._settings.days if days is None else days
        return self.clock().date() - timedelta(days=days) if days else date.min

    def forgotten(self) -> Forgotten:
        if self._forgotten.stamp != Forgotten.stamp_of(self._forgotten_files):
            self._forgotten = Forgotten(self._forgotten_files)
        return self._forgotten

    def sync(self) -> int:
        """Bring the table in line with the files. Returns how many turns were forgotten on the way."""
        erased = 0
        if (self.table.note("forgotten") or "") != self.forgotten().stamp.strip():
            with self.lock.held():
                erased = self._erase(self.forgotten())
        if self._settings.days:
            self.prune(self.first_kept_day())
        self.days.sync(self.forgotten())
        return erased

    def forget(self, field: str, values: list[str]) -> int:
        """The line comes first: whoever finds it finishes the job, after a crash or on another machine."""
        with self.lock.held():
            self.sync()
            own = Forgotten(self._forgotten_files[:1])
            listed = own.sessions if field == "sessionId" else own.workspaces
            at = self.clock().isoformat(timespec="seconds")
            if lines := [orjson.dumps({field: value, "at": at}) for value in values if value not in listed]:
                append_lines(self._forgotten_files[0], lines)
            return self.sync()

    def count_barred(self, forgotten: Forgotten) -> int:
        """The turns that would go if this were what the files say."""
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
        return len(conversations)

    def drop_deleted_logs(self) -> None:
        """A turn that is indexed where it lies goes with its log."""
        erasures = self.table.note("erasures")
        for log in self.known.all():
            if not self.keeps(log.host) and not stamp(self.readers[log.host].follow(Path(log.path))):
                with self.lock.held(), self.table.database.transaction():
                    if self.table.remove_uncopied(log.session_id):
                        self.table.note_erasure()
                    self.cursors(log.host).drop([log.session_id])
        if self.table.note("erasures") != erasures:
            self.table.database.scrub()

    def close(self) -> None:
        self.table.database.close()
        self.known.database.close()

    def _barred(self, forgotten: Forgotten) -> tuple[list[int], list[str]]:
        """The numbers of the conversations that must go, and the session ids of the logs among them."""
        # A turn lists one key of its workspace, and its log all of them.
        logs = [log.session_id for log in self.known.all() if forgotten.reason((log.session_id, log.parent), log.keys)]
        wider = forgotten.including(logs)
        rows = self.table.conversation_owners()
        return [n for n, session, parent, keys in rows if wider.reason((session, parent), orjson.loads(keys))], logs

    def _erase(self, forgotten: Forgotten) -> int:
        cache = self.table.database
        doomed, logs = self._barred(forgotten)
        with cache.transaction():
            self.days.distrust(doomed)
            count = self.table.remove_conversations(doomed)
            if count:
                self.table.note_erasure()
        self.days.sync(forgotten.including(logs))
        for database in (cache, self.known.database):
            Cursors(database).drop(logs)
            if doomed or logs:
                database.vacuum()
        self.table.set_note("forgotten", forgotten.stamp.strip())
        return count
