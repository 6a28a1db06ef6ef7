"""The commands `search`, `list`, `show` and `lookup`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from expmem.cli import options, output, records
from expmem.cli.options import AllWorkspaces, Home, Json, Library, Workspace
from expmem.disk.retry import retry_on_damaged_cache
from expmem.errors import NotFound
from expmem.model.text import one_line, shorten

if TYPE_CHECKING:
    from expmem.core.call import Call
    from expmem.model.search import Hit

Kinds = Annotated[list[str] | None, typer.Option("--kind", help="Only this kind. May be repeated.")]
Statuses = Annotated[list[str] | None, typer.Option("--status", help="Only this status. May be repeated.")]
Tags = Annotated[list[str] | None, typer.Option("--tag", help="Only with this tag. May be repeated.")]
Prefix = Annotated[str | None, typer.Option("--scope", help="Only where the scope starts so.")]

_PREVIEW_CHARS = 200
_TURNS_PER_SEARCH = 200  # a backfill can leave hours of embedding, which is for a host's background thread


def search(
    query: Annotated[
        str, typer.Argument(help="Words, a question, or a file, branch or commit. Empty lists the newest.")
    ] = "",
    tier: Annotated[str, typer.Option(help="archive, recall or all.")] = "archive",
    limit: Annotated[int, typer.Option(help="Hits at most.")] = 10,
    kinds: Kinds = None,
    statuses: Statuses = None,
    tags: Tags = None,
    prefix: Prefix = None,
    session: Annotated[str | None, typer.Option(metavar="ID", help="Only turns of this conversation.")] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="From this ISO date or time on.")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Up to this ISO date or time.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show each factor of each score.")] = False,
    workspace: Workspace = None,
    all_workspaces: AllWorkspaces = False,
    library: Library = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Search by words and meaning."""
    from expmem.hosts.registry import calling_session
    from expmem.records import elsewhere, searching, work_hits
    from expmem.records.hit_json import hit_json

    asked = {"query": query, "tier": tier, "limit": limit, "kinds": kinds, "statuses": statuses, "tags": tags}
    asked |= {"scope": prefix, "session_id": session, "since": since, "until": until}
    searching.SearchRequest.parse(asked)  # before any download
    workspace, covered = options.coverage(workspace, all_workspaces)
    with options.open_store(home, workspace, library) as call:
        if query.strip():
            _embed_what_waits(call, tier)
        asked["workspace"] = covered
        # The library stays the one that every other command uses here.
        asker = call.at(session_id=calling_session(), library_name=call.chosen_name)
        hits, warnings = searching.search(call, searching.own_prompt(asker, query, tier), **asked)
        hint = elsewhere.hint(asker, asked, hits, tier_option="--tier {}", everywhere_option="--all-workspaces")
        named = work_hits.named_work(call, asked)
        exchanges = work_hits.exchanges_json(call, [*hits, *named], query)
    if as_json:
        answer = {"hits": [hit_json(hit, exchanges.get(hit.id)) for hit in hits], "warnings": warnings}
        if named:
            answer["work"] = [hit_json(hit, exchanges.get(hit.id)) for hit in named]
        return output.print_json(answer | ({"hint": hint} if hint else {}))
    for heading, listed in (("Memory", hits), ("Work on it in past conversations", named)):
        if listed:
            rows = (_hit_row(hit, exchanges.get(hit.id, {}), explain) for hit in listed)
            output.print_table(("Id", "Score", "Kind", "Date", heading), rows)
    if not hits and not named:
        output.say(
            f"Nothing found.{'' if all_workspaces or hint else ' --all-workspaces also looks in other projects.'}"
        )
    if hint:
        output.say(hint)
    return output.warn(*warnings)


@retry_on_damaged_cache
def _embed_what_waits(call: "Call", tier: str) -> None:
    call.store.embedder.begin_loading()
    indexes = [library.index for library in call.libraries()]
    if not call.store.embedder.fetch():
        return
    for index in indexes:
        with output.progress("Embedding") as advance:
            if tier != "recall":
                index.embed_pending("archive", progress=advance)
            if tier != "archive":
                index.embed_pending("recall", limit=_TURNS_PER_SEARCH, progress=advance)


