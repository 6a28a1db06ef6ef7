"""Qwen Code and Gemini CLI. Each takes seconds to start, so one conversation shows several things."""

import pytest
from real_hosts import test_background_reflection as reflection
from real_hosts.gemini import Gemini
from real_hosts.qwen import Qwen
from real_hosts.scripted_model import SUMMARY, Reply
from real_hosts.test_broken_expmem import BREAKAGES, check_the_turn_goes_on
from real_hosts.test_every_host import (
    CLAIM,
    FILLER,
    QUESTION,
    REMEDY,
    UNRELATED,
    break_the_build,
    save,
    split_at_compaction,
    work,
)
from real_hosts.test_learning import RULE as LEARNED
from real_hosts.test_pressure import check_the_climb
from real_hosts.test_rules import RULE


@pytest.fixture(params=[Qwen, Gemini], ids=lambda driver: driver.name)
def host(request, new_user):
    host = request.param(new_user)
    new_user.expmem("setup", host.name, "claude", "--yes")
    return host


@pytest.fixture
def user(host):
    return host.user


def turns(user):
    """The role and text of all that was captured."""
    conversations = user.report("recall", "list", "--all-workspaces")["conversations"]
    shown = (user.report("recall", "show", conversation["sessionId"]) for conversation in conversations)
    return [(turn["role"], turn["text"]) for conversation in shown for turn in conversation["turns"]]


def test_a_rule_learned_in_claude_code_arrives_and_a_fact_goes_back(user, host):
    claude, said = user.hosts["claude"], "I checked it myself this morning, and 6543 is right. See @README.md"
    claude.ask(f"No, {LEARNED}", Reply("Understood."))

    def confirm(request):
        verdict = {"status": "verified", "method": "user-confirmation", "quote": "6543 is right"}
        return host.call("expmem_transition", id=request.answer["id"], **verdict)

    def forget(request):
        return host.call("expmem_forget", id=request.answer["id"])

    first, _, confirmed, _ = host.ask(said, save(host), confirm, forget, Reply("Saved."))

    assert [LEARNED in pack for pack in first.injected("session")] == [True]
    assert {"title", "content"} <= first.tools[host.tool_name("expmem_write")]["properties"].keys()
    assert confirmed.answer["status"] == "verified"
    record = user.report("show", confirmed.answer["id"])  # forgetting it was not approved
    assert record["authoredBy"]["id"] == host.name
    assert any(item["kind"] == "session-event" for item in record["evidence"])
    (request,) = claude.ask(QUESTION)
    assert CLAIM in "".join(request.injected("memories") + request.injected("session"))
    assert {text for role, text in turns(user) if role == "user"} == {f"No, {LEARNED}", said, QUESTION}
    assert user.run(["git", "status", "--porcelain", "--ignored"]).stdout == ""


def test_memories_come_at_a_prompt_a_failure_and_an_act_and_are_not_captured(user, host):
    user.expmem("add", CLAIM)
    break_the_build(user)
    user.expmem("add", RULE, "--kind", "convention", "--command", "git status")
    asked, failed, acted = host.ask(QUESTION, host.shell("sh build.sh"), host.shell("git status"), Reply("I see."))

    assert [CLAIM in block for block in asked.injected("memories")] == [True]
    assert REMEDY not in asked.text
    assert REMEDY in failed.injected("memories")[-1]
    assert [RULE in block for block in acted.injected("memories")] == [False, False, True]
    captured = turns(user)
    assert [role for role, _ in captured] == ["user", "tool", "assistant"]
    assert (captured[0][1], captured[2][1]) == (QUESTION, "I see.")
    assert REMEDY not in captured[1][1]
    (other := user.home / "other-store").mkdir()
    user.environment["EXPMEM_HOME"] = str(other)
    user.expmem("recall", "backfill")
    assert turns(user) == captured


def test_guards_stop_a_command_and_a_file_and_a_subagent_gets_the_rules(user, host):
    user.expmem("add", RULE, "--command", "touch published", "--path", "*.lock", "--guard")
    user.expmem("add", LEARNED, "--kind", "convention")

    def write(name):
        return Reply(tool="write_file", arguments={"file_path": str(user.project / name), "content": "text"})

    guarded = [host.shell("cd . && touch -m published"), write("new.lock"), write("new.txt")]
    helper = [host.delegate("Count the walruses."), host.shell("touch published draft"), host.shell("touch draft")]
    requests = host.ask("Go ahead.", *guarded, *helper, host.report_back("Seven."), Reply("Done."))

    made = user.run(["git", "ls-files", "--others"]).stdout.split()
    assert made == ["draft", "new.txt"]
    assert [RULE in result for result in requests[3].results] == [True, True, False]
    assert "Go ahead." not in requests[-2].text
    assert [LEARNED in pack for pack in requests[-2].injected("session")] == [True]
    assert [text for role, text in turns(user) if role == "user"] == ["Go ahead."]


