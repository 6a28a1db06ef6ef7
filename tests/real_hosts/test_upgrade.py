"""Hosts that an old release set up go on working after `pip install` of this checkout, with no second setup."""

import json
import os
from importlib import import_module
from pathlib import Path

import pytest
from real_hosts.scripted_model import Reply
from support import CHECKOUT

WHEELS = Path(os.environ["REAL_HOSTS_WHEELS"])
CLAIM = "The staging database listens on port 6543 and is reached through the bastion called heron."
QUESTION = "Which port does the staging database listen on?"


class Installation:
    """The user's own environment, which holds the old release until `upgrade`."""

    def __init__(self, user):
        self.revisions = import_module("revisions")
        self.python = user.python = self.revisions.new_environment(user.home / "venv")
        self._install("old")
        (self.package,) = user.home.glob("venv/lib/*/site-packages/expmem")
        self.old_plugin = self.package / "hosts" / "dsh_plugin"
        assert (self.package / "hosts" / "dsh_setup.py").exists()

    def upgrade(self):
        self._install("new")
        # Both have one version number. A module that only the old release had shows that it is gone.
        assert not (self.package / "hosts" / "dsh_setup.py").exists()

    def _install(self, release):
        (wheel,) = (WHEELS / release).iterdir()
        self.revisions.install(wheel, self.python)


@pytest.fixture
def installation(new_user, monkeypatch):
    monkeypatch.syspath_prepend(CHECKOUT / "benchmarks")
    installation = Installation(new_user)
    new_user.expmem("add", CLAIM)
    return installation


def host_files(user):
    """What setup writes to. Claude Code also keeps its own state in .claude.json, so only the servers count there."""
    dsh, claude, codex = (user.hosts[name] for name in ("dsh", "claude", "codex"))
    files = [dsh.patch, claude.folder / "settings.json", codex.config, codex.folder / "hooks.json"]
    servers = json.loads((claude.folder / ".claude.json").read_bytes())["mcpServers"]
    return {file: file.read_bytes() for file in files} | {"Claude Code's servers": servers}


def assert_memory_works(host):
    note = f"The {host.name} runner keeps its artefacts for nine days."
    asked, saved = host.ask(QUESTION, host.call("expmem_write", content=note), Reply("Saved."))

    assert host.tool_name("expmem_write") in asked.tools
    assert CLAIM in "".join(asked.injected("memories"))
    assert saved.answer["content"] == note
    assert note in [record["content"] for record in host.user.report("list")["records"]]


def assert_doctor_passes(user, hosts):
    checks = user.report("doctor")["checks"]
    assert [check for check in checks if not check["ok"]] == []
    assert {check["name"].split()[0] for check in checks if "Not set up" not in check["detail"]} >= set(hosts)


def test_every_host_works_after_an_upgrade_with_its_files_untouched(new_user, installation):
    dsh, codex = new_user.hosts["dsh"], new_user.hosts["codex"]
    new_user.expmem("setup", "--yes")
    codex.trust_hooks()
    codex.be_patient()
    assert installation.old_plugin.as_uri() in dsh.patch.read_text()
    for host in new_user.hosts.values():  # a host may write to its own files at its first start
        host.ask("Hello.")
    before = host_files(new_user)

    installation.upgrade()

    assert {hook["trustStatus"] for hook in codex.list_hooks()} == {"trusted"}
    for host in new_user.hosts.values():
        assert_memory_works(host)
    assert_doctor_passes(new_user, new_user.hosts)
    assert host_files(new_user) == before


def test_a_dsh_bundle_added_beside_setup_works_after_an_upgrade(new_user, dsh, installation):
    new_user.expmem("setup", "dsh", "--yes")
    dsh.add_bundle(installation.old_plugin)
    files = [dsh.patch, dsh.folder / "profiles" / "headless" / "package.json"]
    before = [file.read_bytes() for file in files]

    installation.upgrade()

    assert_memory_works(dsh)
    assert dsh.output.stderr == ""
    assert_doctor_passes(new_user, ["dsh"])
    assert [file.read_bytes() for file in files] == before


def test_a_dsh_bundle_added_without_setup_works_after_an_upgrade(new_user, dsh, installation):
    (new_user.bin / "expmem").symlink_to(installation.python.with_name("expmem"))
    dsh.add_bundle(installation.old_plugin)

    installation.upgrade()

    assert_memory_works(dsh)
