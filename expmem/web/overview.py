"""What frames every view: the workspaces and libraries to choose from, and whether anything has changed."""

from collections.abc import Sequence

from expmem.archive.record_filter import RecordFilter
from expmem.core.call import Call
from expmem.disk.files import scan_json
from expmem.disk.layout import SCRATCH
from expmem.model.ids import text_hash
from expmem.recall.jsonl import stamp
from expmem.records.local_exceptions import exceptions_in
from expmem.web.calls import Json, PageBody


def pulse(call: Call, asked: PageBody) -> Json:
    """Return a stamp for each subject, which differs once it has changed. An open page asks every second."""
    store, recall = call.store, call.personal.recall
    recall.refresh()
    libraries = dict.fromkeys([*call.libraries(), *store.libraries()])
    catalogues = [library.archive.catalogue for library in libraries]
    subjects = {
        "records": [(catalogue.epoch, catalogue.generation) for catalogue in catalogues]
        + [str(problem) for library in call.libraries() for problem in library.archive.problems()],
        "turns": [
            (*library.recall.table.state(), stamp(library.paths.stopped_turns))
            for library in libraries
            if not library.is_project
        ],
        "sessions": store.conversation_states.change_marker(),
        "runs": sorted(scan_json(call.personal.paths.runs).items()),
        "libraries": [[library.name for library in libraries], store.bindings.all()],
    }
    return {name: text_hash(repr(state))[-12:] for name, state in subjects.items()}


def overview(call: Call, asked: PageBody) -> Json:
    return {
        "workspace": call.workspace and call.workspace.key,
        "workspaces": _workspaces(call),
        "library": call.personal.name,
        "libraries": list(dict.fromkeys([*(library.name for library in call.store.libraries()), SCRATCH])),
        "hasProject": bool(call.project),
        "records": count_records(call, asked),
        "conversations": call.personal.recall.table.count_conversations(asked.keys(call)),
        "lastTold": call.store.conversation_states.last_injection_in(asked.keys(call)),
    }


def count_records(call: Call, asked: PageBody, statuses: Sequence[str] | None = None) -> int:
    wanted = RecordFilter(
        visible_from=asked.keys(call), current=True, unexpired_at=call.now.timestamp(), statuses=statuses
    )
    libraries = call.libraries()
    wanted = wanted._replace(also_superseded=exceptions_in(call, wanted.visible_from).keys())
    return sum(library.archive.catalogue.count(wanted) for library in libraries)


def _workspaces(call: Call) -> list[str]:
    """Return one key for each that has records, conversations or a checkout here."""
    library = call.personal
    known = call.store.workspaces.known()
    main_key = {key: workspace.key for workspace in known for key in workspace.keys}
    lists = [
        *(keys for keys, _ in library.archive.catalogue.counts_by_workspaces()),
        *library.recall.table.workspace_lists(),
    ]
    keys = {main_key.get(key, key) for listed in lists for key in listed[:1]}
    return sorted(keys.union(workspace.key for workspace in known))
