"""A server can outlive its installation. It must not answer the hooks of the next one."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hook_driver import CLAIM, QUESTION, Conversation, command, context, eventually
from support import run_cli

import expmem
from expmem.hosts.error_log import last_failure
from expmem.hosts.process.warm_server import listening


def install(folder):
    shutil.copytree(Path(expmem.__file__).parent, folder / "expmem", symlinks=True)
    return {"PYTHONPATH": str(folder)}


def remove(folder):
    shutil.rmtree(folder)
    return {}


def upgrade_one_file(folder):
    with (folder / "expmem/hosts/hooks/answer.py").open("a") as file:
        file.write("# newer\n")
    return {"PYTHONPATH": str(folder)}


@pytest.mark.slow
@pytest.mark.parametrize("change", [remove, upgrade_one_file])
def test_a_server_answers_hooks_only_while_its_installation_is_theirs(home, tmp_path, change):
    def is_answered_by_the_server(environment):
        output, modules = Conversation("claude", home).run("UserPromptSubmit", environment, prompt=QUESTION)
        assert CLAIM in context(output), json.dumps(last_failure(home))
        return "sqlite3" not in modules

    run_cli("add", CLAIM)
    first = install(tmp_path / "site")
    with subprocess.Popen(command("mcp", "--home", home), stdin=subprocess.PIPE, env=os.environ | first):
        eventually(lambda: any(entry.stat().st_size for entry in home.glob("local/warm/*")))
        assert is_answered_by_the_server(first)
        assert not is_answered_by_the_server(change(tmp_path / "site"))


def test_a_server_that_has_lost_a_library_leaves_the_hooks_to_themselves(home):
    run_cli("add", CLAIM)
    with listening(home, lambda request: __import__("a_library_that_was_removed")):
        assert CLAIM in Conversation("claude", home).prompt(QUESTION)
        assert list(home.glob("local/warm/*")) == []
    assert last_failure(home) is None
