"""The tree of an insight's sources."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from expmem import limits
from expmem.core.call import Call
from expmem.core.store import Library
from expmem.model.record import title_of
from expmem.records.reading import locate


@dataclass(frozen=True)
class SourceTree:
    """A record or turn with the `sources` that it was drawn from. `kind` is a record's kind, "turn" or "gone"."""

    id: str
    kind: str  # a record's kind, "turn", or "gone"
    title: str = ""
    status: str = ""
    question: str = ""
    sources: list[SourceTree] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        """Return the tree as JSON data, without the empty fields."""
        fields = vars(self) | {"sources": [source.to_json() for source in self.sources]}
        return {name: value for name, value in fields.items() if value}


def source_tree(call: Call, prefix: str) -> SourceTree:
    library, record_id = locate(call, prefix)
    return _branch(library, record_id, set(), 0)


def _branch(library: Library, record_id: str, seen: set[str], depth: int) -> SourceTree:
    if not (record := library.archive.view(record_id)):
        return SourceTree(record_id, "gone")
    sources = []
    if record_id not in seen and depth < limits.NESTING:  # a shared source unfolds once, and a hand-made cycle ends
        seen.add(record_id)
        sources = [_branch(library, source, seen, depth + 1) for source in record.source_ids]
        for turn_id in record.reflection.source_turn_ids if record.reflection else ():
            turn = None if library.is_project else library.recall.get(turn_id)
            sources.append(SourceTree(turn_id, "turn", title_of(turn.text)) if turn else SourceTree(turn_id, "gone"))
    question = record.reflection.question if record.reflection else ""
    return SourceTree(record_id, record.kind, record.title, record.status, question, sources)
