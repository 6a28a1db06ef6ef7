import json
import os
import runpy
from pathlib import Path

import anyio
import pytest
from hook_driver import CLAIM, QUESTION
from mcp import Client, StdioServerParameters
from support import CHECKOUT, run_cli

from expmem.errors import InvalidInput
from expmem.hosts.plugins import is_set_up


def test_the_plugins_have_what_setup_registers():
    for name, text in runpy.run_path(str(CHECKOUT / "plugins" / "generate.py"))["files"]().items():
        assert (CHECKOUT / name).read_text("utf-8") == text, "run python plugins/generate.py"


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_a_plugin_stands_down_only_while_setups_hooks_are_there(host):
    assert not is_set_up(host)
    run_cli("setup", host, "--yes")
    assert is_set_up(host)
    run_cli("setup", host, "--remove", "--yes")
    assert not is_set_up(host)


def test_a_host_without_a_plugin_is_named():
    with pytest.raises(InvalidInput, match="no plugin for 'dsh'"):
        is_set_up("dsh")


def test_the_printed_entry_starts_a_server_on_this_store(home):
    run_cli("add", CLAIM)
    printed = run_cli("setup", "--print").out
    entry = json.JSONDecoder().raw_decode(printed, printed.index("{"))[0]["mcpServers"]["expmem"]

    async def search():
        async with Client(StdioServerParameters(**entry, env=dict(os.environ), cwd=Path.cwd())) as client:
            return (await client.call_tool("expmem_search", {"query": QUESTION})).content[0].text

    assert "6543" in anyio.run(search)
    assert "expmem_write" in printed and not list(Path.home().glob(".c*/*.json"))
