"""A record's view says what is so, and loses no work."""

from datetime import timedelta

from browser.driving import button
from playwright.sync_api import expect
from support import Clock, files_holding, open_memory


def test_every_character_of_a_text_shows(page, visit, memory):
    text = "# Edit pkg/__init__.py\n\n2*3*4 is `echo 24`, not **25**.\n+ a ~~b~~ [c](https://d.example)\n> out"
    visit("record", id=memory.add(text).id)
    expect(page.locator("article strong")).to_be_visible()
    assert page.locator("article").text_content() == text
    visit("memory")
    expect(page.locator("#hits .title")).to_have_text(text)


def test_pinning_and_stopping_leave_the_dates_of_the_history(page, visit, home):
    clock = Clock()
    clock.now -= timedelta(days=30)
    with open_memory(home, clock=clock) as memory:
        record = memory.add("Blue")
        for text in ("Red", "Green"):
            clock.advance(days=5)
            memory.update(record.id, text)
    visit("record", id=record.id)
    dates = page.locator("section", has_text="History").locator("p.muted")
    expect(dates).to_have_count(2)
    before = dates.all_text_contents()
    for action, then in (("Pin", "Unpin"), ("Stop", "Undo the stop")):
        button(page, action).click()
        expect(button(page, then)).to_be_visible()
    expect(dates).to_have_text(before)
    button(page, "Edit").click()
    page.get_by_label("Text").fill("White")
    button(page, "Save").click()
    expect(dates).to_have_count(3)
    assert dates.all_text_contents()[1:] == before


def test_a_draft_outlasts_back_a_reload_and_another_tab_until_it_is_cancelled(page, visit, memory):
    memory.add("The lighthouse is blue.")
    visit("memory")
    page.locator("#hits .title").click()
    button(page, "Edit").click()
    text = page.get_by_label("Text")
    text.fill("A long thought.")
    page.go_back()
    page.locator("#hits .title").click()
    expect(text).to_have_value("A long thought.")
    page.reload()
    expect(text).to_have_value("A long thought.")
    page.get_by_role("link", name="Libraries").click()
    expect(text).to_be_hidden()
    page.go_back()
    expect(text).to_have_value("A long thought.")
    button(page, "Cancel").click()
    page.reload()
    expect(page.locator("article")).to_have_text("The lighthouse is blue.")


def test_the_notice_of_a_conflict_names_each_changed_field_even_after_a_reload(page, visit, memory):
    record = memory.add("The lighthouse is blue.", tags=["paint"])
    visit("record", id=record.id, edit="yes")
    page.get_by_label("Tags").fill("mine")
    memory.update(record.id, tags=["theirs"], commands=["make paint"], pinned=True)
    page.reload()
    expect(page.get_by_role("alert").get_by_role("definition")).to_have_text(["theirs", "make paint", "yes"])
    button(page, "Save mine over it").click()
    expect(page.locator("aside .tag")).to_have_text("#mine")
    assert memory.get(record.id).commands == ["make paint"]


def test_forgetting_says_what_stays_and_takes_the_turns_only_if_asked(page, visit, memory, home):
    memory.observe("one", "user", "Never push to main.")
    memory.observe("two", "user", "Never push to the walrus branch.")
    memory.observe("two", "assistant", "I will leave walrus alone.")
    dialog = page.get_by_role("dialog")
    assert len(memory.list()) == 2
    for record in memory.list():
        visit("record", id=record.id)
        expect(page.locator("h1")).to_have_text(record.title)
        button(page, "Forget").click()
        expect(dialog.get_by_role("listitem")).to_contain_text(["The conversation that it came from", "backups"])
        if "walrus" in record.content:
            dialog.get_by_label("all 2 turns").check()
        button(dialog, "Forget").click()
        expect(page.get_by_role("searchbox")).to_be_visible()
    assert memory.list() == [] and files_holding(home, "walrus") == []
    assert [turn.text for turn in memory.recall.turns("one")] == ["Never push to main."]
