import pytest
from browser.driving import chromium, signed_link
from playwright.sync_api import expect
from web.conftest import memory, project, server  # noqa: F401

PATIENCE_MS = 30_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture
def page(browser, server):  # noqa: F811
    """A test fails if the page throws, breaks its policy, or asks for anything but its own server."""
    with browser.new_context(locale="en-GB", color_scheme="light") as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith(f"{server.address}/") or faults.append(request.url))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.faults = faults
        yield page
    assert faults == []


@pytest.fixture
def visit(page, server):  # noqa: F811
    """Open a view, signed in as `expmem ui` does it."""
    return lambda view="", **params: page.goto(signed_link(server, view, **params))
