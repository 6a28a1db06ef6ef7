"""Host logs: live capture, backfill, privacy, forgetting and quotes."""

import json
import shutil
from contextlib import closing

import pytest
import zstandard

from expmem.disk.database import looking_once
from expmem.hosts.registry import log_readers
from expmem.recall.backfill import backfill
from expmem.recall.marks import mark_private
from expmem.workspaces.bindings import Bindings
from expmem.workspaces.workspace import Workspace, Workspaces

APP = ["path:/work/app"]
KEY = "sk-" + "a1B2" * 8
UUIDS = [f"0000000{n}-0000-4000-8000-000000000000" for n in range(3)]
BOTH = pytest.mark.parametrize("host", ["claude", "codex"])


def texts(turns):
    return [turn.text for turn in turns]


def everything(recall):
    return recall.table._select("TRUE ORDER BY t.id")


@pytest.fixture
def fill(home, scratch_homes):
    def run(recall, route=None, **more):
        folders = {host: scratch_homes / f".{host}" for host in ("claude", "codex", "dsh")}
        return backfill(log_readers(), folders, route or (lambda *_: recall), Workspaces(home), **more)

    return run


@pytest.fixture
def rebuilt(open_recall):
    def run(library="default"):
        open_recall.lose_the_cache()
        return open_recall(library)

    return run


def test_backfill_takes_every_sample_once_and_survives_the_cache(recall, hosts, fill, rebuilt, home):
    report = fill(recall)
    assert (report.logs, report.turns, report.skipped) == (22, 59, {})
    assert fill(recall).turns == 0
    turns, conversations = everything(recall), recall.conversations(["path:/home/u/app"])
    assert len(conversations) == 18
    assert all(conversation.backfilled and not conversation.live_user_turns for conversation in conversations)
    copied = (home / "recall" / "2026-12-25.jsonl").read_text().splitlines()
    assert {json.loads(line)["host"] for line in copied} == {"claude"}
    shutil.rmtree(hosts["claude"])
    again = rebuilt()
    assert (everything(again), again.conversations()) == (turns, conversations)


def test_an_interrupted_backfill_resumes(recall, hosts, fill, monkeypatch):
    def stop(done, total):
        if done == 11:
            raise KeyboardInterrupt

    monkeypatch.setattr("expmem.recall.capture._BATCH_LOGS", 4)
    with pytest.raises(KeyboardInterrupt):
        fill(recall, progress=stop)
    saved = len(everything(recall))
    assert saved > 0
    assert fill(recall).turns == 59 - saved


@pytest.mark.parametrize(("keep", "copied"), [("none", set()), ("all", {"claude", "codex", "dsh"})])
def test_the_keep_setting_chooses_whose_turns_are_copied(recall, open_recall, hosts, fill, home, keep, copied):
    fill(open_recall(keep="none"))
    assert fill(open_recall(keep=keep)).turns == 0
    lines = [line for day in home.glob("recall/*.jsonl") for line in day.read_text().splitlines()]
    assert {json.loads(line)["host"] for line in lines} == copied
    assert len(everything(recall)) == 59


@BOTH
def test_capture_goes_on_from_where_it_stopped(recall, new_log, host):
    log = new_log(host).say("one")
    assert log.into(recall) == 1
    whole = log.say("two", "assistant").path.read_bytes()
    log.path.write_bytes(whole[:-9])
    assert log.into(recall) == 0
    log.path.write_bytes(whole)
    assert recall.catch_up() == 1
    assert texts(recall.turns("s1")) == ["one", "two"]


def test_a_rewritten_log_is_read_again_without_duplicates(recall, new_log):
    log = new_log().say("one").say("two")
    log.into(recall)
    log.path.write_bytes(log.path.read_bytes().splitlines(keepends=True)[1])
    assert log.say("three").say("four").into(recall) == 2


def test_only_turns_after_a_backfill_count_as_live(recall, new_log, fill, rebuilt):
    log = new_log().say("old")
    fill(recall)
    log.say("new").into(recall)
    (conversation,) = rebuilt().conversations()
    assert (conversation.user_turns, conversation.live_user_turns, conversation.ended) == (2, 1, False)
    recall.end("s1")
    assert recall.conversations()[0].ended


def test_a_turn_deleted_by_hand_is_not_copied_again(recall, new_log, fill, rebuilt, home):
    new_log().say("regret").say("fine").into(recall)
    day = home / "recall" / "2026-12-25.jsonl"
    day.write_bytes(day.read_bytes().splitlines()[1])
    fill(again := rebuilt())
    assert texts(again.turns("s1")) == ["fine"]


def test_an_archived_log_is_followed_and_a_deleted_one_dropped(recall, new_log, fill, rebuilt, scratch_homes):
    log = new_log("codex").say("kept")
    log.into(recall)
    (archived := scratch_homes / ".codex" / "archived_sessions" / f"{log.path.name}.zst").parent.mkdir()
    archived.write_bytes(zstandard.compress(log.path.read_bytes()))
    log.path.unlink()
    again = rebuilt()
    assert (fill(again).turns, texts(again.turns("s1"))) == (0, ["kept"])
    archived.unlink()
    again.storage.drop_deleted_logs()
    assert not again.conversations()


