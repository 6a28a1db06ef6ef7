"""`setup` and `doctor` with a Claude Code that is too old for the hooks."""

import json
import sys

import pytest
from support import run_cli

from expmem.hosts.claude import setup as claude_setup

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a shell script")


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))  # no host of this machine is found

    def write(script):
        (tmp_path / "claude").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "claude").chmod(0o755)

    return write


@pytest.mark.parametrize(
    ("version", "too_old"),
    [("2.1.138", True), ("2.1.99", True), ("1.0.200", True), ("2.1.139", False), ("2.2.0", False)],
)
def test_setup_says_when_claude_is_too_old(install, version, too_old):
    install(f"echo '{version} (Claude Code)'")
    for flags in (["--dry-run"], ["--yes"], []):
        assert (f"Claude Code {version} is too old" in run_cli("setup", "claude", *flags).err) is too_old
    assert ("2.1.139" in "".join(run_cli("setup", "claude", "--json").json["toDo"])) is too_old
    assert "too old" not in run_cli("setup", "claude", "--remove", "--yes").err


def test_doctor_fails_for_a_claude_that_is_too_old(install):
    install("echo '2.1.138 (Claude Code)'")
    run_cli("setup", "claude", "--yes")
    ran = run_cli("doctor", "--json")
    (failed,) = [check for check in json.loads(ran.out)["checks"] if not check["ok"]]
    assert (ran.code, failed["name"]) == (1, "claude version")
    assert "2.1.139" in failed["detail"]


@pytest.mark.parametrize("script", ["exit 1", r"printf '\377?'", "exec /bin/sleep 600"])
def test_a_claude_that_names_no_version_stops_nothing(install, monkeypatch, script):
    monkeypatch.setattr(claude_setup, "_VERSION_SECONDS", 0.2)
    install(script)
    ran = run_cli("setup", "claude", "--yes")
    assert (ran.code, ran.err) == (0, "")
