"""The command `import`."""

import inspect
import json
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from expmem.cli import options, output
from expmem.cli.options import DryRun, Home, Json, Library
from expmem.errors import ExpmemError, InvalidInput
from expmem.hosts.registry import hosts_with_memory_files

if TYPE_CHECKING:
    from expmem.core.call import Call
    from expmem.model.import_report import ImportItem, ImportNotice, ImportReport

# The help of each host's --NAME-dir.
_FOLDER_FLAGS = {host.name: host.memory_files for host in hosts_with_memory_files()}
# Programs unpack the first two reports of `import all`. A later host has one only if there is something to say.
_ALWAYS_REPORTED = 2


def import_memory(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help=f"{', '.join(_FOLDER_FLAGS)}, all (of those) or dsh-expmem.")
    ],
    folder: Annotated[str | None, typer.Argument(metavar="DIR", help="Default: the source's usual folder.")] = None,
    workspace: Annotated[
        str | None, typer.Option(metavar="DIR", help="Give the records to this project. Default: each source's own.")
    ] = None,
    dry_run: DryRun = False,
    watch: Annotated[bool, typer.Option("--watch", help="Go on following changes until Ctrl-C.")] = False,
    library: Library = None,
    home: Home = None,
    as_json: Json = False,
    **host_folders: str | None,
) -> None:
    """Bring in a host's memory files, or a store of dsh-expmem. Sources are only read, and it is safe to repeat."""
    from expmem.importing.imports import import_from, source_folder
    from expmem.importing.watch import SourceWatch

    folders = _folders(source, folder, {name: host_folders[f"{name}_dir"] for name in _FOLDER_FLAGS})
    roots = [source_folder(name, given) for name, given in folders.items()]
    if not watch and None not in folders.values() and not any(map(os.path.exists, roots)):
        raise InvalidInput(f"there is no folder {roots[0]}")

    with options.open_store(home, workspace, library) as call:
        warned: dict[str, set[ImportNotice]] = {}

        def run(name: str) -> "ImportReport":
            with output.progress(f"Importing {name}") as advance:
                return import_from(call, name, folders[name], workspace=workspace, dry_run=dry_run, progress=advance)

        def run_all() -> list["ImportReport"]:
            reports = [run(name) for name in folders]
            later = (report for report in reports[_ALWAYS_REPORTED:] if report.items or report.warnings)
            return [*reports[:_ALWAYS_REPORTED], *later]

        def publish(reports: list["ImportReport"], *, changes_only: bool = False) -> None:
            if as_json and watch:
                print(json.dumps([report.to_json() for report in reports]))
            elif as_json:
                output.print_json([report.to_json() for report in reports])
            else:
                for report in reports:
                    _show(report, changes_only=changes_only)
                    # While watching, a warning is given when it arises, not at every change.
                    known = warned.get(report.provider, set())
                    output.warn(*(str(warning) for warning in report.warnings if warning not in known))
                    warned[report.provider] = set(report.warnings)
            sys.stdout.flush()
            if not dry_run and any(report.created or report.updated for report in reports):
                _embed(call)

        if not watch:
            return publish(run_all())
        sources = SourceWatch(folders)  # before the first import, which must not hide a change made meanwhile
        with suppress(KeyboardInterrupt):
            publish(run_all())
            output.warn("watching for changes; press Ctrl-C to stop")
            for name in sources:
                try:
                    publish([run(name)], changes_only=True)
                except ExpmemError as error:  # a full disk or a busy store may pass
                    output.warn(f"{error}; trying again shortly")
                    sources.retry(name)
    return None


def _folders(source: str, folder: str | None, flags: Mapping[str, str | None]) -> dict[str, str | None]:
    """Return the sources to import, each with the folder that was given for it."""
    if source.lower().endswith(".zip"):
        raise InvalidInput("an export or a backup of expmem is taken in by `expmem restore FILE`")
    if source == "all":
        if folder is not None:
            raise InvalidInput("`import all` takes its folders as " + " and ".join(f"--{name}-dir" for name in flags))
        return dict(flags)
    if folder is not None and flags.get(source) is not None:
        raise InvalidInput(f"give DIR or --{source}-dir, not both")
    return {source: flags.get(source) if folder is None else folder}


def _embed(call: "Call") -> None:
    """Embed the new records while a person is waiting anyway, so that the first prompt finds them by meaning."""
    if call.store.embedder.enabled:
        with output.progress("Embedding") as advance:
            call.personal.index.embed_pending("archive", progress=advance)


def _show(report: "ImportReport", *, changes_only: bool = False) -> None:
    """Return a row for all that is not simply unchanged, then the totals."""
    items = report.changes if changes_only else [item for item in report.items if not item.is_unchanged]
    if items:
        rows = ((item.status, (item.id or "")[:8], _about(item, report)) for item in items)
        output.print_table(("Status", "Id", "Record or file"), rows)
    if report.scanned or items:
        totals = f"{report.created:,} created, {report.updated:,} updated, {report.skipped:,} skipped"
        ignored = f"; {output.count(report.ignored, 'file')} ignored" if report.ignored else ""
        where = f"{output.count(report.scanned, 'file')} in {report.source_dir}"
        preview = " Dry run: nothing was written." if report.dry_run else ""
        output.say(f"{report.provider}: {totals}{ignored} ({where}).{preview}" + ("\n" if items else ""))
    else:
        output.say(f"{report.provider}: no memory in {report.source_dir}.")


def _about(item: "ImportItem", report: "ImportReport") -> str:
    path = Path(item.path)
    name = item.title or str(
        path.relative_to(report.source_dir) if report.source_dir in map(str, path.parents) else path
    )
    return " ".join((f"{name}: {item.reason}" if item.reason else name).split())


def register(app: typer.Typer) -> None:
    # typer reads the flags from the signature, so each host's own takes the place of **host_folders there.
    signature = inspect.signature(import_memory)
    own = [each for each in signature.parameters.values() if each.kind is each.POSITIONAL_OR_KEYWORD]
    flags = [
        inspect.Parameter(
            f"{name}_dir",
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[str | None, typer.Option(metavar="DIR", help=text)],
        )
        for name, text in _FOLDER_FLAGS.items()
    ]
    import_memory.__signature__ = signature.replace(parameters=[*own, *flags])  # type: ignore[attr-defined]
    app.command("import")(import_memory)
