"""Settling what the review lists."""

import threading
from datetime import timedelta

from browser.driving import button
from playwright.sync_api import expect
from support import Clock, git_repo, open_memory

from expmem.upkeep.review import comparison
from expmem.web.page import review

RULE = "the station tests with pytest before every commit to the main branch."


def dispute(memory, *texts):
    return [memory.transition(memory.add(text).id, "disputed") for text in texts]


def test_a_large_store_shows_progress_and_claims_nothing_before_it_has_compared(page, visit, memory, monkeypatch):
    def slowly(entries, progress):
        progress(0.4)
        assert seen.wait(60)
        return compare_all(entries, progress)

    compare_all, seen = comparison.compare_all, threading.Event()
    monkeypatch.setattr(comparison, "compare_all", slowly)
    monkeypatch.setattr(review, "_COMPARED_UNASKED", 1)
    memory.add(f"Run {RULE}")
    memory.add(f"Always run {RULE}")
    visit("review")
    expect(page.get_by_text("have not been looked for yet")).to_be_visible()
    expect(page.get_by_text("Nothing needs your decision")).to_be_hidden()
    button(page, "Look for them now").click()
    expect(page.get_by_text("Comparing records")).to_contain_text("40%")
    seen.set()
    expect(page.locator("mark").first).to_contain_text("Always")
    expect(page.get_by_text("Comparing records")).to_be_hidden()


def test_the_queue_is_counted_and_paged(page, visit, memory, monkeypatch):
    monkeypatch.setattr(review, "PAGE", 2)
    dispute(memory, "Whales sing.", "Crabs fly.")
    memory.add("Anchors rust.", importance=9, created_at="2020-01-01")
    visit("review")
    expect(page.locator(".segments button")).to_have_text(["All 3", "Conflicts 2", "Fading 1"])
    expect(page.locator(".pager")).to_contain_text("1–2 of 3")
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".choice .title")).to_have_text(["Anchors rust."])
    button(page, "It still holds").click()
    expect(page.locator(".choice .title")).to_have_text(["Whales sing.", "Crabs fly."])


def test_a_double_click_settles_one_item_and_each_can_be_undone(page, visit, memory):
    records = dispute(memory, "Whales sing.", "Crabs fly.")
    visit("review")
    button(page, "End the dispute").first.click()
    expect(page.locator(".choice")).to_have_count(1)
    button(page, "End the dispute").hover()
    page.mouse.down(click_count=2)  # the second half of a double click, on the item that has moved up
    page.mouse.up(click_count=2)
    button(page, "Verify").click()
    expect(page.get_by_text("Nothing needs your decision")).to_be_visible()
    assert [memory.get(record.id).status for record in records] == ["candidate", "verified"]
    for waiting in (1, 2):
        button(page, "Undo").click()
        expect(page.locator(".choice")).to_have_count(waiting)
    assert [memory.get(record.id).status for record in records] == ["disputed", "disputed"]


def test_a_choice_says_that_it_drops_a_pin_or_an_expiry(page, visit, memory):
    memory.add(f"Run {RULE}", pinned=True)
    memory.add(f"Always run {RULE}", ttl_days=5)
    visit("review")
    expect(page.locator(".choice .actions button")).to_have_text(
        ["Keep A, supersede B · drops the expiry", "Keep B, supersede A · drops the pin", "Keep both"]
    )


def test_two_long_records_show_where_they_differ(page, visit, memory):
    filler = " ".join(f"buoy{number} drifts" for number in range(900))
    memory.transition(memory.add(f"{filler} until Tuesday {filler}", key="day").id, "verified")
    memory.add(f"{filler} until Thursday {filler}", key="day")
    visit("review")
    expect(page.locator("mark")).to_have_text(["Tuesday", "Thursday"])
    expect(page.locator("mark").first).to_be_in_viewport()


def test_an_expired_record_is_kept_for_good(page, visit, memory, home, project):
    (clock := Clock()).now -= timedelta(days=3)
    with open_memory(home, workspace=project, clock=clock) as earlier:
        record = earlier.add("The ferry is in dock.", ttl_days=1)
    visit("review")
    button(page, "Keep it for good").click()
    expect(page.get_by_text("Nothing needs your decision")).to_be_visible()
    assert memory.get(record.id).expires_at is None


def test_all_workspaces_take_in_every_library_under_its_true_scope(page, visit, home, project):
    git_repo(project)
    with open_memory(home, workspace=project) as memory:
        memory.libraries.create("work")
        memory.libraries.init()
        dispute(memory.scoped(library="work"), "Whales sing.")
        shared = memory.scoped(library="project")
        shared.transition(shared.add("Tuesday", key="day").id, "verified")
        shared.add("Thursday", key="day")
        visit("review")
        expect(page.locator(".side .meta")).to_contain_text(["The project's library"] * 2)
        button(page, "Verify B, supersede A").click()
        expect(page.locator(".choice")).to_have_count(1)
        expect(page.locator(".choice .title")).to_have_text(["Whales sing."])
        assert shared.lookup("day").current.content == "Thursday"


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
