"""One library's Recall: what was said, word for word."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from math import inf
from pathlib import Path

from expmem.disk.database import looking_once
from expmem.disk.files import store_errors
from expmem.disk.layout import LibraryPaths
from expmem.disk.retry import retry_on_damaged_cache
from expmem.errors import InvalidInput, StoreError
from expmem.model.base import Clock, utc_now
from expmem.model.ids import new_id
from expmem.model.redaction import redact
from expmem.model.turn import Turn
from expmem.recall import quotes
from expmem.recall.capture import Capture
from expmem.recall.cleaning import clean
from expmem.recall.known_logs import Compacted
from expmem.recall.log_reader import LogReaders
from expmem.recall.lookup import Lookup
from expmem.recall.marks import is_private
from expmem.recall.storage import Storage
from expmem.recall.visits import workspace_of
from expmem.recall.work.exchanges import WORK_IS_WHOLE, restore_work
from expmem.recall.work.repairs import Repair, find_repairs
from expmem.settings import Settings
from expmem.workspaces.keys import SLUG_PREFIX
from expmem.workspaces.workspace import Workspace

_SCAN_SECONDS = 0.5
_LOCK_SECONDS = 1
_RECENT_LOGS = 50


class LibraryRecall(Lookup):
    """One library's conversations. Call `refresh` before reading; a write does so by itself."""

    def __init__(
        self, paths: LibraryPaths, home: Path, settings: Settings, readers: LogReaders, clock: Clock = utc_now
    ) -> None:
        self.storage = Storage(paths, home, settings, clock, readers)
        super().__init__(self.storage)
        self._epoch, self._next_scan = "", 0.0
        self._warnings: list[str] | None = None
        self._work_restored_in = ""  # an epoch

    @retry_on_damaged_cache
    def refresh(self, force: bool = False) -> None:
        """Take in changes to the files, and rebuild a lost cache. What other processes wrote needs no refresh."""
        epoch = self.table.database.epoch
        if not force and epoch == self._epoch and time.monotonic() < self._next_scan:
            return
        self.storage.sync()
        self._warnings = None
        if not self.table.note("restored"):
            capture = Capture(self.storage)
            for log in (logs := self.storage.known.all()):
                with suppress(OSError):
                    capture.restore(log)
            capture.flush()
            if not any(self.storage.keeps(log.host) for log in logs):
                self.table.set_note(WORK_IS_WHOLE, True)
            self.table.set_note("restored", self.table.database.epoch == epoch)
        self._epoch, self._next_scan = epoch, time.monotonic() + _SCAN_SECONDS

    @retry_on_damaged_cache
    def restore_work(self) -> None:
        """Complete the index of the work, which `refresh` leaves with gaps after a lost cache."""
        self.refresh()
        if (epoch := self._epoch) != self._work_restored_in:
            restore_work(self.storage)
            self._work_restored_in = epoch

    def warnings(self) -> list[str]:
        return self.storage.warnings()

    def warnings_at_last_scan(self) -> Sequence[str]:
        """Like `warnings`, for a search, which would otherwise list hundreds of day files each time."""
        if (warnings := self._warnings) is None:
            warnings = self._warnings = self.warnings()
        return warnings

    @retry_on_damaged_cache
    @looking_once()
    def observe(
        self,
        session_id: str,
        role: str,
        text: str,
        at: datetime | str | None = None,
        speaker: str | None = None,
        workspace: Workspace | None = None,
    ) -> Turn:
        """Keep a turn. One that must not be kept is no error to the agent: its `skipped` gives the reason."""
        fields = {"session_id": session_id, "role": role, "text": text, "speaker": speaker or None}
        fields = {name: _encodable(value) for name, value in fields.items()}
        keys = [workspace.key] if workspace else []
        turn = Turn.parse({"id": new_id(), "at": at or self.storage.clock(), "workspaces": keys, **fields})
        turn.text, turn.redacted = clean(turn.text)
        turn.speaker = turn.speaker and redact(turn.speaker)[0]
        if not turn.text.strip():
            return turn.changed(skipped="empty")
        if is_private(self.storage.home, turn.session_id):
            return turn.changed(skipped="private")
        self.refresh()
        with self.storage.lock.held():
            forgotten = self.storage.forgotten()
            turn.skipped = self.storage.refusal([turn.session_id], workspace.keys if workspace else (), forgotten)
            if not turn.skipped:
                if not at:  # a clock that jumps back must not put a turn before those that it follows
                    turn.at = max(turn.at, self.table.last_time(turn.session_id) or turn.at)
                self.storage.days.append_new(turn, forgotten)
        return turn

    def note_visits(self, host: str, log_path: str, session_id: str | None, workspace: Workspace | None) -> None:
        """Note where a running conversation began and where it is now, which decides the library that captures it."""
        reader, storage = self.storage.readers[host], self.storage
        with store_errors("read", Path(log_path)):
            path = reader.follow(Path(log_path))
            if reader.log_file(path).exists() and (header := reader.read_header(path)):
                storage.visits.note_start(header, workspace_of(header, path, storage.workspaces))
        if session_id and workspace:
            storage.visits.note(session_id, workspace)

    @retry_on_damaged_cache
    def capture(
        self, host: str, log_path: str | os.PathLike[str], workspace: Workspace | None = None, seconds: float = inf
    ) -> int:
        """Take in what is new in the log of a running conversation, and count the turns.

        What takes longer than about `seconds` is left for the next capture.
        """
        if host not in self.storage.readers:
            raise InvalidInput(f"unknown host {host!r}: use {', '.join(self.storage.readers)}")
        self.refresh()
        capture, path = Capture(self.storage, seconds=seconds), Path(log_path).absolute()
        with store_errors("read", path):
            if not self._capture(capture, host, path, workspace):
                self.storage.known.expect(host, path, self.storage.clock().timestamp())
        capture.flush()
        return capture.added

    @retry_on_damaged_cache
    def catch_up(self, seconds: float = inf) -> int:
        """Take in what recent conversations logged after their last hook, as hosts write late."""
        self.refresh()
        capture, logs = Capture(self.storage, seconds=seconds), self.storage.known.awaited()
        for log in self.storage.known.latest_live(_RECENT_LOGS):
            with suppress(OSError):
                if capture.has_changed(log, path := self.storage.readers[log.host].follow(Path(log.path))):
                    logs.append((log.host, path))
        for host, path in logs:
            with suppress(OSError):
                self._capture(capture, host, path, None)
        capture.flush()
        return capture.added

    def catch_up_briefly(self) -> None:
        """Catch up as far as a hook can afford, and not at all while a backfill holds the lock."""
        with suppress(StoreError), self.storage.lock.held(_LOCK_SECONDS):
            self.catch_up(seconds=0)  # one part of a long log, which the hooks go on with

    def end(self, session_id: str) -> None:
        # The last reply can reach the log after the host has said goodbye, but bears an earlier time.
        self.storage.known.note_end(session_id, self.storage.clock().timestamp())

    @retry_on_damaged_cache
    def mark_compacted(self, session_id: str) -> None:
        """Note that all turns so far have left the context. A host's log says so itself, and more exactly."""
        self.refresh()
        if last := self.table.last_turn(session_id):
            self.storage.known.note_compaction(session_id, Compacted(last.at.timestamp(), last.id, []))

    def locate(
        self,
        quote: str,
        source: quotes.QuotedRole = "user",
        keys: Sequence[str] = (),
        session_id: str | None = None,
        counts: quotes.Counts = bool,
    ) -> Turn | None:
        """Return the turn that holds a quote.

        A successful call's result is read from the log, and `get` does not know it.
        """
        self.catch_up()
        if session_id and (log := self.storage.known.get(session_id)):
            # Its subagents write logs of their own.
            self.capture(log.host, log.path)
        return quotes.locate(self.storage, quote, source, keys, session_id, counts)

    def locate_range(
        self,
        session_id: str,
        start_seq: int,
        end_seq: int,
        source: quotes.QuotedRole = "user",
        keys: Sequence[str] = (),
    ) -> Turn | None:
        """Return the first prompt or tool result among some numbered events of a log. dsh-expmem's calls cite so."""
        self.catch_up()
        return quotes.locate_range(self.storage, session_id, range(start_seq, end_seq + 1), source, keys)

    def repairs(self, session_id: str) -> list[Repair]:
        """Return each failed command of a conversation with the one that then worked, which is read from the log."""
        return find_repairs(self.storage, session_id)

    def relink(self, old_key: str, new_key: str) -> int:
        self.refresh()
        return self.storage.relink(old_key, new_key)

    def knows(self, session_id: str) -> bool:
        """Say whether this conversation is or was here."""
        self.refresh(force=True)
        stored = self.table.has_conversation(session_id)
        return bool(stored or self.storage.known.get(session_id)) or session_id in self.storage.forgotten().sessions

    def forget(self, session_id: str, *, dry_run: bool = False) -> int:
        """Remove a conversation and its subagents for good, and count the turns."""
        self.refresh()
        if dry_run:
            return self.storage.count_barred(self.storage.forgotten().including(sessions=[session_id]))
        return self.storage.forget("sessionId", [session_id])

    def exclude(self, workspace: Workspace, *, dry_run: bool = False) -> int:
        """Remove a workspace's turns and keep no more, and count those removed."""
        self.refresh()
        # A slug can stand for several folders.
        own = self.storage.workspaces.checkouts.unshared(workspace.keys)
        keys = [key for key in own if key == workspace.key or not key.startswith(SLUG_PREFIX)]
        if dry_run:
            return self.storage.count_barred(self.storage.forgotten().including(workspaces=keys))
        return self.storage.forget("workspace", keys)

    def prune(self, days: int, *, dry_run: bool = False) -> int:
        """Delete the day files that are more than `days` old, and count their turns."""
        self.refresh(force=True)
        first_kept = self.storage.first_kept_day(days)
        return self.table.count_before(first_kept) if dry_run else self.storage.prune(first_kept)

    def close(self) -> None:
        self.storage.close()

    def _capture(self, capture: Capture, host: str, path: Path, workspace: Workspace | None) -> bool:
        """Capture one log and its subagents'. Return False when there is no log yet."""
        reader = self.storage.readers[host]
        path = reader.follow(path)
        if not reader.log_file(path).exists() or not (header := reader.read_header(path)):
            return False
        start = workspace_of(header, path, self.storage.workspaces)
        self.storage.visits.note_start(header, start)
        if workspace:
            self.storage.visits.note(header.session_id, workspace)
        # It belongs where it began. The host may know a project above that folder, and its subagents go with it.
        has_moved = workspace and workspace.root and start.root and not start.root.is_relative_to(workspace.root)
        if not workspace or (has_moved and not header.parent):
            workspace = start
        keys = list(dict.fromkeys((workspace.key, *workspace.keys)))
        if capture.add(host, path, header, keys, live=True) is None:
            for child in reader.subagent_logs(path):
                self._capture(capture, host, child, workspace)
        return True


def _encodable(value: str | None) -> str | None:
    """Replace any half of a surrogate pair, which cannot be written as UTF-8."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
