import json
import os
import shutil
import tomllib

import pytest
from hook_driver import CLAIM, Conversation
from support import run_cli

from expmem.hosts.codex import setup as codex_setup


@pytest.fixture
def user(scratch_homes, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))  # no host of this machine is found
    memory = scratch_homes / ".claude/projects/-somewhere/memory"
    memory.mkdir(parents=True)
    (memory / "staging.md").write_text(CLAIM)
    (scratch_homes / ".claude/settings.json").write_text('{"model": "opus"}')
    return scratch_homes


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def checks():
    return {check["name"]: check for check in json.loads(run_cli("doctor", "--json").out)["checks"]}


def test_setup_changes_only_the_installed_hosts_imports_and_can_be_repeated(user):
    report = run_cli("setup", "--yes", "--json").json
    assert report["hosts"] == ["claude"]
    assert [one["created"] for one in report["imports"]] == [1]
    assert not (user / ".codex").exists()
    before = files(user)
    assert "Nothing to change" in run_cli("setup").out
    assert files(user) == before


def test_a_dry_run_or_a_no_shows_the_plan_and_writes_nothing(user):
    before = files(user)
    preview, refused = run_cli("setup", "--dry-run"), run_cli("setup", stdin="n\n")
    assert (preview.code, refused.code) == (0, 1)
    assert "SessionEnd" in preview.out and "What is captured" in refused.out
    assert files(user) == before


def test_the_first_import_can_be_declined_and_codexs_trust_is_asked_for(user):
    ran = run_cli("setup", "claude", "codex", stdin="y\nn\n")
    assert "1 memory file" in ran.err
    assert "/hooks" in ran.out
    assert run_cli("list", "--all-workspaces", "--json").json["records"] == []


def test_remove_restores_the_hosts_files_and_keeps_the_store(user):
    before = files(user / ".claude")
    run_cli("setup", "--yes")
    assert run_cli("setup", "--remove", "--yes").code == 0
    assert {path: data for path, data in files(user / ".claude").items() if path.suffix != ".bak"} == before
    assert len(run_cli("list", "--all-workspaces", "--json").json["records"]) == 1


def test_an_unknown_host_or_none_at_all_is_one_line(user):
    assert "use claude, codex, dsh" in run_cli("setup", "cursor").err
    shutil.rmtree(user / ".claude")
    ran = run_cli("setup", "--yes")
    assert (ran.code, ran.err.count("\n")) == (1, 1)


def test_doctor_makes_a_real_round_trip_and_leaves_no_record(user):
    assert "Not set up" in checks()["claude registration"]["detail"]
    run_cli("setup", "claude", stdin="y\nn\n")
    found = checks()
    assert found["claude MCP server"]["ok"] and found["claude hook"]["ok"]
    assert run_cli("list", "--all-workspaces", "--json").json["records"] == []


def test_doctor_names_a_python_that_is_gone_another_store_and_hooks_that_are_untrusted_or_off(user):
    run_cli("setup", "claude", "--yes", "--home", user / "other")
    run_cli("setup", "codex", "--yes")
    config = user / ".codex/config.toml"
    python = tomllib.loads(config.read_text())["mcp_servers"]["expmem"]["command"]
    config.write_text(config.read_text().replace(json.dumps(python), '"/gone/python"') + "[features]\nhooks = false\n")
    failed = {name: check["detail"] for name, check in checks().items() if not check["ok"]}
    assert failed.keys() == {"claude registration", "codex MCP server", "codex hook trust", "codex enabled"}
    assert "/gone/python" in failed["codex MCP server"]
    assert "does not use this store" in failed["claude registration"]


def test_doctor_doubts_a_recorded_trust_until_codex_has_run_the_present_hooks(user, home, monkeypatch):
    monkeypatch.setattr(codex_setup, "round_trip", lambda *_: [])
    run_cli("setup", "codex", "--yes")
    hooks = user / ".codex/hooks.json"
    with (user / ".codex/config.toml").open("a") as config:
        tool_events = ("pre_tool_use", "post_tool_use")
        for event in ("session_start", "subagent_start", "user_prompt_submit", *tool_events, "stop", "session_end"):
            print(f"[hooks.state.'{hooks}:{event}:0:0']", 'trusted_hash = "sha256:0"', sep="\n", file=config)
    assert "trust them again" in checks()["codex hook trust"]["detail"]
    Conversation("codex", home).fire("SessionStart")
    os.utime(hooks, (1, 1))  # whatever the clock's resolution
    assert "has run the hooks" in checks()["codex hook trust"]["detail"]
