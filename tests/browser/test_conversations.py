"""The list of conversations, and one of them."""

import json
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from browser.driving import button
from playwright.sync_api import expect
from support import call_of, files_holding, run_cli

from expmem.hosts.hooks.answer import answer
from expmem.hosts.hooks.request import HookRequest
from expmem.web.page import conversations, recall

SAMPLES = Path(__file__).parent.parent / "samples" / "hosts"
PROMPT = "Why does the lighthouse lamp overheat in summer?"
FACT = "The lighthouse lamp can overheat in summer, because its vent is blocked."


def test_a_conversation_is_forgotten_here_or_by_command(page, visit, memory, home):
    for session, words in (("one", "Quokkas smile"), ("two", "Gulls steal chips")):
        memory.observe(session, "user", words)
        memory.context(words, session, 10, 100)
    visit("conversation", session="one")
    button(page, "Forget this conversation").click()
    expect(page.get_by_role("dialog")).to_contain_text("backups")
    assert memory.recall.turns("one")
    button(page.get_by_role("dialog"), "Forget").click()
    expect(page.get_by_text("This conversation is not kept")).to_be_visible()
    assert files_holding(home, "quokka") == []

    visit("recall")
    expect(page.locator(".tiles strong")).to_have_text(["Gulls steal chips"])
    assert run_cli("recall", "forget", "two", "--yes").code == 0
    expect(page.get_by_text("No conversations kept yet")).to_be_visible()
    expect(page.locator(".tiles")).to_be_hidden()


def test_what_it_was_told_is_what_was_sent_for_that_prompt(page, visit, memory):
    record = memory.add(FACT)
    memory.observe("s", "user", PROMPT, datetime.now(UTC) - timedelta(seconds=30))
    sent = memory.context(PROMPT, "s")
    memory.observe("s", "user", "And lunch?")  # nearer in time
    memory.update(record.id, "The lamp was replaced.")
    visit("conversation", session="s")
    told = page.locator(".told")
    expect(told.locator("blockquote")).to_have_text(PROMPT)
    assert told.locator(".sent").text_content() == sent
    expect(told.locator("details")).to_contain_text("The lamp was replaced.")
    button(told, "Stop").click()
    expect(told.locator(".badge.stopped")).to_be_visible()
    button(page.locator(".turn", has_text="And lunch?"), "Stop").click()
    expect(page.locator(".turn .badge.stopped")).to_be_visible()
    memory.forget(record.id)
    expect(told).to_contain_text("no longer kept")


def test_what_has_no_log_is_not_recorded(page, visit, memory):
    memory.add(FACT)
    memory.observe("unwatched", "user", PROMPT)
    memory.context(PROMPT, "unobserved")
    visit("conversation", session="unwatched")
    expect(page.locator("section", has_text="What it was told")).to_contain_text("Not recorded")
    visit("conversation", session="unobserved")
    expect(page.locator(".told").first).to_contain_text("The prompt is not recorded")


def test_the_chart_follows_the_hosts_log_across_a_compaction(page, visit, memory, project, tmp_path):
    def write(*events):
        with log.open("a") as file:
            for event in events:
                about = {"sessionId": "s", "cwd": str(project), "timestamp": datetime.now(UTC).isoformat()}
                print(json.dumps(about | {"uuid": str(file.tell())} | event), file=file, flush=True)

    def reply(tokens):
        return {"type": "assistant", "message": {"content": "Done.", "usage": {"input_tokens": tokens}}}

    log = tmp_path / "s.jsonl"
    write({"type": "user", "message": {"content": PROMPT}}, reply(60))
    request = HookRequest("claude", "tool", "s", log=str(log), used_tokens=60, limit_tokens=100)
    answer(call_of(memory).at(session_id="s"), request)
    visit("conversation", session="s")
    expect(page.get_by_role("img", name="Now 60%")).to_be_visible()
    write(reply(99), {"type": "system", "subtype": "compact_boundary", "compactMetadata": {"postTokens": 9}}, reply(15))
    expect(page.locator(".chart circle")).to_contain_text(["60 of 100", "99 of 100", "9 of 100", "15 of 100"])
    expect(page.locator("figcaption")).to_contain_text("1 compaction")


