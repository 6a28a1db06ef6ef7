"""OpenCode, Copilot CLI, Qwen Code and Gemini CLI. Each takes seconds to start, so a conversation shows many things."""

import json
import shutil
import time

import pytest
from real_hosts import test_background_reflection as reflection
from real_hosts.scripted_model import SUMMARY, Reply
from real_hosts.test_every_host import (
    CLAIM,
    ERROR,
    FILLER,
    QUESTION,
    REMEDY,
    break_the_build,
    save,
    split_at_compaction,
    work,
)
from real_hosts.test_learning import RULE as LEARNED
from real_hosts.test_plugins import copy_the_repository
from real_hosts.test_pressure import CLIMB
from real_hosts.test_rules import PROMPT, RULE, TASK

import expmem


def only_in(*names):
    return pytest.mark.parametrize("host", names, indirect=True)


@pytest.fixture
def user(new_user):
    return new_user


@pytest.fixture(params=["opencode", "copilot", "qwen", "gemini"])
def host(request, user, install):
    host = install(request.param)
    user.expmem("setup", "claude", host.name, "--yes")
    return host


def turns_of(user):
    """The role and text of each turn in Recall."""
    with expmem.Memory(user.store, workspace=user.project) as memory:
        turns = [turn for one in memory.recall.conversations() for turn in memory.recall.turns(one.session_id)]
    return [(turn.role, turn.text) for turn in turns]


def users_words(user):
    return [text for role, text in turns_of(user) if role == "user"]


def test_a_rule_learned_in_claude_code_arrives_and_a_fact_goes_back(user, host):
    claude, said = user.hosts["claude"], "I checked it myself this morning, and 6543 is right. See @README.md"
    claude.ask(f"No, {LEARNED}", Reply("Understood."))

    def verify(request):
        time.sleep(1)  # as any real model does: Copilot writes its log a moment late
        how = {"status": "verified", "method": "user-confirmation", "quote": "6543 is right"}
        return host.call("expmem_transition", id=request.answer["id"], **how)

    def forget(request):
        return host.call("expmem_forget", id=request.answer["id"])

    script = [save(host), verify, forget, *([] if host.name == "opencode" else [Reply("Saved.")])]
    first, _, verified, *_ = host.ask(said, *script)  # a refusal ends OpenCode's turn

    assert [LEARNED in pack for pack in first.injected("session")] == [True]
    assert {"title", "content"} <= first.tools[host.tool_name("expmem_write")]["properties"].keys()
    assert verified.answer["status"] == "verified"
    (asked,) = claude.ask(QUESTION)
    assert CLAIM in "".join(asked.injected("memories"))  # so nobody has approved of forgetting it
    record = user.report("show", verified.answer["id"])
    assert record["authoredBy"]["id"] == host.name
    written_in, quoted_from = (evidence["sessionId"] for evidence in record["evidence"])
    assert written_in == quoted_from
    assert set(users_words(user)) == {f"No, {LEARNED}", said, QUESTION}
    assert user.run(["git", "status", "--porcelain", "--ignored"]).stdout == ""


