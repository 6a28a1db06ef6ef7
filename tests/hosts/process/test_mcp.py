"""`expmem mcp`, through the SDK's client and as a host's process."""

import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import anyio
import psutil
import pytest
from hook_driver import CLAIM, QUESTION, Conversation, command, context, eventually
from mcp import Client, StdioServerParameters, types
from support import SAMPLES, call_of, open_memory, run_cli

from expmem import limits
from expmem.hosts.hooks.warm_client import read_address
from expmem.hosts.process.mcp_process import McpProcess
from expmem.retrieval.embedding import model_files
from expmem.tools import registry

CLAUDE, CODEX = "claude-code", "codex-mcp-client"


@pytest.fixture
def serve(home):
    """Gives a function that calls a tool of a server in this process."""
    started = []

    def start(**options):
        started.append(process := McpProcess(home, **options))

        def call(name, meta=None, client="any", **arguments):
            async def ask():
                async with Client(
                    process.server, client_info=types.Implementation(name=client, version="1")
                ) as session:
                    return await session.call_tool(name, arguments, meta=meta)

            result = anyio.run(ask)
            return {"error": result.content[0].text} if result.is_error else json.loads(result.content[0].text)

        return call

    yield start
    for process in started:
        process.close()


def records(*flags):
    return run_cli("list", "--json", *flags).json["records"]


def conversations_of(record):
    return [item["sessionId"] for item in record.get("evidence", [])]


@pytest.mark.parametrize(("mode", "code_page"), [("auto", "gbk"), ("legacy", "cp1252")])
def test_a_real_client_saves_and_finds_chinese_and_emoji_over_stdio_under_any_code_page(home, mode, code_page):
    python, *arguments = command("mcp", "--root-dir", home)
    environment = os.environ | {"PYTHONIOENCODING": code_page, "PYTHONUTF8": "0"}

    async def talk():
        async with Client(StdioServerParameters(command=python, args=arguments, env=environment), mode=mode) as client:
            assert client.instructions == registry.INSTRUCTIONS
            listed = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
            assert listed == {tool["name"]: tool["inputSchema"] for tool in registry.definitions()}
            await client.call_tool("expmem_write", {"content": "部署前必须先清空缓存目录 🚀"})
            return await client.call_tool("expmem_search", {"query": "缓存"})

    assert "部署前必须先清空缓存目录 🚀" in anyio.run(talk).content[0].text
    assert len(records()) == 1


def test_tools_are_listed_before_a_model_or_an_index_is_loaded(home):
    program = (
        "import sys, anyio, mcp, pathlib; from expmem.hosts.process.mcp_process import McpProcess\n"
        "async def ask():\n"
        "    async with mcp.Client(McpProcess(pathlib.Path(sys.argv[1])).server) as client:\n"
        "        assert (await client.list_tools()).tools\n"
        "        print(*sys.modules)\n"
        "from expmem.hosts.process import background; background._SETTLE_SECONDS = 60; anyio.run(ask)"
    )
    modules = subprocess.run([sys.executable, "-c", program, home], capture_output=True, text=True, check=True).stdout
    assert {"onnxruntime", "numpy", "tantivy", "sklearn", "huggingface_hub"}.isdisjoint(modules.split())


def test_a_tool_call_never_waits_for_the_download(serve, monkeypatch):
    downloading, released = threading.Event(), threading.Event()
    monkeypatch.setattr(model_files, "download", lambda *_, **__: downloading.set() or released.wait())
    monkeypatch.delenv("EXPMEM_MODEL")
    call = serve()
    call("expmem_write", content=CLAIM)
    assert downloading.wait(30)
    found = call("expmem_search", query=QUESTION)
    released.set()
    assert len(found["hits"]) == 1
    assert "words alone" in found["warnings"][0]


def test_a_record_from_claude_links_to_the_conversation_and_workspace_of_its_call(serve, home, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "before-clear")
    call, chat = serve(), Conversation("claude", home, tmp_path)
    chat.fire("PreToolUse", tool_use_id="toolu_1")
    call("expmem_write", {"claudecode/toolUseId": "toolu_1"}, CLAUDE, content=CLAIM)
    call("expmem_write", {"claudecode/toolUseId": "toolu_2"}, CLAUDE, content="No hook announced this call.")

    (announced,), (unannounced,) = records("--workspace", tmp_path), records()
    assert conversations_of(announced) == [chat.id]
    assert conversations_of(unannounced) == ["before-clear"]
    assert CLAIM not in chat.prompt(QUESTION)  # it is still in that context


def test_records_from_two_codex_threads_link_to_their_own_conversations(serve):
    call = serve()
    for session in ("one", "two"):
        call("expmem_write", {"sessionId": session, "threadId": session}, CODEX, content=f"Written in {session}.")
    assert [conversations_of(record) for record in records()] == [["two"], ["one"]]


