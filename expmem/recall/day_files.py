"""recall/<YYYY-MM-DD>.jsonl: the turns that have no lasting log, one to a line, and their mirror in the turn table."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date
from functools import lru_cache
from itertools import repeat
from pathlib import Path

import orjson

from expmem.disk.files import TEMPORARY, remove_file, stamp_of, store_errors
from expmem.disk.lock import Lock
from expmem.errors import CacheDiscarded, InvalidInput
from expmem.model.ids import derive_id
from expmem.model.redaction import redact
from expmem.model.turn import LoggedTurn, Turn
from expmem.recall.copies import find_copies, is_plain_copy
from expmem.recall.forgotten import FILE_NAME, Forgotten
from expmem.recall.jsonl import append_lines, read_lines, stamp, too_large, write_lines
from expmem.recall.turn_table import StoredTurn, TurnTable

_NAME = re.compile(r"\d{4}-\d\d-\d\d\.jsonl")
_OWNER = re.compile(rb'"(?:sessionId|parent)"\s*:\s*"([^"]*)"')
_WORKSPACE = re.compile(rb'"workspaces"\s*:\s*\[\s*"([^"]*)"')
_WARNINGS_PER_FILE = 5


def day_of(turn: Turn | LoggedTurn) -> str:
    """Return the turn's day in UTC, so that every machine files it under the same one."""
    return turn.at.date().isoformat()


class DayFiles:
    def __init__(self, folder: Path, table: TurnTable, lock: Lock) -> None:
        self._folder = folder
        self._table = table
        self._database = table.database
        self._lock = lock

    def append_new(self, turn: Turn, forgotten: Forgotten) -> None:
        """Write a turn whose id has just been made up. Needs the lock."""
        self._load_if_changed(day := day_of(turn), forgotten)
        self._write({day: [turn]}, are_new=True)

    def append(self, turns: Sequence[Turn | LoggedTurn], forgotten: Forgotten, first_day: date = date.min) -> int:
        """Write the turns that no day file holds or has held, and count those new to Recall. Needs the lock."""
        by_date = defaultdict(list)
        for turn in turns:
            by_date[turn.at.date()].append(turn)
        days = {day_of(batch[0]): batch for on, batch in by_date.items() if on >= first_day}
        for day in days:
            self._load_if_changed(day, forgotten)
        known = self._table.rows_by_id(turn.id for turn in turns)
        settled = {turn_id for turn_id, row in known.items() if row["day"] or not row["live"]}
        days = {day: [turn for turn in batch if turn.id not in settled] for day, batch in days.items()}
        self._write(days, are_new=not known)
        return sum(turn.id not in known for batch in days.values() for turn in batch)

    def sync(self, forgotten: Forgotten) -> None:
        """Take in what an editor, git or a crash did to the files."""
        on_disk = self._stamps()
        loaded = self._table.day_stamps()
        for day in sorted(on_disk.keys() | loaded.keys()):
            if on_disk.get(day, "") != loaded.get(day):
                with self._lock.held():
                    self._load_if_changed(day, forgotten)

    def distrust(self, conversations: Sequence[int]) -> None:
        """Have `sync` look again at each file that may hold text of these conversations."""
        self._table.distrust_days(conversations)
        for leftover in self._folder.glob(TEMPORARY):
            remove_file(leftover)

    def erase_from_copies(self, forgotten: Forgotten) -> None:
        """Remove what is forgotten from the copies of day files. Needs the lock."""
        for path, original in find_copies(self._folder).items():
            if original != FILE_NAME and is_plain_copy(path) and not too_large(path):
                _erase_from(path, forgotten)

    def relink(self, days: Sequence[str], old_key: str, new_key: str) -> None:
        """Change a workspace key in these files, and nothing else in them. Needs the lock, and a `sync` after it."""
        for path in map(self._path, days):
            write_lines(path, [_relinked(line, old_key, new_key) for line in read_lines(path)])

    def before(self, first_kept: date) -> list[Path]:
        return [self._path(day) for day in sorted(self._stamps()) if day < first_kept.isoformat()]

    def warnings(self) -> list[str]:
        return self._table.day_warnings()

    def _write(self, days: Mapping[str, Sequence[Turn | LoggedTurn]], *, are_new: bool) -> None:
        entries: list[StoredTurn] = []
        stamps = []
        for day, turns in days.items():
            if lines := list(map(line_of, turns)):
                append_lines(path := self._path(day), lines)
                if not too_large(path):  # or else the next `sync` notices, and warns
                    stamps.append((stamp(path), day))
                entries += map(StoredTurn, turns, repeat(day), map(_digest, lines))
        if entries:
            # The turns are safe now. A caller that tried again would write them twice.
            with suppress(CacheDiscarded):
                self._table.put(entries, are_new=are_new, stamps_and_days=stamps)

    def _path(self, day: str) -> Path:
        return _path_in(self._folder, day)

    def _stamps(self) -> dict[str, str]:
        stamps = {}
        with store_errors("read", self._folder), suppress(FileNotFoundError), os.scandir(self._folder) as entries:
            for entry in entries:
                if _NAME.fullmatch(entry.name) and entry.is_file():
                    with suppress(FileNotFoundError):
                        # Not entry.stat(), whose times can lag on Windows.
                        stamps[entry.name.removesuffix(".jsonl")] = stamp_of(os.stat(entry))
        return stamps

    def _load_if_changed(self, day: str, forgotten: Forgotten) -> None:
        path = self._path(day)
        seen = stamp(path)
        if seen == (loaded_at := self._table.day_stamp(day)):
            return
        if not seen and loaded_at is None:  # a new day, of which a backfill meets hundreds
            self._table.put_day(day, seen, [])
            return
        if refusal := too_large(path):
            advice = "so it is not read, and forgetting does not reach it: move lines to files of other dates"
            self._table.put_day(day, seen, [f"{refusal}, {advice}"])
            return
        seen, lines = _erase_from(path, forgotten)
        by_digest = {_digest(line): (number, line) for number, line in enumerate(lines, 1) if line.strip()}
        loaded = self._table.digests_and_ids(day)
        present = {turn_id for digest, turn_id in loaded if by_digest.pop(digest, None)}
        parsed, warnings = {}, []
        for digest, (number, line) in by_digest.items():
            try:
                parsed[digest] = _parse(line, day)
            except InvalidInput as error:
                warnings.append(f"{path}, line {number}: {error}")
        entries = self._with_distinct_ids(day, parsed, present)
        with self._database.transaction():
            self._table.put(entries)
            self._table.remove_turns(name for _, name in loaded if name not in present)
            self._table.put_day(day, seen, warnings[:_WARNINGS_PER_FILE])

    def _with_distinct_ids(self, day: str, by_digest: dict[int, Turn], taken: set[str]) -> list[StoredTurn]:
        """Give each turn an id of its own.

        Two lines can share an id after a copy, or a merge of two edits. Both stay searchable.
        """
        known = self._table.rows_by_id(turn.id for turn in by_digest.values())
        others: dict[str, bytes] = {}
        distinct = []
        for digest, turn in by_digest.items():
            elsewhere = known[turn.id]["day"] if turn.id in known else None
            if elsewhere not in (None, day) and elsewhere not in others:
                path = self._path(str(elsewhere))
                others[str(elsewhere)] = b"" if too_large(path) else b"".join(read_lines(path))
            if turn.id in taken or turn.id.encode() in others.get(str(elsewhere), b""):
                turn = turn.changed(id=derive_id(turn.id, day, str(digest)))
            taken.add(turn.id)
            distinct.append(StoredTurn(turn, day, digest))
        return distinct