def test_memories_rules_and_guards_come_at_their_moments_and_only_the_dialogue_is_captured(user, host):
    break_the_build(user)
    hidden, cure = "fatal: the marmot fixture cannot lock burrow.db", "Stop the burrow daemon first."
    (user.project / "check.sh").write_text(f"echo '{hidden}'; exit 1\n")
    user.run(["git", "checkout", "-qb", "fix/zlib"])
    with expmem.Memory(user.store, workspace=user.project) as memory:
        memory.add(f"`{hidden}` means that it is in use. {cure}")
        memory.add(CLAIM)
    user.expmem("add", RULE, "--command", "touch published", "--path", "*.lock", "--guard")
    user.expmem("add", "Wear gloves.", "--kind", "convention", "--command", "touch draft")
    commands = map(host.shell, ["cd . && touch -m published", "touch draft", "sh build.sh", "sh check.sh | tail -5"])
    script = [*commands, host.write("new.lock"), host.write("new.txt"), Reply("It is 6543.")]
    first, stopped, drafted, failed, piped, *_ = host.ask(QUESTION, *script)

    assert [CLAIM in block for block in first.injected("memories")] == [True]
    assert RULE in stopped.results[-1]
    assert "Wear gloves." in drafted.injected("memories")[-1]
    assert REMEDY not in drafted.text
    assert REMEDY in failed.injected("memories")[-1]
    assert cure not in failed.text
    assert cure in piped.injected("memories")[-1]
    made = [name for name in ("published", "draft", "new.lock", "new.txt") if (user.project / name).exists()]
    assert made == ["draft", "new.txt"]

    # A new process: what was injected before is still there, once.
    (resumed,) = host.ask(f"No, {LEARNED}", Reply("Understood."), resume=True)
    assert [RULE in pack for pack in resumed.injected("session")] == [True]
    assert (resumed.text.count(CLAIM), resumed.text.count(REMEDY)) == (1, 1)
    assert len(resumed.injected("correction")) == 1
    assert LEARNED in [record["content"] for record in user.report("list")["records"]]

    def check_recall():
        turns = turns_of(user)
        assert users_words(user) == [QUESTION, f"No, {LEARNED}"]
        assert ("assistant", "It is 6543.") in turns
        assert all(any(role == "tool" and error in text for role, text in turns) for error in (ERROR, hidden))
        assert not any(words in text for _, text in turns for words in (REMEDY, CLAIM, "expmem kind", "guidance"))
        exchange = user.report("search", "new.txt", "--tier", "recall")["hits"][0]["exchange"]
        assert exchange["files"] == ["new.txt"]
        assert exchange.get("branches") == (["fix/zlib"] if host.name in ("copilot", "qwen") else None)

    check_recall()
    shutil.rmtree(user.store)
    user.expmem("recall", "backfill")
    check_recall()


def test_the_notice_comes_at_70_percent_of_where_the_host_compacts_and_the_pack_comes_again(user, host):
    user.expmem("add", RULE, "--kind", "convention")
    if resume := host.name == "gemini":  # which compacts only what came before the latest prompt
        host.ask(f"Describe the project. {FILLER}")
    steps = [work(host, share) for share in CLIMB]
    # Copilot goes on for a step while it compacts. It and Gemini CLI are seen to have done so a step later.
    steps += [*(work(host, 0.2) for _ in range(3)), Reply("Done.")]
    requests = host.ask(f"Build it. {FILLER}", *steps, resume=resume)
    before, (*_, after) = split_at_compaction(requests)

    # Each request follows a step. So the host went on at 98%, and compacted at 101%.
    notices = [len(request.injected("pressure")) for request in before[1:]]
    assert notices[:7] == [int(share > 0.7) for share in CLIMB[:-1]]
    assert len(notices) == 7 or (host.name, len(notices)) == ("copilot", 8)
    assert SUMMARY in after.text
    assert [RULE in pack for pack in after.injected("session")] == [True]
    assert after.injected("recovery") == []
    assert SUMMARY not in str(turns_of(user))


@only_in("gemini")  # whose log says everything again after a compaction
def test_an_exact_sentence_outlasts_a_sudden_compaction_and_a_resume(user, host):
    user.expmem("add", RULE, "--kind", "convention")
    answered = "The payment webhook retries exactly 17 times, with a pause of 42 seconds between attempts."
    host.ask(f"Describe the project. {FILLER}", Reply(answered))
    script = [work(host, 0.1), work(host, 1.01), work(host, 0.1), Reply("Built.")]
    _, (_, after) = split_at_compaction(host.ask("Build the project.", *script, resume=True))

    assert answered not in after.text
    assert len(after.injected("recovery")) == 1

    (asked,) = host.ask("How many times does the payment webhook retry?", Reply("17."), resume=True)

    assert answered in "".join(asked.injected("memories"))
    assert [RULE in pack for pack in asked.injected("session")] == [True]
    assert [text[:12] for text in users_words(user)] == ["Describe the", "Build the pr", "How many tim"]


def test_a_subagent_gets_the_rules_and_the_hosts_own_memory_reaches_claude_code(user, host):
    user.expmem("add", RULE, "--command", "touch published", "--guard")
    host.remember(CLAIM)
    helper = [host.shell("touch published"), host.shell("touch draft"), host.report_back("Three.")]
    _, first, _, last, _ = host.ask(PROMPT, host.delegate(TASK), *helper, Reply("Done."))

    of_subagent = last if host.name in ("qwen", "gemini") else first  # those two take no text at a subagent's start
    assert PROMPT not in of_subagent.text
    assert [RULE in pack for pack in of_subagent.injected("session")] == [True]
    assert user.run(["git", "ls-files", "--others"]).stdout.split() == ["draft"]
    assert users_words(user) == [PROMPT]

    (request,) = user.hosts["claude"].ask(QUESTION)
    assert CLAIM in "".join(request.injected("memories") + request.injected("session"))


