from browser.driving import button
from playwright.sync_api import expect
from support import run_cli

PROMPT = "Why does the lighthouse lamp overheat in summer?"


def test_a_record_and_a_turn_are_stopped_where_they_are_listed(page, visit, memory):
    memory.add("The lighthouse lamp can overheat in summer, because its vent is blocked.")
    turn = memory.observe("old", "assistant", "In summer the lighthouse lamp will overheat if gulls nest on it.")
    visit(q="lighthouse")
    hits = page.locator("#hits .item")
    expect(hits).to_have_count(2)
    assert len({badge.bounding_box()["height"] for badge in hits.locator(".badge.kind").all()}) == 1
    for hit in hits.all():
        button(hit, "Stop").dblclick()
        expect(hit.locator(".badge.stopped")).to_be_visible()
    assert "lighthouse" not in memory.context(PROMPT, "a")

    button(hits.filter(has_text="vent"), "Undo the stop").click()
    expect(page.locator(".badge.stopped")).to_have_count(1)
    assert "vent" in memory.context(PROMPT, "b")
    run_cli("stop", turn.id, "--undo")
    expect(page.locator(".badge.stopped")).to_have_count(0)
