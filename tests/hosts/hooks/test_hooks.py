import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hook_driver import CLAIM, QUESTION, Conversation, command, context, eventually, respond
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import SAMPLES, call_of, files_holding, git, git_repo, open_memory, run_cli

from expmem.hosts.claude import compaction_settings as claude_settings
from expmem.hosts.claude import hook as claude_hook
from expmem.hosts.codex import token_count as codex_tokens
from expmem.hosts.error_log import last_failure
from expmem.hosts.hooks import answer as hook_answer
from expmem.hosts.hooks.request import HookRequest
from expmem.hosts.registry import PACKAGES

ERROR = "ld: error: undefined symbol: zlibVersion_compat referenced by packer.o"
REMEDY = "Link with -lzcompat before -lz."
HEAVY = {"pydantic", "typer", "numpy", "tantivy", "onnxruntime"}


@pytest.fixture(params=["claude", "codex"])
def chat(request, home):
    return Conversation(request.param, home)


@pytest.fixture
def memory(home):
    with open_memory(home, workspace=Path.cwd(), watch=False) as opened:
        yield opened


def recalled(memory, query):
    return [hit.text for hit in memory.search(query, tier="recall")]


def test_a_prompt_gets_its_memory_once_and_an_unrelated_one_gets_none(chat, memory):
    memory.add(CLAIM)
    assert '<expmem kind="session">' in context(chat.fire("SessionStart", source="startup"))
    assert chat.prompt("Write a short poem about autumn leaves.") == ""
    assert CLAIM in chat.prompt(QUESTION)
    assert chat.prompt(QUESTION) == ""


def test_another_workspace_is_told_nothing_of_this_one(chat, memory, tmp_path):
    memory.add(CLAIM)
    assert CLAIM not in chat.prompt(QUESTION, cwd=str(tmp_path))


def test_claude_stays_in_its_project_when_the_agent_changes_folder(home, memory, monkeypatch):
    memory.add(CLAIM)
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(Path.cwd()))
    Path("src").mkdir()
    assert CLAIM in Conversation("claude", home, Path.cwd() / "src").prompt(QUESTION)


def test_claude_is_offered_a_files_records_in_a_worktree_of_its_project(home, monkeypatch):
    project = git_repo(Path.cwd())
    git(project, "worktree", "add", ".claude/worktrees/fix")
    for folder in (project, project / ".claude/worktrees/fix"):
        (folder / "app.py").write_text("x = 1\n")
    run_cli("add", CLAIM, "--path", "app.py")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))
    chat = Conversation("claude", home)
    chat.fire("SessionStart")
    assert CLAIM in chat.tool("Read", cwd=str(folder), tool_input={"file_path": str(folder / "app.py")})


def test_codex_stays_in_its_project_when_a_command_runs_in_another_folder(home, memory, tmp_path):
    Path("src").mkdir()
    for folder in (Path("src"), tmp_path):
        (folder / "app.py").write_text("x = 1\n")
    memory.add(CLAIM, paths=["src/app.py"])
    memory.scoped(workspace=tmp_path).add(f"`{ERROR}` means that the shim is missing. {REMEDY}")
    chat = Conversation("codex", home)
    chat.fire("SessionStart")
    assert chat.tool(cwd=str(tmp_path), tool_response=ERROR) == ""
    assert CLAIM in chat.tool(cwd=str(Path.cwd() / "src"), tool_input={"command": "cat app.py"})


