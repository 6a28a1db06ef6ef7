"""What frames every view: the workspaces and libraries to choose from, and whether anything has changed."""

import orjson

from expmem.archive.catalogue import CURRENT, unexpired, visible_from
from expmem.core.call import Call
from expmem.disk.database import LISTED
from expmem.disk.files import scan_json
from expmem.disk.layout import SCRATCH
from expmem.model.ids import text_hash
from expmem.recall.lookup import Keys, within
from expmem.web.calls import Json, PageBody


def pulse(call: Call, asked: PageBody) -> Json:
    """A stamp for each subject, which differs once it has changed. An open page asks every second."""
    store, recall = call.store, call.personal.recall
    recall.refresh()
    libraries = dict.fromkeys([*call.libraries(), *store.libraries()])
    catalogues = [library.archive.catalogue for library in libraries]
    subjects = {
        "records": [(catalogue.epoch, catalogue.generation) for catalogue in catalogues]
        + [str(problem) for library in call.libraries() for problem in library.archive.problems()],
        "turns": [tuple(library.recall.table.state()) for library in libraries if not library.is_project],
        "sessions": [
            store.conversation_states.database.value("SELECT max(n) FROM events"),
            store.conversation_states.database.value("SELECT max(touched) FROM conversations"),
        ],
        "runs": sorted(scan_json(call.personal.paths.runs).items()),
        "libraries": [[library.name for library in libraries], store.bindings.all()],
    }
    return {name: text_hash(repr(state))[-12:] for name, state in subjects.items()}


def overview(call: Call, asked: PageBody) -> Json:
    inside, parameters = within(asked.keys(call))
    conversations = f"SELECT count(*) FROM conversations c WHERE turns AND parent IS NULL AND {inside}"
    return {
        "workspace": call.workspace and call.workspace.key,
        "workspaces": _workspaces(call),
        "library": call.personal.name,
        "libraries": list(dict.fromkeys([*(library.name for library in call.store.libraries()), SCRATCH])),
        "hasProject": bool(call.project),
        "records": count_records(call, asked),
        "conversations": call.personal.recall.table.database.value(conversations, parameters),
        "lastTold": _last_told(call, asked.keys(call)),
    }


def _last_told(call: Call, keys: Keys) -> Json | None:
    sql = f"""
        SELECT conversation, at FROM events JOIN conversations ON id = conversation
        WHERE type = 'injected' AND (? OR workspace IS NULL OR workspace IN {LISTED})
        ORDER BY n DESC LIMIT 1
    """
    rows = call.store.conversation_states.database.query(sql, (keys is None, orjson.dumps(keys).decode()))
    return dict(rows[0]) if rows else None


def count_records(call: Call, asked: PageBody, condition: str = "1") -> int:
    conditions = (visible_from(asked.keys(call)), CURRENT, unexpired(call.now.timestamp()), (condition, ()))
    catalogues = (library.archive.catalogue for library in call.libraries())
    return sum(catalogue.select(*conditions, columns="count(*)", order="1")[0][0] for catalogue in catalogues)


def _workspaces(call: Call) -> list[str]:
    """One key for each that has records, conversations or a checkout here."""
    library = call.personal
    known = call.store.workspaces.known()
    main_key = {key: workspace.key for workspace in known for key in workspace.keys}
    lists = [
        *library.archive.catalogue.database.column("SELECT DISTINCT workspaces FROM records WHERE live"),
        *library.recall.table.database.column("SELECT DISTINCT workspaces FROM conversations WHERE turns"),
    ]
    keys = {main_key.get(key, key) for listed in lists for key in orjson.loads(listed)[:1]}
    return sorted(keys.union(workspace.key for workspace in known))
