"""moves/<id>.json says where a record went, so that a sync does not bring it back. It holds hashes, and no text."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pydantic import Field

from expmem.archive.documents import dump_document, read_document
from expmem.disk.files import scan_json, write_file
from expmem.disk.layout import LibraryPaths
from expmem.errors import InvalidInput
from expmem.model.base import SCHEMA_VERSION, Id, Model, Time

FOLDER = "moves"


class Move(Model):
    """A note of a record's move. Both libraries keep it. Of a record's moves, the last one counts."""

    schema_version: int = SCHEMA_VERSION
    id: Id
    to: str
    moved_at: Time
    texts: list[str] = Field(default_factory=list, description="A hash of each text that went along.")

    @property
    def order(self) -> tuple[datetime, str, list[str]]:
        return self.moved_at, self.to, self.texts


def read_moves(paths: LibraryPaths) -> dict[str, Move]:
    moves = {}
    for name in scan_json(_folder(paths)):
        with suppress(InvalidInput):  # without its note, a record is at worst in both libraries
            move = Move.parse(read_document(_folder(paths) / name))
            moves[move.id] = move
    return moves


def write_move(paths: LibraryPaths, move: Move) -> None:
    write_file(_folder(paths) / f"{move.id}.json", dump_document(move))


def _folder(paths: LibraryPaths) -> Path:
    return paths.root / FOLDER