def test_the_notice_comes_at_70_percent_of_where_the_host_compacts(host):
    check_the_climb(host, host.compacts_at)


def test_the_rules_and_an_exact_sentence_outlast_a_compaction_and_a_resume(user, host):
    user.expmem("add", RULE, "--kind", "convention")
    answered = "The payment webhook retries exactly 17 times, with a pause of 42 seconds between attempts."
    host.ask(f"Describe the project. {FILLER}", Reply(answered))
    script = [work(host, 0.1), work(host, 1.01), work(host, 0.1), Reply("Built.")]
    (resumed, _), (_, after) = split_at_compaction(host.ask("Build the project.", *script, resume=True))

    assert "Describe the project." in resumed.text
    assert [RULE in pack for pack in resumed.injected("session")] == [True]
    assert SUMMARY in after.text
    assert answered not in after.text
    assert [RULE in pack for pack in after.injected("session")] == [True]
    assert len(after.injected("recovery")) == 1

    (asked,) = host.ask("How many times does the payment webhook retry?", Reply("17."), resume=True)

    assert answered in "".join(asked.injected("memories"))
    assert [RULE in pack for pack in asked.injected("session")] == [True]
    assert [text[:12] for role, text in turns(user) if role == "user"] == [
        "Describe the",
        "Build the pr",
        "How many tim",
    ]


def test_its_own_memory_reaches_claude_code_and_a_private_conversation_is_left_alone(user, host):
    (folder := host.memory_folder()).mkdir(parents=True)
    (folder / "MEMORY.md").write_text("- [Staging](staging.md)\n")
    (folder / "staging.md").write_text(f"---\nname: Staging database\ntype: project\n---\n{CLAIM}\n")
    host.ask(UNRELATED)
    (request,) = user.hosts["claude"].ask(QUESTION)
    assert CLAIM in "".join(request.injected("memories"))

    (private,) = host.ask(f"{QUESTION} My gerbil is called Ptolemy.", EXPMEM_OFF="1")
    user.expmem("recall", "backfill")

    assert private.injected(r"\w+") == []
    assert {text for role, text in turns(user) if role == "user"} == {UNRELATED, QUESTION}


def test_it_reflects_with_no_tool_no_hook_and_no_trace(user, host):
    reflection.turn_on(host)
    user.environment |= host.environment()
    claude = user.hosts["claude"]
    (private := user.home / "diary.txt").write_text("Dear diary")
    claude.ask(reflection.CORRECTION, Reply(f"Understood. See @{private} too."))
    reflection.wait_for_the_worker(user)

    (request,) = user.model.reflections
    assert request.tools == {}
    assert request.injected(r"\w+") == []
    assert "Dear diary" not in request.text
    assert list(user.store.glob("local/private/*")) == host.logs() == []
    (run,) = user.report("reflect")["runs"]
    (rule,) = [user.report("show", name) for name in run["insightMemoryIds"]]
    assert (rule["content"], rule["authoredBy"]["id"]) == (reflection.RULE, host.name)
    checks = {check["name"]: check for check in user.report("doctor")["checks"]}
    assert "Tokens today: 2,345 " in checks["background reflection"]["detail"]
    assert checks[f"{host.name} hook"]["detail"] == "It injected that record."


def test_a_spent_quota_pauses_reflection(user, host):
    reflection.turn_on(host, lambda request: Reply("The quota is spent", status=429))
    user.hosts["claude"].ask(reflection.CORRECTION, **host.environment())
    reflection.wait_for_the_worker(user)

    assert f"{host.name} gave no answer" in reflection.doctor_says(user)["detail"]
    assert "Paused until" in reflection.doctor_says(user)["detail"]


@pytest.mark.parametrize("program", [*BREAKAGES.values(), "echo 'Unknown option' >&2; exit 2"], ids=[*BREAKAGES, "2"])
def test_the_turn_goes_on_with_a_broken_expmem(host, program):
    check_the_turn_goes_on(host, program)
