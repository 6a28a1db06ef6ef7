"""Turns that lie only in a host's log. An archive holds them as lines of day files, since the log does not travel."""

from collections import defaultdict

import orjson

from expmem.core.store import Library
from expmem.recall.day_files import day_of, line_of
from expmem.transfer.contents import Contents, ContentsParser
from expmem.transfer.names import FORGOTTEN_FILE
from expmem.transfer.report import TransferReport


def read_logged_turns(library: Library, reader: ContentsParser, report: TransferReport) -> Contents:
    """Return the turns as day files, less those that `recall.days` would delete as soon as they were restored."""
    first_kept = library.recall.storage.first_kept_day().isoformat()
    turns = library.recall.table.only_in_logs()
    days = defaultdict(list)
    for turn in turns:
        if day_of(turn) >= first_kept:
            days[f"recall/{day_of(turn)}.jsonl"].append(line_of(turn))
    if too_old := len(turns) - sum(map(len, days.values())):
        report.warn(left_out_warning(too_old, f"of {library.name} are older than recall.days"))
    files = {path: b"\n".join(lines) for path, lines in days.items()}
    return next(iter(reader.read("the hosts' logs", files).values()), Contents())


def left_out_warning(count: int, reason: str) -> str:
    return (
        f"left out: {count:,} turns that lie only in the hosts' logs and {reason}. "
        "Keep those logs, and run `expmem recall backfill` after a restore"
    )


def drop_turns_in_logs(library: Library, arriving: Contents) -> None:
    """Take out of an archive's day files the turns that this store reads from a log, so that they are not copied."""
    if arriving.lines.keys() <= {FORGOTTEN_FILE}:
        return
    library.recall.refresh()
    for path, lines in arriving.lines.items():
        ids = {key: str(orjson.loads(line.data).get("id")) for key, line in lines.items()}
        known = library.recall.table.rows_by_id(ids.values())
        in_logs = {turn_id for turn_id, row in known.items() if row["live"] and not row["day"]}
        arriving.lines[path] = {key: line for key, line in lines.items() if ids[key] not in in_logs}