@pytest.mark.parametrize(
    "path", sorted(SAMPLES.glob("hosts/*/*/hook-payloads.jsonl")), ids=lambda path: str(path.parent)
)
def test_real_payloads_capture_the_dialogue_and_lifecycle_events_make_no_records(path, home, memory):
    for line in path.read_text().splitlines():
        payload = json.loads(line) | {"cwd": str(Path.cwd())}
        name = Path(payload["transcript_path"]).name
        payload["transcript_path"] = str(next(path.parent.rglob(name), path.with_name(name)))
        output = respond(str(home), path.parent.parent.name, payload)
        assert "never use tabs" in output.pop("systemMessage", "never use tabs")  # one sample states a rule
        if output:
            assert list(output) == ["hookSpecificOutput"]
            assert output["hookSpecificOutput"]["hookEventName"] == payload["hook_event_name"]
            assert payload["hook_event_name"].startswith(("SessionStart", "UserPrompt", "BeforeAgent", "PostToolUse"))
    assert last_failure(home) is None
    assert {record.content for record in memory.list(workspace="*")} <= {"never use tabs."}
    conversations = call_of(memory).personal.recall.conversations(call_of(memory).keys)
    assert any(conversation.ended and conversation.live_user_turns for conversation in conversations)


def test_codexs_own_memory_agent_is_told_nothing(home):
    for line in (SAMPLES / "hosts/codex/memory-agent-hook-payloads.jsonl").read_text().splitlines():
        assert respond(str(home), "codex", json.loads(line)) == {}
    assert not home.exists()


def test_pressure_advises_once_per_cycle_and_never_blocks(chat):
    chat.fire("SessionStart", source="startup")
    for _ in range(2):
        chat.say("Refactor the parser, please.")
        chat.fill(0.69)
        assert chat.tool() == ""
        chat.fill(0.71)
        assert chat.fire("Stop") == {}
        assert chat.tool(agent_id="helper") == ""
        assert '<expmem kind="pressure">' in chat.tool()
        assert chat.tool() == chat.prompt("Go on.") == ""
        assert chat.fire("PreCompact") == {}
        # The log still shows the old count.
        after = context(chat.fire("SessionStart", source="compact"))
        assert 'kind="pressure"' not in after and 'kind="recovery"' not in after
    assert 'kind="recovery"' in context(chat.fire("SessionStart", source="compact"))


def test_parallel_tool_calls_bring_one_notice(chat):
    chat.fire("SessionStart")
    chat.fill(0.8)
    with ThreadPoolExecutor(4) as pool:
        texts = list(pool.map(lambda _: chat.tool(), range(4)))
    assert "".join(texts).count('kind="pressure"') == 1


@pytest.mark.parametrize(("window", "notices"), [(200_000, 1), (1_000_000, 0), (None, 1)])
def test_a_prompt_to_claude_is_measured_against_the_window_of_the_last_turn(home, window, notices):
    chat = Conversation("claude", home)
    chat.fill(0.8)
    assert 'kind="pressure"' not in chat.prompt("The window is not known yet.")
    chat.fire("Stop", **({"context_window": {"context_window_size": window}} if window else {}))
    assert chat.prompt("Go on.").count('kind="pressure"') == notices


def test_the_compaction_point_follows_the_hosts_settings(scratch_homes, monkeypatch):
    assert claude_settings.compaction_point(1_000_000, ".") == 367_000
    Path(".claude").mkdir()
    Path(".claude/settings.json").write_text('{"autoCompactWindow": 300000}', "utf-8-sig")
    assert claude_settings.compaction_point(1_000_000, ".") == 267_000
    monkeypatch.setenv("CLAUDE_CODE_AUTO_COMPACT_WINDOW", "200000")
    assert claude_settings.compaction_point(1_000_000, ".") == 167_000
    monkeypatch.setenv("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", "50")
    assert claude_settings.compaction_point(1_000_000, ".") == 90_000

    assert codex_tokens.compaction_point(258_400, ".") == 244_800
    (scratch_homes / ".codex").mkdir()
    (scratch_homes / ".codex/config.toml").write_text("model_auto_compact_token_limit = 50_000\r\n", "utf-8-sig")
    assert codex_tokens.compaction_point(258_400, ".") == 50_000


def test_a_failure_in_claude_brings_its_record_and_an_interruption_does_not(home, memory):
    memory.add(f"`{ERROR}` means that the shim is missing. {REMEDY}")
    chat = Conversation("claude", home)
    failure = {"tool_name": "Bash", "error": f"Exit code 1\n{ERROR}"}
    assert chat.fire("PostToolUseFailure", is_interrupt=True, **failure) == {}
    assert REMEDY in context(chat.fire("PostToolUseFailure", **failure))


