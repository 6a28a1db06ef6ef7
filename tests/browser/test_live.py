"""What changes elsewhere shows without a reload."""

from pathlib import Path

from browser.driving import button
from playwright.sync_api import expect

PROMPT = "Why does the lighthouse lamp overheat in summer?"


def test_a_new_record_and_a_hand_edit_appear(page, visit, memory):
    visit("memory")
    expect(page.get_by_text("No records here yet")).to_be_visible()
    file = Path(memory.add("The lighthouse is blue.", "Paint").path)
    expect(page.locator("#hits .preview")).to_have_text("The lighthouse is blue.")
    file.write_text(file.read_text("utf-8").replace("blue", "red"), "utf-8")
    expect(page.locator("#hits .preview")).to_have_text("The lighthouse is red.")


def test_the_review_follows_a_dispute_made_elsewhere(page, visit, memory):
    record = memory.add("The lighthouse is blue.")
    visit("review")
    expect(page.get_by_text("Nothing needs your decision")).to_be_visible()
    memory.transition(record.id, "disputed")
    expect(page.locator(".choice .title")).to_have_text("The lighthouse is blue.")


def test_a_conversation_is_followed_as_it_happens(page, visit, memory):
    memory.add("The lighthouse lamp can overheat in summer, because its vent is blocked.")
    memory.observe("s", "user", "Good morning")
    visit("conversation", session="s")
    expect(page.get_by_text("Its host has not reported")).to_be_visible()

    memory.observe("s", "user", PROMPT)
    memory.context(PROMPT, "s", 80, 100)
    told = page.locator(".told").filter(has_text="Relevant to a prompt")
    expect(told).to_contain_text(PROMPT)
    expect(told).to_contain_text("its vent is blocked")
    expect(told.get_by_role("meter")).to_have_count(3)
    expect(page.get_by_role("img", name="Now 80%")).to_contain_text("70%")

    memory.scoped(session_id="s").add("Gulls nest in vents.")
    memory.context("", "s", 10, 100, compacted=True)
    expect(page.locator("figcaption")).to_contain_text("1 compaction")
    expect(page.locator("section", has_text="What it saved")).to_contain_text("Gulls nest in vents.")

    page.get_by_role("combobox", name="This conversation uses").select_option("scratch")
    button(page, "Use scratch").click()
    expect(page.get_by_role("option", name="Its workspace's", exact=True)).to_be_attached()
    assert memory.scoped(session_id="s").add("A trial.").library == "scratch"


def test_a_draft_outlasts_a_server_that_is_away(page, visit, memory):
    visit("record", id=memory.add("The lighthouse is blue.").id)
    button(page, "Edit").click()
    page.get_by_label("Text").fill("A long thought.")
    page.context.set_offline(True)
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    page.context.set_offline(False)
    expect(page.get_by_role("alert")).to_be_hidden()
    button(page, "Save").click()
    expect(page.locator("article")).to_have_text("A long thought.")
