"""Reads the records and turns that a search has chosen."""

from collections.abc import Sequence

from expmem.archive.record_filter import RecordFilter
from expmem.model.record import Record
from expmem.model.search import Hit
from expmem.model.turn import Turn
from expmem.retrieval.index.library_index import LibraryIndex
from expmem.retrieval.ranking.excerpt import excerpt
from expmem.retrieval.ranking.scoring import Scored


def read_hits(items: Sequence[Scored]) -> list[Hit]:
    """Returns a hit for each item, but for those that were removed since the index caught up."""
    wanted: dict[tuple[LibraryIndex, bool], list[int]] = {}
    for item in items:
        wanted.setdefault((item.library, item.is_record), []).append(item.n)
    read = {
        (library, is_record): (_records if is_record else _turns)(library, numbers)
        for (library, is_record), numbers in wanted.items()
    }
    return [_hit(item, found) for item in items if (found := read[item.library, item.is_record].get(item.n))]


def _records(library: LibraryIndex, numbers: list[int]) -> dict[int, Record]:
    rows = library.archive.catalogue.select(RecordFilter(numbers=numbers), order="any")
    number_of = {row["id"]: row["n"] for row in rows}
    return {number_of[record.id]: record for record in library.archive.views(rows)}


def _turns(library: LibraryIndex, numbers: list[int]) -> dict[int, Turn]:
    return library.recall.table.by_numbers(numbers) if library.recall else {}


def _hit(item: Scored, found: Record | Turn) -> Hit:
    text = found.content if isinstance(found, Record) else found.text
    return Hit(
        id=found.id,
        text=text,
        score=item.score,
        score_components=item.components(),
        excerpt=excerpt(text, item.signals.candidates, item.row) if item.signals else "",
        record=found if isinstance(found, Record) else None,
        turn=found if isinstance(found, Turn) else None,
    )