def test_conversations_and_events_are_paged(page, visit, memory, monkeypatch):
    monkeypatch.setattr(recall, "PAGE", 2)
    monkeypatch.setattr(conversations, "EVENTS", 2)
    for number in range(3):
        memory.observe(f"s{number}", "user", f"Errand {number}", f"2026-03-01T12:0{number}:00Z")
        call_of(memory).at(session_id="s0").note_seen("fetched", [memory.add(f"Fact {number}").id])
    visit("recall")
    expect(page.locator(".pager")).to_contain_text("1–2 of 3")
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".by-day .title")).to_have_text(["Errand 0"])
    page.locator(".by-day .title").click()
    expect(page.locator(".told .title")).to_have_text(["Fact 2", "Fact 1"])
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".told .title")).to_have_text(["Fact 0"])


def test_a_long_conversation_has_dates_and_jumps(page, visit, memory, monkeypatch):
    monkeypatch.setattr(conversations, "_TURNS", 1)
    turns = [memory.observe("s", "user", f"Entry {day}", f"2026-03-0{day}T12:00:00Z") for day in range(1, 7)]
    visit("conversation", session="s")
    expect(page.locator(".turns h3")).to_contain_text(["5 March 2026", "6 March 2026"])
    expect(page.locator(".jump")).to_contain_text("5–6 of 6")
    page.get_by_label("Jump to").select_option(turns[1].id)
    expect(page.locator(".turns [aria-current]")).to_contain_text("Entry 2")
    expect(page.locator(".turns [aria-current]")).to_be_in_viewport()


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_a_subagents_turns_and_what_it_was_told_are_on_one_page(page, visit, memory, tmp_path, host):
    logs = shutil.copytree(SAMPLES / host / "subagent", tmp_path / "logs")
    lines = [json.loads(line) for line in (logs / "hook-payloads.jsonl").read_text("utf-8").splitlines()]
    payload = next(one for line in lines if (one := line.get("payload", line)).get("agent_id"))
    session, call = payload["session_id"], call_of(memory)
    for log in logs.glob("*-*-*-*.jsonl"):
        call.personal.recall.capture(host, log)
    memory.add(FACT, pinned=True)
    answer(call.at(session_id=session), HookRequest(host, "start", session, agent_id=payload["agent_id"]))
    visit("conversation", session=session)
    page.locator("section", has_text="Its subagents").get_by_role("link").click()
    for _ in ("by its name in the log", "by its name in the hooks"):
        expect(page.get_by_role("link", name="The conversation that started it")).to_be_visible()
        expect(page.locator(".sent")).to_contain_text(FACT)
        expect(page.locator(".turn").first).to_be_visible()
        page.goto("about:blank")
        visit("conversation", session=f"{session}/{payload['agent_id']}")


def test_binding_to_scratch_asks_first_and_hides_no_turn(page, visit, memory):
    memory.observe("s", "user", "Before the binding")
    visit("conversation", session="s")
    choice = page.get_by_role("combobox", name="This conversation uses")
    choice.select_option("scratch")
    button(page, "Cancel").click()
    expect(choice).to_have_value("")
    assert memory.scoped(session_id="s").add("A fact.").library == "default"
    choice.select_option("scratch")
    button(page, "Use scratch").click()
    expect(choice).to_have_value("scratch")
    memory.observe("s", "user", "After the binding")
    assert len(memory.scoped(library="scratch").recall.turns("s")) == 1
    expect(page.locator(".turn .verbatim")).to_have_text(["Before the binding", "After the binding"])
    visit("recall")
    expect(page.locator(".by-day .item")).to_contain_text(["2 turns"])
