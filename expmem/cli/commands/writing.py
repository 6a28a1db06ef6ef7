"""The commands `add` and `edit`."""

import os
import re
from typing import TYPE_CHECKING, Annotated

import typer

from expmem.archive.path_patterns import is_pattern
from expmem.cli import options, records
from expmem.cli.options import Home, Json, Library, RecordId, Workspace
from expmem.errors import InvalidInput

if TYPE_CHECKING:
    from expmem.core.call import Call

Title = Annotated[str | None, typer.Option(help="Without one, the start of the text serves.")]
Importance = Annotated[int | None, typer.Option(help="From 1 to 10. A new record has 5.")]
Tags = Annotated[list[str] | None, typer.Option("--tag", help="May be repeated.")]
Key = Annotated[str | None, typer.Option(help="Names a fact that has one current value.")]
Subject = Annotated[str | None, typer.Option(help="The same kind, subject and scope again updates the record.")]
Part = Annotated[str | None, typer.Option(help="The part of the code that it is about.")]
Paths = Annotated[
    list[str] | None, typer.Option("--path", help="A file, folder or glob that it is about. May be repeated.")
]
Commands = Annotated[
    list[str] | None,
    typer.Option("--command", help="A command that it is about: these words, in this order. May be repeated."),
]
_GUARD = "Have the host ask or refuse before it runs these commands or edits these paths."
Days = Annotated[float | None, typer.Option("--ttl-days", help="Hide it after so many days; 0 is never.")]


def add(
    text: Annotated[str, typer.Argument(help="What to remember; - reads standard input.")],
    title: Title = None,
    kind: Annotated[
        str, typer.Option(help="habit, experience, insight; for code: entity, decision, convention, note.")
    ] = "experience",
    importance: Importance = None,
    tags: Tags = None,
    key: Key = None,
    subject: Subject = None,
    scope: Part = None,
    paths: Paths = None,
    commands: Commands = None,
    guard: Annotated[bool, typer.Option("--guard", help=_GUARD)] = False,
    ttl_days: Days = None,
    pin: Annotated[bool, typer.Option("--pin", help="It never fades, and every session starts with it.")] = False,
    supersedes: Annotated[list[str] | None, typer.Option(metavar="ID", help="A record that this one corrects.")] = None,
    workspace: Workspace = None,
    is_global: Annotated[bool, typer.Option("--global", help="It holds in every workspace.")] = False,
    library: Library = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Save a record."""
    from expmem.cognition.remembering import remember

    fields = {
        "content": _text(text),
        "title": title,
        "kind": kind,
        "importance": importance,
        "tags": tags,
        "key": key,
        "subject": subject,
        "scope": scope,
        "paths": paths if is_global else _files(paths, workspace),
        "commands": commands,
        "guard": guard or None,
        "ttl_days": ttl_days,
        "pinned": pin or None,
        "supersedes": supersedes,
    }
    with options.open_store(home, workspace, library, is_global=is_global) as call:
        doubts = _doubts(call)
        (record,) = remember(call, [fields])
        record.warnings += doubts
        records.report(
            record, {"created": "Saved", "updated": "Updated"}.get(record.outcome or "", "Already known as"), as_json
        )
        if call.store.embedder.ready():
            call.library.index.embed_records([record.id])


def edit(
    record_id: RecordId,
    text: Annotated[str | None, typer.Argument(help="The new text; - reads standard input.")] = None,
    title: Title = None,
    importance: Importance = None,
    tags: Tags = None,
    key: Key = None,
    subject: Subject = None,
    scope: Part = None,
    paths: Paths = None,
    commands: Commands = None,
    guard: Annotated[bool | None, typer.Option("--guard/--no-guard", help=_GUARD)] = None,
    ttl_days: Days = None,
    pin: Annotated[bool | None, typer.Option("--pin/--unpin", help="Whether it is exempt from fading.")] = None,
    workspace: Workspace = None,
    library: Library = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Change a record, keeping its earlier text. An empty value clears a field."""
    from expmem.records.editing import update_record

    texts = {"content": text and _text(text), "title": title, "key": key, "subject": subject, "scope": scope}
    acts = {"paths": _files(paths, workspace), "commands": commands, "guard": guard}
    fields = {**texts, **acts, "importance": importance, "tags": tags, "ttl_days": ttl_days, "pinned": pin}
    if all(value is None for value in fields.values()):
        raise InvalidInput("give a new text or a flag; `expmem show` names the file, to edit it by hand")
    with options.open_store(home, workspace, library) as call:
        record = update_record(call, record_id, fields)
        records.report(record, "Updated" if record.outcome == "updated" else "No change to", as_json)


def _doubts(call: "Call") -> list[str]:
    """Return warnings about a mistyped workspace or library, in which the record would seem lost."""
    from expmem.disk.layout import DEFAULT, SCRATCH

    doubts = []
    if call.workspace and (missing := call.workspace.missing_folder):
        doubts.append(f"its workspace {missing}")
    if (library := call.library).name not in (DEFAULT, SCRATCH) and not library.paths.root.exists():
        doubts.append(f"it is the first record of a new library, {library.name}")
    return doubts


def _text(argument: str) -> str:
    """Return the text that an argument stands for.

    A text may start with a dash, but one word that does is a mistyped flag.
    """
    if re.fullmatch(r"--?[A-Za-z]\S*", argument):
        raise InvalidInput(f"no such option: {argument}. To save it as text, give - and pass it on standard input")
    return options.read_text(argument) if argument == "-" else argument


def _files(paths: list[str] | None, workspace: str | None) -> list[str] | None:
    """Return the paths to anchor.

    A path is meant from the current folder if it exists there, else from the top of the workspace.
    So is a glob, by its first folder.
    """
    if paths is None:
        return None
    return [path if workspace or not _starts_here(path) else os.path.join(os.getcwd(), path) for path in paths if path]


def _starts_here(path: str) -> bool:
    return os.path.exists(path) or (is_pattern(path) and os.path.isdir(path.partition("/")[0]))


def register(app: typer.Typer) -> None:
    for command in (add, edit):
        app.command(context_settings=options.TEXT_MAY_START_WITH_A_DASH)(command)