@pytest.mark.parametrize(("exit_code", "is_told"), [(1, True), (0, False), (None, True)])
def test_a_failure_in_codex_is_told_by_the_logged_exit_code_or_else_by_its_looks(home, memory, exit_code, is_told):
    memory.add(f"`{ERROR}` means that the shim is missing. {REMEDY}")
    chat = Conversation("codex", home)
    item = {"type": "CommandExecution", "id": "call_1", "exit_code": exit_code}
    chat.write({"type": "event_msg", "payload": {"type": "item_completed", "item": item}})
    assert (REMEDY in chat.tool(tool_use_id="call_1", tool_response=f"{ERROR}\n")) is is_told


@pytest.mark.parametrize(
    ("host", "tool", "arguments"),
    [
        ("claude", "Read", {"file_path": "my 文件.py"}),
        ("codex", "Bash", {"command": "sed -n 1,20p 'my 文件.py' | head"}),
        ("codex", "apply_patch", {"command": "*** Begin Patch\n*** Update File: my 文件.py\n@@\n*** End Patch"}),
    ],
)
def test_a_files_records_are_offered_once_when_it_is_read_or_edited(home, memory, host, tool, arguments):
    for name in ("my 文件.py", "other.py"):
        Path(name).write_text("x = 1\n")
    memory.add(CLAIM, paths=["my 文件.py"])
    chat = Conversation(host, home)
    chat.fire("SessionStart")
    assert chat.tool("Read", tool_input={"file_path": "other.py"}) == ""
    assert CLAIM in chat.tool(tool, tool_input=arguments)
    assert chat.tool(tool, tool_input=arguments) == ""


def test_a_tool_hook_with_nothing_to_say_loads_no_model_and_no_index(chat, memory):
    Path("plain.py").write_text("x = 1\n")
    chat.fire("SessionStart")
    chat.fill(0.3)
    output, modules = chat.run("PostToolUse", tool_name="Read", tool_input={"file_path": "plain.py"})
    assert output == {}
    assert "sqlite3" in modules
    assert modules.isdisjoint(HEAVY)


@pytest.mark.parametrize(("prompt", "needs_model"), [(QUESTION, True), ("ok, thanks", False), ("好的，继续", False)])
def test_a_lone_prompt_hook_loads_the_model_only_to_search(real_model, home, memory, prompt, needs_model):
    memory.add(CLAIM)
    output, modules = Conversation("claude", home).run("UserPromptSubmit", prompt=prompt)
    assert (CLAIM in context(output), "onnxruntime" in modules) == (needs_model, needs_model)


def test_a_loaded_model_embeds_a_prompt_once_and_while_the_log_is_read(real_model, memory, monkeypatch):
    memory.add(CLAIM)
    call, embedded = call_of(memory), []
    memory.search(CLAIM)
    encode = call.store.embedder.encoder.encode
    monkeypatch.setattr(call.store.embedder.encoder, "encode", lambda texts: embedded.extend(texts) or encode(texts))
    monkeypatch.setattr(hook_answer, "capture", lambda *_: eventually(lambda: embedded))
    request = HookRequest("claude", "prompt", "own", log="log.jsonl", prompt=QUESTION)
    assert CLAIM in hook_answer.answer(call.at(session_id="own"), request).text
    assert embedded == [QUESTION]


def test_a_reply_logged_after_the_last_hook_is_captured_at_the_next_start(chat, home, memory):
    chat.say("First words.")
    chat.fire("SessionEnd")
    chat.say("The codename is Marmalade Falcon.")
    Conversation(chat.host, home).fire("SessionStart")
    assert "The codename is Marmalade Falcon." in recalled(memory, "codename")


