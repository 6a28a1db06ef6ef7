"""What a host gives its model of a memory folder that has a MEMORY.md index, or of a file of instructions."""

from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

_INDEX_LINES, _INDEX_BYTES = 200, 25_000


def indexed_memory(folder: Path) -> str:
    """Return the opening of the index, and the topic files to which that points the model."""
    opening = b"\n".join(bytes_of(folder / "MEMORY.md")[:_INDEX_BYTES].split(b"\n")[:_INDEX_LINES])
    links = unquote(opening.decode(errors="replace"))
    topics = [bytes_of(path) for path in folder.rglob("*.md") if path.name in links and path.name != "MEMORY.md"]
    return b"\n".join([opening, *topics]).decode(errors="replace")


def read_instructions(folder: str, name: str) -> str:
    return bytes_of(Path(folder, name)).decode("utf-8-sig", errors="replace")


def bytes_of(path: Path) -> bytes:
    """Return nothing for a file that the host could not read either."""
    with suppress(OSError):
        return path.read_bytes() if path.is_file() else b""
    return b""
