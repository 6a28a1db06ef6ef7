"""The repository as a plugin of Claude Code and of Codex."""

import json
import shutil

import pytest
from real_hosts.scripted_model import Reply
from support import CHECKOUT

CLAIM = "The staging database listens on port 6543 and is reached through the bastion called heron."
QUESTION = "Which port does the staging database listen on?"


def copy_the_repository(user):
    for folder in (".claude-plugin", ".agents", "plugins"):
        shutil.copytree(CHECKOUT / folder, user.home / "expmem" / folder)
    return user.home / "expmem"


@pytest.fixture(params=["claude", "codex"])
def host(request, new_user):
    """Has the plugin, and no setup."""
    user, host = new_user, new_user.hosts[request.param]
    repository = copy_the_repository(user)
    (user.bin / "expmem").symlink_to(user.python.with_name("expmem"))
    user.run([host.name, "plugin", "marketplace", "add", repository])
    user.run([host.name, "plugin", "install" if host.name == "claude" else "add", "expmem@expmem"])
    if host.name == "codex":
        host.trust_hooks()
        host.config.write_text("mcp_optional_startup_grace_ms = 80000\n" + host.config.read_text())
    user.expmem("add", CLAIM)
    return host


def searches(request):
    return [name for name in request.tools if name.endswith("expmem_search")]


def test_the_plugin_alone_gives_the_memories_and_the_tools(new_user, host):
    (request,) = host.ask(QUESTION)
    assert len(request.injected("session")) == 1
    assert CLAIM in "".join(request.injected("memories"))

    (tool,) = searches(request)
    if host.name == "claude":  # a plugin cannot approve its own tools
        settings = json.loads((host.folder / "settings.json").read_text())
        settings["permissions"]["allow"].append(tool)
        (host.folder / "settings.json").write_text(json.dumps(settings))
    _, after = host.ask("Look it up.", Reply(tool=tool, arguments={"query": "bastion"}), Reply("Found."))
    assert "6543" in after.results[-1]
    assert QUESTION in new_user.expmem("search", "staging port", "--tier", "recall")


def test_with_setup_as_well_nothing_comes_twice(new_user, host):
    new_user.expmem("setup", host.name, "--yes")
    if host.name == "codex":
        host.trust_hooks()
    # Only the plugin's commands come here: setup names Python.
    (new_user.bin / "expmem").unlink()
    said = new_user.home / "plugin-said.txt"
    command = f'{new_user.python} -m expmem "$@"'
    (new_user.bin / "expmem").write_text(f'#!/bin/sh\n[ "$1" = mcp ] && exec {command}\n{command} >> {said}\n')
    (new_user.bin / "expmem").chmod(0o755)

    (request,) = host.ask(QUESTION)
    assert request.text.count(CLAIM) == 1
    assert searches(request) == [host.tool_name("expmem_search")]
    assert said.read_text() == ""


def test_a_plugin_whose_command_is_missing_does_not_stop_the_host(new_user, host):
    (new_user.bin / "expmem").unlink()
    first, after = host.ask("Build it.", host.shell("sh build.sh"), Reply("Built."))
    assert "built" in after.results[-1] and not searches(first)
