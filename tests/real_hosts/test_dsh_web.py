"""The Memory tab and `/memory`, in DSH's own web page."""

import shutil

import pytest
from real_hosts.scripted_model import Reply

from expmem.hosts.dsh.setup import PLUGIN

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
PATIENCE_MS = 90_000
KNOWN = "Migrations run with `make migrate`, never by hand."
MARKUP = "<img src=x onerror=alert(1)> is how the form's bug shows."


@pytest.fixture
def page(new_user, dsh):
    """A new conversation in the user's project."""
    dsh.use_web_build()
    new_user.expmem("setup", "dsh", "--yes")
    dsh.add_bundle(PLUGIN.parent, "web")
    expect.set_options(timeout=PATIENCE_MS)
    with dsh.web() as address, playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 600}, locale="en-US")
        page.set_default_timeout(PATIENCE_MS)
        page.goto(address)
        for button in ("Continue", "Choose workspace", "app", "Open"):
            page.get_by_role("button", name=button, exact=True).click()
        expect(page.get_by_role("button", name="Commands")).to_be_enabled()
        yield page


def send(page, text):
    page.get_by_role("textbox").last.fill(text)
    page.get_by_role("button", name="Send message").click()


def test_the_tab_shows_live_what_was_saved_and_retrieved_and_the_command_lists_it(new_user, dsh, page, tmp_path):
    new_user.expmem("add", KNOWN, "--title", "Database migrations")
    script, entries = new_user.model.script, page.locator(".expmem article")
    script.append(Reply("With make."))
    send(page, "How do database migrations run?")
    expect(page.get_by_text("With make.")).to_be_visible()
    page.get_by_role("tab", name="Memory").click()
    expect(entries).to_contain_text([f"Database migrations: {KNOWN}"])

    staging = dsh.call("expmem_write", title="Staging database", content="It listens on port 6543, behind the bastion.")
    script.extend([staging, dsh.call("expmem_search", query="staging port"), Reply("Noted.")])
    send(page, "Remember where staging is.")
    expect(entries).to_contain_text(["staging port", "port 6543", KNOWN])
    expect(page.get_by_role("button", name="Send message")).to_be_visible()
    page.mouse.move(0, 0)
    page.screenshot(path=tmp_path / "dsh-tab.png")

    script.extend([dsh.call("expmem_write", content=MARKUP), Reply("Kept.")])
    send(page, "And the form's bug.")
    page.get_by_role("button", name="Saved 2").click()
    expect(entries).to_contain_text([MARKUP, "port 6543"])
    expect(entries).to_have_count(2)
    expect(entries.locator("img")).to_have_count(0)

    page.get_by_role("tab", name="Chat").click()
    expect(page.get_by_text("Kept.")).to_be_visible()
    send(page, "/memory bastion")
    page.get_by_text("Best matches").click()
    expect(page.get_by_text("Staging database: It listens on port 6543").last).to_be_visible()

    page.get_by_role("tab", name="Memory").click()
    expect(entries).to_have_count(4)
    expect(page.get_by_role("button", name="All 4")).to_be_in_viewport()
