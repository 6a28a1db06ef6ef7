"""What the routes share: where a call stands, and how JSON goes in and out."""

from collections.abc import Sequence
from typing import Any, TypeVar

import orjson
from pydantic import Field
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from expmem.archive.documents import check_nesting
from expmem.core.call import Call
from expmem.errors import EditConflict, InvalidInput, NotFound
from expmem.model import base
from expmem.workspaces.keys import ALL_WORKSPACES, PREFIXES, is_windows_path

Json = dict[str, Any]
_T = TypeVar("_T")

_STATUSES = {InvalidInput: 400, NotFound: 404, EditConflict: 409}


class PageBody(base.Request):
    workspace: str | None = None  # a folder, a key or "*"; none is global
    library: str | None = None

    def keys(self, call: Call) -> tuple[str, ...] | None:
        """Return what the call covers besides global memory. None is every workspace."""
        return call.keys_for(covered(self.workspace))


class Paged(PageBody):
    page: int = Field(0, ge=0, le=1_000_000)

    def cut(self, items: Sequence[_T], size: int, total: int | None = None) -> tuple[Sequence[_T], Json]:
        """Return the page asked for, or the last, and where it lies. With `total`, later items may be missing."""
        total = len(items) if total is None else total
        page = min(self.page, max(total - 1, 0) // size)
        start, end = page * size, min((page + 1) * size, total)
        return items[start:end], {"page": page, "first": start + 1, "last": end, "total": total, "more": end < total}


def covered(workspace: str | None) -> str | None:
    """Return the `workspace` to give a search or a list: "*", or None for the one that the call is already in."""
    return ALL_WORKSPACES if workspace == ALL_WORKSPACES else None


def checked_workspace(workspace: object) -> str | None:
    """Refuse a relative path, which would be read from the server's folder and not from the caller's."""
    if workspace in (None, "", ALL_WORKSPACES):
        return None
    if isinstance(workspace, str):
        place = workspace.removeprefix("path:")
        if place.startswith((*PREFIXES, "/", "~/")) or is_windows_path(place):
            return workspace
    raise InvalidInput('workspace: give an absolute folder, a workspace key or "*"')


def placed(call: Call, workspace: object, library: str | None) -> Call:
    return call.narrowed(workspace=checked_workspace(workspace), library=library or None)


def json_response(data: Json, status: int = 200) -> Response:
    return Response(orjson.dumps(data, default=str), status, media_type="application/json")


def error_response(request: Request, error: Exception) -> Response:
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)
    return json_response({"error": str(error).encode(errors="replace").decode()}, status)


def fault_response(request: Request, error: Exception) -> Response:
    """Answer an error that nobody foresaw. Its text could quote a memory, so only the log has it, redacted."""
    return json_response({"error": "expmem has failed here: the cause is in the store's local/expmem.log"}, 500)


async def json_body(request: Request) -> Any:
    try:
        body = orjson.loads(await request.body())
    except orjson.JSONDecodeError as error:
        raise InvalidInput(f"the body is not JSON: {error}") from None
    except ClientDisconnect:
        raise InvalidInput("the body was cut off") from None
    check_nesting(body)
    return body
