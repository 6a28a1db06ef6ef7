"""The commands `library` and `move`."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from expmem.cli import options, output
from expmem.cli.options import Home, Json, Library, Workspace
from expmem.errors import NotFound

if TYPE_CHECKING:
    from expmem.core.call import Call
    from expmem.libraries.managing import LibraryInfo

Name = Annotated[str, typer.Argument(metavar="NAME", help="Lower-case letters, digits, - and _.")]
Session = Annotated[str | None, typer.Option(metavar="ID", help="One conversation, in place of the workspace.")]


def _report(library: "LibraryInfo", as_json: bool, text: str) -> None:
    return output.print_json(dict(library)) if as_json else output.say(text)


def _bind(call: "Call", name: str | None, session: str | None) -> str:
    """Bind, and return in words what was bound. A conversation that has not begun is known by its whole id only."""
    from expmem.conversations.listing import whole_id
    from expmem.libraries.managing import bind_library

    if session is not None:
        with suppress(NotFound):
            session = whole_id(call, session)
    bind_library(call, name, session_id=session)
    return "This workspace" if session is None else f"The conversation {session}"


def _library(context: typer.Context) -> None:
    """List, create and choose libraries."""
    if context.invoked_subcommand is None:
        print(context.get_help())


def list_libraries(workspace: Workspace = None, home: Home = None, as_json: Json = False) -> None:
    """List the libraries. A star marks the one that this workspace uses."""
    from expmem.libraries import managing

    with options.open_store(home, workspace) as call:
        libraries = managing.list_libraries(call)
    if as_json:
        return output.print_json({"libraries": [dict(library) for library in libraries]})
    rows = (
        (
            "*" if library.current else "",
            library.name if library.trusted else f"{library.name} (not trusted)",
            f"{library.records:,}",
            ", ".join([*library.workspaces, *library.conversations]),
        )
        for library in libraries
    )
    return output.print_table(("", "Library", "Records", "Bound to"), rows)


def create(name: Name, home: Home = None, as_json: Json = False) -> None:
    """Make a named library."""
    from expmem.libraries.managing import create_library

    with options.open_store(home) as call:
        library = create_library(call, name)
    _report(library, as_json, f"The library {name} is at {library.path}. Use it here with: expmem library bind {name}")


def bind(name: Name, session: Session = None, workspace: Workspace = None, home: Home = None) -> None:
    """Have this workspace, or one conversation, use a library."""
    with options.open_store(home, workspace) as call:
        bound = _bind(call, name, session)
    output.say(f"{bound} now uses the library {name}.")


def unbind(session: Session = None, workspace: Workspace = None, home: Home = None) -> None:
    """Lift the binding of this workspace, or of one conversation."""
    with options.open_store(home, workspace) as call:
        unbound = _bind(call, None, session)
    output.say(f"{unbound} is bound to no library.")


def init(workspace: Workspace = None, home: Home = None, as_json: Json = False) -> None:
    """Give this project a library of its own, .expmem/, which can be committed."""
    from expmem.libraries.managing import init_project_library

    with options.open_store(home, workspace) as call:
        library = init_project_library(call)
    advice = (
        "Save to it with --library project, or from now on with: expmem library bind project"
        if library.trusted
        else "It was here already, and is not injected until you run: expmem library trust"
    )
    _report(library, as_json, f"This project's library is {library.path}.\n{advice}")


def trust(
    revoke: Annotated[bool, typer.Option("--revoke", help="Stop trusting it.")] = False,
    workspace: Workspace = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Let this project's own library be injected. Read it first: it may be another person's text."""
    from expmem.libraries.managing import trust_project_library

    with options.open_store(home, workspace) as call:
        library = trust_project_library(call, not revoke)
    effect = "is no longer injected" if revoke else "can now be injected, with all that later commits add to it"
    _report(library, as_json, f"{library.path} ({output.count(library.records, 'record')}) {effect}.")


def move(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="A unique start of each id will do.")],
    to: Annotated[str, typer.Option(metavar="NAME", help="The library that takes them.")],
    workspace: Workspace = None,
    library: Library = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Move records to another library, with those that they superseded."""
    from expmem.libraries.managing import move_to_library

    with options.open_store(home, workspace, library) as call:
        records = move_to_library(call, ids, to)
    if as_json:
        return output.print_json({"records": [record.to_json() for record in records]})
    output.print_table(("Id", "Status", "Title"), ((one.short_id, one.status, one.title) for one in records))
    return output.say(f"Moved {output.count(len(records), 'record')} to the library {to}.")


def register(app: typer.Typer) -> None:
    group = typer.Typer(rich_markup_mode=None)
    group.callback(invoke_without_command=True)(_library)
    group.command("list")(list_libraries)
    for command in (create, bind, unbind, init, trust):
        group.command()(command)
    app.add_typer(group, name="library")
    app.command()(move)
