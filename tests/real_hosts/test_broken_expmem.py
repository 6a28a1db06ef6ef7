"""A removed or crashing expmem stops no prompt and no tool, in any host."""

import re

import pytest
from real_hosts.scripted_model import Reply

from expmem.hosts.registry import PACKAGES

# 2 blocks in most hosts. Claude Code and Codex are given our exit code as it is, and expmem never ends with that one.
ENDINGS = {"claude": "kill -SEGV $$", "codex": "kill -SEGV $$"}


@pytest.mark.parametrize("name", PACKAGES)
def test_the_turn_goes_on(new_user, install, name):
    user, host = new_user, install(name)
    user.expmem("setup", name, "--yes")
    python, started = user.home / "python", user.home / "started"
    python.write_text(
        f'#!/bin/sh\necho "$@" >> {started}\necho "not JSON"; echo Traceback >&2; {ENDINGS.get(name, "exit 2")}\n'
    )
    python.chmod(0o755)
    ours = [path for path in host.folder.rglob("*") if path.is_file() and str(user.python.parent) in path.read_text()]

    def check_a_turn(old, new):
        for path in ours:
            path.write_text(re.sub(old, new, path.read_text()))
        if name == "codex":
            host.trust_hooks()
        first, second = host.ask("Build it, please.", host.shell("sh build.sh"), Reply("The last word."))
        assert host.tool_name("expmem_write") not in first.tools
        assert "Build it, please." in first.text
        assert "built" in second.results[-1]
        assert "The last word." in host.output.stdout

    check_a_turn(re.escape(str(user.python.parent)) + r"/python[\d.]*", str(python))
    assert f" hook {name} " in started.read_text()
    python.unlink()
    check_a_turn("/index.mjs", "/gone.mjs")  # a plugin goes with the package
