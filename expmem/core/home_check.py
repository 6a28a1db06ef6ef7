"""Refuses a folder that cannot be a store, before anything in it is touched."""

import re
import shlex
from contextlib import suppress
from itertools import islice
from pathlib import Path

from expmem.errors import InvalidInput

_FIRST_FORMAT = re.compile(rb'^\s*\{\s*"(?:schemaVersion|version)":\s*(?:1|"reflection-run@1")\s*,')
_SAMPLE = 20


def check_home(home: Path) -> None:
    if home.exists() and not home.is_dir():
        raise InvalidInput(f"{home} is a file, and a store is a folder")
    if not (home / "local" / "libraries").exists() and _belongs_to_dsh_expmem(home):
        command = f"expmem import dsh-expmem {shlex.quote(str(home))}"
        raise InvalidInput(f"{home} is a store of dsh-expmem. Leave out --home, and bring it over with: {command}")


def _belongs_to_dsh_expmem(home: Path) -> bool:
    """Say whether the folder is a store of dsh-expmem.

    It has files in that plugin's format and none in ours. One stray file in a store of ours is only a warning.
    """
    files = [
        path
        for pattern in ("archive/*/*.json", "reflection-runs/*.json")
        for path in islice(home.glob(pattern), _SAMPLE)
    ]
    starts = []
    for path in files:
        with suppress(OSError), path.open("rb") as file:
            starts.append(file.read(80))
    ours = any(re.search(rb'"schemaVersion":\s*2', start) for start in starts)
    return not ours and any(_FIRST_FORMAT.match(start) for start in starts)
