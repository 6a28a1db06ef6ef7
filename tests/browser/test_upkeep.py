"""Health, libraries, reflection, and what the server has to say."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from browser.driving import button
from playwright.sync_api import expect
from support import call_of, git_repo, open_memory, run_cli

from expmem.cognition.reflection import background
from expmem.web.access import Access


@pytest.fixture
def checkout(home, project):
    git_repo(project)
    with open_memory(home, workspace=project) as memory:
        memory.libraries.create("work")
        memory.libraries.init()
        yield memory


@pytest.mark.parametrize("everywhere", [True, False])
def test_health_finds_a_broken_file_in_any_library_and_says_what_to_do(page, visit, checkout, project, everywhere):
    files = [Path(checkout.scoped(library=name).add("Sound.").path) for name in ("work", "project")]
    visit("health", workspace="*" if everywhere else call_of(checkout).workspace.key)
    expect(page.get_by_text(f"{2 if everywhere else 1} in all")).to_be_visible()
    for file in files:
        file.write_text('{\n  "content": "Sound.",\n}')
    alerts = page.get_by_role("alert")
    for name in ("work", "project"):
        expect(alerts.filter(has_text=f"{name} library cannot be used")).to_have_count(1)
    expect(alerts.first).to_contain_text("Correct the file in an editor")
    expect(alerts.first).to_contain_text("stops being JSON at line")
    expect(page.get_by_text("needs attention")).to_be_visible()
    for file in files:
        file.unlink()
    expect(alerts).to_have_count(0)


def test_a_repository_without_a_remote_is_named_by_its_folder(page, visit, checkout, project):
    checkout.add("Sound.")
    assert call_of(checkout).workspace.key.startswith("commit:")
    visit("health")
    expect(page.get_by_label("Workspace").locator("option").last).to_have_text(f"{project.parent.name}/{project.name}")


def test_a_host_that_is_not_set_up_is_not_called_ok(page, visit):
    Path(os.environ["CLAUDE_CONFIG_DIR"]).mkdir()
    visit("health")
    with page.expect_response("**/check-hosts"):
        button(page, "Check the hosts").click()
    row = page.locator("section .facts div", has_text="Claude Code")
    expect(row.locator(".badge")).to_have_text("not set up")
    expect(row.locator("code")).to_have_text("expmem setup claude")


def test_health_says_that_background_reflection_has_failed(page, visit, home):
    background.turn_on(home, "codex", "codex")
    background.update_state(home, lambda state: state.changed(failures=1, last_error="Not logged in"))
    visit("health")
    row = page.locator(".facts div", has_text="Background reflection")
    expect(row).to_contain_text(re.compile("needs attention.*Not logged in.* expmem setup --reflect-with codex"))


def test_libraries_follow_trust_and_bindings_changed_by_command(page, visit, checkout, project):
    def command(*words):
        assert run_cli("library", *words, "--workspace", str(project)).code == 0

    visit("libraries", library="default")
    expect(page.locator(".library", has_text="project ·")).to_be_visible()  # under all workspaces
    checkout.libraries.trust(False)
    expect(page.get_by_text("not trusted")).to_be_visible()
    button(page, "Trust it").click()
    expect(page.get_by_text("not trusted")).to_be_hidden()

    page.evaluate("folder => location.hash += `&workspace=${encodeURIComponent(folder)}`", str(project))
    in_use = page.locator(".library", has=page.get_by_text("in use", exact=True)).get_by_role("heading")
    expect(in_use).to_have_text("default")
    command("bind", "work")
    expect(in_use).to_have_text("work")


def test_a_run_lists_its_conversations_and_asks_before_it_is_cancelled(page, visit, memory):
    memory.observe("s", "user", "Why does the lamp overheat?")
    memory.context("", "s", 80, 100)
    visit("reflection")
    button(page, "Cancel the run").click()
    button(page, "Leave it open").click()
    page.locator(".run summary").click()
    page.get_by_role("link", name="Why does the lamp overheat?").click()
    expect(page.locator(".turn")).to_be_visible()
    page.go_back()
    expect(page.locator(".run > .meta")).to_contain_text("pending")
    button(page, "Cancel the run").click()
    button(page.get_by_role("dialog"), "Cancel the run").click()
    expect(page.locator(".run > .meta")).to_contain_text("cancelled")


def test_after_a_restart_the_page_says_how_to_get_in_again(page, visit, monkeypatch):
    visit("libraries")
    page.get_by_placeholder("Name").fill("work")
    monkeypatch.setattr(Access, "_page_key", lambda self: "the key of the next run")
    button(page, "Create").click()
    expect(page.get_by_role("alert")).to_contain_text(["expmem ui", "expmem ui"])
    assert "Bearer" not in page.locator("body").inner_text()
    visit("libraries")
    expect(page.get_by_role("alert")).to_have_count(1)  # the banner goes once the ticket is traded
    expect(page.get_by_placeholder("Name")).to_have_value("work")
    button(page, "Create").click()
    expect(page.get_by_role("heading", name="work")).to_be_visible()


def test_the_servers_messages_are_in_the_pages_language(page, visit, memory):
    Path(memory.add("Sound.").path).write_text('{"content": "Sound.", "importance": 11}')
    visit("libraries")
    page.get_by_placeholder("Name").fill("Work $1")
    button(page, "Create").click()
    expect(page.get_by_role("alert")).to_contain_text("is no library name")
    button(page, "中文").click()
    expect(page.get_by_role("alert")).to_contain_text("'Work $1' 不能用作记忆库名称")
    visit("health")
    expect(page.get_by_role("alert")).to_contain_text("importance：不能大于 10")


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for the browser is a shell script")
def test_expmem_ui_launches_the_browser_with_a_link_that_signs_in(browser, memory, project, tmp_path):
    memory.add("The lighthouse is blue.")
    os.mkfifo(launched := tmp_path / "launched")
    (launcher := tmp_path / "browser").write_text(f'#!/bin/sh\nprintf %s "$1" > "{launched}"\n')
    launcher.chmod(0o755)
    with socket.create_server(("127.0.0.1", 0)) as free:
        command = [sys.executable, "-m", "expmem", "ui", "--port", str(free.getsockname()[1])]
    environment = os.environ | {"BROWSER": str(launcher)}
    with subprocess.Popen(command, cwd=project, env=environment) as ui, browser.new_context(locale="en-GB") as context:
        try:
            link = subprocess.run(["cat", launched], capture_output=True, text=True, timeout=60, check=True).stdout
            (page := context.new_page()).goto(link)
            expect(page.get_by_role("combobox", name="Workspace")).to_have_value(f"path:{project}")
            page.get_by_role("link", name="Health").click()
            expect(page.get_by_text("1 in all")).to_be_visible()
            assert "ticket" not in page.url
        finally:
            ui.terminate()
