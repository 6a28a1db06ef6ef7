"""What `expmem setup` promises in each host, judged by the requests that the model receives."""

import json
import re

import pytest
from real_hosts.scripted_model import SUMMARY, Reply

CLAIM = "The staging database listens on port 6543 and is reached through the bastion called heron."
QUESTION = "Which port does the staging database listen on?"
UNRELATED = "Write a short poem about autumn leaves."
ERROR = "ld: error: undefined symbol: zlibVersion_compat referenced by packer.o"
REMEDY = "Link with -lzcompat before -lz."
# A summary is accepted only if it is shorter than what it replaces.
FILLER = "The quick brown fox jumps over the lazy dog. " * 60


def save(host):
    return host.call("expmem_write", kind="note", title="Staging database", content=CLAIM)


def work(host, pressure):
    """A step after which the context is that far on its way to compaction."""
    return host.shell("sh build.sh", tokens=int(pressure * host.compacts_at))


def split_at_compaction(requests):
    marks = [number for number, request in enumerate(requests) if request.is_compaction]
    assert marks, "the host did not compact"
    return requests[: marks[0]], requests[marks[-1] + 1 :]


def test_a_write_is_offered_at_once_needs_no_approval_and_lands_in_its_workspace(user, host):
    elsewhere = user.new_project("elsewhere")
    first, second = host.ask("Remember where staging is.", save(host), Reply("Saved."))

    assert {"title", "content"} <= first.tools[host.tool_name("expmem_write")]["properties"].keys()
    (record,) = user.report("list")["records"]
    assert record["content"] == CLAIM
    assert record["id"].startswith(second.answer["id"])
    assert user.report("list", cwd=elsewhere)["records"] == []


def test_a_memory_saved_in_one_host_is_injected_in_the_other_two(user, host):
    saved = host.ask("Make a note for me.", save(host), Reply("Saved."))[-1].answer

    others = [other for other in user.hosts.values() if other is not host]
    for other in others:
        (request,) = other.ask(QUESTION)
        (memories,) = request.injected("memories")
        assert CLAIM in memories
        assert saved["id"][:8] in memories
    # Each host is asked the unrelated question in one of the three runs.
    names = list(user.hosts)
    (request,) = user.hosts[names[names.index(host.name) - 1]].ask(UNRELATED)
    assert request.injected("memories") == []


def test_the_pressure_notice_comes_once_before_compaction_and_its_run_completes(user, host):
    user.expmem("add", CLAIM)

    def prepare(request):
        (notice,) = request.injected("pressure")
        (run_file,) = user.store.glob("reflection-runs/*.json")
        run_id = re.search(rf"{run_file.stem[:8]}[0-9a-f-]*", notice)[0]
        return host.call(
            "expmem_reflect", int(0.8 * host.compacts_at), action="prepare", runId=run_id, questions=[QUESTION]
        )

    def commit(request):
        run, (question,) = request.answer["run"], request.answer["questions"]
        insight = {
            "questionId": question["id"],
            "title": "Staging is never reached directly",
            "content": "Every connection to staging goes through a bastion.",
            "importance": 6,
            "sourceMemoryIds": [question["hits"][0]["id"]],
        }
        return host.call(
            "expmem_reflect", int(0.9 * host.compacts_at), action="commit", runId=run["id"], insights=[insight]
        )

    # It starts small: Claude Code takes the first count for what every request loads, and raises its window to fit.
    climb = [work(host, 0.1), work(host, 0.65), work(host, 0.75)]
    script = [*climb, prepare, commit, work(host, 1.01), work(host, 0.1), Reply("Done.")]
    before, after = split_at_compaction(host.ask(f"Build the project. {FILLER}", *script))

    assert [len(request.injected("pressure")) for request in before] == [0, 0, 0, 1, 1, 1]
    assert before[-1].answer["run"]["status"] == "completed"
    assert [request.injected("pressure") + request.injected("recovery") for request in after] == [[], []]
    (run_file,) = user.store.glob("reflection-runs/*.json")
    assert json.loads(run_file.read_text())["status"] == "completed"
    assert len(user.report("list", "--kind", "insight")["records"]) == 1


def test_an_exact_sentence_comes_back_after_a_real_compaction(host):
    told = "Our release codename is Marmalade Falcon, and it ships on the ninth of March."
    answered = "The payment webhook retries exactly 17 times, with a pause of 42 seconds between attempts."
    host.ask(told, Reply(answered))
    script = [work(host, 0.1), work(host, 0.2), work(host, 1.01), Reply("Built.")]
    _, (after,) = split_at_compaction(host.ask(f"Build the project. {FILLER}", *script, resume=True))
    assert SUMMARY in after.text
    assert answered not in after.text
    assert len(after.injected("recovery")) == 1

    search = host.call("expmem_search", query="release codename", tier="recall")
    asked, searched = host.ask("How many times does the payment webhook retry?", search, Reply("17."), resume=True)

    assert answered in "".join(asked.injected("memories"))
    assert searched.answer["hits"][0]["text"] == told


