"""The command `setup`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from expmem.cli import options, output, reflection_setup
from expmem.cli.options import HOST_NAMES, DryRun, Home, Json, Yes
from expmem.errors import ExpmemError, InvalidInput

if TYPE_CHECKING:
    from expmem.hosts.host import Host
    from expmem.hosts.setup.file_changes import FileChange
    from expmem.hosts.setup.interface import Launcher
    from expmem.model.import_report import ImportReport

_PRIVACY = (
    "Credentials are redacted. Start a host with EXPMEM_OFF=1 for a private "
    "conversation; `expmem recall exclude` keeps a whole project out."
)
_SHOWN_LINES = 12


def setup(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[HOST]...", help=f"{HOST_NAMES}. Default: those installed.")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Take expmem out again. The store stays.")] = False,
    reflect_with: Annotated[
        str | None,
        typer.Option(metavar="HOST", help="Have this host's model write lessons in the background. `off` ends that."),
    ] = None,
    print_entry: Annotated[
        bool, typer.Option("--print", help="Change nothing: print the MCP entry and instructions for any other client.")
    ] = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Connect your coding agents to the store, and import their memory."""
    from expmem.config import find_home
    from expmem.core.home_check import check_home
    from expmem.hosts.reflection.consent import find_program
    from expmem.hosts.setup import file_changes
    from expmem.hosts.setup.interface import Launcher

    if print_entry:
        if names or remove or reflect_with is not None:
            raise InvalidInput("--print is for clients that setup does not know: give it without a host or --remove")
        return _print_entry(Launcher(find_home(home)), as_json)
    say = (lambda text="": None) if as_json else output.say
    if reflect_with is not None and remove:
        raise InvalidInput("give --reflect-with or --remove, not both")
    stops = reflect_with == reflection_setup.OFF
    program = None if reflect_with is None or stops else find_program(reflect_with)
    store, hosts = find_home(home), [] if stops and not names else _chosen(names, remove)
    if not remove:
        check_home(store)
    edits = [edit for host in hosts for edit in host.setup().edits(Launcher(store))]
    changes = file_changes.plan(edits, removing=remove)
    if hosts:
        say(_plan_text(hosts, changes, remove, whole=dry_run))
    too_old = [problem for host in hosts if not remove and (problem := host.setup().version_problem())]
    output.warn(*too_old)
    done: dict[Path, Path | None] = {}
    imports: list[ImportReport] = []
    if changes and not dry_run:
        if not (yes or options.confirm("Make these changes?")):
            raise ExpmemError("nothing was changed; --yes agrees without asking")
        asked = {edit.question for change in changes for edit in change.edits if edit.question and not remove}
        declined = {question for question in sorted(asked) if not (yes or options.confirm(question))}
        changes = file_changes.plan([edit for edit in edits if edit.question not in declined], removing=remove)
        for change in changes:
            done[change.path] = backup = file_changes.apply(change)
            say(f"Changed {change.path}" + (f" (backup: {backup.name})" if backup else ""))
        if not remove:
            imports = _first_import(store, hosts, yes)
            for report in imports:
                say(f"Imported {output.count(report.created + report.updated, 'record')} from {report.source_dir}")
    if (stops or remove) and not dry_run:
        reflection_setup.turn_off(store, None if stops else names, say)
    if reflect_with and program:
        reflection_setup.turn_on(store, reflect_with, program, yes=yes, dry_run=dry_run, as_json=as_json)
    is_new = (done or program) and not (remove or stops or dry_run)
    hints = reflection_setup.offer_history(store, may_ask=not (yes or as_json)) if is_new else []
    steps = [step for host in hosts for step in host.setup().next_steps] if done and not remove else []
    steps = too_old + steps
    if steps and done:
        say("\n".join(["", "Still to do:", *(f"  {step}" for step in steps), "  Check it all with `expmem doctor`."]))
    if hints:
        say("\n".join(["", *hints]))
    if as_json:
        files = [{"path": one.path, "purpose": one.purpose, "backup": done.get(one.path)} for one in changes]
        chosen = {"hosts": [host.name for host in hosts], "remove": remove, "dryRun": dry_run}
        chosen["reflectWith"] = reflection_setup.host_in_use(store)
        output.print_json({**chosen, "changes": files, "imports": [one.to_json() for one in imports], "toDo": steps})
    return None


def _print_entry(launcher: "Launcher", as_json: bool) -> None:
    from expmem.hosts.setup import other_clients

    if as_json:
        output.print_json(other_clients.mcp_entry(launcher) | {"instructions": other_clients.INSTRUCTIONS})
    else:
        output.say(other_clients.guide(launcher))


def _chosen(names: list[str] | None, removing: bool) -> "list[Host]":
    from expmem.hosts.registry import PACKAGES, all_hosts

    if unknown := [name for name in names or () if name not in PACKAGES]:
        raise InvalidInput(f"unknown host {unknown[0][:80]!r}: use {', '.join(PACKAGES)}")
    hosts = [host for host in all_hosts() if (host.name in names if names else removing or host.setup().detected())]
    if not hosts:
        raise ExpmemError(f"found none of {', '.join(PACKAGES)} here: name one, or use --print for any MCP client")
    return hosts


def _plan_text(hosts: "list[Host]", changes: "list[FileChange]", removing: bool, *, whole: bool) -> str:
    titles = ", ".join(host.title for host in hosts)
    if not changes:
        return f"Nothing to change: expmem is {'not' if removing else 'already'} set up in {titles}."
    lines = []
    for change in changes:
        diff = change.diff()
        shown = diff if whole else diff[:_SHOWN_LINES]
        more = [f"... and {len(diff) - len(shown)} more lines, which --dry-run shows"] if shown != diff else []
        lines += [f"{change.path}: {'take back ' if removing else ''}{change.purpose}"]
        lines += [*(f"    {line}" for line in (*shown, *more)), ""]
    if not removing:
        lines += [
            "What is captured:",
            *(f"  {host.title}: {host.setup().captured}" for host in hosts),
            f"  {_PRIVACY}",
            "",
        ]
    return "\n".join(lines)


def _first_import(store: Path, hosts: "list[Host]", yes: bool) -> "list[ImportReport]":
    from expmem.importing.imports import find_importer, import_from

    reports = []
    for host in (host for host in hosts if host.memory_files):
        importer = find_importer(host.name)
        if files := importer.list_files(importer.default_folder()):
            question = (
                f"Import {host.title}'s {output.count(len(files), 'memory file')} now? If not, its next session will, "
                f"unless you set `import_on_start = false` in {store / 'config.toml'}."
            )
            if yes or options.confirm(question):
                with options.open_store(store, is_global=True) as call, output.progress("Importing") as advance:
                    reports.append(import_from(call, host.name, progress=advance))
                output.warn(*map(str, reports[-1].warnings))
    return reports


def register(app: typer.Typer) -> None:
    app.command()(setup)
