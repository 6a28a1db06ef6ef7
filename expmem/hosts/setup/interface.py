"""What `expmem setup` and `expmem doctor` need to know about a host."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True)
class Launcher:
    """How a host starts expmem: by absolute paths, since a host's PATH and environment are not the shell's."""

    home: Path
    python: str = sys.executable

    def argv(self, *command: str) -> list[str]:
        # Hosts start us inside the user's project. -P keeps a `json.py` there from being imported.
        return [self.python, "-P", "-m", "expmem", *command, "--home", str(self.home)]


@dataclass(frozen=True)
class Edit:
    """Our part of one of a host's files.

    `add` and `remove` map the file's text (LF line ends, no BOM, "" when it is missing) to its new text. They return
    it unchanged when there is nothing to do, and raise ValueError when they cannot read it.
    """

    path: Path
    purpose: str
    add: Callable[[str], str]
    remove: Callable[[str], str]
    # An edit with a question is made only if the user agrees to it separately.
    question: str | None = None
    # False where the host ignores a file that starts with a byte order mark.
    reads_bom: bool = True


@dataclass(frozen=True)
class Check:
    """One finding of `expmem doctor`. The detail of a failed one says what to do."""

    host: str
    name: str
    ok: bool
    detail: str


class HostSetup(Protocol):
    # One sentence each: what expmem will keep of this host's conversations, and what is left for the user to do.
    captured: str
    next_steps: tuple[str, ...]

    def detected(self) -> bool:
        """Say whether the host is installed, found without running it."""

    def version_problem(self) -> str | None:
        """Return a sentence if the installed host is too old for what `edits` writes."""

    def edits(self, launcher: Launcher) -> list[Edit]: ...

    def checks(self, home: Path, scratch: Path) -> list[Check]:
        """Run the commands that are registered with the host, on an empty store at `scratch` instead of `home`."""
