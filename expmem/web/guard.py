"""What every request passes first: its Host, its Origin and its token. Every answer leaves with the page's policy."""

import base64
import hashlib
import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from expmem import limits
from expmem.web.access import Access

SIGN_IN = "/page/sign-in"
# Any port, so that a tunnel works. What a rebinding attack cannot choose is the name.
_OUR_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")


def content_policy(page: str) -> str:
    """Return a policy that allows only our own files.

    The import map is the one inline script, and no string is markup.
    """
    (import_map,) = re.findall(r'<script type="importmap">(.*?)</script>', page, re.DOTALL)
    digest = base64.b64encode(hashlib.sha256(import_map.encode()).digest()).decode()
    return (
        f"default-src 'none'; script-src 'self' 'sha256-{digest}'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    )


def _holds_no_data(path: str) -> bool:
    return path in ("/", SIGN_IN) or path.startswith("/static/")


class Guard:
    def __init__(self, app: ASGIApp, access: Access, policy: str) -> None:
        self._app = app
        self._access = access
        self._policy = policy

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(
                    {
                        "Content-Security-Policy": self._policy,
                        "X-Content-Type-Options": "nosniff",
                        "Referrer-Policy": "same-origin",
                        "Cross-Origin-Resource-Policy": "same-origin",
                        "Cache-Control": "no-cache" if scope["path"].startswith("/static/") else "no-store",
                    }
                )
            await send(message)

        return await (self._refusal(scope) or self._app)(scope, receive, send_with_policy)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if not _OUR_HOST.fullmatch(host):
            return JSONResponse({"error": "Host must be 127.0.0.1 or localhost"}, 403)
        if headers.get("origin") not in (None, f"http://{host}"):
            return JSONResponse({"error": "requests from other sites are refused"}, 403)
        # Starlette enforces the limit, also on a body of no stated length, but does not name it.
        if (length := headers.get("content-length", "")).isdecimal() and int(length) > limits.REQUEST_BYTES:
            return JSONResponse({"error": f"the body is larger than {limits.REQUEST_BYTES // 2**20} MB"}, 413)
        if _holds_no_data(scope["path"]) or self._access.admits(headers.get("authorization", "")):
            return None
        advice = "send `Authorization: Bearer TOKEN`, with the token in the store's local/server-token"
        if scope["path"].startswith("/page/"):  # a person reads this, whose key has ended with an earlier server
            advice = "this page is signed out: run `expmem ui` again"
        return JSONResponse({"error": advice}, 401, {"WWW-Authenticate": "Bearer"})
