"""The tables of a library's turns, and all SQL about them. They are derived from day files and host logs.

Turns have dense numbers, and a removed one stays as `live = 0`, so an index catches up by reading the rows of later
generations. Texts have a table of their own, which keeps a scan of a million rows short.
"""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from expmem.disk.database import LISTED, Database, as_json, insert_rows
from expmem.model.turn import PYTHON, LoggedTurn, Turn
from expmem.recall.cursors import CURSORS
from expmem.recall.known_logs import Compacted
from expmem.recall.work.table import WORK, WorkTable

_SCHEMA = f"""
CREATE TABLE IF NOT EXISTS turns (
    n INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, generation INTEGER NOT NULL, live INTEGER NOT NULL,
    conversation INTEGER NOT NULL, previous INTEGER NOT NULL, at REAL NOT NULL, role TEXT NOT NULL, speaker TEXT,
    length INTEGER NOT NULL, day TEXT, digest INTEGER
);
CREATE INDEX IF NOT EXISTS turns_by_generation ON turns (generation);
CREATE INDEX IF NOT EXISTS turns_in_order ON turns (conversation, at) WHERE live;
CREATE INDEX IF NOT EXISTS turns_by_day ON turns (day) WHERE day IS NOT NULL;
CREATE TABLE IF NOT EXISTS texts (n INTEGER PRIMARY KEY, text TEXT NOT NULL, checksum INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS conversations (
    n INTEGER PRIMARY KEY, session_id TEXT NOT NULL, workspaces TEXT NOT NULL, host TEXT NOT NULL, parent TEXT,
    turns INTEGER NOT NULL DEFAULT 0, user_turns INTEGER NOT NULL DEFAULT 0, first_at REAL, last_at REAL,
    last INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX IF NOT EXISTS conversations_by_session ON conversations (session_id);
CREATE INDEX IF NOT EXISTS conversations_by_parent ON conversations (parent);
CREATE INDEX IF NOT EXISTS conversations_by_time ON conversations (last_at);
CREATE TABLE IF NOT EXISTS days (day TEXT PRIMARY KEY, stamp TEXT NOT NULL, warnings TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value);
{CURSORS};
{WORK}
"""
# Each batch of a backfill writes all over the index of ids. So there are fewer checkpoints, and room to cache it.
# Only a connection that writes such a batch gets that room: searches would fill it, and gain little.
_PRAGMAS, _LARGE_CACHE, _LARGE_BATCH = "PRAGMA wal_autocheckpoint = 8000", "PRAGMA cache_size = -32000", 1_000
_SELECT = """
SELECT t.n, t.id, t.at, t.role, t.speaker, x.text, x.checksum, c.session_id, c.workspaces, c.host, c.parent
FROM turns t JOIN texts x ON x.n = t.n JOIN conversations c ON c.n = t.conversation WHERE t.live AND
"""
_RECENT_TURNS = 20_000  # bounds the search for a workspace's last prompts
_NEVER = 1e12  # seconds, later than any turn
_EXCHANGE = f"""
SELECT opening.n, coalesce((
    SELECT n FROM turns WHERE live AND conversation = c.n AND role = 'assistant' AND (at, n) > (opening.at, opening.n)
    AND (at, n) < (coalesce(following.at, {_NEVER}), following.n) ORDER BY at DESC, n DESC LIMIT 1
), 0), opening.at, coalesce(following.at, {_NEVER})
FROM conversations c JOIN turns opening ON opening.n = coalesce((
    SELECT n FROM turns WHERE live AND conversation = c.n AND role = 'user' AND (at, n) <= (:at, :n)
    ORDER BY at DESC, n DESC LIMIT 1
), (SELECT n FROM turns WHERE live AND conversation = c.n ORDER BY at, n LIMIT 1))
LEFT JOIN turns following ON following.n = (
    SELECT n FROM turns WHERE live AND conversation = c.n AND role = 'user' AND (at, n) > (:at, :n)
    ORDER BY at, n LIMIT 1
)
WHERE c.session_id = :session AND c.turns AND c.first_at <= :at ORDER BY c.n = (
    SELECT conversation FROM turns WHERE n = :n
) DESC, c.first_at DESC LIMIT 1
"""
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

# A workspace's keys, with which global turns count too. None is every workspace.
Keys = Sequence[str] | None


