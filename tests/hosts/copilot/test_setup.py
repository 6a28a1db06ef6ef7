import json
import os
import subprocess

import pytest
from hook_driver import files_in
from support import run_cli

from expmem.hosts.copilot import HOST
from expmem.hosts.setup.commented_files import parse
from expmem.hosts.setup.interface import Launcher

FILES = {
    "plain": '{\n    "mcpServers": {\n        "other": {"command": "x"}\n    }\n}\n',
    "one line": '{"mcpServers":{"other":{"url":"https://example.com/*,]"}}}',
    "comments": '// {"a": {}}\n{\n\t/* mine */ "mcpServers": { // all\n\t\t"other": {"args": ["//",],},\n\t},\n}',
    "no servers yet": '{\n  "mcpServers": {}\n}\n',
    "only a comment": "// later",
    "empty object": "{}",
}


@pytest.fixture
def folder(monkeypatch, tmp_path):
    monkeypatch.setenv("COPILOT_HOME", str(tmp_path))
    return tmp_path


def servers_edit():
    return HOST.setup().edits(Launcher("home", "new"))[1]


@pytest.mark.parametrize("text", [None, *FILES.values()], ids=["missing", *FILES])
def test_setup_keeps_the_users_file_can_be_repeated_and_is_taken_back_to_the_same_bytes(folder, text):
    if text:
        (folder / "mcp-config.json").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    before = files_in(folder)

    run_cli("setup", "copilot", "--yes")
    written = (folder / "mcp-config.json").read_text("utf-8-sig")
    servers = parse(written, trailing_commas=True)["mcpServers"]
    assert servers.pop("expmem")["args"][2:4] == ["expmem", "mcp"]
    assert servers == parse(text or "", trailing_commas=True).get("mcpServers", {})
    assert all(comment in written for comment in ("/* mine */", "// all", "// later") if comment in (text or ""))
    assert "Nothing to change" in run_cli("setup", "copilot").out
    run_cli("setup", "copilot", "--remove", "--yes")
    assert files_in(folder) == before


@pytest.mark.parametrize(
    ("servers", "left"),
    [
        ('"a": 1, "expmem": {},', '"a": 1, '),
        ('"a": 1, /* , */ "expmem": {} /* , */, "b": 2', '"a": 1, /* , */  /* , */ "b": 2'),
        ('\n  "expmem": {},\n  "b": 2 // mine\n', '\n  "b": 2 // mine\n'),
    ],
)
def test_our_entry_is_cut_out_wherever_it_has_been_moved(servers, left):
    assert servers_edit().remove(f'{{"mcpServers": {{{servers}}}}}') == f'{{"mcpServers": {{{left}}}}}'


def test_a_new_python_keeps_what_the_user_added_to_our_entry():
    text = '{"mcpServers": {"expmem": {"command": "old", "tools": ["expmem_get"], "env": {"A": "b"}}}}'
    entry = json.loads(servers_edit().add(text))["mcpServers"]["expmem"]
    assert (entry["command"], entry["tools"], entry["env"]) == ("new", ["expmem_get"], {"A": "b"})


@pytest.mark.parametrize(
    ("text", "cause"), [('{\n"a" 1}', "line 2, column 5"), ('{"mcpServers": []}', "not an object")]
)
def test_a_broken_file_stops_setup_before_it_changes_anything(folder, text, cause):
    (folder / "mcp-config.json").write_text(text)
    before = files_in(folder)
    assert cause in run_cli("setup", "copilot", "--yes").err
    assert files_in(folder) == before


def hook_before_a_tool(python, home):
    edit, _ = HOST.setup().edits(Launcher(home, python))
    return json.loads(edit.add(""))["hooks"]["PreToolUse"][0]


@pytest.mark.skipif(os.name == "nt", reason="Copilot takes the other command there")
def test_the_hook_succeeds_when_python_is_gone(home):
    ran = subprocess.run(["bash", "-c", hook_before_a_tool("/it's gone/$python", home)["bash"]], capture_output=True)
    assert (ran.returncode, ran.stdout) == (0, b"")
    assert b"/it's gone/$python" in ran.stderr


def test_the_command_for_powershell_quotes_every_word_and_always_succeeds():
    assert hook_before_a_tool(r"C:\O'Neil’s $env\python.exe", "D:")["powershell"] == (
        r"try { & 'C:\O''Neil’’s $env\python.exe' '-P' '-m' 'expmem' 'hook' 'copilot' '--home' 'D:' } catch { }; exit 0"
    )


def test_doctor_finds_hooks_that_are_switched_off(folder, monkeypatch):
    monkeypatch.setattr("expmem.hosts.copilot.setup.round_trip", lambda *_: [])
    run_cli("setup", "copilot", "--yes")
    (folder / "settings.json").write_text('// mine\n{"disableAllHooks": true}')
    checks = json.loads(run_cli("doctor", "--json").out)["checks"]
    assert [check["name"] for check in checks if not check["ok"]] == ["copilot enabled"]
