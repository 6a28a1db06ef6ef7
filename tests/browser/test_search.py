import json
from pathlib import Path

from browser.driving import button
from playwright.sync_api import expect
from support import git_repo, run_cli

from expmem.web.page import listing


def tick(page, menu, *names):
    page.get_by_title(menu, exact=True).click()
    for name in names:
        page.get_by_label(name, exact=True).click()
    page.keyboard.press("Escape")


def test_typing_searches_both_tiers_and_draws_the_factors(page, visit, memory):
    memory.add("The lighthouse is blue.", kind="note", importance=9)
    memory.add("Gulls steal chips.")
    memory.observe("s", "user", "Who keeps the lighthouse?")
    visit("memory")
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
    tick(page, "Kind", "note")
    expect(hits.locator(".title")).to_have_text(["The lighthouse is blue."])
    page.reload()
    expect(page.get_by_role("searchbox")).to_have_value("lighth")
    tick(page, "Status", "verified")
    expect(page.get_by_text("Nothing found")).to_be_visible()


def test_any_query_is_only_words(page, visit, memory):
    memory.add("Build the C++ (v2) parser with `make all`. 灯塔是蓝色的。")
    visit("memory")
    for query, marked in {"c++ (v2 [*\\": "v2", "灯塔": "灯塔", "the make": "make"}.items():
        page.get_by_role("searchbox").fill(query)
        expect(page.locator("#hits mark")).to_have_text([marked])


def test_a_workspace_shows_its_own_records_a_page_at_a_time(page, visit, memory, tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "PAGE", 2)
    for day in (1, 2, 3):
        memory.add(f"Day {day}", created_at=f"2026-01-0{day}")
    memory.scoped(workspace=tmp_path / "other").add("Another project's.")
    visit("memory", workspace=memory.list()[0].workspaces[0])
    expect(page.locator("#hits .title")).to_have_text(["Day 3", "Day 2"])
    page.get_by_role("link", name="Next").click()
    expect(page.locator("#hits .title")).to_have_text(["Day 1"])
    page.get_by_label("Workspace").select_option(label="All workspaces")
    expect(page.locator("#hits .title")).to_have_text(["Another project's.", "Day 3"])


def test_filters_add_up_and_outlast_a_tag_a_tier_and_another_workspace(page, visit, memory, tmp_path):
    memory.add("Lighthouse one", kind="note", tags=["paint", "a, b"])
    memory.add("Lighthouse two", kind="note", tags=["paint"])
    memory.add("Lighthouse three", kind="entity", tags=["paint", "a, b"])
    memory.scoped(workspace=tmp_path / "other").add("Lighthouse four", kind="note", tags=["paint", "a, b"])
    visit("memory", q="lighthouse", kind="note", workspace=memory.list()[0].workspaces[0])
    titles = page.locator("#hits .title")
    expect(titles).to_have_count(2)
    page.get_by_role("combobox", name="Tag").fill("paint")
    expect(page.locator("#tags option")).to_have_count(2)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="#a, b").click()
    expect(titles).to_have_text(["Lighthouse one"])
    button(page, "Conversations").click()
    button(page, "Records").click()
    page.get_by_label("Workspace").select_option(label="All workspaces")
    expect(titles).to_have_count(2)
    expect(titles.filter(has_text="four")).to_be_visible()
    expect(page.get_by_role("searchbox")).to_have_value("lighthouse")
    button(page, "Stop filtering by a, b").click()
    expect(titles).to_have_count(3)
    expect(button(page, "Stop filtering by paint")).to_be_visible()


def test_any_set_of_expmem_list_can_be_had_with_expired_records_marked(page, visit, memory):
    def expect_as_listed(*flags):
        listed = run_cli("list", "--all-workspaces", "--json", *flags).json["records"]
        assert listed
        expect(page.locator("#hits .title")).to_have_text([record["title"] for record in listed])

    old = memory.add("Blue", kind="note", scope="src/paint")
    memory.add("Red", kind="note", scope="src/paint/tins", supersedes=[old.id])
    memory.add("Gulls", kind="entity", subject="Gulls", scope="src/paint")
    memory.transition(memory.add("Fog", kind="decision").id, "verified")
    file = Path(memory.add("Scaffolding").path)
    file.write_text(json.dumps(json.loads(file.read_text()) | {"expiresAt": "2020-01-01"}))
    visit("memory", q="scaffolding")
    expect(page.locator("#hits .item", has_text="Scaffolding").get_by_text("expired")).to_be_visible()
    page.get_by_role("searchbox").fill("")
    page.get_by_label("Show only").select_option("expired")
    expect(page.locator("#hits .title")).to_have_text(["Scaffolding"])
    page.get_by_label("Show only").select_option("")
    tick(page, "Status", "All statuses")
    expect_as_listed()
    tick(page, "Status", "candidate", "disputed")
    expect_as_listed("--status", "verified", "--status", "superseded")
    tick(page, "Status", "All statuses")
    tick(page, "Kind", "note", "entity")
    expect_as_listed("--kind", "note", "--kind", "entity")
    page.get_by_label("Scope").fill("src/paint/t")
    expect_as_listed("--scope", "src/paint/t")
    page.get_by_label("Scope").fill("")
    page.get_by_label("Subject").fill("Gulls")
    expect_as_listed("--subject", "Gulls")


def test_all_workspaces_takes_in_other_libraries_and_projects_own(page, visit, memory, tmp_path):
    memory.libraries.create("work")
    memory.scoped(library="work").add("Lighthouse at work", kind="convention")
    memory.scoped(library="work").observe("s", "assistant", "Lighthouse in a turn")
    for folder in (git_repo(tmp_path / "a clone"), tmp_path / "no repository"):
        folder.mkdir(exist_ok=True)
        memory.scoped(workspace=folder).libraries.init()
        memory.scoped(workspace=folder, library="project").add(f"Lighthouse of {folder.name}", kind="convention")
    visit()
    expect(page.locator("#rules .item")).to_have_count(3)
    page.get_by_role("link", name="3 records and 1 conversation").click()
    hits = page.locator("#hits .item")
    expect(hits).to_have_count(3)
    expect(hits.filter(has_text="at work")).to_contain_text("work library")
    page.get_by_role("searchbox").fill("lighth")
    expect(hits).to_have_count(4)
    page.get_by_label("Library").select_option("work")
    expect(hits).to_have_count(2)
    page.get_by_label("Library").select_option(label="All libraries")
    page.get_by_role("link", name="of a clone").click()
    button(page, "Verify").click()
    expect(page.locator("main > .meta")).to_contain_text("verified")