@lru_cache(maxsize=64)  # every write asks, and making paths is slow
def _path_in(folder: Path, day: str) -> Path:
    return folder / f"{day}.jsonl"


def line_of(turn: Turn | LoggedTurn) -> bytes:
    """Return the turn's line of JSON. `model_dump` would take a tenth of a backfill's time."""
    fields: dict[str, object] = {"id": turn.id, "at": turn.at, "host": turn.host, "sessionId": turn.session_id}
    if turn.parent:
        fields["parent"] = turn.parent
    if turn.workspaces:
        fields["workspaces"] = turn.workspaces
    fields["role"] = turn.role
    if turn.speaker:
        fields["speaker"] = turn.speaker
    if turn.text:
        fields["text"] = turn.text
    return orjson.dumps(fields, option=orjson.OPT_UTC_Z)


def _digest(line: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(line.strip(), digest_size=8).digest(), signed=True)


def _parse(line: bytes, day: str) -> Turn:
    try:
        fields = orjson.loads(line)
    except orjson.JSONDecodeError as error:
        raise InvalidInput(f"not a line of JSON in UTF-8 ({error.msg})") from None
    if not isinstance(fields, dict):
        raise InvalidInput("not a JSON object")
    # A line added by hand needs neither.
    if "id" not in fields:
        fields["id"] = derive_id(day, line.strip().decode())
    turn = Turn.parse({"at": day, **fields})
    turn.text = redact(turn.text)[0]
    return turn


def _relinked(line: bytes, old_key: str, new_key: str) -> bytes:
    with suppress(orjson.JSONDecodeError, KeyError, TypeError):
        fields = orjson.loads(line)
        if old_key in list(fields["workspaces"]):
            return orjson.dumps({**fields, "workspaces": with_key(fields["workspaces"], old_key, new_key)})
    return line


def with_key(keys: Sequence[str], old_key: str, new_key: str) -> list[str]:
    return list(dict.fromkeys(new_key if key == old_key else key for key in keys))


def _erase_from(path: Path, forgotten: Forgotten) -> tuple[str, list[bytes]]:
    """Remove what is forgotten from a file, and return its stamp and the lines that remain."""
    seen, lines = stamp(path), read_lines(path)
    if len(kept := _without_forgotten(lines, forgotten)) == len(lines):
        return seen, lines
    if kept:
        write_lines(path, kept)
    else:
        remove_file(path)
    return stamp(path), kept


def _without_forgotten(lines: list[bytes], forgotten: Forgotten) -> list[bytes]:
    if not forgotten.sessions and not forgotten.workspaces:
        return lines
    return [line for line in lines if not forgotten.reason(*_owners(line))]


def _owners(line: bytes) -> tuple[list[str], list[str]]:
    """Return the sessions and workspaces that a line names, even when it is torn."""
    try:
        fields = orjson.loads(line)
        sessions = [fields.get(name) for name in ("sessionId", "session_id", "parent")]
        return [str(name) for name in sessions if name], [str(key) for key in fields.get("workspaces") or ()]
    except (orjson.JSONDecodeError, AttributeError, TypeError):
        named = [[name.decode(errors="replace") for name in pattern.findall(line)] for pattern in (_OWNER, _WORKSPACE)]
        return named[0], named[1]
