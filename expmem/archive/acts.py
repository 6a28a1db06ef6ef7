"""Finds the records that name the files or the commands of a tool call. Standard library only."""

import sqlite3
from collections.abc import Collection, Sequence

from expmem.archive.catalogue import Catalogue
from expmem.archive.record_filter import RecordFilter

GUARD = 3  # as `binding` in the catalogue
MOST_FOLLOWED = 500  # anchored files that a hook checks for a rename


def records_naming(
    catalogue: Catalogue, paths: Sequence[str], scripts: Sequence[str], keys: Sequence[str], now: float
) -> list[sqlite3.Row]:
    """Return the `id` and `binding` of the current records that name them, the most binding first."""
    ids = [
        *(_naming_paths(catalogue, paths) if paths else ()),
        *(_naming_scripts(catalogue, scripts) if scripts else ()),
    ]
    wanted = RecordFilter(ids=ids, current=True, visible_from=keys, unexpired_at=now, stopped=False)
    return catalogue.select(wanted, order="most binding", columns=["id", "binding"]) if ids else []


def mark_of(row: sqlite3.Row) -> str:
    """Return the name under which it counts as shown. A rule comes at the act although the pack has given it."""
    return act_mark(row["id"]) if row["binding"] else str(row["id"])


def act_mark(record_id: str) -> str:
    """Return the name under which a record is dealt with at acts, whatever a prompt may still bring."""
    return f"act:{record_id}"


def is_dealt_with(row: sqlite3.Row, shown: Collection[str]) -> bool:
    return mark_of(row) in shown or act_mark(row["id"]) in shown


def _naming_paths(catalogue: Catalogue, paths: Sequence[str]) -> list[str]:
    ids = [source for path in paths for source in catalogue.linking_to(path, "anchor")]
    if patterns := catalogue.all_links("pattern"):
        from expmem.archive.path_patterns import covers

        ids += [source for source, pattern in patterns if any(covers(pattern, path) for path in paths)]
    return ids


def _naming_scripts(catalogue: Catalogue, scripts: Sequence[str]) -> list[str]:
    # Most commands lack a word of every record's, and need no parsing.
    unquoted = "\n".join(scripts).replace("\\", "").replace("'", "").replace('"', "")
    named = [(source, command.split("\n")) for source, command in catalogue.all_links("command")]
    named = [(source, words) for source, words in named if all(_core(word) in unquoted for word in words)]
    if not named:
        return []
    from expmem.archive.commands import commands_run_by, matches

    commands = [command for script in scripts for command in commands_run_by(script)]
    return [source for source, words in named if any(matches(words, command) for command in commands)]


def _core(word: str) -> str:
    """Return the part of a word that each of its spellings has."""
    is_short_flag = word.startswith("-") and not word.startswith("--")
    return "-" if is_short_flag else word.rpartition("/")[2].partition("@")[0].partition(".")[0].rstrip("3")
