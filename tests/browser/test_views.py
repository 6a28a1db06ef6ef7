import re

import pytest
from browser import demo
from browser.driving import button
from playwright.sync_api import expect

CHINESE = re.compile("[\u4e00-\u9fff]")
TOO_WIDE = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.mark.parametrize("language", ["en", "zh"])
def test_every_view_fits_a_narrow_window_in_its_language(page, visit, home, project, language):
    ids = demo.fill(home, project, language)
    page.set_viewport_size({"width": 320, "height": 640})
    visit()
    expect(page.locator("#rules")).to_be_visible()
    if language == "zh":
        button(page, "中文").click()
        page.reload()
    views = {
        "": ({"workspace": demo.WORKSPACE}, ".pack pre"),
        "memory": ({"q": "UTC"}, "#hits meter"),
        "add": ({}, ".editor"),
        "record": ({"id": ids["insight"]}, ".tree a"),
        "recall": ({}, ".days a"),
        "conversation": ({"session": demo.SESSION}, ".chart circle"),
        "reflection": ({}, ".tree .tree a"),
        "review": ({}, ".choice button"),
        "libraries": ({}, ".library"),
        "health": ({}, ".shares meter"),
    }
    for view, (params, part) in views.items():
        visit(view, **params)
        expect(page.locator(part).first).to_be_visible()
        assert page.evaluate(TOO_WIDE) == 0, view
        text = page.locator("main").inner_text()
        assert bool(CHINESE.search(text)) == (language == "zh"), view
        assert not re.search(r"\b(undefined|null|NaN|false)\b|\[object|{\w+}", text), view


def test_evidence_opens_at_the_cited_turn(page, visit, home, project):
    visit("record", id=demo.fill(home, project, "en")["utc"])
    page.get_by_role("link", name="Open at this turn").click()
    cited = page.locator(".turns [aria-current]")
    expect(cited).to_contain_text("Yes, we store tide times in UTC.")
    expect(cited).to_be_in_viewport()
    expect(cited).to_be_focused()


def test_an_empty_store_says_what_to_do(page, visit):
    commands = {"": "expmem setup", "recall": "expmem recall backfill", "reflection": "expmem reflect start"}
    for view, command in commands.items():
        visit(view)
        expect(page.locator(".empty pre")).to_have_text(command)


def test_the_hosts_are_checked_on_request(page, visit):
    visit("health")
    button(page, "Check the hosts").click()
    expect(page.locator("section", has_text="Check the hosts").locator(".card")).to_be_visible()


def test_the_theme_follows_the_system_until_one_is_chosen(page, visit):
    light, dark = "rgb(246, 247, 246)", "rgb(18, 22, 21)"
    visit()
    expect(page.locator("body")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    button(page, "Switch between light and dark").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", light)
