"""The commands `backup`, `restore`, `export` and `sync`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from expmem.cli import options, output
from expmem.cli.options import Home, Json, Workspace
from expmem.errors import InvalidInput

if TYPE_CHECKING:
    from expmem.core.call import Call
    from expmem.transfer.report import TransferCounts, TransferReport

Force = Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")]
_CONFLICTS_NAMED = 10


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The ZIP file to write.")],
    force: Force = False,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Write the whole store to one file, even while agents use it."""
    from expmem.transfer import transfers

    with options.open_store(home, is_global=True) as call:
        report = transfers.back_up(call, file, replace=force)
    _print(report, as_json, _written(report, file))


def export(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="The ZIP file to write. Markdown is printed without one.")
    ] = None,
    libraries: Annotated[
        list[str] | None, typer.Option("--library", metavar="NAME", help="Repeat it for more. Default: the bound one.")
    ] = None,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="A page to read, as for a FILE that ends in .md.")
    ] = False,
    dialogue: Annotated[bool, typer.Option(help="Put the conversations into the archive too.")] = True,
    force: Force = False,
    workspace: Workspace = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Write chosen libraries to a file that `restore` takes in, or as Markdown."""
    from expmem.disk.files import write_file
    from expmem.transfer import transfers
    from expmem.transfer.backup import check_destination

    with options.open_store(home, workspace) as call:
        if file and not markdown and file.suffix.lower() != ".md":
            report = transfers.export(call, file, libraries, dialogue=dialogue, replace=force)
            return _print(report, as_json, _written(report, file))
        if not file and not markdown:
            raise InvalidInput("give the FILE to write, such as memory.zip, or --markdown")
        page = transfers.export_markdown(call, libraries)
        if file:
            write_file(check_destination(call, file, replace=force), page.encode())
    if as_json:
        return output.print_json({"path": file} if file else {"markdown": page})
    return output.say(f"Wrote {file}." if file else page.rstrip())


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A backup or an export.")],
    libraries: Annotated[
        list[str] | None, typer.Option("--library", metavar="NAME", help="Only this one of them. Repeat it for more.")
    ] = None,
    into: Annotated[str | None, typer.Option(metavar="NAME", help="Put the one library into this one.")] = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Merge a backup or an export into the store. Later edits stay, and nothing is doubled."""
    from expmem.transfer import transfers

    with options.open_store(home, is_global=True) as call:
        report = transfers.restore(call, file, libraries, into=into)
        _embed(call, report)
    _print(report, as_json, f"Restored {', '.join(report.libraries)}: {_counted(report.received)}.")


def sync(
    remote: Annotated[
        str | None, typer.Option(metavar="URL", help="A git repository, empty at first. It is remembered.")
    ] = None,
    library: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this library. With --remote, it gets a remote of its own.")
    ] = None,
    dialogue: Annotated[
        bool | None, typer.Option(help="Send and take day files too, from now on. Off at first.")
    ] = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Merge with other machines or a team, through git.

    Forgetting a record removes it from the remote's files and from the other machines. It does not rewrite git history.
    """
    from expmem.transfer import transfers

    with options.open_store(home, is_global=True) as call:
        report = transfers.sync(call, remote, library=library, dialogue=dialogue)
        _embed(call, report)
    lines = [f"Synced {', '.join(report.libraries)}.", f"Received: {_counted(report.received)}."]
    lines += [f"Sent: {_counted(report.sent)}."]
    lines += ["Forgetting does not rewrite the remote's git history."] if report.sent.forgotten else []
    _print(report, as_json, "\n".join(lines))


def _embed(call: "Call", report: "TransferReport") -> None:
    """Embed the records that have arrived, since vectors do not travel."""

    store = call.store
    if store.embedder.enabled and (report.received.added or report.received.updated or report.received.turns):
        with output.progress("Embedding") as advance:
            for name in report.libraries:
                store.library(name).index.embed_pending("archive", progress=advance)


def _written(report: "TransferReport", file: Path) -> str:
    held = f"{output.count(report.sent.added, 'record')} and {output.count(report.sent.turns, 'turn')}"
    return f"Wrote {held} of {', '.join(report.libraries)} to {file}."


def _counted(counts: "TransferCounts") -> str:
    parts = {
        output.count(counts.added, "new record"): counts.added,
        f"{counts.updated:,} changed": counts.updated,
        f"{counts.forgotten:,} forgotten": counts.forgotten,
        output.count(counts.turns, "turn"): counts.turns,
    }
    return ", ".join(text for text, number in parts.items() if number) or "nothing new"


def _print(report: "TransferReport", as_json: bool, summary: str) -> None:
    if as_json:
        return output.print_json(report)
    output.say(summary)
    if conflicts := list(dict.fromkeys(report.conflicts)):
        named = " ".join(name[:8] for name in conflicts[:_CONFLICTS_NAMED])
        output.say(f"{output.count(len(conflicts), 'conflict')} to settle, see `expmem review`: {named}")
    return output.warn(*report.warnings)


def register(app: typer.Typer) -> None:
    for command in (backup, restore, export, sync):
        app.command()(command)
