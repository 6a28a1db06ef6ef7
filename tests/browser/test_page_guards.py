import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from browser.driving import button, signed_link
from playwright.sync_api import Error, expect

from expmem.web.access import token_file
from expmem.web.port import LOOPBACK

MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script> [go](javascript:window.ran=1) ![i](/i.png)'


def test_stored_text_shows_as_written_in_every_view(page, visit, memory):
    record = memory.add(MARKUP, MARKUP, tags=["<b>tag</b>"])
    memory.transition(record.id, "disputed", note=MARKUP)
    memory.reflection.prepare(memory.reflection.start().id, [MARKUP])
    memory.observe(MARKUP, "user", MARKUP, speaker="<b>Ann</b>")
    views = {
        "memory": ({"q": "script"}, "#hits .title"),
        "record": ({"id": record.id}, "h1"),
        "recall": ({}, ".by-day .title"),
        "conversation": ({"session": MARKUP}, ".turns .verbatim"),
        "reflection": ({}, ".question"),
        "review": ({}, ".choice .title"),
    }
    for view, (params, place) in views.items():
        visit(view, **params)
        expect(page.locator(f"main {place}").first).to_have_text(MARKUP)
        if view == "record":
            expect(page.locator("article")).to_have_text(MARKUP)
        expect(page.locator("main :is(img, script, a:not([href^='#/']))")).to_have_count(0)
    assert page.evaluate("window.ran") is None


def test_the_policy_stops_markup_that_got_through(page, visit):
    visit()
    with pytest.raises(Error, match="TrustedHTML"):
        page.evaluate("document.body.innerHTML = '<b>x</b>'")
    page.faults.clear()


def test_a_link_signs_in_one_browser_once(page, browser, server, memory):
    memory.add("The lighthouse is blue.")
    link = signed_link(server, "memory")
    page.goto(link)
    expect(page.locator("#hits")).to_contain_text("lighthouse")
    assert "ticket" not in page.url
    assert server.token not in str(page.context.storage_state())
    with browser.new_context() as stranger:
        for address in (server.address, link):
            other = stranger.new_page()
            other.goto(address)
            expect(other.locator("main pre")).to_have_text("expmem ui")
            assert "lighthouse" not in other.content()


def test_deleting_the_token_signs_the_page_out(page, visit, memory, home):
    record = memory.add("The lighthouse is blue.")
    visit("record", id=record.id)
    expect(button(page, "Verify")).to_be_visible()
    token_file(home).unlink()
    expect(page.get_by_role("alert")).to_contain_text("signed out")
    with page.expect_response("**/page/transition") as answer:
        button(page, "Verify").click()
    assert (answer.value.status, memory.get(record.id).status) == (401, "candidate")


class EmptyPage(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()


@pytest.fixture
def other_site():
    with ThreadingHTTPServer((LOOPBACK, 0), EmptyPage) as site:
        threading.Thread(target=site.serve_forever).start()
        yield f"http://{LOOPBACK}:{site.server_port}"
        site.shutdown()


def test_another_site_can_neither_call_nor_frame_a_signed_in_page(page, visit, server, other_site):
    visit("memory")
    expect(page.get_by_role("searchbox")).to_be_visible()
    other = page.context.new_page()
    other.goto(other_site)
    call = "([url, headers]) => fetch(url, {method: 'POST', headers, body: '{}'}).then(() => 'read', () => 'refused')"
    for headers in ({}, {"Authorization": f"Bearer {server.token}"}):
        assert other.evaluate(call, [f"{server.address}/page/search", headers]) == "refused"
    with other.expect_console_message(lambda message: "frame-ancestors" in message.text):
        other.set_content(f'<iframe src="{server.address}"></iframe>')
