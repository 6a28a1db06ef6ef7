"""The command `reflect`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from expmem.cli import auto_reflection, options, output
from expmem.cli.options import Home, Json, Library, Workspace, Yes
from expmem.errors import InvalidInput, NotFound
from expmem.model.text import one_line

if TYPE_CHECKING:
    from expmem.cognition.reflection.steps import CommittedRun, PreparedRun
    from expmem.core.call import Call
    from expmem.model.run import Run
    from expmem.records.source_tree import SourceTree

_SHOWN_IDS = 10

Action = Literal["status", "start", "prepare", "commit", "cancel", "sources"]


def reflect(
    action: Annotated[
        Action, typer.Argument(metavar="[ACTION]", help="status, start, prepare, commit, cancel or sources.")
    ] = "status",
    name: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="A run (default: the open one); for sources, a record.")
    ] = None,
    questions: Annotated[
        list[str] | None, typer.Option("--question", help="prepare: a question. May be repeated.")
    ] = None,
    insight: Annotated[str | None, typer.Option(help="commit: the text of one insight.")] = None,
    cited: Annotated[
        list[str] | None, typer.Option("--cite", metavar="ID", help="commit: evidence for it. May be repeated.")
    ] = None,
    file: Annotated[str | None, typer.Option(help="commit: a JSON list of insights; - reads standard input.")] = None,
    auto: Annotated[bool, typer.Option("--auto", help="Have a language model do it, with no agent.")] = False,
    all_workspaces: Annotated[bool, typer.Option("--all-workspaces", help="--auto: cover every workspace.")] = False,
    since: Annotated[
        str | None,
        typer.Option(metavar="WHEN", help="--auto: also read your hosts' past conversations: 30d, 2w or a date."),
    ] = None,
    yes: Yes = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="--auto: show the size, and send nothing.")] = False,
    workspace: Workspace = None,
    library: Library = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Turn conversations into lessons with `--auto`, or records into insights by hand.

    By hand: start a run, prepare it with questions, and commit what the evidence supports.
    A commit without an insight ends the run with none. `sources` shows the tree of a record's sources.
    """
    from expmem.cognition.reflection import steps
    from expmem.records.source_tree import source_tree

    if (questions and action != "prepare") or ((insight or cited or file) and action != "commit"):
        raise InvalidInput("--question goes with prepare; --insight, --cite and --file go with commit")
    if (auto and action != "status") or ((all_workspaces or since is not None or dry_run) and not auto):
        raise InvalidInput("--auto takes no action, and --all-workspaces, --since and --dry-run go with --auto")
    with options.open_store(home, workspace, library) as call:
        if auto:
            asks = not yes and sys.stdin.isatty()
            return auto_reflection.run(
                call, since, all_workspaces=all_workspaces, asks=asks, dry_run=dry_run, as_json=as_json
            )
        if action == "sources":
            if not name:
                raise InvalidInput("give the id of the record whose sources you want")
            tree = source_tree(call, name)
            return output.print_json(tree.to_json()) if as_json else _print_tree(tree, "")
        if action == "start":
            return _print_state(call, steps.start_run(call), as_json)
        run = steps.get_run(call, name) if name else call.personal.runs.open_in(call.keys)
        if action == "status":
            return _print_state(call, run, as_json)
        if not run:
            raise NotFound("no run is open: `expmem reflect start` opens one")
        if action == "prepare":
            return _print_prepared(steps.prepare_run(call, run.id, questions or []), as_json)
        if action == "cancel":
            return _print_state(call, steps.cancel_run(call, run.id), as_json)
        return _print_committed(steps.commit_run(call, run.id, _insights(run, insight, cited or [], file)), as_json)


def _insights(run: "Run", text: str | None, cited: list[str], file: str | None) -> list[Any]:
    import orjson

    if file:
        try:
            insights = orjson.loads(options.read_text(file))
        except orjson.JSONDecodeError as error:
            raise InvalidInput(f"{file}, line {error.lineno}: {error.msg}") from None
        if text or cited or not isinstance(insights, list):
            raise InvalidInput("--file takes a JSON list, and no --insight or --cite beside it")
        return insights
    if not text and not cited:
        return []
    if not text or not cited:
        raise InvalidInput("--insight and --cite go together")
    for question in run.questions:
        retrieved = [*question.retrieved_memory_ids, *question.retrieved_turn_ids]
        if all(any(whole.startswith(prefix) for whole in retrieved) for prefix in cited):
            return [{"questionId": question.id, "content": text, "sourceMemoryIds": cited}]
    raise InvalidInput("--cite takes ids that `expmem reflect prepare` retrieved for one and the same question")


def _print_state(call: "Call", run: "Run | None", as_json: bool) -> None:
    from expmem.cognition.reflection import steps

    themes = steps.run_themes(call, run.id) if run and run.is_open else []
    every = call.personal.runs.of_workspace(call.keys)
    if as_json:
        return output.print_json(
            {"run": run and run.to_json(), "themes": themes, "runs": [one.to_json() for one in every]}
        )
    if every:
        rows = (
            (
                one.id[:8],
                one.status,
                one.created_at.astimezone().date(),
                len(one.source_memories) + len(one.source_turns),
                " ".join(i[:8] for i in one.insight_memory_ids[-_SHOWN_IDS:]),
            )
            for one in reversed(every)
        )
        output.print_table(("Run", "Status", "Opened", "Sources", "Insights"), rows)
    for theme in themes:
        output.say(f"\n{', '.join(theme.words)} ({theme.size})")
        for source, title in theme.examples.items():
            output.say(f"  {source[:8]}  {one_line(title)}")
    if not run or not run.is_open:
        return output.say("No run is open. `expmem reflect start` opens one.")
    step = 'commit --insight "..." --cite ID' if run.questions else 'prepare --question "..."'
    step += "\n  or, to have a model write the lessons of its conversations: expmem reflect --auto" * bool(
        run.unread_turns
    )
    return output.say(f"\nNext: expmem reflect {step}")


def _print_prepared(prepared: "PreparedRun", as_json: bool) -> None:
    from expmem.tools.reflect import prepared_answer

    if as_json:
        return output.print_json(prepared_answer(prepared))
    for inquiry in prepared.questions:
        output.say(f"{inquiry.text}  (question {inquiry.id[:8]})")
        output.print_table(
            ("Id", "Evidence"), ((hit.id[:8], one_line(f"{hit.title}: {hit.excerpt}")) for hit in inquiry.hits)
        )
        output.say()
    output.say('Next: expmem reflect commit --insight "..." --cite ID')
    return output.warn(*prepared.warnings)


def _print_committed(committed: "CommittedRun", as_json: bool) -> None:
    from expmem.cli.records import report

    if as_json:
        return output.print_json(
            {"run": committed.run.to_json(), "insights": [one.to_json() for one in committed.insights]}
        )
    for record in committed.insights:
        report(record, "Saved", as_json=False)
    return output.say(
        f"Run {committed.run.id[:8]} is completed, with {output.count(len(committed.insights), 'insight')}."
    )


def _print_tree(source: "SourceTree", indent: str) -> None:
    output.say(f"{indent}{source.id[:8]} {source.kind}  {one_line(source.title)}")
    if source.question:
        output.say(f"{indent}  asked: {one_line(source.question)}")
    for branch in source.sources:
        _print_tree(branch, indent + "  ")


def register(app: typer.Typer) -> None:
    app.command()(reflect)
