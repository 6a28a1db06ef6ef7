"""Hooks and the bridge as processes of their own, in a folder with a space and Chinese in its name."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hook_driver import CLAIM, QUESTION, Conversation, command, context, eventually
from support import files_holding

from expmem import Memory
from expmem.hosts.error_log import last_failure
from expmem.hosts.hooks import warm_client

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="tests/windows/run runs these")


@pytest.fixture
def home(tmp_path):
    return tmp_path / "A B" / "记忆"


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "A B" / "项目").mkdir(parents=True)
    return folder


@pytest.fixture(params=["alone", "warm"])
def is_warm(request, home, project):
    if request.param == "alone":
        yield False
        return
    with subprocess.Popen(command("mcp", "--home", home), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        try:
            eventually(lambda: list(Path(warm_client.address_folder(str(home))).glob("*")), 300)
            yield True
            server.stdin.close()
            assert server.wait(60) == 0
        finally:
            server.kill()


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_a_hook_injects_a_record_and_captures_a_turn(host, is_warm, home, project):
    with Memory(home, project) as memory:
        memory.add(f"{CLAIM} 垫片 ✓")
    chat = Conversation(host, home, project)
    output, modules = chat.run("UserPromptSubmit", prompt=QUESTION)
    assert f"{CLAIM} 垫片 ✓" in context(output), output
    assert ("tantivy" in modules) != is_warm
    chat.say("我的沙鼠叫 Ptolemy.")
    chat.run("Stop")
    with Memory(home, project) as memory:
        assert [hit.text for hit in memory.search("Ptolemy", "recall")] == ["我的沙鼠叫 Ptolemy."]
    assert last_failure(str(home)) is None


def test_forgetting_removes_the_word_index_that_held_the_text(home):
    with Memory(home) as memory:
        record, *_ = memory.add_many({"content": f"Note {n} {'Ptolemy' * (n == 0)}"} for n in range(300))
        assert memory.search("Ptolemy")
        [index] = [file.parent for file in home.rglob("meta.json")]
        memory.forget(record.id)
        assert not index.exists()
        assert memory.search("Note 7")
    assert files_holding(home, "Ptolemy") == []
    shutil.rmtree(home)  # which Windows refuses while a file is open


def test_the_bridge_reads_its_requests_from_another_handle_than_the_one_that_libraries_examine(home):
    script = (
        "import ctypes, os; from expmem.hosts.dsh.bridge import _take_stdin; line = _take_stdin().readline(); "
        "system = ctypes.windll.kernel32; print(line, system.GetFileType(system.GetStdHandle(-10)))"
    )
    done = subprocess.run([sys.executable, "-c", script], input=b"request", capture_output=True, check=True)
    assert done.stdout.split() == [b"b'request'", b"2"]  # a device; a pipe is 3


def test_the_bridge_loads_its_index_while_it_waits_for_a_request(home, project):
    with subprocess.Popen(command("hook", "dsh", "--home", home), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as dsh:

        def ask(method, **params):
            dsh.stdin.write(json.dumps({"id": 1, "method": method, "params": params}).encode() + b"\n")
            dsh.stdin.flush()
            return json.loads(dsh.stdout.readline())["result"]

        ask("describe")
        eventually(lambda: list(home.rglob("items.sqlite")), 300)  # made after numpy has loaded
        ask("call", name="expmem_write", arguments={"content": CLAIM}, caller={"cwd": str(project)})
        assert CLAIM in ask("step", prompt=QUESTION, caller={"session": "one", "cwd": str(project)})
