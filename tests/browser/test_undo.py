from browser.driving import button
from playwright.sync_api import expect


def test_a_superseded_record_is_brought_back(page, memory, visit):
    old = memory.add("The lighthouse is blue.")
    memory.add("The lighthouse is red.", supersedes=[old.id])
    visit("record", id=old.id)
    button(page, "Bring it back").click()
    expect(button(page, "Dispute")).to_be_visible()
    assert memory.get(old.id).status == "candidate"
