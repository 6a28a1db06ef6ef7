"""Libraries, their bindings, and moving a record between them."""

from expmem.core.call import Call
from expmem.libraries import managing
from expmem.web.calls import Json, PageBody
from expmem.web.page.all_libraries import each_library
from expmem.web.page.records import AsSeen, as_seen


class CreateBody(PageBody):
    name: str


class BindBody(PageBody):
    to: str | None = None  # none lifts the binding
    session: str | None = None  # none binds the workspace


class TrustBody(PageBody):
    trusted: bool


class MoveBody(AsSeen):
    to: str


def list_libraries(call: Call, asked: PageBody) -> Json:
    """`current` is what agents use in the workspace, whichever library the page is showing."""
    call = call.at(library_name=None)
    listed = [dict(info) | {"current": info.current and bool(call.workspace)} for info in managing.list_libraries(call)]
    projects = [own for library, own in each_library(call).items() if library.is_project and not call.workspace]
    for own in (project.at(library_name=None) for project in projects):
        listed.append(
            dict(managing.list_libraries(own)[-1])
            | {"workspace": own.keys[0], "folder": own.workspace and own.workspace.root}
        )
    return {"libraries": listed, "boundTo": call.store.bindings.library_for(None, call.keys)}


def create(call: Call, asked: CreateBody) -> Json:
    managing.create_library(call, asked.name)
    return {}


def bind(call: Call, asked: BindBody) -> Json:
    managing.bind_library(call, asked.to, session_id=asked.session)
    return {}


def trust(call: Call, asked: TrustBody) -> Json:
    managing.trust_project_library(call, asked.trusted)
    return {}


def move(call: Call, asked: MoveBody) -> Json:
    with as_seen(call, asked) as there:
        pass  # moving takes the locks of both libraries, in an order of its own
    moved = managing.move_to_library(there, asked.id, asked.to)
    return {"warnings": [warning for record in moved for warning in record.warnings]}