class StoredTurn(NamedTuple):
    turn: Turn | LoggedTurn
    # The day file that holds the turn and a hash of its line. Neither is set for a turn that lies in a log.
    day: str | None = None
    digest: int | None = None


class TurnTime(NamedTuple):
    session_id: str
    at: float
    n: int = 2**62  # settles the order among turns of the very same time


class Span(NamedTuple):
    """An exchange: the numbers of its first turn and of its last reply, or 0, and its time until the next prompt."""

    asked: int
    ended: int
    start: float
    end: float


class TableVersion(NamedTuple):
    epoch: str
    generation: int
    # Rises when text was forgotten, which an index must then purge too.
    erasures: int


def time_of(seconds: float) -> datetime:
    # datetime.fromtimestamp refuses times before 1970 on Windows.
    return _EPOCH + timedelta(0, seconds)


class TurnTable:
    def __init__(self, cache: Path) -> None:
        self.database = Database(cache / "recall.sqlite", _SCHEMA, pragmas=_PRAGMAS)
        self.work = WorkTable(self.database)

    def state(self) -> TableVersion:
        return TableVersion(self.database.epoch, self._generation(), self.note("erasures") or 0)

    def note(self, name: str) -> Any:
        return self.database.value("SELECT value FROM notes WHERE name = ?", (name,))

    def set_note(self, name: str, value: object) -> None:
        self.database.query("INSERT OR REPLACE INTO notes VALUES (?, ?)", (name, value))

    def _select(self, condition: str, parameters: Sequence[object] = ()) -> list[Turn]:
        """Return live turns. The condition may use `t` (turns), `x` (texts) and `c` (conversations)."""
        return [self._turn(row) for row in self.database.query(_SELECT + condition, parameters)]

    def by_numbers(self, numbers: Iterable[int]) -> dict[int, Turn]:
        rows = self.database.query(f"{_SELECT} t.n IN {LISTED}", (as_json(map(int, numbers)),))
        return {row["n"]: self._turn(row) for row in rows}

    def rows_by_id(self, ids: Iterable[str]) -> dict[str, sqlite3.Row]:
        """Return the turns' rows by id, those of removed turns too."""
        sql = f"SELECT id, n, live, conversation, day, digest FROM turns WHERE id IN {LISTED}"
        return {row["id"]: row for row in self.database.query(sql, (as_json(ids),))}

    def with_ids_between(self, first: str, last: str, keys: Keys, limit: int) -> list[Turn]:
        inside, parameters = _within(keys)
        return self._select(
            f"t.id BETWEEN ? AND ? AND {inside} ORDER BY t.id LIMIT ?", [first, last, *parameters, limit]
        )

    def neighbours(self, turn_id: str, before: int, after: int) -> tuple[list[Turn], list[Turn]]:
        rows = self.database.query("SELECT conversation, at, n FROM turns WHERE id = ?", (turn_id,))
        if not rows:
            return [], []
        side = "t.conversation = ? AND (t.at, t.n) {} (?, ?) ORDER BY t.at {order}, t.n {order} LIMIT ?"
        earlier = self._select(side.format("<", order="DESC"), [*rows[0], before])
        return earlier[::-1], self._select(side.format(">", order="ASC"), [*rows[0], after])

    def of_conversation(self, session_id: str, keys: Keys, compacted: Compacted | None) -> list[Turn]:
        """Return a conversation's turns in order, less those that `compacted` took out of its context."""
        (inside, parameters), (present, more) = _within(keys), _outlasting(compacted)
        condition = f"c.session_id = ? AND {inside} AND {present} ORDER BY t.at, t.n"
        return self._select(condition, [session_id, *parameters, *more])

    def of_conversation_number(self, conversation: int) -> list[Turn]:
        return self._select("t.conversation = ? ORDER BY t.at, t.n", (conversation,))

    def only_in_logs(self) -> list[Turn]:
        """Return the turns that no day file holds, in order."""
        return self._select("t.day IS NULL ORDER BY t.at, t.n")

    def numbers_in_context(self, session_id: str, compacted: Compacted | None) -> list[int]:
        present, parameters = _outlasting(compacted)
        return self.database.column(
            "SELECT n FROM turns t WHERE live AND conversation IN"
            f" (SELECT n FROM conversations WHERE session_id = ? OR parent = ?) AND {present}",
            [session_id, session_id, *parameters],
        )

    def last_turn(self, session_id: str) -> Turn | None:
        return self._first("c.session_id = ? ORDER BY t.at DESC, t.n DESC", (session_id,))

    def last_prompt_in_context(self, session_id: str, compacted: Compacted | None) -> str | None:
        """Return the id of a conversation's last prompt, unless `compacted` took it out of its context."""
        present, parameters = _outlasting(compacted)
        rows = self.database.query(
            f"SELECT t.id, {present} FROM turns t JOIN conversations c ON c.n = t.conversation"
            " WHERE t.live AND c.session_id = ? AND t.role = 'user' ORDER BY t.at DESC, t.n DESC LIMIT 1",
            [*parameters, session_id],
        )
        return next((turn_id for turn_id, is_present in rows if is_present), None)

    def first_turn(self, session_id: str) -> Turn | None:
        return self._first("c.session_id = ? ORDER BY t.at, t.n", (session_id,))

    def first_prompt(self, session_id: str) -> Turn | None:
        return self._first("c.session_id = ? AND t.role = 'user' ORDER BY t.at, t.n", (session_id,))

    def outline(self, session_id: str, chars: int) -> list[sqlite3.Row]:
        """Return the `id` and `at` of a conversation's turns in order, with the `opening` of each prompt."""
        sql = """
            SELECT id, at, (SELECT substr(text, 1, ?) FROM texts WHERE n = t.n AND role = 'user') AS opening
            FROM turns t WHERE live AND conversation IN (SELECT n FROM conversations WHERE session_id = ?)
            ORDER BY at, n
        """
        return self.database.query(sql, (chars, session_id))

    def subagents_of(self, session_id: str) -> list[str]:
        sql = "SELECT session_id FROM conversations WHERE turns AND parent = ? ORDER BY first_at"
        return self.database.column(sql, (session_id,))

    def holding_word(self, word: str, role: str, keys: Keys, session_id: str | None = None) -> Iterator[Turn]:
        """Yield a workspace's turns that may hold the word, or a conversation's and its subagents', newest first."""
        # LIKE ignores case in ASCII only, so other letters that have a case match anything.
        pattern = "".join(char if char.isascii() or char == char.upper() else "%" for char in word)
        place, parameters = _within(keys)
        if session_id:
            place = f"(c.session_id = ? OR c.parent = ?) AND (c.host != '{PYTHON}' OR {place})"
            parameters = [session_id, session_id, *parameters]
        conversations = self.database.column(f"SELECT n FROM conversations c WHERE {place}", parameters)
        numbers = self.database.column(
            f"SELECT n FROM turns JOIN texts USING (n) WHERE live AND conversation IN {LISTED} AND role = ?"
            " AND text LIKE ? ORDER BY at DESC, n DESC",
            (as_json(conversations), role, f"%{pattern}%"),
        )
        for number in numbers:
            yield from self.by_numbers([number]).values()

    def newest_holding(self, letters: str, keys: Keys, *, among: int, limit: int) -> list[Turn]:
        """Return turns that hold the letters, of the `among` that were added last."""
        inside, parameters = _within(keys)
        recent = f"t.n > (SELECT max(n) FROM turns) - ? AND x.text LIKE ? AND {inside}"
        return self._select(f"{recent} ORDER BY t.n DESC LIMIT ?", [among, f"%{letters}%", *parameters, limit])

    def newest_prompts_holding(self, letters: str, keys: Keys, *, among: int, limit: int) -> list[Turn]:
        """Return prompts that hold the letters, newest first, of a workspace's last `among`."""
        inside, parameters = _within(keys)
        prompts = f"""
            SELECT t.n FROM turns t CROSS JOIN conversations c ON c.n = t.conversation
            WHERE t.n > (SELECT max(n) FROM turns) - {_RECENT_TURNS} AND live AND role = 'user' AND {inside}
            ORDER BY t.n DESC LIMIT ?
        """
        sql = f"SELECT n FROM ({prompts}) CROSS JOIN texts USING (n) WHERE text LIKE ? ORDER BY n DESC LIMIT ?"
        turns = self.by_numbers(self.database.column(sql, [*parameters, among, f"%{letters}%", limit]))
        return [turns[n] for n in sorted(turns, reverse=True)]

    def since_prompt_before(self, session_id: str, n: int) -> tuple[int, dict[int, Turn]]:
        """Return the number of a conversation's last turn, and its prompts and failures since turn `n`'s prompt."""
        sql = "SELECT t.n, role FROM turns t JOIN conversations c ON c.n = conversation WHERE live AND session_id = ?"
        roles = self.database.mapping(sql, (session_id,))
        first = max((number for number, role in roles.items() if role == "user" and number <= n), default=0)
        turns = self.by_numbers(number for number, role in roles.items() if number >= first and role != "assistant")
        return max(roles, default=0), dict(sorted(turns.items()))

    def exchanges_at(self, moments: Sequence[TurnTime]) -> dict[int, Span]:
        """Return the exchange that was going on at each moment, by the moment's place in the list."""
        spans = {}
        with self.database.reading() as connection:
            for place, (session_id, at, n) in enumerate(moments):
                if row := connection.execute(_EXCHANGE, {"session": session_id, "at": at, "n": n}).fetchone():
                    spans[place] = Span(*row)
        return spans

    def exchange_of(self, n: int) -> int:
        """Return the number of the first turn of this turn's exchange, within its own conversation."""
        sql = "SELECT session_id, at, t.n FROM turns t JOIN conversations c ON c.n = conversation WHERE t.n = ?"
        spans = self.exchanges_at([TurnTime(*row) for row in self.database.query(sql, (n,))])
        return spans[0].asked if spans else n

    def changed_after(self, generation: int, n: int, limit: int) -> list[sqlite3.Row]:
        """Return the rows, removed ones too, that come after that generation and number, in that order."""
        select = """
            SELECT turns.n, generation, live, at, conversation, previous, role, speaker, text,
            (SELECT host FROM conversations WHERE n = conversation) FROM turns LEFT JOIN texts USING (n)
        """
        # In two parts, so that a generation of many turns is not read from its start for each batch.
        sql = f"""
            {select} WHERE generation = :generation AND turns.n > :n
            UNION ALL {select} WHERE generation > :generation ORDER BY 2, 1 LIMIT :limit
        """
        with self.database.reading() as connection:
            return connection.execute(sql, {"generation": generation, "n": n, "limit": limit}).fetchall()

    def speakers_and_texts(self, numbers: Iterable[int]) -> list[sqlite3.Row]:
        sql = f"SELECT n, speaker, text FROM turns JOIN texts USING (n) WHERE n IN {LISTED}"
        return self.database.query(sql, (as_json(numbers),))

    # Conversations

    def has_conversation(self, session_id: str) -> bool:
        """Say whether it, or a subagent of it, is or was here."""
        return bool(self.database.value("SELECT 1 FROM conversations WHERE ? IN (session_id, parent)", (session_id,)))

    def last_time(self, session_id: str) -> datetime | None:
        last = self.database.value("SELECT max(last_at) FROM conversations WHERE session_id = ?", (session_id,))
        return None if last is None else time_of(last)

    def latest_conversations(self, keys: Keys, limit: int | None, prefix: str) -> list[sqlite3.Row]:
        """Return those whose id starts with `prefix`, without subagents. `title` is how the first prompt begins."""
        inside, parameters = _within(keys)
        return self.database.query(
            f"""SELECT c.*, (
                SELECT substr(text, 1, 1000) FROM turns t JOIN texts USING (n)
                WHERE live AND conversation = c.n AND role = 'user' ORDER BY at, n LIMIT 1
            ) AS title FROM (
                SELECT * FROM conversations c WHERE turns AND +parent IS NULL AND instr(session_id, ?) = 1 AND {inside}
                ORDER BY last_at DESC, n DESC LIMIT ?
            ) c ORDER BY last_at DESC, n DESC""",
            [prefix, *parameters, -1 if limit is None else limit],
        )

    def conversations_between(self, start: float, end: float, keys: Keys) -> list[sqlite3.Row]:
        """Return those with turns in that time, each with the count of these and the time and id of the first."""
        inside, parameters = _within(keys)
        sql = f"""
            SELECT c.session_id, c.host, c.parent, count(*) AS turns, min(t.at) AS at, t.id AS first_turn, c.last_at
            FROM conversations c JOIN turns t ON t.conversation = c.n AND t.live
            WHERE c.last_at >= ? AND c.first_at < ? AND t.at >= ? AND t.at < ? AND {inside}
            GROUP BY c.n
        """
        return self.database.query(sql, [start, end, start, end, *parameters])

    def last_conversation_number(self) -> int:
        return self.database.value("SELECT max(n) FROM conversations") or 0

    def joined_conversation_numbers(self, keys: Keys, session_id: str | None) -> str:
        """Return the numbers joined by commas, which numpy reads faster than it would read rows."""
        where, parameters = _within(keys)
        if session_id is not None:
            where, parameters = f"? IN (session_id, parent) AND {where}", [session_id, *parameters]
        return self.database.value(f"SELECT group_concat(n) FROM conversations c WHERE {where}", parameters) or ""

    def conversations_listing(self, key: str) -> list[int]:
        sql = "SELECT n FROM conversations WHERE turns AND ? IN (SELECT value FROM json_each(workspaces))"
        return self.database.column(sql, (key,))

    def conversation_owners(self) -> list[sqlite3.Row]:
        return self.database.query("SELECT n, session_id, parent, workspaces FROM conversations")

    def workspace_lists(self) -> list[list[str]]:
        return list(
            map(orjson.loads, self.database.column("SELECT DISTINCT workspaces FROM conversations WHERE turns"))
        )

    # Counts

    def count_conversations(self, keys: Keys) -> int:
        inside, parameters = _within(keys)
        sql = f"SELECT count(*) FROM conversations c WHERE turns AND parent IS NULL AND {inside}"
        return int(self.database.value(sql, parameters))

    def count_turns(self, keys: Keys) -> int:
        """Count the turns of the conversations that `count_conversations` counts."""
        inside, parameters = _within(keys)
        sql = f"SELECT sum(turns) FROM conversations c WHERE parent IS NULL AND {inside}"
        return self.database.value(sql, parameters) or 0

    def count_turns_of(self, conversations: Iterable[int]) -> int:
        sql = f"SELECT sum(turns) FROM conversations WHERE n IN {LISTED}"
        return self.database.value(sql, (as_json(conversations),)) or 0

    def count_prompts_after(self, conversation: int, at: float) -> int:
        sql = "SELECT count(*) FROM turns WHERE live AND conversation = ? AND role = 'user' AND at > ?"
        return int(self.database.value(sql, (conversation, at)))

    def count_before(self, first_kept: date) -> int:
        """Count the turns of the day files before a date."""
        return int(self.database.value("SELECT count(*) FROM turns WHERE live AND day < ?", (first_kept.isoformat(),)))

    def turns_per_day(self, keys: Keys, *, local: bool) -> list[sqlite3.Row]:
        """Return each `day`, in this machine's zone or in UTC, with its number of `turns`, newest first."""
        inside, parameters = _within(keys)
        zone = ", 'localtime'" if local else ""
        # Every time zone differs from UTC by whole quarters of an hour, so only the quarters need converting.
        sql = f"""
            SELECT date(quarter * 900, 'unixepoch'{zone}) AS day, sum(turns) AS turns FROM (
                SELECT CAST(at / 900 AS INTEGER) AS quarter, count(*) AS turns FROM turns
                WHERE live AND conversation IN (SELECT n FROM conversations c WHERE {inside}) GROUP BY quarter
            ) GROUP BY day ORDER BY day DESC
        """
        return self.database.query(sql, parameters)

    # Day files

    def day_stamps(self) -> dict[str, str]:
        return self.database.mapping("SELECT day, stamp FROM days")

    def day_stamp(self, day: str) -> str | None:
        stamp: str | None = self.database.value("SELECT stamp FROM days WHERE day = ?", (day,))
        return stamp

    def day_warnings(self) -> list[str]:
        lists = self.database.column("SELECT warnings FROM days WHERE warnings != '[]' ORDER BY day")
        return [warning for warnings in lists for warning in orjson.loads(warnings)]

    def days_of(self, conversations: Iterable[int]) -> list[str]:
        sql = f"SELECT DISTINCT day FROM turns WHERE live AND day IS NOT NULL AND conversation IN {LISTED}"
        return self.database.column(sql, (as_json(conversations),))

    def digests_and_ids(self, day: str) -> list[sqlite3.Row]:
        return self.database.query("SELECT digest, id FROM turns WHERE day = ?", (day,))

    def put_day(self, day: str, stamp: str, warnings: Iterable[str]) -> None:
        self.database.query("INSERT OR REPLACE INTO days VALUES (?, ?, ?)", (day, stamp, as_json(warnings)))

    def distrust_days(self, conversations: Iterable[int]) -> None:
        """Mark as changed the day files with turns of these conversations, and those with a line that was not read."""
        sql = f"UPDATE days SET stamp = 'distrusted' WHERE warnings != '[]' OR day IN {LISTED}"
        self.database.query(sql, (as_json(self.days_of(conversations)),))

    # Adding and removing

    def put(
        self, entries: Sequence[StoredTurn], *, are_new: bool = False, stamps_and_days: Iterable[tuple[str, str]] = ()
    ) -> None:
        """Add turns of distinct ids, or replace those of the same id. `are_new` spares looking for such.

        The stamps are those of the day files that the turns have just been written to.
        """
        with self.database.transaction() as connection:
            if len(entries) >= _LARGE_BATCH:
                connection.execute(_LARGE_CACHE)
            generation = self._generation() + 1
            number = self.database.value("SELECT max(n) FROM turns") or 0
            known = {} if are_new else self.rows_by_id(entry.turn.id for entry in entries)
            conversations: dict[tuple[object, ...], dict[str, Any]] = {}
            disordered: set[int] = set()
            rows, texts = [], []
            for turn, day, digest in entries:
                key = (turn.session_id, turn.host, turn.parent, *turn.workspaces)
                if (conversation := conversations.get(key)) is None:
                    conversation = conversations[key] = self._conversation_of(turn)
                at, old, previous = turn.at.timestamp(), known.get(turn.id), conversation["last"]
                n = old["n"] if old else (number := number + 1)
                if old or (previous and at < conversation["last_at"]):
                    disordered |= {conversation["n"], (old or conversation)["conversation"]}
                _count_in(conversation, n, at, turn)
                place = (conversation["n"], previous, at)
                rows.append((n, turn.id, generation, 1, *place, turn.role, turn.speaker, len(turn.text), day, digest))
                texts.append((n, turn.text, zlib.crc32(turn.text.encode())))
            insert = "REPLACE" if known else "INSERT OR IGNORE"  # REPLACE journals the pages of each row, to undo it
            insert_rows(connection, f"{insert} INTO turns", rows)
            insert_rows(connection, "INSERT OR REPLACE INTO texts", texts)
            connection.executemany(
                "UPDATE conversations SET turns = :turns, user_turns = :user_turns, first_at = :first_at,"
                " last_at = :last_at, last = :last WHERE n = :n",
                conversations.values(),
            )
            # No insert: a cache that has just started afresh lacks the file's other lines, and must load it.
            connection.executemany("UPDATE days SET stamp = ? WHERE day = ?", stamps_and_days)
            self._relink(disordered, generation)

    def remove_turns(self, ids: Iterable[str]) -> int:
        return self._remove(f"id IN {LISTED}", (as_json(ids),))

    def remove_conversations(self, conversations: Iterable[int]) -> int:
        return self._remove(f"conversation IN {LISTED}", (as_json(conversations),))

    def remove_uncopied(self, session_id: str) -> int:
        """Remove a conversation's turns that lie only in its host's log."""
        in_log = "day IS NULL AND conversation IN (SELECT n FROM conversations WHERE session_id = ?)"
        return self._remove(in_log, (session_id,))

    def remove_days_before(self, first_kept: date) -> int:
        self.database.query("DELETE FROM days WHERE day < ?", (first_kept.isoformat(),))
        return self._remove("day < ?", (first_kept.isoformat(),))

    def _first(self, condition: str, parameters: Sequence[object]) -> Turn | None:
        return next(iter(self._select(f"{condition} LIMIT 1", parameters)), None)

    def _remove(self, condition: str, parameters: Sequence[object] = ()) -> int:
        """Remove the live turns that meet a condition on the `turns` table, and count them."""
        with self.database.transaction() as connection:
            rows = self.database.query(f"SELECT n, conversation FROM turns WHERE live AND {condition}", parameters)
            generation, numbers = self._generation() + 1, as_json(row["n"] for row in rows)
            connection.execute(f"DELETE FROM texts WHERE n IN {LISTED}", (numbers,))
            connection.execute(
                "UPDATE turns SET live = 0, generation = ?, previous = 0, speaker = NULL, day = NULL, digest = NULL"
                f" WHERE n IN {LISTED}",
                (generation, numbers),
            )
            self._relink(conversations := {row["conversation"] for row in rows}, generation)
            sql = f"SELECT session_id FROM conversations WHERE n IN {LISTED}"
            self.trim_work(self.database.column(sql, (as_json(conversations),)))
            return len(rows)

    def trim_work(self, session_ids: Iterable[str]) -> None:
        """Remove the work that these conversations did before their first turn that is left, or all if none is."""
        sql = "SELECT value, (SELECT min(first_at) FROM conversations WHERE session_id = value) FROM json_each(?)"
        firsts = self.database.query(sql, (as_json(session_ids),))
        self.work.remove_before((session_id, _NEVER if at is None else at) for session_id, at in firsts)

    def note_erasure(self) -> None:
        self.set_note("erasures", (self.note("erasures") or 0) + 1)

    def _turn(self, row: sqlite3.Row) -> Turn:
        # SQLite notices a damaged page of a table, but not one that holds only the rest of a long text.
        if zlib.crc32(row["text"].encode()) != row["checksum"]:
            raise self.database.damaged()
        return _turn(row)

    def _generation(self) -> int:
        return self.database.value("SELECT max(generation) FROM turns") or 0

    def _conversation_of(self, turn: Turn | LoggedTurn) -> dict[str, Any]:
        """Return the row of the turn's conversation, creating it if needed.

        One session id in two workspaces makes two conversations, so that neighbours never cross between them.
        """
        identity = (turn.session_id, as_json(turn.workspaces), turn.host, turn.parent)
        find = (
            "SELECT *, n AS conversation FROM conversations"
            " WHERE session_id = ? AND workspaces = ? AND host = ? AND +parent IS ?"
        )
        if not (rows := self.database.query(find, identity)):
            insert = "INSERT INTO conversations (session_id, workspaces, host, parent) VALUES (?, ?, ?, ?)"
            self.database.query(insert, identity)
            rows = self.database.query(find, identity)
        return dict(rows[0])

    def _relink(self, conversations: set[int], generation: int) -> None:
        """Set order and counts anew, after anything but an addition at the end."""
        for conversation in conversations:
            sql = "SELECT n, previous, at, role FROM turns WHERE live AND conversation = ? ORDER BY at, n"
            rows = self.database.query(sql, (conversation,))
            chain = [0, *(row["n"] for row in rows)]
            self.database.execute_many(
                "UPDATE turns SET previous = ?, generation = ? WHERE n = ?",
                [(n, generation, row["n"]) for n, row in zip(chain, rows, strict=False) if row["previous"] != n],
            )
            span = (rows[0]["at"], rows[-1]["at"]) if rows else (None, None)
            self.database.query(
                "UPDATE conversations SET turns = ?, user_turns = ?, first_at = ?, last_at = ?, last = ? WHERE n = ?",
                (len(rows), sum(row["role"] == "user" for row in rows), *span, chain[-1], conversation),
            )


