"""The system's Chromium, on the page of a server of ours."""

import os
import shutil
from contextlib import contextmanager
from urllib.parse import urlencode

from playwright.sync_api import sync_playwright

from expmem.web.access import new_ticket

# No name resolves, so that the browser's own services reach nothing either.
_ARGUMENTS = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]


@contextmanager
def chromium(scratch_home):
    path = shutil.which("chromium")
    assert path, "put `chromium` on your PATH"
    environment = {"HOME": str(scratch_home), "PATH": os.environ["PATH"]}
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=_ARGUMENTS, env=environment) as browser,
    ):
        yield browser


def signed_link(server, view="", **params):
    return f"{server.address}/#/{view}?{urlencode({'ticket': new_ticket(server.home), **params})}"


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)
