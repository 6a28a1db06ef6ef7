"""Libraries, their bindings, and moving a record between them."""

from expmem.core.call import Scope
from expmem.libraries.managing import Libraries
from expmem.web.calls import Call, Json
from expmem.web.records import AsSeen, as_seen


class Create(Call):
    name: str


class Bind(Call):
    to: str | None = None  # none lifts the binding
    session: str | None = None  # none binds the workspace


class Trust(Call):
    trusted: bool


class Move(AsSeen):
    to: str


def list_libraries(scope: Scope, asked: Call) -> Json:
    return {
        "libraries": [dict(info) for info in Libraries(scope).list()],
        "boundTo": scope.store.bindings.library_for(None, scope.keys),
    }


def create(scope: Scope, asked: Create) -> Json:
    Libraries(scope).create(asked.name)
    return {}


def bind(scope: Scope, asked: Bind) -> Json:
    Libraries(scope).bind(asked.to, session_id=asked.session)
    return {}


def trust(scope: Scope, asked: Trust) -> Json:
    Libraries(scope).trust(asked.trusted)
    return {}


def move(scope: Scope, asked: Move) -> Json:
    with as_seen(scope, asked) as there:
        pass  # moving takes the locks of both libraries, in an order of its own
    moved = Libraries(there).move(asked.id, asked.to)
    return {"warnings": [warning for record in moved for warning in record.warnings]}
