"""Completes the word that is being typed. The index knows whole words only, so half of one would find nothing."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from expmem.archive.record_filter import RecordFilter
from expmem.core.call import Call
from expmem.core.store import Library
from expmem.model.search import Query
from expmem.records import searching

_LAST_WORD = re.compile(r"(?<![A-Za-z0-9])[A-Za-z]{2,40}\Z")
_NEWEST_RECORDS = 200
_NEWEST_TURNS = 5_000
_MATCHES = 50
_READ_CHARS = 5_000


def completed(shown: Mapping[Library, Call], query: str, keys: tuple[str, ...] | None) -> str:
    """Complete the last word to the commonest that starts so, unless it is a word of the store already."""
    if not (match := _LAST_WORD.search(query)):
        return query
    start = match[0].lower()
    longer = re.compile(rf"(?<![a-z]){start}[a-z]*")
    texts = (text[:_READ_CHARS].lower() for library in shown for text in _sample(library, start, keys))
    words: Counter[str] = Counter(word for text in texts for word in longer.findall(text))
    if not words or start in words:
        return query
    # The sample is small, and the index may know better.
    whole = Query(text=start, tier="all", limit=3, workspaces=keys)
    hits = (hit for library, call in shown.items() for hit in searching.run_query(call, [library], whole).hits)
    if any(start in longer.findall(f"{hit.title} {hit.text}".lower()) for hit in hits):
        return query
    return query + words.most_common(1)[0][0][len(start) :]


def _sample(library: Library, start: str, keys: Sequence[str] | None) -> Iterator[str]:
    """Yield the texts of the newest records and turns, and of older records whose file name has those letters."""
    select, visible = library.archive.catalogue.select, RecordFilter(visible_from=keys)
    named = select(visible._replace(file_name_holds=start), order="last catalogued", limit=_MATCHES)
    for record in library.archive.views([*named, *select(visible, limit=_NEWEST_RECORDS)]):
        yield f"{record.title} {record.content[:_READ_CHARS]}"
    if not library.is_project:
        library.recall.refresh()
        for turn in library.recall.table.newest_holding(start, keys, among=_NEWEST_TURNS, limit=_MATCHES):
            yield turn.text
