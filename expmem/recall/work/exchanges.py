"""An exchange is a prompt with all that follows it until the next: what was asked, what was done, and how it ended."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from expmem.model.turn import Turn
from expmem.recall.known_logs import KnownLog
from expmem.recall.log_reader import Message, ReaderState
from expmem.recall.storage import Storage
from expmem.recall.turn_table import TurnTable, TurnTime
from expmem.recall.work.reader import WorkItem, WorkKind, WorkReader

_AT_ONCE = 50
WORK_IS_WHOLE = "work is whole"


class Exchange(NamedTuple):
    asked: Turn  # the prompt, or the first turn of a conversation that opens without one
    ended: Turn | None  # the agent's last reply
    work: list[WorkItem]

    def names(self, kind: WorkKind) -> list[str]:
        return list(dict.fromkeys(item.name for item in self.work if item.kind == kind))


def exchanges_of(table: TurnTable, turns: Sequence[Turn]) -> list[Exchange | None]:
    """Return the exchange that each turn is part of. A subagent's turn is part of the one that it worked for."""
    rows = table.rows_by_id(turn.id for turn in turns)
    moments = [
        TurnTime(turn.parent or turn.session_id, turn.at.timestamp(), rows[turn.id]["n"] if turn.id in rows else 0)
        for turn in turns
    ]
    spans = table.exchanges_at(moments)
    read = table.by_numbers({n for span in spans.values() for n in (span.asked, span.ended) if n})
    work = table.work.between([(moments[place].session_id, span.start, span.end) for place, span in spans.items()])
    found = {
        place: Exchange(read[span.asked], read.get(span.ended), items)
        for (place, span), items in zip(spans.items(), work, strict=True)
        if span.asked in read
    }
    return [found.get(place) for place in range(len(turns))]


def turns_ending_work_on(table: TurnTable, kind: WorkKind, name: str) -> Iterator[int]:
    """Yield the number of the last reply, or else of the prompt, of each exchange that worked on it, newest first."""
    moments = [TurnTime(row["owner"], row["at"]) for row in table.work.naming(kind, name)]
    for start in range(0, len(moments), _AT_ONCE):
        for span in table.exchanges_at(moments[start : start + _AT_ONCE]).values():
            yield span.ended or span.asked


def restore_work(storage: Storage) -> None:
    """After a lost cache, read the work again from the logs whose turns came back from day files.

    That takes about as long as a backfill, so it is left to a search that someone asks for, and no hook waits for it.
    """
    table = storage.table
    if table.note(WORK_IS_WHOLE):
        return
    epoch = table.database.epoch
    for log in storage.known.all():
        if storage.keeps(log.host) and (items := _work_in(storage, log)):
            with storage.lock.held(), table.database.transaction():
                if not storage.bars(log):
                    table.work.add([(log.session_id, log.parent, items)])
                    table.trim_work([log.parent or log.session_id])
    table.set_note(WORK_IS_WHOLE, table.database.epoch == epoch)


def _work_in(storage: Storage, log: KnownLog) -> list[WorkItem]:
    reader_type = storage.readers[log.host]
    with suppress(OSError):
        path = reader_type.follow(Path(log.path))
        if header := reader_type.read_header(path):
            reader = reader_type(path, header, ReaderState())
            work = WorkReader(header, reader.state)
            for event in reader_type.log_file(path):
                work.see_branch(reader.branch_of(event))
                for item in reader.read(event):
                    # What came later may have been private.
                    if isinstance(item, Message) and log.copied_until < item.at <= log.read_until:
                        work.read(item)
            return work.take()
    return []
