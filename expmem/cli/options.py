"""The flags that commands share, and the store that they open."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from expmem import limits
from expmem.errors import InvalidInput
from expmem.hosts.registry import PACKAGES

if TYPE_CHECKING:
    from expmem.core.call import Call

HOST_NAMES = ", ".join(PACKAGES)

Home = Annotated[
    Path | None,
    typer.Option("--home", "--root-dir", metavar="DIR", help="The store. Default: $EXPMEM_HOME or ~/.expmem."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
Workspace = Annotated[
    str | None,
    typer.Option("--workspace", metavar="DIR", help="A project's folder or key. Default: the current folder's."),
]
AllWorkspaces = Annotated[bool, typer.Option("--all-workspaces", help="Cover every workspace.")]
Library = Annotated[str | None, typer.Option("--library", metavar="NAME", help="Use this library, not the bound one.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would happen, and change nothing.")]
RecordId = Annotated[str, typer.Argument(metavar="ID", help="A record's id, or a unique start of it.")]

# So that `--force` or `- a bullet` can be a query or a text.
TEXT_MAY_START_WITH_A_DASH = {"ignore_unknown_options": True, "help_option_names": ["--help"]}


@contextmanager
def open_store(
    home: Path | None, workspace: str | None = None, library: str | None = None, *, is_global: bool = False
) -> "Iterator[Call]":
    """Open the store for one command, in the current folder's workspace unless told otherwise."""
    from expmem.hosts.open_store import open_store

    if is_global and workspace:
        raise InvalidInput("give --workspace or --global, not both")
    call = open_store(home, workspace=None if is_global else workspace or ".", library=library, watch=False)
    with closing(call.store):
        yield call


def coverage(workspace: str | None, all_workspaces: bool) -> tuple[str | None, str | None]:
    """The workspace to open the store in, and the one to ask about. `--workspace "*"` is `--all-workspaces`."""
    return (None, "*") if workspace == "*" else (workspace, "*" if all_workspaces else None)


def read_text(source: str) -> str:
    """A file's text, or for `-` that of standard input."""
    from expmem.disk.files import read_file

    try:
        data = sys.stdin.buffer.read(limits.FILE_BYTES) if source == "-" else read_file(source)
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput(f"{'standard input' if source == '-' else source} is not UTF-8 text") from None


def confirm(question: str) -> bool:
    """Ask on stderr. Anything but yes, and the end of input too, means no."""
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