@pytest.mark.parametrize(
    ("session", "present"),
    [
        ("eb8a690e", ["No note on that."]),
        (
            "01a2ae29-312d",
            ["Which test runner does this project use?", "It uses pytest.", "And the linter?", "No note on that."],
        ),
        ("session-f4c8d5ad", ["All notes reviewed."]),
    ],
)
def test_we_know_what_a_compaction_left_in_context(recall, hosts, fill, session, present):
    fill(recall)
    (conversation,) = recall.conversations(prefix=session)
    assert texts(recall.turns(conversation.session_id, in_context=True)) == present


def test_a_failed_call_is_kept_with_its_command_and_no_credential(recall, new_log, files_with):
    log = new_log().say(f"use {KEY}").call("ls").result("ls", "a.py").call("deploy")
    log.say([{"type": "tool_use", "id": "open", "name": "Bash", "input": {"command": f"curl {KEY}"}}], "assistant")
    log.into(recall)
    log.result("deploy", f"denied {KEY} " + "x" * 9000 + " the end", failed=True).into(recall)
    _, error = recall.turns("s1")
    assert (error.role, error.speaker) == ("tool", "Bash")
    assert error.text.startswith("deploy\ndenied [REDACTED]")
    assert error.text.endswith("the end")
    assert len(error.text) < 2100
    assert not files_with(KEY)


def test_a_log_without_a_folder_is_not_global(recall, new_log):
    assert new_log(cwd="").say("lost").into(recall) == 1
    assert not recall.conversations(APP)


def test_a_private_conversation_is_never_captured_nor_its_subagents(recall, hosts, fill, home):
    private = [
        "8342e344-cde9-41e7-b521-31594179e864",
        "01a2ae29-93ab-7501-8e96-2d2f70984eba",
        "session-4aa5464a-e3c0-49d1-b271-1303f4850b6a",
    ]
    for session in private:
        mark_private(home, session)
    assert fill(recall).skipped == {"private": 6}
    assert not [turn for turn in everything(recall) if {turn.session_id, turn.parent} & set(private)]
    assert recall.observe(private[0], "user", "x").skipped == "private"


def test_forks_of_a_private_conversation_are_private(recall, new_log, fill, home):
    mark_private(home, "a")
    new_log("codex", "b", forked_from_id="a").say("secret")
    new_log("codex", "c", forked_from_id="b").say("secret")
    mark_private(home, UUIDS[0])
    source, fork = new_log("claude", UUIDS[0]).say("secret"), new_log("claude", UUIDS[1])
    fork.path.write_text(source.path.read_text().replace(f'"{UUIDS[0]}"', f'"{UUIDS[1]}"'))
    assert fill(recall).skipped == {"private": 4}


def test_a_fork_that_names_no_source_adds_only_its_own_turns(recall, new_log):
    source, fork = new_log("claude", UUIDS[0]).say("shared"), new_log("claude", UUIDS[1])
    fork.path.write_text(source.path.read_text().replace(f'"{UUIDS[0]}"', f'"{UUIDS[1]}"'))
    fork.lines = 5
    source.into(recall)
    fork.say("own").into(recall)
    assert texts(recall.turns(UUIDS[1])) == ["own"]


def test_a_rebuild_stops_where_a_conversation_turned_private(recall, new_log, rebuilt, home):
    log = new_log("codex").say("open")
    log.into(recall)
    mark_private(home, "s1")
    assert log.say("secret").into(recall) + recall.catch_up() == 0
    assert texts(rebuilt().turns("s1")) == ["open"]


def test_nothing_said_in_scratch_reaches_another_library(recall, open_recall, new_log, fill, home):
    log = new_log().say("before")
    log.into(recall)
    Bindings(home).bind("conversation", "s1", "scratch")
    log.say("trial")
    recall.catch_up()
    log.into(open_recall("scratch"))
    Bindings(home).bind("conversation", "s1", None)
    log.into(recall)
    assert fill(recall).skipped == {"scratch": 1}
    assert texts(recall.turns("s1")) == ["before"]


def test_backfill_routes_each_conversation_and_its_forks(recall, open_recall, new_log, fill):
    scratch, client = open_recall("scratch"), open_recall("client")
    new_log("codex", "a").say("trial")
    new_log("codex", "b", forked_from_id="a").say("fork")
    new_log("codex", "c", cwd="/work/client").say("client")
    new_log("codex", "d").say("plain")
    fill(recall, lambda name, place: scratch if name == "a" else client if "client" in place.key else recall)
    found = [sorted(texts(everything(library))) for library in (scratch, client, recall)]
    assert found == [["fork", "trial"], ["client"], ["plain"]]


