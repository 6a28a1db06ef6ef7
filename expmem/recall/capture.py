"""Takes what is new in host logs into one library."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime
from math import inf
from pathlib import Path
from typing import NamedTuple

from expmem import limits
from expmem.disk.files import make_folder
from expmem.disk.layout import SCRATCH
from expmem.errors import CacheDiscarded
from expmem.model.ids import derive_id
from expmem.model.turn import LoggedTurn
from expmem.recall.cleaning import text_to_keep
from expmem.recall.cursors import Cursor
from expmem.recall.known_logs import Compacted, KnownLog
from expmem.recall.lineage import Lineage
from expmem.recall.log_reader import Compaction, Header, Message
from expmem.recall.marks import mark_scratch
from expmem.recall.storage import Storage
from expmem.recall.turn_table import StoredTurn
from expmem.recall.work.reader import WorkItem, WorkReader
from expmem.workspaces.workspace import Workspace

# One flush to disk for many short logs, yet no lock held so long that a hook would notice.
_BATCH_TURNS = 4_000
_BATCH_LOGS = 200
# A long log is saved in parts, so that a process that is cut off has not read it in vain.
_PART_BYTES = 4 * 2**20


class _Reading(NamedTuple):
    log: KnownLog
    turns: list[LoggedTurn]
    compacted: Compacted | None
    # None when the reading stopped short of the end.
    cursor: Cursor | None
    work: list[WorkItem]


def turn_of(log: KnownLog, message: Message, text: str) -> LoggedTurn:
    turn_id = derive_id(log.host, log.session_id, message.id)
    speaker = message.tool and message.tool[: limits.LABEL_CHARS]
    at = datetime.fromtimestamp(message.at, UTC)  # quicker than `time_of`, and no log has a time before 1970
    return LoggedTurn(turn_id, at, log.host, log.session_id, log.parent, log.keys[:1], message.role, speaker, text)


class _Turns:
    """Collects a log's messages, and makes turns of them when they are asked for."""

    def __init__(self, log: KnownLog) -> None:
        self._log = log
        self._messages: list[Message] = []
        self._turns: dict[str, LoggedTurn] = {}
        self._last_id: str | None = None

    def __len__(self) -> int:
        return len(self._messages) + len(self._turns)

    def add(self, message: Message) -> None:
        self._messages.append(message)

    def last_id(self) -> str | None:
        self._convert()
        return self._last_id

    def take(self) -> list[LoggedTurn]:
        """Return the turns since the last time."""
        self._convert()
        turns, self._turns = self._turns, {}
        return list(turns.values())

    def _convert(self) -> None:
        messages, self._messages = self._messages, []
        # Redact all in one go: doing each between the other steps of reading makes a backfill a tenth slower.
        texts = list(map(text_to_keep, messages))
        for message, text in zip(messages, texts, strict=True):
            if text:
                turn = turn_of(self._log, message, text)
                self._last_id = self._turns.setdefault(turn.id, turn).id


