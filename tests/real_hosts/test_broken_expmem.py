"""A removed or crashing expmem stops no prompt and no tool. DSH has these tests in test_dsh.py."""

import pytest
from real_hosts.scripted_model import Reply

# What stands where expmem's Python was.
BREAKAGES = {"removed": None, "crashing": "echo 'Fatal Python error: Segmentation fault' >&2; kill -SEGV $$"}


def check_the_turn_goes_on(host, program):
    user = host.user
    stand_in, started = user.home / "python", user.home / "started"
    if program:
        stand_in.write_text(f'#!/bin/sh\necho "$@" >> {started}\n{program}\n')
        stand_in.chmod(0o755)
    files = [path for path in host.folder.iterdir() if path.suffix in (".json", ".toml")]
    ours = [path for path in files if str(user.python) in path.read_text()]
    for path in ours:
        path.write_text(path.read_text().replace(str(user.python), str(stand_in)))
    if host.name == "codex":
        host.trust_hooks()

    first, second = host.ask("Build it, please.", host.shell("sh build.sh"), Reply("The last word."))

    assert host.tool_name("expmem_write") not in first.tools
    assert "Build it, please." in first.text
    assert "built" in second.results[-1]
    assert "The last word." in host.output.stdout
    if program:  # at the start, at the prompt, and before and after the tool
        assert started.read_text().count(" hook ") >= 4


@pytest.mark.parametrize("name", ["claude", "codex"])
@pytest.mark.parametrize("breakage", BREAKAGES)
def test_the_turn_goes_on(user, name, breakage):
    check_the_turn_goes_on(user.hosts[name], BREAKAGES[breakage])