def _exchange_lines(exchange: dict[str, Any]) -> list[str]:
    files = exchange.get("files", []) + ([f"and {more} more"] if (more := exchange.get("moreFiles")) else [])
    numbers = [f"#{number}" for number in exchange.get("numbers", ())]
    parts = {
        "Asked": exchange.get("asked"),
        "Changed": ", ".join(files),
        "Git": ", ".join([*exchange.get("branches", ()), *exchange.get("commits", ()), *numbers]),
        "Ended": exchange.get("ended"),
    }
    return [f"  {label}: {one_line(text)}" for label, text in parts.items() if text]


def _hit_row(hit: "Hit", exchange: dict[str, Any], explain: bool) -> tuple[object, ...]:
    lines = [shorten(one_line(hit.excerpt or hit.text), _PREVIEW_CHARS), *_exchange_lines(exchange)]
    kind, time = hit.title, hit.turn and hit.turn.at
    if record := hit.record:
        kind, time = record.kind, record.updated_at
        if record.has_own_title:
            lines.insert(0, one_line(record.title))
        lines[0] += ("" if record.status == "candidate" else f" [{record.status}]") + records.remarks(record)
    if explain:
        lines.append(", ".join(f"{name} {value:.2f}" for name, value in hit.score_components.items()))
    return (
        hit.id[:8],
        f"{hit.score:.2f}",
        shorten(one_line(kind), 16),
        time and time.astimezone().date(),
        "\n".join(lines),
    )


def list_records(
    kinds: Kinds = None,
    statuses: Statuses = None,
    tags: Tags = None,
    prefix: Prefix = None,
    subject: Annotated[str | None, typer.Option(help="Only on this subject.")] = None,
    workspace: Workspace = None,
    all_workspaces: AllWorkspaces = False,
    library: Library = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """List records, newest first."""
    from expmem.records import reading
    from expmem.records.requests import Listing

    asked = Listing.parse({"kinds": kinds, "statuses": statuses, "tags": tags, "scope": prefix, "subject": subject})
    workspace, covered = options.coverage(workspace, all_workspaces)
    with options.open_store(home, workspace, library) as call:
        found = reading.list_matching(call, asked, covered)
        warnings = reading.warnings_of(call)
    if any(reading.UNTRUSTED in record.warnings for record in found):
        warnings.append(f"the records marked [project] are {reading.UNTRUSTED}")
    if as_json:
        return output.print_json({"records": [record.to_json() for record in found], "warnings": warnings})
    if found:
        records.print_records(found)
    else:
        output.say(f"No records.{'' if all_workspaces else ' --all-workspaces also lists those of other projects.'}")
    return output.warn(*warnings)


def show(
    name: Annotated[str, typer.Argument(metavar="ID", help="The id of a record or a turn, or a unique start of it.")],
    workspace: Workspace = None,
    library: Library = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Show a record with its history, or a turn with its neighbours."""
    from expmem.records.reading import fetch_record

    with options.open_store(home, workspace, library) as call:
        try:
            record = fetch_record(call, name)
        except NotFound:
            if not _show_turn(call, name, as_json):
                raise
            return None
    return output.print_json(record.to_json()) if as_json else records.print_record(record)


def _show_turn(call: "Call", name: str, as_json: bool) -> bool:
    recall = call.personal.recall
    if not (turn := recall.get(name)):
        return False
    before, after = recall.neighbours(turn)
    if as_json:
        output.print_json(
            turn.to_json() | {"before": [t.to_json() for t in before], "after": [t.to_json() for t in after]}
        )
        return True
    output.say(f"Conversation {turn.session_id} in {turn.host}")
    for one in (*before, turn, *after):
        heading = (
            f"{'>' if one is turn else ' '} {one.id[:8]} {one.at.astimezone():%Y-%m-%d %H:%M} {one.speaker or one.role}"
        )
        output.say(f"\n{heading}\n{one.text if one is turn else shorten(one.text, 500)}")
    return True


def lookup(
    key: Annotated[str, typer.Argument(help="As given to `add --key`.")],
    workspace: Workspace = None,
    library: Library = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Show a key's current value and its history."""
    from expmem.records.reading import look_up

    with options.open_store(home, workspace, library) as call:
        value = look_up(call, key)
    if as_json:
        history = [record.to_json() for record in value.history]
        return output.print_json({"key": key, "current": value.current and value.current.to_json(), "history": history})
    output.say(f"{value.current.content if value.current else 'It has no current value.'}\n")
    return records.print_records(value.history)


def register(app: typer.Typer) -> None:
    app.command(context_settings=options.TEXT_MAY_START_WITH_A_DASH)(search)
    app.command("list")(list_records)
    app.command()(show)
    app.command()(lookup)
