"""Finds the records that name what a tool call touches or runs, and the guards among them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from expmem.archive import acts
from expmem.cognition.injection import blocks
from expmem.config import is_private
from expmem.core.call import Call
from expmem.core.conversation_state import anchor_paths
from expmem.disk.retry import retry_on_damaged_cache
from expmem.model.record import Record
from expmem.recall import marks
from expmem.records.local_exceptions import exceptions_in
from expmem.records.moved_files import anchored_files, moved_files
from expmem.records.reading import is_outranked, present


@dataclass(frozen=True)
class NamedRecord:
    record: Record
    mark: str  # under which it counts as shown
    holds: bool  # False where another record stands in its place


def files_gone(call: Call) -> dict[str, str | None]:
    """Return the workspace's anchored files that are gone, each with its new path if it has one."""
    return moved_files(call, anchored_files(call, acts.MOST_FOLLOWED))


def named_records(
    call: Call,
    files: Sequence[str],
    commands: Sequence[str],
    moved: Mapping[str, str | None],
    *,
    shown: Collection[str] = (),
    only_guards: bool = False,
) -> Iterator[NamedRecord]:
    root = call.workspace and call.workspace.root
    paths = anchor_paths(str(root), files, moved) if root else []
    libraries = call.trusted_libraries()
    for library in libraries:
        for row in acts.records_naming(library.archive.catalogue, paths, commands, call.keys, call.now.timestamp()):
            if acts.is_dealt_with(row, shown) or (only_guards and row["binding"] != acts.GUARD):
                continue
            if record := library.archive.view(row["id"]):
                hidden = exceptions_in(call, call.keys, only=record.id) or is_outranked(
                    call, libraries, library, record, call.keys
                )
                yield NamedRecord(present(call, library, record), acts.mark_of(row), not hidden)


@retry_on_damaged_cache
def objection(call: Call, files: Sequence[str], commands: Sequence[str]) -> str:
    """Return why a tool call must not go ahead unasked, or "". No setting and no budget holds a guard back."""
    if is_private() or (call.session_id and marks.is_private(call.store.home, call.session_id)):
        return ""
    named = named_records(call, files, commands, files_gone(call) if files else {}, only_guards=True)
    guards = [one.record for one in named if one.holds]
    return blocks.objection(guards) if guards else ""