def test_the_users_words_of_this_very_turn_can_verify_a_record(serve, home):
    call, chat = serve(), Conversation("claude", home)
    chat.prompt("Yes, staging is on port 6543.")  # the log does not exist yet
    chat.say("Yes, staging is on port 6543.")
    saved = call("expmem_write", content=CLAIM)
    chat.fire("PreToolUse", tool_use_id="toolu_1")
    asked = {"id": saved["id"], "status": "verified", "method": "user-confirmation", "quote": "staging is on port 6543"}
    assert call("expmem_transition", {"claudecode/toolUseId": "toolu_1"}, CLAUDE, **asked).get("status") == "verified"


def test_a_subagent_may_not_reflect(serve, home):
    call = serve()
    Conversation("claude", home).fire("PreToolUse", tool_use_id="toolu_1", agent_id="helper")
    for client, meta in ((CLAUDE, {"claudecode/toolUseId": "toolu_1"}), (CODEX, {"sessionId": "a", "threadId": "b"})):
        assert "main agent" in call("expmem_reflect", meta, client, action="status")["error"]


def test_the_workspace_and_library_can_be_fixed_for_a_client_without_a_folder(serve, tmp_path):
    serve(workspace=str(tmp_path), library="notes")("expmem_write", content=CLAIM)
    assert len(records("--workspace", tmp_path, "--library", "notes")) == 1
    assert records("--all-workspaces") == records("--library", "notes") == []


def test_a_bad_call_or_store_is_one_line_and_the_server_goes_on(serve, home):
    call = serve()
    assert "content" in call("expmem_write")["error"]
    assert "no tool" in call("expmem_dream")["error"]
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text("ranking = ")
    assert "config.toml" in call("expmem_search")["error"]
    (home / "config.toml").write_text('library = "mended"')
    call("expmem_write", content=CLAIM)
    assert len(records("--library", "mended")) == 1


def test_a_store_of_dsh_expmem_is_refused_untouched(tmp_path):
    store = shutil.copytree(SAMPLES / "dsh-expmem-store", tmp_path / "old")
    before = sorted(store.rglob("*"))
    ran = run_cli("mcp", "--root-dir", store)
    assert ran.code != 0 and "expmem import dsh-expmem" in ran.err
    assert sorted(store.rglob("*")) == before


@pytest.fixture
def start_host(home):
    processes = []

    def start():
        before = set(home.glob("local/warm/*"))
        processes.append(
            subprocess.Popen(command("mcp", "--home", home), stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        )
        eventually(lambda: any(entry.stat().st_size for entry in set(home.glob("local/warm/*")) - before))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


def send(server, **message):
    server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
    server.stdin.flush()


@pytest.mark.slow
def test_after_100_hook_calls_and_closing_stdin_no_process_port_or_socket_remains(start_host, home):
    run_cli("add", CLAIM)
    server, chat = start_host(), Conversation("codex", home)
    (entry,) = home.glob("local/warm/*")
    address = Path(read_address(entry))

    output, modules = chat.run("UserPromptSubmit", prompt=QUESTION)
    assert CLAIM in context(output)
    assert modules.isdisjoint({"pydantic", "sqlite3"})  # so the warm process answered
    assert [chat.tool() for _ in range(100)] == [""] * 100
    assert psutil.Process(server.pid).net_connections("inet") == []
    assert psutil.Process(server.pid).children() == []

    # Not even a write that is waiting for the lock keeps it alive.
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "any", "version": "1"}}
    with open_memory(home, watch=False) as memory, call_of(memory).personal.archive.lock.held():
        send(server, id=1, method="initialize", params=hello)
        server.stdout.readline()
        send(server, method="notifications/initialized")
        send(server, id=2, method="tools/call", params={"name": "expmem_write", "arguments": {"content": "Late."}})
        send(server, id=3, method="tools/call", params={"name": "expmem_dream"})
        assert json.loads(server.stdout.readline())["id"] == 3
        server.communicate(timeout=limits.LOCK_SECONDS / 2)
    assert server.returncode == 0
    assert not entry.exists() and not address.exists()


@pytest.mark.skipif(sys.platform == "win32", reason="signals are POSIX")
@pytest.mark.slow
def test_hooks_work_alone_beside_a_suspended_process_which_clears_up_when_it_is_ended(start_host, home):
    run_cli("add", CLAIM)
    server = start_host()
    psutil.Process(server.pid).suspend()
    assert CLAIM in Conversation("claude", home).prompt(QUESTION)
    psutil.Process(server.pid).resume()
    server.terminate()
    assert server.wait(30) == 0
    assert list(home.glob("local/warm/*")) == []
