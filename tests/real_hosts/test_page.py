"""The page, open in a browser while a real host works."""

import re
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from browser.driving import chromium, signed_link
from playwright.sync_api import expect
from real_hosts.scripted_model import Reply
from real_hosts.test_every_host import FILLER, split_at_compaction
from web.serving import serving

PROMPT = "Which port does the staging database listen on?"
FACT = "The staging database listens on port 5433."
SECONDS = 120


@pytest.fixture
def page(user, tmp_path):
    expect.set_options(timeout=SECONDS * 1000)
    with serving(user.store) as server, chromium(tmp_path) as browser:
        page = browser.new_page(locale="en-GB")
        page.goto(signed_link(server, "recall"))
        yield page


def test_an_open_page_follows_a_host_at_work(user, host, page):
    def after_the_page_has_shown_it(request):
        assert shown.wait(SECONDS)
        return host.call("expmem_write", content="The harbour crane needs grease.")

    user.expmem("add", FACT)
    expect(page.get_by_text("No conversations kept yet")).to_be_visible()
    shown = Event()
    with ThreadPoolExecutor() as pool:
        turn = pool.submit(host.ask, PROMPT, after_the_page_has_shown_it, Reply("It is 5433."))
        try:
            page.locator(".tiles a").click(timeout=SECONDS * 1000)
            told = page.locator(".told", has_text="Relevant to a prompt")
            expect(told).to_contain_text(FACT)
        finally:
            shown.set()
        expect(page.locator("section", has_text="What it saved")).to_contain_text("The harbour crane needs grease.")
        expect(page.locator(".turn .verbatim")).to_have_text([PROMPT, "It is 5433."])
        expect(told.locator("blockquote")).to_have_text(PROMPT)
        assert told.locator(".sent").text_content() in turn.result()[0].text


def test_the_chart_has_the_hosts_figures_across_a_compaction(host, page):
    *climb, end = [int(share * host.compacts_at) for share in (0.3, 0.6, 1.01, 0.1)]
    steps = [host.shell("sh build.sh", tokens=tokens) for tokens in climb]
    split_at_compaction(host.ask(f"Build it. {FILLER}", *steps, Reply("Done.", tokens=end)))

    page.locator(".tiles a").click()
    expect(page.get_by_role("img", name="Now 10%")).to_be_visible()
    expect(page.locator("figcaption")).to_contain_text("1 compaction")
    figures = [re.search(r"([\d,]+) of ([\d,]+)", text) for text in page.locator(".chart circle").all_text_contents()]
    used, limits = ([int(figure[n].replace(",", "")) for figure in figures] for n in (1, 2))
    assert set(limits) == {host.compacts_at}
    # A host adds the reply's own few tokens, and may log counts of its own around the compaction.
    assert [*used[:3], used[-1]] == pytest.approx([*climb, end], abs=100)
    drop = float(page.locator("line.compaction").get_attribute("x1").rstrip("%"))
    after = [n for n, dot in zip(used, page.locator(".chart circle").all(), strict=True) if _x(dot) > drop]
    assert max(after) < climb[0]


def _x(dot):
    return float(dot.get_attribute("cx").rstrip("%"))
