"""What frames every view: the workspaces and libraries to choose from, and whether anything has changed."""

import orjson

from expmem.archive.catalogue import CURRENT, unexpired, visible_from
from expmem.core.call import Scope
from expmem.disk.database import LISTED
from expmem.disk.files import scan_json
from expmem.disk.layout import SCRATCH
from expmem.model.ids import text_hash
from expmem.recall.lookup import Keys, within
from expmem.web.calls import Call, Json


def pulse(scope: Scope, asked: Call) -> Json:
    """A stamp for each subject, which differs once it has changed. An open page asks every second."""
    store, recall = scope.store, scope.personal.recall
    recall.refresh()
    libraries = dict.fromkeys([*scope.libraries(), *store.libraries()])
    catalogues = [library.archive.catalogue for library in libraries]
    subjects = {
        "records": [(catalogue.epoch, catalogue.generation) for catalogue in catalogues]
        + [str(problem) for library in scope.libraries() for problem in library.archive.problems()],
        "turns": [tuple(library.recall.table.state()) for library in libraries if not library.is_project],
        "sessions": [
            store.sessions.database.value("SELECT max(n) FROM events"),
            store.sessions.database.value("SELECT max(touched) FROM conversations"),
        ],
        "runs": sorted(scan_json(scope.personal.paths.runs).items()),
        "libraries": [[library.name for library in libraries], store.bindings.all()],
    }
    return {name: text_hash(repr(state))[-12:] for name, state in subjects.items()}


def overview(scope: Scope, asked: Call) -> Json:
    inside, parameters = within(asked.keys(scope))
    conversations = f"SELECT count(*) FROM conversations c WHERE turns AND parent IS NULL AND {inside}"
    return {
        "workspace": scope.workspace and scope.workspace.key,
        "workspaces": _workspaces(scope),
        "library": scope.personal.name,
        "libraries": list(dict.fromkeys([*(library.name for library in scope.store.libraries()), SCRATCH])),
        "hasProject": bool(scope.project),
        "records": count_records(scope, asked),
        "conversations": scope.personal.recall.table.database.value(conversations, parameters),
        "lastTold": _last_told(scope, asked.keys(scope)),
    }


def _last_told(scope: Scope, keys: Keys) -> Json | None:
    sql = f"""
        SELECT conversation, at FROM events JOIN conversations ON id = conversation
        WHERE type = 'injected' AND (? OR workspace IS NULL OR workspace IN {LISTED})
        ORDER BY n DESC LIMIT 1
    """
    rows = scope.store.sessions.database.query(sql, (keys is None, orjson.dumps(keys).decode()))
    return dict(rows[0]) if rows else None


def count_records(scope: Scope, asked: Call, condition: str = "1") -> int:
    conditions = (visible_from(asked.keys(scope)), CURRENT, unexpired(scope.now.timestamp()), (condition, ()))
    catalogues = (library.archive.catalogue for library in scope.libraries())
    return sum(catalogue.select(*conditions, columns="count(*)", order="1")[0][0] for catalogue in catalogues)


def _workspaces(scope: Scope) -> list[str]:
    """One key for each that has records, conversations or a checkout here."""
    library = scope.personal
    known = scope.store.workspaces.known()
    main_key = {key: workspace.key for workspace in known for key in workspace.keys}
    lists = [
        *library.archive.catalogue.database.column("SELECT DISTINCT workspaces FROM records WHERE live"),
        *library.recall.table.database.column("SELECT DISTINCT workspaces FROM conversations WHERE turns"),
    ]
    keys = {main_key.get(key, key) for listed in lists for key in orjson.loads(listed)[:1]}
    return sorted(keys.union(workspace.key for workspace in known))
