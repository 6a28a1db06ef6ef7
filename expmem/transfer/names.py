"""The names of the files that travel. An archive and a remote are laid out as a store is."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from expmem import limits
from expmem.disk.layout import DEFAULT, PROJECT, check_library_name
from expmem.errors import InvalidInput
from expmem.model.record import KINDS

MANIFEST = "expmem.json"
FORGOTTEN_FILE = "recall/forgotten.jsonl"
STOPPED_FILE = "recall/stopped.jsonl"

Role = Literal["tombstone", "record", "run", "move", "import", "forgotten", "stopped", "day"]
_BELOW = r"(?:[^./][^/]*/)*[^./][^/]*\.(?i:json)"
_ROLES: dict[Role, str] = {
    "tombstone": r"archive/tombstones/[A-Za-z0-9][A-Za-z0-9_-]{0,63}\.json",
    "record": rf"archive/(?!(?i:tombstones)/){_BELOW}",
    "run": rf"reflection-runs/{_BELOW}",
    "move": rf"moves/{_BELOW}",
    "import": r"imports/[a-z0-9-]{1,64}/[0-9a-f-]{36}\.json",
    "forgotten": re.escape(FORGOTTEN_FILE),
    "stopped": re.escape(STOPPED_FILE),
    "day": r"recall/[0-9]{4}-[0-9]{2}-[0-9]{2}\.jsonl",
}
_PORTABLE = r"(?!(?i:con|prn|aux|nul|com\d|lpt\d) *\.)\w[\w .()-]*\.json"
_NAME_BYTES = 200


class Member(NamedTuple):
    library: str
    path: str  # within the library
    role: Role


def member_of(name: str) -> Member | None:
    """Say which library's file this is. Return None for any other path, such as those in cache/ and local/."""
    library, path = DEFAULT, name
    if name.startswith("libraries/"):
        library, _, path = name.removeprefix("libraries/").partition("/")
        try:
            if check_library_name(library) in (DEFAULT, PROJECT):
                return None
        except InvalidInput:
            return None
    role = role_of(path)
    return Member(library, path, role) if role else None


def role_of(path: str) -> Role | None:
    return next((role for role, pattern in _ROLES.items() if re.fullmatch(pattern, path)), None)


def prefix_of(library: str) -> str:
    return "" if library == DEFAULT else f"libraries/{library}/"


def is_portable(path: str) -> bool:
    """Say whether a record's or a run's file can have this path on every system, and stay inside its library."""
    folder, _, name = path.rpartition("/")
    return (
        folder in ("archive", "reflection-runs", *(f"archive/{kind}" for kind in KINDS))
        and bool(re.fullmatch(_PORTABLE, name))
        and len(name.encode()) <= _NAME_BYTES
    )


def size_limit(name: str) -> int:
    return limits.DAY_FILE_BYTES if name.endswith(".jsonl") else limits.FILE_BYTES


def check_sizes(source: str, sizes: Iterable[tuple[str, int]]) -> None:
    """Refuse what is too large, before any of it is unpacked."""
    total = 0
    for count, (name, size) in enumerate(sizes, 1):
        total += size
        if size > size_limit(name):
            raise InvalidInput(f"{source}: {name[:200]} is larger than the limit of {size_limit(name) // 2**20} MB")
        if total > limits.ARCHIVE_BYTES:
            raise InvalidInput(f"{source} holds more than the limit of {limits.ARCHIVE_BYTES // 2**20} MB")
        if count > limits.ARCHIVE_FILES:
            raise InvalidInput(f"{source} holds more than the limit of {limits.ARCHIVE_FILES:,} files")
