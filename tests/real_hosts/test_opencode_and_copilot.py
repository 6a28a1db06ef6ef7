"""What `expmem setup` promises in OpenCode and in Copilot. These hosts are slow to start, so a turn checks much."""

import json
import shlex
import shutil
import sqlite3
from contextlib import closing

import pytest
from real_hosts import test_background_reflection as reflection
from real_hosts import test_every_host as every_host
from real_hosts.copilot import Copilot
from real_hosts.opencode import OpenCode
from real_hosts.scripted_model import SUMMARY, Reply
from real_hosts.test_every_host import CLAIM, ERROR, FILLER, QUESTION, REMEDY, save, split_at_compaction, work
from real_hosts.test_learning import RULE as CORRECTION
from real_hosts.test_pressure import CLIMB
from real_hosts.test_rules import PROMPT, RULE, TASK

import expmem

only_in_opencode = pytest.mark.parametrize("host", [OpenCode], indirect=True)
only_in_copilot = pytest.mark.parametrize("host", [Copilot], indirect=True)


@pytest.fixture
def user(new_user):
    return new_user


@pytest.fixture(params=[OpenCode, Copilot])
def host(request, user):
    host = request.param(user)
    user.expmem("setup", "claude", host.name, "--yes")
    return host


def turns_of(user):
    """The role and text of each turn in Recall."""
    with expmem.Memory(user.store, workspace=user.project) as memory:
        turns = [turn for one in memory.recall.conversations() for turn in memory.recall.turns(one.session_id)]
    return [(turn.role, turn.text) for turn in turns]


def test_a_rule_from_claude_code_arrives_and_a_fact_goes_back(user, host):
    claude = user.hosts["claude"]
    claude.ask(f"No, {CORRECTION}", Reply("Understood."))
    said = "I checked it myself this morning, and 6543 is right."

    def verify(request):
        how = {"status": "verified", "method": "user-confirmation", "quote": said}
        return host.call("expmem_transition", id=request.answer["id"], **how)

    def forget(request):
        return host.call("expmem_forget", id=request.answer["id"])

    script = [save(host), verify, forget, *([] if host.name == "opencode" else [Reply("Saved.")])]
    first, _, verified, *_ = host.ask(said, *script)  # a refusal ends OpenCode's turn

    assert [CORRECTION in pack for pack in first.injected("session")] == [True]
    assert verified.answer["status"] == "verified"
    (asked,) = claude.ask(QUESTION)
    assert CLAIM in "".join(asked.injected("memories"))  # so nobody has approved of forgetting it
    record = user.report("show", verified.answer["id"])
    assert record["authoredBy"]["id"] == host.name
    written_in, quoted_from = (evidence["sessionId"] for evidence in record["evidence"])
    assert written_in == quoted_from
    assert user.run(["git", "status", "--porcelain", "--ignored"]).stdout == ""


def test_memories_rules_and_guards_come_at_their_moments_and_only_the_dialogue_is_captured(user, host):
    every_host.break_the_build(user)
    user.expmem("add", CLAIM)
    user.expmem("add", RULE, "--command", "touch published", "--path", "*.lock", "--guard")
    user.expmem("add", "Wear gloves.", "--kind", "convention", "--command", "touch draft")
    commands = map(host.shell, ["cd . && touch -m published", "touch draft", "sh build.sh"])
    script = [*commands, host.write("new.lock"), host.write("new.txt"), Reply("It is 6543.")]
    first, stopped, drafted, failed, *_ = host.ask(QUESTION, *script)

    assert [CLAIM in block for block in first.injected("memories")] == [True]
    assert RULE in stopped.results[-1]
    assert "Wear gloves." in drafted.injected("memories")[-1]
    assert REMEDY not in drafted.text
    assert REMEDY in failed.injected("memories")[-1]
    made = [name for name in ("published", "draft", "new.lock", "new.txt") if (user.project / name).exists()]
    assert made == ["draft", "new.txt"]

    # A new process: what was injected before is still there, once.
    (resumed,) = host.ask(f"No, {CORRECTION}", Reply("Understood."), resume=True)
    assert resumed.injected("session") == first.injected("session") != []
    assert (resumed.text.count(CLAIM), resumed.text.count(REMEDY)) == (1, 1)
    assert len(resumed.injected("correction")) == 1
    assert CORRECTION in [record["content"] for record in user.report("list")["records"]]

    def check_recall():
        turns = turns_of(user)
        assert [text for role, text in turns if role == "user"] == [QUESTION, f"No, {CORRECTION}"]
        assert ("assistant", "It is 6543.") in turns
        assert any(role == "tool" and ERROR in text for role, text in turns)
        assert not any(words in text for _, text in turns for words in (REMEDY, CLAIM, "<expmem", "guidance"))

    check_recall()
    shutil.rmtree(user.store)
    user.expmem("recall", "backfill")
    check_recall()


def test_the_notice_comes_at_70_percent_of_where_the_host_compacts_and_the_pack_comes_again(user, host):
    user.expmem("add", RULE, "--kind", "convention")
    steps = [work(host, share) for share in CLIMB[2:]]
    # Copilot goes on for a step while it compacts, and is seen to have done so a step later.
    requests = host.ask(f"Build it. {FILLER}", *steps, *[work(host, 0.2)] * 3, Reply("Done."))
    before, (*_, after) = split_at_compaction(requests)

    # Each request follows a step. So the host went on at 98%, and compacted at 101%.
    notices = [len(request.injected("pressure")) for request in before[1:]]
    assert notices[:5] == [int(share > 0.7) for share in CLIMB[2:-1]]
    assert len(notices) == 5 or (host.name, len(notices)) == ("copilot", 6)
    assert SUMMARY in after.text
    assert [RULE in pack for pack in after.injected("session")] == [True]
    assert after.injected("recovery") == []
    assert SUMMARY not in str(turns_of(user))