def test_a_private_conversation_is_told_nothing_and_never_captured(chat, home, memory, monkeypatch):
    memory.add(CLAIM, pinned=True)
    chat.say("My gerbil is called Ptolemy.")
    monkeypatch.setenv("EXPMEM_OFF", "1")
    assert chat.fire("SessionStart") == {}
    monkeypatch.delenv("EXPMEM_OFF")  # as when it is resumed
    assert chat.prompt(QUESTION) == ""
    chat.fire("Stop")
    assert recalled(memory, "gerbil") == files_holding(home, "Ptolemy") == []


def test_without_a_warm_process_changed_memory_files_are_imported_after_the_first_reply(home, memory, scratch_homes):
    folder = scratch_homes / ".claude/projects/-somewhere/memory"
    folder.mkdir(parents=True)
    (folder / "staging.md").write_text(CLAIM)
    chat = Conversation("claude", home)
    chat.fire("SessionStart")
    assert memory.list(workspace="*") == []
    chat.fire("Stop")
    assert [record.content for record in memory.list(workspace="*")] == [CLAIM]


def test_a_conversation_leaves_git_status_clean(chat):
    git_repo(Path.cwd())
    chat.say(QUESTION)
    chat.fill(0.9)
    for event in ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd"):
        chat.fire(event, prompt=QUESTION, tool_use_id="../../escape")
    assert git(".", "status", "--porcelain", "--ignored") == ""


@pytest.mark.parametrize("code_page", ["cp1252", "gbk"])
def test_chinese_and_emoji_round_trip_through_a_hook_under_any_code_page(home, memory, code_page):
    memory.add("部署前必须先清空缓存目录 🚀")
    environment = {"PYTHONIOENCODING": code_page, "PYTHONUTF8": "0"}
    output, _ = Conversation("claude", home).run(
        "UserPromptSubmit", environment, prompt="部署前必须先清空缓存目录吗 🚀"
    )
    assert "部署前必须先清空缓存目录 🚀" in context(output)


def test_a_payload_may_open_with_a_byte_order_mark(chat, home, memory):
    memory.add(CLAIM)
    sent = json.dumps(chat.payload("UserPromptSubmit", prompt=QUESTION)).encode("utf-8-sig")
    done = subprocess.run(command("hook", chat.host, f"--home={home}"), input=sent, capture_output=True)
    assert CLAIM in context(json.loads(done.stdout))


def test_the_largest_default_injection_stays_under_claudes_limit(home, memory):
    for number in range(12):
        memory.add(f"Rule {number}: " + f"pinned{number} " * 900, kind="habit", pinned=True, importance=9)
        memory.add(f"{CLAIM} " + f"detail{number} " * 900)
    chat = Conversation("claude", home)
    chat.fill(0.9)
    text = chat.prompt(CLAIM, context_window={"context_window_size": 200_000})
    assert all(f'kind="{kind}"' in text for kind in ("session", "memories", "pressure"))
    assert len(text) <= 6_500


@pytest.mark.parametrize("sent", [b"", b"\xff\xfe{", b"[1]", b"[" * 100_000], ids=["empty", "bytes", "list", "deep"])
def test_a_hook_exits_0_on_an_unreadable_payload_and_logs_it(home, sent):
    done = subprocess.run(command("hook", "codex", f"--home={home}"), input=sent, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert "payload cannot be read" in last_failure(home)["error"]


ODD = st.sampled_from(["", "\0", "\ud83d", "../x", "x" * 5000, "Bash", "compact", 7, -1, None, True, [], {}])
FIELDS = ["prompt", "error", "source", "agent_id", "tool_name", "tool_input", "tool_response", "tool_use_id"]
INNER = st.dictionaries(st.sampled_from(["command", "file_path", "content", "isError", "context_window_size"]), ODD)


@settings(max_examples=25, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck), database=None)
@given(
    st.sampled_from(claude_hook.EVENTS),
    st.dictionaries(st.sampled_from([*FIELDS, "context_window", "transcript_path"]), ODD | INNER, min_size=5),
)
def test_odd_fields_in_a_payload_are_no_failure(chat, home, event, fields):
    assert chat.fire(event, **fields).keys() <= {"hookSpecificOutput"}
    assert not (home / f"local/hosts/{chat.host}.failures").exists(), last_failure(home)


