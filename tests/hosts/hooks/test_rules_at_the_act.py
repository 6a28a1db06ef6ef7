import json
import shutil
from pathlib import Path

import pytest
from hook_driver import Conversation, context
from support import git, run_cli

from expmem.cognition.injection import blocks

RULE = "Never force-push"
PUSH = "cd app && git push origin main --force"


@pytest.fixture(params=["claude", "codex"])
def chat(request, home):
    chat = Conversation(request.param, home)
    chat.fire("SessionStart")
    return chat


def add(*arguments):
    return run_cli("add", *arguments, "--json").json


def shell(command):
    return {"tool_name": "Bash", "tool_input": {"command": command}}


def edit(chat, file):
    if chat.host == "claude":
        return {"tool_name": "Write", "tool_input": {"file_path": str(chat.folder / file)}}
    return {"tool_name": "apply_patch", "tool_input": {"command": f"*** Begin Patch\n*** Add File: {file}\n+x\n"}}


def reason(chat, **fields):
    return chat.fire("PreToolUse", **fields).get("hookSpecificOutput", {}).get("permissionDecisionReason", "")


def test_a_guard_stops_its_command_every_time(chat):
    guard = add(RULE, "--command", "git push --force", "--guard")
    for others in ({}, {}, {"agent_id": "helper"}, {"session_id": "never started"}):
        assert f"[{guard['id'][:8]}, guarded] (git push --force) {RULE}" in reason(chat, **shell(PUSH), **others)
    assert chat.fire("PreToolUse", **shell("echo 'git push --force'")) == {}


@pytest.mark.parametrize(("named", "run"), [("rm -rf", "rm -f -r a"), ("python3 drop.py", "python ./drop.py")])
def test_a_guard_stops_another_spelling(chat, named, run):
    add("Ask first", "--command", named, "--guard")
    assert "Ask first" in reason(chat, **shell(run))


@pytest.mark.parametrize("mode", ["default", "bypassPermissions"])
def test_a_guard_asks_where_the_host_can_and_else_refuses(chat, mode):
    add(RULE, "--command", "git push --force", "--guard")
    decision = chat.fire("PreToolUse", permission_mode=mode, **shell(PUSH))["hookSpecificOutput"]["permissionDecision"]
    assert decision == ("ask" if (chat.host, mode) == ("claude", "default") else "deny")


def test_a_guard_stops_edits_even_of_new_files_but_no_reading(chat):
    Path("gen").mkdir()
    Path("gen/old.py").touch()
    add("Generated", "--path", "gen", "--path", ".env", "--guard")
    add("Locked", "--path", "*.lock", "--guard", "--global")
    assert all(reason(chat, **edit(chat, file)) for file in ("gen/old.py", "src/../gen/a/new.py", ".env", "a/uv.lock"))
    assert not reason(chat, **edit(chat, "generic.py"))
    assert not reason(chat, **shell("cat gen/old.py"))


@pytest.mark.parametrize("event", ["PreToolUse", "PostToolUse"])
def test_a_rule_of_the_pack_comes_once_more_at_the_act(chat, event):
    add("Run the linter first", "--kind", "convention", "--command", "git commit")
    assert "linter" in context(chat.fire("SessionStart", source="compact"))
    assert chat.fire(event, **shell("git status")) == {}
    output = chat.fire(event, **shell("git commit -m x"))
    assert blocks.INSTRUCTIONS in context(output) and "linter" in context(output)
    assert "permissionDecision" not in output["hookSpecificOutput"]
    assert chat.fire("PostToolUse", **shell("git commit -m x")) == {}


def test_a_guard_needs_no_cache_and_no_injection(chat, home, monkeypatch):
    for name in ("SESSION", "ANCHORS", "MEMORIES", "CONVERSATION_CHARS"):
        monkeypatch.setenv(f"EXPMEM_INJECT_{name}", "0")
    add(RULE, "--command", "git push --force", "--guard")
    chat.prompt("Go on")
    assert RULE in reason(chat, **shell(PUSH))
    shutil.rmtree(home / "cache")
    assert RULE in reason(chat, **shell(PUSH))


def test_a_guard_written_by_hand_holds_from_the_next_prompt(chat):
    file = Path(add(RULE)["path"])
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"commands": ["git push --force", "'"], "guard": True}))
    chat.prompt("Go on")
    assert RULE in reason(chat, **shell(PUSH))


def test_a_guard_survives_a_backup(chat, home, tmp_path):
    add(RULE, "--command", "git push --force", "--path", "gen/", "--guard")
    assert run_cli("backup", tmp_path / "all.zip").code == 0
    shutil.rmtree(home)
    assert run_cli("restore", tmp_path / "all.zip").code == 0
    assert RULE in reason(chat, **shell(PUSH)) and RULE in reason(chat, **edit(chat, "gen/a"))


def test_the_guard_of_a_library_that_is_not_trusted_does_not_count(chat, home):
    run_cli("library", "init")
    add(RULE, "--command", "git push --force", "--guard", "--library", "project")
    chat.prompt("Go on")
    assert RULE in reason(chat, **shell(PUSH))
    shutil.rmtree(home)
    assert chat.fire("PreToolUse", **shell(PUSH)) == {}
    assert RULE not in context(chat.fire("SessionStart"))


def test_a_broken_store_blocks_nothing(chat, home):
    add(RULE, "--command", "git push --force", "--guard")
    (home / "config.toml").write_text("not toml")
    assert chat.run("PreToolUse", **shell(PUSH))[0] == {}


def test_a_command_that_no_rule_stops_loads_little(chat):
    add(RULE, "--command", "git push --force", "--path", "*.lock", "--guard")
    for call in (shell("echo 'git push --force'"), edit(chat, "a.py")):
        output, modules = chat.run("PreToolUse", **call)
        assert (output, modules & {"pydantic", "logging", "subprocess", "expmem.core.store"}) == ({}, set())


def test_a_subagent_starts_with_the_rules(chat):
    add("Use pnpm", "--kind", "convention")
    output = chat.fire("SubagentStart", agent_id="helper")["hookSpecificOutput"]
    assert (output["hookEventName"], "Use pnpm" in output["additionalContext"]) == ("SubagentStart", True)
    assert chat.tool(agent_id="helper") == ""
    assert "Use pnpm" in chat.tool(agent_id="in a host that was set up without that hook")


def test_a_glob_counts_from_the_folder_that_has_its_start(monkeypatch):
    Path("src/gen").mkdir(parents=True)
    git(".", "init", "-q")
    monkeypatch.chdir("src")
    anchors = add(RULE, "--path", "gen/*.py", "--path", "*.lock", "--path", "docs/*.md")["anchors"]
    assert [anchor["path"] for anchor in anchors] == ["src/gen/*.py", "*.lock", "docs/*.md"]


def test_show_and_list_name_what_a_guard_stops():
    guard = add(RULE, "--command", "git push --force", "--path", "gen/", "--guard")
    for shown in (run_cli("list").out, run_cli("show", guard["id"]).out):
        assert "[guard, for git push --force, gen/]" in " ".join(shown.split())
    assert "guard" not in run_cli("edit", guard["id"], "--no-guard", "--json").json
