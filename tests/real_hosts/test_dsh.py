"""What only the DSH plugin does."""

import json
import sys
from pathlib import Path

import psutil
import pytest
from real_hosts.hosts import INSTALLED
from real_hosts.scripted_model import Reply

from expmem.hosts.dsh.setup import PLUGIN

CLAIM = "The staging database listens on port 6543."
QUESTION = "Which port does the staging database listen on?"


def set_up(dsh, *flags):
    dsh.user.expmem("setup", "dsh", "--yes", *flags)


def bridges(user):
    return [process for process in user.processes() if {"hook", "dsh"} <= set(process.info["cmdline"] or ())]


def test_dsh_plugin_add_is_enough_where_expmem_is_on_the_path(new_user, dsh):
    (new_user.bin / "expmem").symlink_to(Path(sys.executable).with_name("expmem"))
    new_user.expmem("add", CLAIM)
    dsh.add_bundle(PLUGIN.parent)

    (request,) = dsh.ask(QUESTION)

    assert "expmem_write" in request.tools
    assert "expmem is your long-term memory" in request.text
    assert CLAIM in "".join(request.injected("memories"))

    new_user.run(["dsh", "plugin", "--profile", "headless", "remove", "expmem-dsh"])
    assert "expmem_write" not in dsh.ask(QUESTION)[0].tools


def test_the_bundle_beside_setup_runs_once_and_uses_the_command_of_setup(new_user, dsh):
    set_up(dsh)
    dsh.add_bundle(PLUGIN.parent)

    (request,) = dsh.ask("Hello.", lambda _: Reply(f"{len(bridges(new_user))} running"))

    assert "expmem_write" in request.tools
    assert "1 running" in dsh.output.stdout
    assert dsh.output.stderr == ""


def test_another_plugin_saves_searches_and_asks_for_health(new_user, dsh):
    row = {"id": "other", "name": Path(__file__).with_name("other_plugin.mjs").as_uri()}
    dsh.patch.write_text(f"{dsh.patch.read_text()}- {json.dumps({'insert': [row]})}\n")
    set_up(dsh)

    answer = dsh.ask("Go.", Reply(tool="use_the_service"), Reply("Done."))[-1].answer

    assert {hit["id"] for hit in answer["found"]["hits"]} == {answer["here"]["id"], answer["everywhere"]["id"]}
    assert [hit["id"] for hit in answer["atStart"]["found"]["hits"]] == [answer["everywhere"]["id"]]
    assert (answer["atStart"]["health"]["records"], answer["health"]["records"]) == (1, 2)
    assert "content" in answer["refusal"]
    elsewhere = new_user.report("list", cwd=new_user.new_project("elsewhere"))["records"]
    assert [record["id"] for record in elsewhere] == [answer["everywhere"]["id"]]


def test_forgetting_needs_the_users_approval(new_user, dsh):
    set_up(dsh)
    record = new_user.report("add", CLAIM)

    _, after = dsh.ask("Tidy up.", dsh.call("expmem_forget", id=record["id"]), Reply("Done."))

    assert "approval" in after.results[-1]
    assert len(new_user.report("list")["records"]) == 1


def test_the_turn_goes_on_and_the_user_is_told_once_when_python_is_missing(dsh):
    set_up(dsh)
    dsh.patch.write_text(dsh.patch.read_text().replace(sys.executable, "/uninstalled/python"))

    first, _ = dsh.ask("Build it.", dsh.shell("sh build.sh"), Reply("The last word."))

    assert "expmem_write" not in first.tools
    assert "The last word." in dsh.output.stdout
    assert dsh.output.stderr.count("[expmem]") == 1
    assert "/uninstalled/python" in dsh.output.stderr


def test_python_that_dies_in_mid_turn_is_replaced(new_user, dsh):
    set_up(dsh)

    def kill_python(_):
        (bridge,) = bridges(new_user)
        bridge.kill()
        psutil.wait_procs([bridge], timeout=30)
        return dsh.shell("sh build.sh")

    *_, last = dsh.ask("Build it.", kill_python, dsh.call("expmem_write", content=CLAIM), Reply("Done."))

    assert last.answer["content"] == CLAIM


@pytest.mark.parametrize("build", ["wheel", "web"])
def test_dsh_starts_after_expmem_was_uninstalled_without_removing_its_row(dsh, build):
    if build == "web":
        dsh.use_web_build()
    set_up(dsh)
    dsh.patch.write_text(dsh.patch.read_text().replace(PLUGIN.as_uri(), "file:///uninstalled/index.mjs"))

    (request,) = dsh.ask("Hello.")

    assert "expmem_write" not in request.tools


def test_setup_switches_dsh_expmem_off_and_removal_brings_it_back(new_user, dsh):
    dsh.use_web_build()
    # Added from a folder, a package comes without its dependencies.
    for package in ("@deepseek-ai/dsh-tool-session-query", "@creative-dswork/dsh-expmem"):
        dsh.add_bundle(INSTALLED / "web-dsh/node_modules" / package)

    set_up(dsh)
    ours, _ = dsh.ask("Remember it.", dsh.call("expmem_write", content=CLAIM), Reply("Saved."))
    set_up(dsh, "--remove")
    (theirs,) = dsh.ask("Hello.")

    assert "expmem_get" in ours.tools
    assert [record["content"] for record in new_user.report("list")["records"]] == [CLAIM]
    assert "expmem_write" in theirs.tools
    assert "expmem_get" not in theirs.tools
