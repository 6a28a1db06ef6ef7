"""What frames every view: the places to choose from, and whether anything has changed."""

from expmem.archive.record_filter import RecordFilter
from expmem.core.call import Call
from expmem.disk.files import scan_json
from expmem.disk.layout import SCRATCH
from expmem.model.ids import text_hash
from expmem.recall.jsonl import stamp
from expmem.records.local_exceptions import exceptions_in
from expmem.web.calls import Json, PageBody
from expmem.web.page.all_libraries import each_library
from expmem.web.page.on_show import libraries_on_show
from expmem.workspaces.workspace import Workspace


def pulse(call: Call, asked: PageBody) -> Json:
    """Return a stamp for each subject, which differs once it has changed. An open page asks every second."""
    store, recall = call.store, call.personal.recall
    recall.refresh()
    shown = libraries_on_show(call, asked)
    libraries = dict.fromkeys([*shown, *store.libraries()])
    catalogues = [library.archive.catalogue for library in libraries]
    subjects = {
        "records": [(catalogue.epoch, catalogue.generation) for catalogue in catalogues]
        + [str(problem) for library in libraries for problem in library.archive.problems()],
        "turns": [
            (*library.recall.table.state(), stamp(library.paths.stopped_turns))
            for library in libraries
            if not library.is_project
        ],
        "sessions": store.conversation_states.change_marker(),
        "runs": [sorted(scan_json(library.paths.runs).items()) for library in shown],
        "libraries": [[library.name for library in libraries], store.bindings.all(), store.bindings.trusted_folders()],
    }
    return {name: text_hash(repr(state))[-12:] for name, state in subjects.items()}


def overview(call: Call, asked: PageBody) -> Json:
    recalls = [library.recall for library in libraries_on_show(call, asked) if not library.is_project]
    for recall in recalls:
        recall.refresh()
    known = call.store.workspaces.known()
    return {
        "workspace": call.workspace and call.workspace.key,
        "workspaces": _workspaces(call, known),
        "folders": {workspace.key: workspace.root.as_posix() for workspace in known if workspace.root},
        "library": call.personal.name,
        "libraries": list(dict.fromkeys([*(library.name for library in call.store.libraries()), SCRATCH])),
        "hasProject": bool(call.project),
        "records": _count_records(call, asked),
        "conversations": sum(recall.table.count_conversations(asked.keys(call)) for recall in recalls),
        "lastTold": call.store.conversation_states.last_injection_in(asked.keys(call)),
    }


def _count_records(call: Call, asked: PageBody) -> int:
    keys, now = asked.keys(call), call.now.timestamp()
    wanted = RecordFilter(
        visible_from=keys, current=True, unexpired_at=now, also_superseded=exceptions_in(call, keys).keys()
    )
    return sum(library.archive.catalogue.count(wanted) for library in libraries_on_show(call, asked))


def _workspaces(call: Call, known: list[Workspace]) -> list[str]:
    """Return one key for each that has records, conversations or a checkout here."""
    libraries = each_library(call)
    personal = [library for library in libraries if not library.is_project]
    main_key = {key: workspace.key for workspace in known for key in workspace.keys}
    lists = [
        *(keys for library in personal for keys, _ in library.archive.catalogue.counts_by_workspaces()),
        *(keys for library in personal for keys in library.recall.table.workspace_lists()),
        *(list(there.keys) for library, there in libraries.items() if library.is_project),
    ]
    keys = {main_key.get(key, key) for listed in lists for key in listed[:1]}
    return sorted(keys.union(workspace.key for workspace in known))
