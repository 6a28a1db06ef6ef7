"""The commands `review`, `consolidate`, `prune` and `heat`."""

from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from expmem.cli import options, output, records
from expmem.cli.options import AllWorkspaces, DryRun, Home, Json, Library, RecordId, Workspace, Yes
from expmem.model.text import one_line, shorten

if TYPE_CHECKING:
    from expmem.model.record import Kind
    from expmem.upkeep.review.report import Review, ReviewItem, ReviewItemType

_HEADINGS = {
    "conflict": "Conflicts",
    "disagreement": "Records that may disagree",
    "duplicate": "Near-duplicates",
    "stale": "Records whose files have changed",
    "fading": "Valuable records that are fading",
    "lesson": "New lessons",
    "expired": "Expired records",
}
_AGES = {"week": "under a week", "month": "under a month", "year": "under a year", "older": "older"}
_PREVIEW_CHARS = 160


def review(
    types: Annotated[
        list[str] | None,
        typer.Option(
            "--type", help="Only conflict, disagreement, duplicate, stale, fading, lesson or expired. May be repeated."
        ),
    ] = None,
    limit: Annotated[int, typer.Option(help="Items of each type at most.")] = 20,
    keep: Annotated[
        tuple[str, str] | None, typer.Option(metavar="ID ID", help="Both hold as they are: stop listing this pair.")
    ] = None,
    workspace: Workspace = None,
    all_workspaces: AllWorkspaces = False,
    library: Library = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Show the Archive's health and what needs a decision, with the commands that settle it."""
    from expmem.cognition.injection.pack import pack_warnings
    from expmem.upkeep.review.pairs import keep_both
    from expmem.upkeep.review.review import review_archive

    workspace, covered = options.coverage(workspace, all_workspaces)
    with options.open_store(home, workspace, library) as call:
        if keep:
            keep_both(call, *keep)
            return output.print_json({"kept": keep}) if as_json else output.say("Kept both.")
        wanted = cast("list[ReviewItemType] | None", types or None)
        found = review_archive(call, types=wanted, limit=limit, workspace=covered, other_warnings=pack_warnings)
    return output.print_json(found.to_json()) if as_json else _print_review(found)


def _print_review(found: "Review") -> None:
    _print_health(found.health)
    for type_, total in found.totals.items():
        items = [item for item in found.items if item.type == type_]
        if total:
            part = f"{len(items)} of {total:,}; --limit shows more" if len(items) < total else total
            output.say(f"\n{_HEADINGS[type_]} ({part})")
        for item in items:
            _print_item(item)
    if not any(found.totals.values()):
        output.say("\nNothing needs a decision.")
    output.warn(*found.warnings)


def _print_health(health: dict[str, Any]) -> None:
    def listed(counts: dict[str, int]) -> str:
        return ", ".join(f"{number:,} {one_line(name)}" for name, number in counts.items() if number)

    lines = {
        "Store": health["state"],
        "Records": f"{health['records']:,}" + (f": {listed(health['kinds'])}" if health["records"] else ""),
        "Status": listed(health["statuses"] | {name: health[name] for name in ("pinned", "expiring")}),
        "Age": listed({_AGES[name]: number for name, number in health["ages"].items()}),
        "Writers": listed(health["writers"]),
        "Expired": health["expired"] and f"{health['expired']:,}: see `expmem prune`",
        "Recall": health["turns"]
        and f"{output.count(health['turns'], 'turn')} in {output.count(health['conversations'], 'conversation')}",
        "Reflection": health["openRun"] and "a run is open: see `expmem reflect`",
    }
    for name, line in lines.items():
        if line:
            output.say(f"{name:<12}{line}")


def _print_item(item: "ReviewItem") -> None:
    output.say()
    for record in item.records:
        text = f"{record.title}: {record.content}" if record.has_own_title else record.content
        about = f"{record.short_id}  {record.status:<9}  {record.updated_at.astimezone().date()}"
        output.say(f"  {about}  {one_line(shorten(text, _PREVIEW_CHARS))}")
    output.say(f"  Why: {one_line(item.reason)}")
    width = max(len(choice.label) for choice in item.choices) + 1
    for choice in item.choices:
        output.say(f"    {choice.label + ':':<{width}}  {choice.command}")


def consolidate(
    text: Annotated[str, typer.Argument(help="What the records come to; - reads standard input.")],
    cited: Annotated[list[str], typer.Option("--cite", metavar="ID", help="A record that it sums up. Two or more.")],
    title: Annotated[str | None, typer.Option(help="Default: the start of the text.")] = None,
    kind: Annotated[str, typer.Option(help="As for add.")] = "insight",
    importance: Annotated[int | None, typer.Option(help="From 1 to 10. Default: the highest of theirs.")] = None,
    workspace: Workspace = None,
    library: Library = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Save a record that sums up two or more others, which stay."""
    from expmem.upkeep import consolidating

    content = options.read_text(text) if text == "-" else text
    with options.open_store(home, workspace, library) as call:
        record = consolidating.consolidate(call, cited, content, title, cast("Kind", kind), importance)
    records.report(record, "Saved", as_json)


def prune(
    idle_days: Annotated[float | None, typer.Option(help="Also minor records unused for so many days.")] = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    workspace: Workspace = None,
    all_workspaces: AllWorkspaces = False,
    library: Library = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """List expired records, ask, and forget them. Verified and pinned ones are spared."""
    from expmem.upkeep import pruning
    from expmem.upkeep.pruning import prunable

    workspace, covered = options.coverage(workspace, all_workspaces)
    with options.open_store(home, workspace, library) as call:
        due = prunable(call, idle_days, call.keys_for(covered))
        if due and not as_json:
            records.print_records(due)
        elif not (yes or dry_run):  # whoever is asked must see the list, and stdout is taken
            output.warn(*(f"{record.short_id} {record.title}" for record in due))
        question = f"Forget {output.count(len(due), 'record')} for good?"
        agreed = not dry_run and (yes or not due or options.confirm(question))
        pruned = pruning.prune(call, [record.id for record in due], idle_days) if agreed else []
    if as_json:
        listed = [{"id": record.id, "kind": record.kind, "title": record.title} for record in due]
        return output.print_json({"records": listed, "pruned": pruned, "dryRun": dry_run})
    if not due:
        return output.say("Nothing to prune.")
    return output.say(f"Forgot {output.count(len(pruned), 'record')}." if pruned else "Nothing was forgotten.")


def heat(
    record_id: RecordId,
    by: Annotated[float, typer.Option(help="Add this, or below 0 take it off. One use adds 1.")] = 0,
    workspace: Workspace = None,
    library: Library = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Show, raise or lower a record's heat, which runs from -10 to 10 and reorders search hits."""
    from expmem.records.reading import get_record
    from expmem.upkeep.heat import change_heat

    with options.open_store(home, workspace, library) as call:
        record = get_record(call, record_id)
        now = round(change_heat(call, record.id, by), 2)
    if as_json:
        return output.print_json({"id": record.id, "heat": now})
    return output.say(f"{record.short_id} has heat {now:g}: {one_line(record.title)}")


def register(app: typer.Typer) -> None:
    app.command()(review)
    app.command(context_settings=options.TEXT_MAY_START_WITH_A_DASH)(consolidate)
    app.command()(prune)
    app.command()(heat)
