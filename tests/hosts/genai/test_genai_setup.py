import json
import shutil
import subprocess
import sys
import tomllib

import pytest
from hook_driver import files_in
from support import run_cli

from expmem.hosts.registry import get_host
from expmem.hosts.setup import file_changes
from expmem.hosts.setup.commented_files import parse
from expmem.hosts.setup.interface import Launcher
from expmem.hosts.setup.registration import APPROVED_TOOLS
from expmem.hosts.setup.shell_lines import shell_words

THEIRS = {"hooks": [{"type": "command", "command": "say hello"}]}
SETTINGS = f"""// 我的设置
{{
    "ui": {{"theme": "http://not.a/comment"}}, /* the good one */
    "hooks": {{
        "SessionStart": [{json.dumps(THEIRS)}] // greets me
    }}
}}
"""
SAVED_AS = {
    "plain": str.encode,
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "no comments": lambda text: json.dumps(parse(text)).encode(),
}


@pytest.fixture(params=["qwen", "gemini"])
def name(request):
    return request.param


@pytest.fixture
def file(name, scratch_homes):
    (scratch_homes / f".{name}").mkdir()
    return scratch_homes / f".{name}" / "settings.json"


def set_up(name, home, python, removing=False):
    for change in file_changes.plan(get_host(name).setup().edits(Launcher(home, python)), removing=removing):
        file_changes.apply(change)


def our_hook(file):
    return parse(file.read_text("utf-8"))["hooks"]["SessionStart"][-1]["hooks"][0]


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_setup_previews_merges_repeats_and_removes(name, file, saved_as):
    file.write_bytes(before := SAVED_AS[saved_as](SETTINGS))
    assert "mcpServers" in run_cli("setup", "--dry-run").out
    assert files_in(file.parent) == {file: before}

    changed = run_cli("setup", name, "--yes", "--json").json["changes"]

    assert file.with_name(changed[0]["backup"].replace("\\", "/").rpartition("/")[2]).read_bytes() == before
    text = file.read_text("utf-8")  # a BOM would fail here, as in the host
    assert parse(text)["hooks"]["SessionStart"][0] == THEIRS
    assert saved_as == "no comments" or all(comment in text for comment in ("我的设置", "good one", "greets me"))
    assert "Nothing to change" in run_cli("setup", name, "--yes").out
    assert run_cli("setup", name, "--remove", "--yes").code == 0
    assert files_in(file.parent) == {file: before}


def test_what_the_user_changes_after_setup_outlasts_removal(name, file, home):
    file.write_text(SETTINGS, "utf-8")
    set_up(name, home, "/old/python")
    file.write_text(file.read_text("utf-8").replace("greets me", "greets us"), "utf-8")
    set_up(name, home, "/new/python")
    assert "/old/python" not in file.read_text("utf-8")
    set_up(name, home, "/new/python", removing=True)
    assert "greets us" in file.read_text("utf-8")
    assert parse(file.read_text("utf-8")) == parse(SETTINGS)


@pytest.mark.parametrize(
    ("name", "variable", "below"), [("qwen", "QWEN_HOME", ""), ("gemini", "GEMINI_CLI_HOME", ".gemini")]
)
def test_before_the_first_run_in_the_folder_that_the_variable_names(name, variable, below, tmp_path, home, monkeypatch):
    monkeypatch.setenv(variable, str(tmp_path / "new"))
    set_up(name, home, "python")
    folder = tmp_path / "new" / below
    if name == "qwen":
        allowed = json.loads((folder / "settings.json").read_bytes())["permissions"]["allow"]
        assert allowed == [f"mcp__expmem__{tool}" for tool in APPROVED_TOOLS]
    else:
        (rule,) = tomllib.loads((folder / "policies/expmem.toml").read_text())["rule"]
        assert rule["toolName"] == list(APPROVED_TOOLS)
    set_up(name, home, "python", removing=True)
    assert files_in(tmp_path) == {}


def test_on_windows_the_line_is_for_powershell(name, file, home, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    set_up(name, home, python := r"C:\Users\O'Neil’s (工作)\python.exe")
    hook = our_hook(file)
    assert hook["command"].startswith(r"& 'C:\Users\O''Neil’’s (工作)\python.exe' '-P' ")
    assert hook["command"].endswith("'; exit 0")
    assert shell_words(hook["command"])[0] == python
    assert hook.get("shell") == ("powershell" if name == "qwen" else None)


@pytest.mark.skipif(sys.platform == "win32" or not shutil.which("bash"), reason="the line is for bash")
def test_the_line_passes_its_words_whole_and_always_ends_with_0(name, file, tmp_path):
    (python := tmp_path / "it's my python").write_text('#!/bin/sh\nprintf "%s\\n" "$@"; exit 2')
    python.chmod(0o755)
    set_up(name, store := tmp_path / "a; b", str(python))
    done = subprocess.run(["bash", "-c", our_hook(file)["command"]], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-3:] == [name, "--home", str(store)]


@pytest.mark.slow
def test_doctor_makes_a_round_trip_and_finds_what_is_switched_off(name, file):
    off = {"disableAllHooks": True, "hooksConfig": {"enabled": False}, "mcp": {"excluded": ["expmem"]}}
    file.write_text(f"// Off\n{json.dumps(off)}")
    run_cli("setup", name, "--yes")
    checks = {check["name"]: check for check in json.loads(run_cli("doctor", "--json").out)["checks"]}
    assert checks[f"{name} hook"]["ok"]
    assert not checks[f"{name} enabled"]["ok"]
    switch = "disableAllHooks" if name == "qwen" else "hooksConfig.enabled"
    assert f"{switch} and mcp.excluded" in checks[f"{name} enabled"]["detail"]
