from playwright.sync_api import expect


def test_a_new_lesson_is_shown_with_its_words_and_can_be_opened_or_kept(page, visit, memory):
    memory.observe("s", "user", "That broke <b>it</b>. Never push to main.")
    visit("review")
    card = page.locator(".choice")
    expect(card).to_contain_text("That broke <b>it</b>. Never push to main.")
    card.get_by_role("button", name="Edit").click()
    expect(page.locator("article")).to_have_text("Never push to main.")
    page.go_back()
    card.get_by_role("button", name="Verify").click()
    expect(page.get_by_text("Nothing needs your decision")).to_be_visible()
    assert [record.status for record in memory.list()] == ["verified"]