def break_the_build(user):
    (user.project / "build.sh").write_text(f"echo '{ERROR}' >&2; exit 1\n")
    user.expmem("add", f"`{ERROR}` means that the shim is missing. {REMEDY}", "--title", "Undefined zlib symbol")


def test_a_shell_command_that_fails_mid_turn_brings_its_record(user, host):
    break_the_build(user)
    before, after = host.ask("Carry on, please.", host.shell("sh build.sh"), Reply("I see."))

    assert REMEDY not in before.text
    assert ERROR in after.results[-1]
    assert REMEDY in "".join(after.injected("memories"))


def test_an_error_that_a_pipe_hides_brings_its_record(user, host):
    break_the_build(user)
    _, after = host.ask("Carry on, please.", host.shell("sh build.sh 2>&1 | tail -5"), Reply("I see."))

    assert REMEDY in "".join(after.injected("memories"))


def test_codex_in_code_mode_is_offered_the_tools_and_told_of_a_failure(user):
    codex = user.hosts["codex"]
    codex.config.write_text(codex.config.read_text().replace('model = "gpt-5.5"\n', ""))
    break_the_build(user)
    program = Reply(tool="exec", arguments='text(await tools.exec_command({cmd: "sh build.sh", login: false}))')
    before, after, _ = codex.ask("Carry on, please.", program, save(codex), Reply("Saved."))

    assert "content" in before.tools[codex.tool_name("expmem_write")]["properties"]
    assert REMEDY in "".join(after.injected("memories"))
    assert CLAIM in [record["content"] for record in user.report("list")["records"]]


def test_the_users_own_words_verify_a_record_and_invented_ones_do_not(user, host):
    said = "I checked it myself this morning, and 6543 is right."
    ids = []

    def confirm(quote):
        def step(request):
            ids.append(ids[0] if ids else request.answer["id"])
            return host.call("expmem_transition", id=ids[0], status="verified", method="user-confirmation", quote=quote)

        return step

    *_, refused, accepted = host.ask(
        said, save(host), confirm("Yes, I approve of that."), confirm(said), Reply("Done.")
    )

    assert "quote" in refused.results[-1]
    assert '"verified"' not in refused.results[-1]
    assert accepted.answer["status"] == "verified"


def garble_every_file(store):
    for path in store.rglob("*"):
        if path.is_file():
            path.write_bytes(b"\xff\x00 not what was here" * 300)


def put_a_file_in_its_place(store):
    store.rename(store.with_name("moved"))
    store.write_text("not a folder")


@pytest.mark.parametrize("damage", [garble_every_file, put_a_file_in_its_place])
def test_the_turn_ends_normally_with_a_damaged_store(user, host, damage):
    user.expmem("add", CLAIM)
    user.expmem("search", QUESTION, "--tier", "all")
    damage(user.store)

    requests = host.ask(QUESTION, work(host, 0.75), save(host), Reply("The last word."))

    assert len(requests) == 3
    assert "built" in requests[1].results[-1]
    assert "The last word." in host.output.stdout


def test_a_conversation_leaves_no_file_in_the_project_and_no_process(user, host):
    running = []

    def look_around(_):
        running.extend(process for process in user.processes() if "expmem" in process.info["cmdline"])
        return work(host, 0.75)

    host.ask(QUESTION, save(host), look_around, Reply("Done."))

    assert running
    assert user.processes_left() == []
    assert user.run(["git", "status", "--porcelain", "--ignored"]).stdout == ""


def test_a_private_conversation_is_told_nothing_and_never_captured(user, host):
    user.expmem("add", CLAIM, "--pin")
    requests = host.ask(f"{QUESTION} My gerbil is called Ptolemy.", work(host, 0.75), Reply("No idea."), EXPMEM_OFF="1")

    assert "6543" not in requests[-1].text
    assert requests[-1].injected(r"\w+") == []
    host.ask("My hamster is called Euclid.")
    user.expmem("recall", "backfill")
    found = [hit["text"] for hit in user.report("search", "gerbil or hamster called", "--tier", "recall")["hits"]]
    assert "My hamster is called Euclid." in found
    assert "Ptolemy" not in "".join(found)


def test_doctor_makes_a_round_trip_through_every_host(user):
    checks = user.report("doctor")["checks"]
    assert [check for check in checks if not check["ok"]] == []
    made = [check["name"].split()[0] for check in checks if "Not set up" not in check["detail"]]
    assert set(made) >= set(user.hosts)