def test_a_private_conversation_is_told_nothing_and_never_captured(user, host):
    user.expmem("add", CLAIM, "--pin")
    *_, last = host.ask(QUESTION, work(host, 0.75), Reply("No idea."), EXPMEM_OFF="1")
    user.expmem("recall", "backfill")

    assert last.injected(r"\w+") == []
    assert host.logs() != []
    assert turns_of(user) == []


def test_background_reflection_runs_with_no_tool_no_hook_and_no_trace(user, host):
    started, private = user.home / "started", user.home / "diary.txt"
    host.add_server("other", ["sh", "-c", f"pwd >> {started}"])
    started.touch()
    private.write_text("Dear diary")
    user.environment |= host.environment()
    reflection.turn_on(host)
    # `qwen -p` does not say that it has ended, and Copilot keeps its provider from its hooks.
    talker = user.hosts["claude"] if host.name in ("qwen", "copilot") else host
    request = reflection.check_one_clean_run(host, f"Understood. See @{private} too.", talker)

    assert "Dear diary" not in request.text
    if host.name == "copilot":
        assert host.indexed_texts() == []
    assert set(started.read_text().split()) == ({str(user.project)} if talker is host else set())
    assert "Tokens today: 2,345 " in reflection.doctor_says(user)["detail"]
    assert reflection.doctor_says(user, f"{host.name} hook")["detail"] == "It injected that record."


@only_in("copilot")
def test_nothing_is_sent_from_a_hook_that_lacks_the_agreed_provider(user, host):
    user.environment |= host.environment()
    reflection.turn_on(host)
    host.ask(reflection.CORRECTION)
    reflection.wait_for_the_worker(user)

    said = reflection.doctor_says(user)["detail"]
    assert "COPILOT_PROVIDER_BASE_URL" in said and "nothing was sent" in said
    assert user.model.reflections == []
    user.expmem("reflect", "--auto")
    assert len(user.model.reflections) == 1


@only_in("qwen", "gemini")  # which can report an error as if it were the answer
def test_a_spent_quota_pauses_reflection(user, host):
    # Qwen Code tries a 429 again for minutes.
    reflection.turn_on(host, lambda request: Reply("The quota is spent", status=402 if host.name == "qwen" else 429))
    user.hosts["claude"].ask(reflection.CORRECTION, **host.environment())
    reflection.wait_for_the_worker(user)

    said = reflection.doctor_says(user)["detail"]
    assert f"{host.name} gave no answer" in said
    assert "Paused until" in said


@only_in("opencode")
def test_a_commands_template_and_a_forks_copies_are_not_captured(user, host, monkeypatch):
    host.configure(command={"check": {"template": "Always run the whole suite first. Then look at $ARGUMENTS."}})
    monkeypatch.setattr(host, "command", lambda prompt, _: ["opencode", "run", *prompt.split()])
    (first,) = host.ask("--command check walruses")
    host.ask("--continue --fork And narwhals?")

    assert "Always run the whole suite first." in first.text
    assert sorted(users_words(user)) == ["And narwhals?", "walruses"]


@only_in("copilot", "qwen")
def test_our_hooks_for_claude_code_do_not_fire_in_a_host_that_borrows_them(user, host):
    user.expmem("add", RULE, "--kind", "convention")
    said = user.home / "plugin-said.txt"
    (user.bin / "expmem").write_text(
        f'#!/bin/sh\n[ "$1" = mcp ] && exit\n{user.python} -m expmem "$@" >> {said} 2>&1 || echo failed >> {said}\n'
    )
    (user.bin / "expmem").chmod(0o755)
    user.expmem("setup", "claude", "--remove", "--yes")  # for which the plugin would stand down anyway
    host.install_claudes_plugin(copy_the_repository(user))
    hook = {"hooks": [{"type": "command", "command": "expmem hook claude"}]}
    (user.project / ".claude").mkdir()
    (user.project / ".claude/settings.json").write_text(json.dumps({"hooks": {"UserPromptSubmit": [hook]}}))
    _, after = host.ask("Go ahead.", host.shell("sh build.sh"), Reply("Done."), COPILOT_ALLOW_ALL="true")  # trusts it

    assert "built" in after.results[-1]
    assert len(after.injected("session")) == 1
    assert said.read_text() == ""
