"""What a person does to a record."""

from pathlib import Path

import pytest
from browser.driving import button
from playwright.sync_api import expect
from support import files_holding


@pytest.fixture
def record(memory, visit):
    record = memory.add("The lighthouse is **blue**.", "Paint")
    visit("record", id=record.id)
    return record


def test_an_edit_is_saved_and_shown_as_a_difference(page, record, memory):
    expect(page.locator("article strong")).to_have_text("**blue**")
    button(page, "Edit").click()
    page.get_by_label("Text").fill("The lighthouse is **red**.")
    page.get_by_label("Tags").fill("paint， coast,")
    button(page, "Save").click()
    expect(page.locator("del, ins")).to_have_text(["blue", "red"])
    saved = memory.get(record.id)
    assert (saved.content, sorted(saved.tags)) == ("The lighthouse is **red**.", ["coast", "paint"])
    page.get_by_text("JSON", exact=True).click()
    expect(page.locator("details pre")).to_contain_text(f'"id": "{record.id}"')


def test_an_edit_made_meanwhile_is_replaced_only_on_request(page, record, memory):
    button(page, "Edit").click()
    page.get_by_label("Text").fill("Mine.")
    memory.update(record.id, "Theirs.", importance=9)
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("Theirs.")
    expect(page.get_by_label("Text")).to_have_value("Mine.")
    assert memory.get(record.id).content == "Theirs."
    button(page, "Save mine over it").click()
    expect(page.locator("article")).to_have_text("Mine.")
    assert memory.get(record.id).importance == 9


def test_verify_dispute_pin_and_move(page, record, memory):
    labels = page.locator("main > .meta")
    button(page, "Verify").click()
    expect(labels).to_contain_text("verified")
    assert memory.get(record.id).verification.method == "user-direct"
    button(page, "Dispute").click()
    page.get_by_label("Why").fill("It was repainted.")
    page.keyboard.press("Enter")
    expect(labels).to_contain_text("disputed")
    button(page, "Pin").click()
    expect(labels).to_contain_text("pinned")
    button(page, "Move").click()
    button(page.get_by_role("dialog"), "Move").click()
    expect(page.get_by_role("definition").filter(has_text="scratch")).to_have_count(2)  # its library and its file
    assert [one.id for one in memory.scoped(library="scratch").list()] == [record.id]


def test_forgetting_asks_first_and_leaves_no_text(page, record, home):
    button(page, "Forget").click()
    page.keyboard.press("Escape")
    expect(button(page, "Forget")).to_be_focused()
    assert Path(record.path).exists()
    button(page, "Forget").click()
    button(page.get_by_role("dialog"), "Forget").click()
    expect(page.get_by_text("No records here yet")).to_be_visible()
    assert files_holding(home, "lighthouse") == []
    page.go_back()
    expect(page.get_by_text("There is no such record")).to_be_visible()


def test_a_conflict_is_settled_in_the_review(page, visit, memory):
    memory.transition(memory.add("We release on Tuesdays.", key="day").id, "verified")
    memory.add("We release on Thursdays.", key="day")
    visit()
    page.get_by_role("link", name="What needs your decision 1 item").click()
    expect(page.locator("mark")).to_have_text(["Tuesdays", "Thursdays"])
    button(page, "Verify B, supersede A").click()
    expect(page.get_by_text("Nothing needs your decision")).to_be_visible()
    assert memory.lookup("day").current.content == "We release on Thursdays."


def test_a_library_is_created_and_bound(page, visit, memory):
    visit("libraries", workspace=memory.add("The lighthouse is blue.").workspaces[0])
    page.get_by_placeholder("Name").fill("../work")
    button(page, "Create").click()
    expect(page.get_by_role("alert")).to_contain_text("library name")
    page.get_by_placeholder("Name").fill("work")
    button(page, "Create").click()
    page.get_by_role("combobox", name="uses the library").select_option("work")
    expect(page.locator(".library", has_text="in use").get_by_role("heading")).to_have_text("work")
    assert memory.add("Gulls steal chips.").library == "work"


def test_the_keyboard_alone_finds_verifies_and_edits(page, visit, memory):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    record = memory.add("The lighthouse is blue")
    memory.add("Gulls steal chips.")
    visit("health")
    expect(page.locator("main h1")).to_have_text("Health")
    press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("lighthouse")
    expect(page.locator("#hits .title")).to_have_text(["The lighthouse is blue"])
    press("ArrowDown", "Enter")
    expect(button(page, "Verify")).to_be_visible()
    press("Tab", "Enter")
    expect(button(page, "Verify")).to_be_hidden()
    press("Tab")
    expect(button(page, "Edit")).to_be_focused()
    press("Enter", "End")
    page.keyboard.type("/green")
    press("Control+Enter")
    expect(page.locator("ins")).to_have_text("/green")
    assert memory.get(record.id).content == "The lighthouse is blue/green"


def test_a_superseded_record_is_brought_back(page, memory, visit):
    old = memory.add("The lighthouse is blue.")
    memory.add("The lighthouse is red.", supersedes=[old.id])
    visit("record", id=old.id)
    button(page, "Bring it back").click()
    expect(button(page, "Dispute")).to_be_visible()
    assert memory.get(old.id).status == "candidate"