def _within(keys: Keys) -> tuple[str, list[object]]:
    """Return a condition on the conversation `c`, and its parameters."""
    if keys is None:
        return "TRUE", []
    listed = f"EXISTS (SELECT 1 FROM json_each(c.workspaces) own WHERE own.value IN {LISTED})"
    # Most conversations list just the main key, and need no parsing.
    return f"(c.workspaces IN ('[]', ?) OR {listed})", [as_json(keys[:1]), as_json(keys)]


def _outlasting(compacted: Compacted | None) -> tuple[str, list[object]]:
    """Return the condition that the turn `t` is still in the context, and its parameters."""
    if compacted is None:
        return "TRUE", []
    later = "t.at > ? OR (t.at = ? AND t.n > (SELECT n FROM turns WHERE id = ?))"
    return f"({later} OR t.id IN {LISTED})", [compacted.at, compacted.at, compacted.last, as_json(compacted.kept)]


def _count_in(conversation: dict[str, Any], n: int, at: float, turn: Turn | LoggedTurn) -> None:
    if not conversation["turns"]:
        conversation["first_at"] = at
    conversation["turns"] += 1
    conversation["user_turns"] += turn.role == "user"
    conversation["last_at"], conversation["last"] = at, n


def _turn(row: sqlite3.Row) -> Turn:
    present = {name: row[name] for name in ("parent", "speaker") if row[name]}  # a None is slower to validate
    return Turn(
        id=row["id"],
        at=time_of(row["at"]),
        host=row["host"],
        session_id=row["session_id"],
        workspaces=orjson.loads(row["workspaces"]),
        role=row["role"],
        text=row["text"],
        **present,
    )
