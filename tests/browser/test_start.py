"""The first view: what an agent will be told."""

import pytest
from browser.driving import button
from playwright.sync_api import expect
from support import call_of

from expmem.cognition.injection.inject import Moment, inject

PROMPT = "Why does the lighthouse lamp overheat in summer?"


@pytest.fixture
def start(visit, project):
    return lambda: visit(workspace=f"path:{project}")


def test_it_shows_the_rules_and_the_exact_pack_with_its_size(page, start, memory, tmp_path):
    memory.add("Give heights in <b>metres</b> 🦭.", kind="convention")
    memory.transition(memory.add("Release on Fridays.", kind="convention").id, "disputed")
    memory.add("Gulls steal chips.")
    memory.scoped(workspace=tmp_path / "other").add("Another project's rule.", kind="convention")
    memory.observe("old", "user", "Repaint the northern lighthouse tower")
    memory.observe("old", "assistant", "I painted it green.")
    start()
    rules = page.locator("#rules .item")
    expect(rules).to_have_count(2)
    expect(rules.filter(has_text="metres")).to_contain_text("instruction")
    expect(rules.filter(has_text="not in the pack").locator(".title")).to_have_text(["Release on Fridays."])
    host = page.get_by_label("Host").input_value()
    sent = inject(call_of(memory), Moment(event="start", session_id="real", host=host))
    assert "painted it green" in sent and page.locator(".pack pre").text_content() == sent
    expect(page.locator(".pack")).to_contain_text(f"{len(sent)} of 6,000 characters")
    expect(page.locator("#open")).to_contain_text("Repaint the northern lighthouse tower")
    expect(page.locator("#open")).not_to_contain_text("None is noted")
    button(page.locator(".pack .item", has_text="green"), "Stop").click()
    expect(page.locator(".pack pre")).not_to_contain_text("green")
    expect(page.locator("#stopped")).to_contain_text("I painted it green.")


def test_new_lessons_are_kept_edited_and_dropped(page, start, memory):
    for said in ("That broke it. Never push to main.", "Always give heights in metres.", "Never use tabs in YAML."):
        memory.observe("s", "user", said)
    start()
    lessons = page.locator("#lessons .item")
    expect(lessons).to_have_count(3)
    expect(lessons.last.locator("blockquote")).to_contain_text("That broke it. Never push to main.")
    button(lessons.first, "Drop").dblclick(delay=200)
    expect(page.locator("#stopped .title")).to_have_text(["Never use tabs in YAML."])
    expect(page.locator(".pack pre")).not_to_contain_text("tabs")
    button(lessons.first, "Keep").click()
    expect(lessons).to_have_count(1)
    lessons.get_by_role("link", name="Edit").click()
    page.get_by_label("Text").fill("Never push to main or release.")
    button(page, "Save").click()
    expect(page.locator("article")).to_have_text("Never push to main or release.")
    page.go_back()
    button(page.locator("#stopped"), "Undo the stop").click()
    expect(lessons.locator(".title")).to_have_text(["Never use tabs in YAML."])
    assert [record.content for record in memory.list(statuses=["verified"])] == ["Always give heights in metres."]


def test_a_prompt_is_tried_with_what_it_brings_and_why_the_rest_stays_out(page, start, memory):
    memory.add("The lighthouse lamp can overheat in summer, because its vent is blocked.")
    memory.add("Dust the lighthouse lamp in summer.", kind="convention")
    start()
    page.get_by_label("Try a prompt").fill(PROMPT)
    page.keyboard.press("Enter")
    outcome = page.locator(".outcome")
    expect(outcome.locator("pre")).to_contain_text("its vent is blocked")
    expect(outcome.get_by_role("meter")).to_have_count(3)
    outcome.get_by_text("Close, but not given").click()
    expect(outcome.locator(".missed .item", has_text="Dust")).to_contain_text("in the pack already")
    button(outcome.locator(".item", has_text="blocked"), "Stop").click()
    expect(outcome).to_contain_text("Nothing would be added")
    expect(outcome.locator(".missed .item", has_text="blocked")).to_contain_text("You have stopped it")


def test_a_guard_is_added_and_then_stops_the_command_that_is_tried(page, start, memory, project):
    (project / "deploy").mkdir()
    memory.observe("s", "user", "Good morning")
    start()
    page.get_by_role("link", name="Add a memory").click()
    page.get_by_label("Text").fill("Never push by force.")
    page.get_by_label("Kind").select_option("habit")
    page.get_by_label("Scope").fill("deploy")
    page.get_by_label("Guard").check()
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("needs a command or a path")
    page.reload()
    page.get_by_label("About files").fill("deploy\n\n*.lock ")
    page.get_by_label("About commands").fill("git push --force")
    button(page, "Save").click()
    expect(page.locator("article")).to_have_text("Never push by force.")
    (saved,) = memory.list()
    assert (saved.kind, saved.scope, saved.commands, saved.guard) == ("habit", "deploy", ["git push --force"], True)
    assert [anchor.path for anchor in saved.anchors] == ["deploy/", "*.lock"]
    assert saved.is_hand_written and saved.workspaces == [f"path:{project}"]

    page.get_by_role("link", name="Start", exact=True).click()
    page.get_by_label("What is tried").select_option("command")
    page.get_by_label("Try a prompt").fill("make && git push --force origin")
    button(page, "Try").click()
    expect(page.get_by_role("alert")).to_contain_text("Never push by force.")


def test_among_all_workspaces_a_new_memory_must_be_given_its_place(page, visit, memory):
    visit("add")
    page.get_by_label("Text").fill("Answer briefly.")
    button(page, "Save").click()
    expect(page.get_by_label("Holds in")).to_be_focused()
    page.get_by_label("Holds in").select_option(label="Every workspace")
    button(page, "Save").click()
    expect(page.locator("article")).to_have_text("Answer briefly.")
    assert [record.workspaces for record in memory.list()] == [[]]