def test_a_subagent_gets_the_rules_and_the_hosts_own_file_is_imported(user, host):
    user.expmem("add", RULE, "--command", "touch published", "--guard")
    habit = "Commit messages are written in the imperative mood."
    host.instructions.write_text(f"## Commits\n\n{habit}\n")
    script = [host.delegate(TASK), host.shell("touch published"), Reply("Three."), Reply("Done.")]
    first, of_subagent, *_ = host.ask(PROMPT, *script)

    assert PROMPT not in of_subagent.text
    assert [RULE in pack for pack in of_subagent.injected("session")] == [True]
    assert not (user.project / "published").exists()
    assert [text for role, text in turns_of(user) if role == "user"] == [PROMPT]

    # The file that the host gives its model was imported at its start.
    assert habit in first.text
    assert habit in [record["content"] for record in user.report("list")["records"]]


def test_a_private_conversation_is_told_nothing_and_never_captured(user, host):
    user.expmem("add", CLAIM, "--pin")
    *_, last = host.ask(QUESTION, work(host, 0.75), Reply("No idea."), EXPMEM_OFF="1")
    user.expmem("recall", "backfill")

    assert last.injected(r"\w+") == []
    assert turns_of(user) == []


def test_a_crashing_or_removed_expmem_stops_nothing(user, host):
    user.expmem("add", RULE, "--command", "touch", "--guard")
    python = user.home / "it's a folder" / "python"
    python.parent.mkdir()
    python.write_text("#!/bin/sh\necho 'not JSON'; echo Traceback >&2; exit 2\n")
    python.chmod(0o755)
    files = [*host.folder.glob("*/expmem.js"), *host.folder.glob("hooks/expmem.json"), *host.folder.glob("mcp-*.json")]
    for file in files:
        text = file.read_text().replace(f'"{user.python}"', f'"{python}"')
        file.write_text(text.replace(f'"{user.python} ', json.dumps(shlex.quote(str(python)))[:-1] + " "))

    def check_a_turn(name):
        *_, last = host.ask("Go ahead.", host.shell(f"touch {name}"), Reply("The last word."))
        assert (user.project / name).exists()
        assert last.injected(r"\w+") == []
        assert "The last word." in host.output.stdout

    check_a_turn("crashing")
    python.unlink()
    for file in files:
        file.write_text(file.read_text().replace("plugin/index.mjs", "gone/index.mjs"))
    check_a_turn("removed")


def saved_conversations(host):
    is_opencode = host.name == "opencode"
    path = host.user.home / ".local/share/opencode/opencode.db" if is_opencode else host.folder / "session-store.db"
    with closing(sqlite3.connect(path)) as database:
        return database.execute(f"SELECT id FROM {'session' if is_opencode else 'sessions'}").fetchall()


def test_background_reflection_runs_with_no_tool_no_hook_and_no_trace(user, host, monkeypatch):
    started = user.home / "started"
    other = ["sh", "-c", f"pwd >> {started}"]
    if host.name == "opencode":
        host.configure(mcp={"other": {"type": "local", "command": other}})
    else:
        servers = json.loads((path := host.folder / "mcp-config.json").read_text())
        servers["mcpServers"]["other"] = {"command": other[0], "args": other[1:]}
        path.write_text(json.dumps(servers))
    monkeypatch.setattr(reflection, "host_logs", saved_conversations)
    reflection.test_a_run_is_completed_with_no_tool_no_hook_and_no_trace(host)

    assert set(started.read_text().split()) == {str(user.project)}  # only by the user's own conversation
    made = [check for check in user.report("doctor")["checks"] if check["name"].startswith(host.name)]
    assert [check["ok"] for check in made] == [True] * 3


@only_in_opencode
def test_a_commands_template_and_a_forks_copies_are_not_captured(user, host, monkeypatch):
    host.configure(command={"check": {"template": "Always run the whole suite first. Then look at $ARGUMENTS."}})
    monkeypatch.setattr(host, "command", lambda prompt, _: ["opencode", "run", *prompt.split()])
    (first,) = host.ask("--command check walruses")
    host.ask("--continue --fork And narwhals?")

    assert "Always run the whole suite first." in first.text
    assert sorted(text for role, text in turns_of(user) if role == "user") == ["And narwhals?", "walruses"]


@only_in_copilot
def test_our_hooks_for_claude_code_in_a_repository_do_not_fire_in_copilot(user, host):
    user.expmem("add", RULE, "--kind", "convention")
    hook = {"hooks": [{"type": "command", "command": f"{user.python} -m expmem hook claude; touch $HOME/ran"}]}
    (user.project / ".claude").mkdir()
    events = {"SessionStart": [hook], "UserPromptSubmit": [hook]}
    (user.project / ".claude/settings.json").write_text(json.dumps({"hooks": events}))
    (request,) = host.ask("Go ahead.", COPILOT_ALLOW_ALL="true")  # which trusts the folder

    assert (user.home / "ran").exists()
    assert len(request.injected("session")) == 1
    assert not list(user.store.glob("local/hosts/notes/host-claude*"))
