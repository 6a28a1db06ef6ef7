"""Which library a record belongs in, when one machine has moved it and another still has it where it was."""

from collections.abc import Mapping

from expmem.archive.moves import Move, read_moves, write_move
from expmem.core.store import Library
from expmem.model.merging import text_marks
from expmem.model.record import RecordFile, Tombstone
from expmem.transfer.contents import Contents


class MovedRecords:
    """The last move of each record.

    Only the libraries of one transfer count, so a team's remote can move nothing into or out of another.
    """

    def __init__(self, arriving: Mapping[Library, Contents]) -> None:
        self._arriving = arriving
        self._by_name = {library.name: library for library in arriving}
        self._notes: dict[Library, dict[str, Move]] = {}
        self._last: dict[str, Move] = {}
        for library, contents in arriving.items():
            self._notes[library] = notes = read_moves(library.paths)
            for move in (*notes.values(), *contents.moves.values()):
                self._last[move.id] = max(self._last.get(move.id, move), move, key=lambda move: move.order)

    def note_moves(self) -> None:
        """Tell every library that a record has been in of its last move."""
        for library, contents in self._arriving.items():
            with library.archive.writing():
                self._notes[library] = notes = read_moves(library.paths)
                for name in notes.keys() | contents.moves.keys():
                    last = self._last.get(name)
                    if last and (name not in notes or notes[name].order < last.order):
                        write_move(library.paths, last)
                        notes[name] = last

    def tombstones(self) -> dict[Library, dict[str, Tombstone]]:
        """Return the tombstones for each library. A record forgotten in one place is forgotten where it went, too."""
        found = {library: dict(contents.tombstones) for library, contents in self._arriving.items()}
        for name in self._last:
            places = [library for library, notes in self._notes.items() if name in notes]
            tombstones = [found[library].get(name) or library.archive.tombstone(name) for library in places]
            if tombstone := next(filter(None, tombstones), None):
                for library in places:
                    found[library].setdefault(name, tombstone)
        return found

    def departed_from(self, library: Library) -> list[str]:
        return [name for name, move in self._notes[library].items() if move.to != library.name]

    def home_of(self, library: Library, record: RecordFile) -> Library | None:
        """Return the library where a copy found in `library` belongs, or None if that is outside this transfer."""
        if not (move := self._notes[library].get(record.id)):
            return library
        if move.to in self._by_name:
            return self._by_name[move.to]
        # A text that did not go along is an edit made meanwhile, which would be lost.
        return None if text_marks(record)[-1] in move.texts else library
