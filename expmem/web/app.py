"""The routes. `/mcp` and `/api/records` are for programs and kept for good; `/page/…` is private to the page."""

import html
import json
import mimetypes
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path
from typing import Any, get_type_hints

import anyio
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from expmem import limits
from expmem.core.call import Call
from expmem.disk.retry import retry_on_damaged_cache
from expmem.errors import ExpmemError
from expmem.hosts.process.background import Background
from expmem.hosts.process.live_store import LiveStore
from expmem.hosts.registry import all_hosts
from expmem.web.access import Access
from expmem.web.calls import Json, PageBody, error_response, fault_response, json_body, json_response, placed
from expmem.web.guard import SIGN_IN, Guard, content_policy
from expmem.web.mcp_http import McpEndpoint
from expmem.web.page import (
    conversations,
    forgetting,
    health,
    libraries,
    listing,
    overview,
    recall,
    records,
    reflection,
    review,
    settling,
    start,
    stopping,
)

STATIC = Path(__file__).parent / "static"

Handler = Callable[[Call, Any], Json]

# Each is a POST to /page/NAME. The type of the handler's `asked` checks the body.
PAGE_CALLS: dict[str, Handler] = {
    "pulse": overview.pulse,
    "overview": overview.overview,
    "start": start.lists,
    "trial": start.trial,
    "search": listing.search,
    "tags": listing.tags,
    "add": records.add,
    "record": records.show,
    "edit": records.edit,
    "transition": records.transition,
    "confirm": records.confirm,
    "left-behind": forgetting.left_behind,
    "forget": forgetting.forget,
    "stop": stopping.stop,
    "stopped": stopping.stopped,
    "days": recall.by_day,
    "conversation": conversations.show,
    "pressure": conversations.pressure,
    "forget-conversation": conversations.forget,
    "runs": reflection.list_runs,
    "cancel-run": reflection.cancel,
    "attention": review.attention,
    "review": review.queue,
    "review-warnings": review.warnings,
    "compare": review.compare,
    "comparison": review.progress,
    "settle": settling.settle,
    "undo": settling.undo,
    "health": health.health,
    "hosts": health.hosts,
    "check-hosts": health.check_hosts,
    "libraries": libraries.list_libraries,
    "create-library": libraries.create,
    "bind": libraries.bind,
    "trust": libraries.trust,
    "move": libraries.move,
}


def build_app(store: LiveStore, background: Background) -> ASGIApp:
    for suffix, media_type in ((".js", "text/javascript"), (".mjs", "text/javascript"), (".css", "text/css")):
        mimetypes.add_type(media_type, suffix)  # Windows' registry may say otherwise, and browsers then refuse them
    page = (STATIC / "index.html").read_text("utf-8")
    page = page.replace("{hosts}", html.escape(json.dumps({host.name: host.short_title for host in all_hosts()})))
    access, tools = Access(store.home), McpEndpoint(store, background)

    async def index(request: Request) -> Response:
        return HTMLResponse(page)

    async def sign_in(request: Request) -> Response:
        if key := access.redeem(str(await json_body(request))):
            return json_response({"key": key})
        return json_response({"error": "this link has been used or has expired: run `expmem ui` again"}, 401)

    def list_records(request: Request) -> Response:
        return json_response(listing.list_for_programs(store.call(), request.query_params))

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        background.start()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(tools.run)
            yield
            tasks.cancel_scope.cancel()

    routes = [
        Route("/", index),
        Mount("/static", StaticFiles(directory=STATIC)),
        Route("/mcp", tools),
        Route("/api/records", list_records),
        Route(SIGN_IN, sign_in, methods=["POST"]),
        *(_page_route(name, handler, store, background) for name, handler in PAGE_CALLS.items()),
    ]
    app = Starlette(
        routes=routes,
        lifespan=lifespan,
        exception_handlers={ExpmemError: error_response, OSError: error_response, Exception: fault_response},
        max_body_size=limits.REQUEST_BYTES,
    )
    return Guard(app, access, content_policy(page))


def _page_route(name: str, handler: Handler, store: LiveStore, background: Background) -> Route:
    arguments: type[PageBody] = get_type_hints(handler)["asked"]

    @retry_on_damaged_cache
    def answer(asked: PageBody) -> Response:
        call = placed(store.call(), asked.workspace, asked.library)
        # The pulse comes every second, and must not keep the background awake.
        with nullcontext() if handler is overview.pulse else background.serving(call):
            return json_response(handler(call, asked))

    async def endpoint(request: Request) -> Response:
        return await run_in_threadpool(answer, arguments.parse(await json_body(request)))

    return Route(f"/page/{name}", endpoint, methods=["POST"])