class Capture:
    """One reading of some logs.

    Logs are read outside the lock, and written in batches under it. Finish with `flush`. Once `seconds` have
    passed, no more than one part of each log is read.
    """

    def __init__(self, storage: Storage, headers: Mapping[str, Header] | None = None, seconds: float = inf) -> None:
        self._deadline = time.monotonic() + seconds
        self.added = 0
        self.warnings: list[str] = []
        self.lineage = Lineage(storage, headers)
        self._storage = storage
        self._epoch = storage.table.database.epoch
        self._readings: dict[str, _Reading] = {}
        self._visited: set[tuple[str, tuple[str, ...]]] | None = None

    def add(self, host: str, path: Path, header: Header, keys: Sequence[str], *, live: bool) -> str | None:
        """Read a log from where we stopped, or say why it must not be read. A known log keeps its workspace."""
        if max(map(len, (header.session_id, header.parent or "", keys[0]))) > limits.LABEL_CHARS:
            return "oversized header"
        log = self._storage.known.get(header.session_id)
        refusal = self.lineage.refusal(header, log.keys if log else list(keys))
        if refusal := refusal or (None if log else self.lineage.twin_refusal(host, header, path)):
            return refusal
        if log and log.host != host:  # two hosts have used one id
            return self.add(host, path, replace(header, session_id=f"{host}/{header.session_id}"), keys, live=live)
        if live and self._storage.paths.name == SCRATCH:
            mark_scratch(self._storage.home, header.session_id)
        if log is None:
            # A library is known by its folder, even when all its turns lie in logs.
            make_folder(self._storage.paths.root)
            parent = self.lineage.ancestors(header, forks=False)[-1] if header.parent else None
            # If a binding has brought it to this library, it belongs to the workspace that is bound.
            keys = next((bound for _, bound in self._storage.bindings.bound_visits(header.session_id)), keys)
            log = KnownLog(
                header.session_id, host, str(path), list(keys), parent, header.forked_from, header.first_message
            )
            log.copied_until = self.lineage.copied_until(host, header, path)
            self._storage.known.save(log)
        if live and log.live_since is None:
            log.live_since = log.read_until
            self._storage.known.save(log)
        self._read(log, path, header, until=inf)
        return None

    def has_read_all(self, host: str, path: Path, header: Header, workspace: Workspace) -> bool:
        """Say whether the log is as it was when it was last read to its end, so that a backfill can pass it by."""
        if self._visited is None:
            visitors = self._storage.bindings.visitors()
            self._visited = {(name, tuple(keys)) for keys, names in visitors for name in names}
        if (header.session_id, workspace.keys) not in self._visited:
            return False
        cursor = self._storage.cursors(host).get(header.session_id)
        if (cursor.path, cursor.stamp) != (str(path), self._stamp(host, path)):
            return False
        log = self._storage.known.get(header.session_id)
        return bool(log and log.keys[0] == workspace.key)

    def restore(self, log: KnownLog) -> None:
        """Read again what a lost cache held of a log."""
        if self._storage.bars(log):
            return
        reader = self._storage.readers[log.host]
        path = reader.follow(Path(log.path))
        if self.has_changed(log, path) and (header := reader.read_header(path)):
            self._read(log, path, header, until=log.read_until)

    def has_changed(self, log: KnownLog, path: Path) -> bool:
        return self._stamp(log.host, path) not in ("", self._storage.cursors(log.host).get(log.session_id).stamp)

    def flush(self) -> None:
        readings, self._readings = list(self._readings.values()), {}
        if not readings:
            return
        storage = self._storage
        with storage.lock.held():
            if storage.table.database.epoch != self._epoch:
                raise CacheDiscarded("the cache was removed while logs were being read: try again")
            forgotten = storage.forgotten()
            readings = [r for r in readings if not storage.bars(r.log, forgotten)]
            with storage.known.database.transaction():
                for log, _, compacted, *_ in readings:
                    storage.known.save(log)
                    if compacted:
                        storage.known.note_compaction(log.session_id, compacted)
            first_day = storage.first_kept_day()
            copied: list[LoggedTurn] = []
            in_place: list[LoggedTurn] = []
            for reading in readings:
                (copied if storage.keeps(reading.log.host) else in_place).extend(reading.turns)
            self.added += storage.days.append(copied, forgotten, first_day)
            if in_place:
                self._index_in_place(in_place)
            storage.table.work.add((log.session_id, log.parent, work) for log, *_, work in readings if work)
            if first_day != date.min:  # the turns of earlier days were left out
                storage.table.trim_work(log.session_id for log, *_ in readings if storage.keeps(log.host))
            # Last, so that a crash only repeats work.
            for host in {reading.log.host for reading in readings}:
                cursors = {r.log.session_id: r.cursor for r in readings if r.cursor and r.log.host == host}
                storage.cursors(host).save(cursors)

    def _stamp(self, host: str, path: Path) -> str:
        return self._storage.readers[host].log_file(path).stamp()

    def _may_follow(self, log: KnownLog, folder: str) -> bool:
        """Note that the conversation has moved to a folder, and say whether it may still be captured here."""
        self._storage.visits.note_folder(log.session_id, folder)
        return not self._storage.visits.refusal(log.session_id, self._storage.paths.name)

    def _index_in_place(self, turns: list[LoggedTurn]) -> None:
        known = self._storage.table.rows_by_id(turn.id for turn in turns)
        if new := [StoredTurn(turn) for turn in turns if turn.id not in known or not known[turn.id]["live"]]:
            self._storage.table.put(new, are_new=not known)
            self.added += len(new)

    def _read(self, log: KnownLog, path: Path, header: Header, until: float) -> None:
        if log.session_id in self._readings:
            self.flush()
        cursor, seen = self._storage.cursors(log.host).get(log.session_id), self._stamp(log.host, path)
        if (cursor.path, cursor.stamp) == (str(path), seen):
            return
        kind = self._storage.readers[log.host]
        if cursor.path != str(path) or kind.log_file(path, cursor.offset).seal() != cursor.seal:
            cursor = Cursor()
        file, reader = kind.log_file(path, cursor.offset), kind(path, header, cursor.state)
        turns, work = _Turns(log), WorkReader(header, cursor.state)
        compacted, whole = None, False
        log.path, folders = str(path), {"", header.cwd}
        saved = passed = file.offset
        for event in file:
            # The offset moves in steps. Just after one, it is exactly where this event starts.
            has_stepped, passed = file.offset != passed, file.offset
            if has_stepped and (passed - saved >= _PART_BYTES or len(turns) >= _BATCH_TURNS):
                reached = Cursor(log.path, "", passed, file.seal(), cursor.state)
                self._readings[log.session_id] = _Reading(log, turns.take(), compacted, reached, work.take())
                self.flush()
                compacted, saved = None, passed
                if time.monotonic() >= self._deadline:
                    break
            if until == inf and (folder := reader.folder_of(event)) not in folders:
                folders.add(folder)
                if not self._may_follow(log, folder):
                    break
            items = list(reader.read(event))
            if items and items[0].at > until:
                break
            work.see_branch(reader.branch_of(event))
            for item in items:
                if item.at > log.read_until:
                    log.read_until = item.at
                if isinstance(item, Compaction):
                    kept = [derive_id(log.host, log.session_id, name) for name in item.kept]
                    compacted = Compacted(item.at, turns.last_id(), kept)
                elif not log.copied_until or item.at > log.copied_until:
                    work.read(item)
                    # A call that worked is not worth keeping: it is mostly file content, which can be read again.
                    if item.role != "tool" or item.failed:
                        turns.add(item)
        else:
            whole = True
        self.warnings += [f"{path}: {fault}" for fault in dict.fromkeys(file.faults)]
        end = Cursor(log.path, seen, file.offset, file.seal(), cursor.state) if whole else None
        self._readings[log.session_id] = _Reading(log, turns.take(), compacted, end, work.take())
        if len(self._readings) >= _BATCH_LOGS or sum(len(r.turns) for r in self._readings.values()) >= _BATCH_TURNS:
            self.flush()