@BOTH
@pytest.mark.parametrize("by_sync", [False, True])
def test_forgetting_leaves_no_text_and_lasts(recall, new_log, fill, rebuilt, files_with, home, host, by_sync):
    log, other = new_log(host), new_log(host, "s2")
    for number in range(40):
        log.say(f"zanzibar {number} " * number * 9).into(recall)
        other.say(f"stays {number}").into(recall)
    log.call("zanzibar --pending").into(recall)
    recall.observe("s1", "user", "zanzibar observed")
    with (home / "recall" / "2026-12-25.jsonl").open("a") as day:
        day.write('{"id":"x","sessionId":"s1","role":"user","text":"zanzibar to')
    if by_sync:
        (home / "recall" / "forgotten.jsonl").write_text('\ufeff{"sessionId": "s1"}\r\n', encoding="utf-8")
        recall.refresh(force=True)
    else:
        assert recall.forget("s1") == 40
    assert not files_with("zanzibar")
    assert recall.table.state().erasures == 1
    assert recall.observe("s1", "user", "zanzibar").skipped == "forgotten"
    assert fill(again := rebuilt()).skipped == {"forgotten": 1}
    assert [(each.session_id, each.turns) for each in again.conversations()] == [("s2", 40)]


def test_forgotten_lines_that_sync_brings_back_are_removed(recall, home, files_with):
    recall.observe("s", "user", "zanzibar")
    day = home / "recall" / "2026-12-25.jsonl"
    theirs = day.read_bytes()
    recall.forget("s")
    day.write_bytes(theirs)
    recall.refresh(force=True)
    assert not files_with("zanzibar")


def test_forgetting_takes_the_subagents_too(recall, hosts, fill):
    fill(recall)
    assert recall.forget("8342e344-cde9-41e7-b521-31594179e864") == 3
    assert recall.forget("01a2ae29-93ab-7501-8e96-2d2f70984eba") == 3


def test_an_excluded_folder_is_out_of_every_library(recall, open_recall, new_log, files_with):
    new_log().say("zanzibar").into(recall)
    assert recall.exclude(Workspace(APP[0], tuple(APP))) == 1
    assert new_log("codex", "s2", cwd="/work/app/web").say("zanzibar").into(open_recall("later")) == 0
    assert new_log("codex", "s3", cwd="/work/apple").say("another project").into(recall) == 1
    assert not files_with("zanzibar")


def test_a_quote_is_found_only_in_the_users_words_in_this_workspace(recall, new_log):
    log = new_log()
    assert log.into(recall) == 0  # the first hook fires before the log exists
    log.say("Über all:\n  never use 100% tabs.").say("Always use spaces.", "assistant")
    assert recall.locate("über all: never", "user", APP, "s1").text.startswith("Über")
    assert recall.locate("100% tabs", "user", APP).role == "user"
    assert recall.locate("never use 100% tabs", "user", ["path:/work/other"]) is None
    assert recall.locate("Always use spaces", "user", APP, "s1") is None
    assert recall.locate("never%tabs", "user", APP, "s1") is None


def test_a_quote_is_found_in_any_tool_result_but_our_own(recall, new_log):
    log = new_log().say("go").call("pytest").result("pytest", f"{KEY}\n14 passed   in 2s")
    log.call("q", "mcp__expmem__expmem_search").result("q", "tabs are best")
    log.call("my own claim").result("my own claim", "command not found", failed=True).into(recall)
    found = recall.locate("14 passed in 2s", "tool", APP, "s1")
    assert (found.speaker, found.text) == ("Bash", "[REDACTED]\n14 passed   in 2s")
    assert recall.get(recall.locate("not found", "tool", APP).id)
    for invented in ("15 passed", "tabs are best", "my own claim"):
        assert recall.locate(invented, "tool", APP, "s1") is None
    recall.forget("s1")
    assert recall.locate("14 passed in 2s", "tool", APP, "s1") is None


def test_a_range_of_dsh_events_is_checked_against_the_log(recall, hosts, fill):
    fill(recall)
    session, here = "session-6324ef48-ef64-4ce7-a34c-6fb535ee5319", ["path:/home/u/app"]
    assert recall.locate_range(session, 5, 8, "user", here) == recall.turns(session)[0]
    assert "run tests with pytest -q" in recall.locate_range(session, 19, 19, "tool", here).text
    assert recall.locate_range(session, 9, 99, "user", here) is None
    assert recall.locate_range(session, 5, 8, "user", APP) is None


@BOTH
def test_relinked_conversations_stay_in_their_new_workspace(recall, new_log, rebuilt, host):
    log = new_log(host).say("one")
    log.into(recall)
    assert recall.relink(APP[0], "git:x/app") == 1
    log.say("two").into(recall)
    for state in (recall, rebuilt()):
        assert [(each.workspaces, each.turns) for each in state.conversations()] == [(["git:x/app"], 2)]


def test_a_binding_that_is_made_while_a_hook_waits_keeps_the_dialogue_out(recall, new_log, home):
    with looking_once(), closing(Bindings(home)) as elsewhere:
        assert recall.storage.bindings.library_for("s1", ()) is None
        elsewhere.bind("conversation", "s1", "work")
        assert new_log().say("for the other library").into(recall) == 0
    assert new_log(session="s2").say("for this one").into(recall) == 1
