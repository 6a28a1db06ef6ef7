from browser.driving import button
from playwright.sync_api import expect

from expmem.web import listing


def test_typing_searches_both_tiers_and_draws_the_factors(page, visit, memory):
    memory.add("The lighthouse is blue.", kind="note", importance=9)
    memory.add("Gulls steal chips.")
    memory.observe("s", "user", "Who keeps the lighthouse?")
    visit()
    hits = page.locator("#hits .item")
    expect(hits).to_have_count(2)
    expect(page.get_by_role("searchbox")).to_be_focused()

    page.keyboard.type("lighth")
    expect(hits.locator("mark")).to_have_text(["lighthouse", "lighthouse"])
    note = hits.filter(has_text="is blue")
    expect(note.get_by_role("meter")).to_have_count(3)
    expect(note.get_by_label("Importance")).to_have_js_property("value", 0.9)

    button(page, "Conversations").click()
    expect(hits.locator(".title")).to_have_text(["Who keeps the lighthouse?"])
    button(page, "Everything").click()
    page.get_by_label("Kind").select_option("note")
    expect(hits.locator(".title")).to_have_text(["The lighthouse is blue."])
    page.reload()
    expect(page.get_by_role("searchbox")).to_have_value("lighth")
    page.get_by_label("Status").select_option("verified")
    expect(page.get_by_text("Nothing found")).to_be_visible()


def test_any_query_is_only_words(page, visit, memory):
    memory.add("Build the C++ (v2) parser with `make all`. 灯塔是蓝色的。")
    visit()
    for query, marked in {"c++ (v2 [*\\": "v2", "灯塔": "灯塔", "the make": "make"}.items():
        page.get_by_role("searchbox").fill(query)
        expect(page.locator("#hits mark")).to_have_text([marked])


def test_a_workspace_shows_its_own_records_a_page_at_a_time(page, visit, memory, tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "PAGE", 2)
    for day in (1, 2, 3):
        memory.add(f"Day {day}", created_at=f"2026-01-0{day}")
    memory.scoped(workspace=tmp_path / "other").add("Another project's.")
    visit(workspace=memory.list()[0].workspaces[0])
    expect(page.locator("#hits .title")).to_have_text(["Day 3", "Day 2"])
    page.get_by_role("link", name="Next").click()
    expect(page.locator("#hits .title")).to_have_text(["Day 1"])
    page.get_by_label("Workspace").select_option(label="All workspaces")
    expect(page.locator("#hits .title")).to_have_text(["Another project's.", "Day 3"])