def test_a_wrong_command_line_never_exits_with_the_code_that_blocks_a_prompt():
    done = subprocess.run(command("hook", "cursor"), stdin=subprocess.DEVNULL, capture_output=True)
    assert done.returncode == 1
    assert b"claude|codex|dsh" in done.stderr


def test_repeated_failure_is_told_once_and_shown_by_doctor(chat, home, monkeypatch):
    monkeypatch.setenv("PATH", str(home))  # no host of this machine is found
    home.mkdir()
    for _ in range(2):
        (home / "config.toml").write_text("model = ")
        notices = [chat.fire("UserPromptSubmit", prompt=QUESTION).get("systemMessage") for _ in range(5)]
        assert [bool(notice) for notice in notices] == [False, False, True, False, False]
        assert "config.toml" in notices[2]
        (home / "config.toml").unlink()
        assert "systemMessage" not in chat.fire("UserPromptSubmit", prompt=QUESTION)
    assert "config.toml" in run_cli("doctor", "--json").json["lastHookError"]["error"]


def test_a_file_in_the_stores_place_is_told_at_the_start_and_breaks_no_turn(chat, home):
    home.write_text("not a folder")
    assert "is a file" in chat.fire("SessionStart")["systemMessage"]
    assert chat.fire("UserPromptSubmit", prompt=QUESTION) == chat.fire("PostToolUse") == {}


def test_a_hook_goes_on_after_every_cache_and_local_file_was_garbled(chat, home):
    run_cli("add", CLAIM)
    chat.say("Hello there.")
    chat.prompt("Hello there.")
    for path in (*home.glob("cache/**/*"), *home.glob("local/**/*")):
        if path.is_file():
            path.write_bytes(b"\xff\x00 not what was here" * 300)
    assert CLAIM in chat.prompt(QUESTION)


def test_a_locked_store_costs_a_prompt_none_of_its_memories(chat, home, memory, monkeypatch):
    monkeypatch.setattr(hook_answer, "_LOCK_SECONDS", 0.01)
    memory.add(CLAIM)
    chat.say("The codename is Marmalade Falcon.")
    library = call_of(memory).personal
    with library.archive.lock.held(), library.recall.storage.lock.held(), ThreadPoolExecutor() as pool:
        assert CLAIM in pool.submit(chat.prompt, QUESTION).result()
    assert "has held" in last_failure(home)["error"]
    chat.fire("Stop")
    assert "The codename is Marmalade Falcon." in recalled(memory, "codename")


def test_a_hook_that_gets_no_answer_gives_up_with_exit_code_0(home):
    program = "from expmem.hosts.hooks import runner; runner._GIVE_UP_SECONDS = 0.1\n"
    program += "from expmem.hosts.hook_command import main; main(['claude'])"
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE) as process:
        assert process.wait(30) == 0
    assert "no answer" in last_failure(home)["error"]


def test_a_key_in_a_failure_is_not_logged(chat, home, monkeypatch):
    key = "ghp_" + "a1B2" * 9
    monkeypatch.setattr(hook_answer, "answer_alone", lambda *_: int(key))
    chat.prompt(QUESTION)
    assert "ValueError" in last_failure(home)["error"]
    assert files_holding(home, key) == []


@pytest.mark.skipif(sys.platform == "win32", reason="permissions are POSIX")
@pytest.mark.parametrize("event", ["SessionStart", "PreToolUse", "PostToolUse"])
def test_a_store_that_a_hook_creates_is_private(home, event):
    Conversation("claude", home).fire(event)
    assert os.stat(home).st_mode & 0o077 == 0


def test_a_hook_loads_no_other_host_and_no_logging(chat):
    chat.fire("SessionStart")
    _, modules = chat.run("PostToolUse", tool_name="Read")
    assert {name for name in PACKAGES if any(f"hosts.{name}" in module for module in modules)} == {chat.host}
    assert "logging" not in modules
