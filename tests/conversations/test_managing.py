"""`Memory.recall`, and Recall as a search sees it."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from support import open_memory

from expmem import Memory
from expmem.errors import InvalidInput, NotFound
from expmem.recall import log_file
from expmem.workspaces.bindings import Bindings

KEY = "sk-" + "a1B2" * 8


@pytest.fixture
def memory(home):
    with open_memory(home, workspace="/work/app", watch=False) as opened:
        yield opened


def found(memory, query, **more):
    return [hit.text for hit in memory.search(query, tier="recall", **more)]


def test_backfilled_turns_are_searchable_at_once_in_their_own_workspace(memory, new_log):
    new_log("claude", "one").say("The zebrafish job runs at night")
    new_log("codex", "two", cwd="/work/other").say("The zebrafish tank is blue")
    steps = []
    report = memory.recall.backfill(progress=lambda *step: steps.append(step))
    assert (report.logs, report.turns, steps) == (2, 2, [(1, 2), (2, 2)])
    assert found(memory, "zebrafish") == ["The zebrafish job runs at night"]
    assert len(found(memory, "zebrafish", workspace="*")) == 2
    assert [each.session_id for each in memory.recall.conversations()] == ["one"]
    assert memory.recall.turns("two") == []


def test_backfill_can_be_narrowed_to_a_host_or_a_workspace(memory, new_log):
    new_log("claude", "one").say("here")
    new_log("claude", "two", cwd="/work/other").say("there")
    new_log("codex", "three").say("here too")
    report = memory.recall.backfill({"claude": None}, workspace="/work/app")
    assert (report.turns, report.skipped) == (1, {"other workspace": 1})


@pytest.mark.parametrize(("hosts", "cause"), [({"vim": None}, "unknown host"), ({"dsh": "missing"}, "not a folder")])
def test_backfill_names_what_it_cannot_read(memory, hosts, cause):
    with pytest.raises(InvalidInput, match=cause):
        memory.recall.backfill(hosts)


def test_backfill_follows_a_binding_to_its_library(memory, new_log, home):
    Bindings(home).bind("workspace", "path:/work/other", "clients")
    new_log("codex", "two", cwd="/work/other").say("The zebrafish tank is blue")
    memory.recall.backfill()
    assert found(memory, "zebrafish", workspace="*") == []
    assert found(memory.scoped(workspace="/work/other"), "zebrafish") == ["The zebrafish tank is blue"]


def test_nothing_oversized_or_damaged_stops_a_backfill(memory, new_log, monkeypatch):
    monkeypatch.setattr(log_file, "MAX_LINE_BYTES", 400_000)
    huge = new_log("claude", "huge").say("x" * 500_000).say("after the huge line")
    new_log("claude", "long").say("opening " + "word " * 60_000 + "closing")
    new_log("codex", "deep", cwd="/" + "d" * 5_000).say("in a folder that cannot exist")
    huge.path.with_name("folder.jsonl").mkdir()
    damaged = new_log("codex", "damaged").path
    damaged.rename(damaged.with_suffix(".jsonl.zst"))
    report = memory.recall.backfill()
    assert (report.logs, report.skipped) == (2, {"oversized header": 1, "unreadable": 1, "no conversation": 1})
    assert [turn.text for turn in memory.recall.turns("huge")] == ["after the huge line"]
    assert any(str(huge.path) in warning and "longer than the limit" in warning for warning in report.warnings)
    (long,) = memory.recall.turns("long")
    assert (long.text[:7], long.text[-7:], len(long.text) < 101_000) == ("opening", "closing", True)


def test_a_backfill_makes_no_record_and_opens_no_run(memory, new_log):
    log = new_log()
    for number in range(45):
        log.say("ok").say(f"Done with step {number}.", "assistant")
    log.write({"type": "system", "subtype": "stop_hook_summary"}).say("[Request interrupted by user]")
    assert memory.recall.backfill().turns == 90
    memory.context("hello", session_id="next")
    assert (memory.list(), memory.reflection.runs()) == ([], [])


def test_our_injection_fed_back_fifty_times_changes_nothing(memory, new_log):
    for text in ("Deploy the billing service with blue-green switching", "The billing service logs to syslog"):
        memory.add(text)
    question = "How do we deploy the billing service?"
    block = memory.context(question, session_id="first")
    assert "blue-green" in block
    before = [hit.id for hit in memory.search(question, tier="all")]
    log = new_log()
    for _ in range(50):
        assert memory.observe("second", "user", block).skipped == "empty"
        log.say(block).say(block, "assistant")
    assert memory.recall.backfill().turns == 0
    assert [hit.id for hit in memory.search(question, tier="all")] == before


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_a_key_in_a_log_reaches_no_file(memory, new_log, files_with, host):
    new_log(host).say(f"My password policy says to rotate {KEY}")
    memory.recall.backfill()
    (text,) = found(memory, "password")
    assert text.startswith("My password policy")
    assert files_with(KEY) == []


def test_a_private_conversation_is_kept_neither_now_nor_by_a_backfill(memory, new_log, monkeypatch):
    monkeypatch.setenv("EXPMEM_OFF", "1")
    assert memory.observe("s1", "user", "my salary").skipped == "private"
    monkeypatch.delenv("EXPMEM_OFF")
    new_log().say("my salary")
    assert memory.recall.backfill().skipped == {"private": 1}


def test_forgetting_reaches_every_library_and_a_running_process(memory, files_with, home):
    memory.observe("s1", "user", "The zebrafish password hint")
    memory.scoped(library="clients").observe("s1", "user", "More about the zebrafish")
    memory.observe("s2", "user", "This one stays")
    with Memory(home, workspace="/work/app") as running:
        assert found(running, "zebrafish")
        assert memory.recall.forget("s1", dry_run=True) == 2
        assert found(running, "zebrafish")
        assert memory.recall.forget("s1") == 2
        assert found(running, "zebrafish") == []
        assert running.observe("s1", "user", "zebrafish again").skipped == "forgotten"
    assert files_with("zebrafish") == []
    assert found(memory, "stays") == ["This one stays"]
    assert memory.recall.forget("s1") == 0


def test_forgetting_an_unknown_conversation_is_an_error(memory, home):
    with pytest.raises(NotFound, match="recall list"):
        memory.recall.forget("typo")
    assert not (home / "recall").exists()


def test_forgetting_in_scratch_touches_no_other_library(memory):
    memory.observe("s1", "user", "real work")
    scratch = memory.scoped(library="scratch")
    scratch.observe("s1", "user", "a trial")
    assert scratch.recall.forget("s1") == 1
    assert [turn.text for turn in memory.recall.turns("s1")] == ["real work"]


def test_an_exclusion_covers_folders_below_until_its_lines_are_deleted(memory, new_log, home):
    new_log("codex", "below", cwd="/work/app/docs").say("below")
    new_log("codex", "beside", cwd="/work/apple").say("beside")
    memory.recall.backfill()
    memory.scoped(library="clients").observe("other", "user", "in another library")
    assert memory.recall.exclude(dry_run=True) == memory.recall.exclude() == 2
    assert [each.session_id for each in memory.recall.conversations(workspace="*")] == ["beside"]
    assert memory.recall.backfill().skipped == {"excluded": 1}
    (home / "recall" / "forgotten.jsonl").write_text("")
    assert memory.observe("new", "user", "welcome back").skipped is None


def test_excluding_needs_one_workspace(home):
    with Memory(home) as memory:
        for workspace in (None, "*"):
            with pytest.raises(InvalidInput, match="one workspace"):
                memory.recall.exclude(workspace)


def test_pruning_takes_whole_old_days_and_their_words(memory, files_with):
    now = datetime.now(UTC)
    memory.observe("s1", "user", "an old zebrafish", at=now - timedelta(days=40))
    memory.observe("s1", "user", "a young trout", at=now - timedelta(days=20))
    assert found(memory, "zebrafish")
    assert memory.recall.prune(30, dry_run=True) == memory.recall.prune(30) == 1
    assert (found(memory, "zebrafish"), files_with("zebrafish")) == ([], [])
    assert found(memory, "trout") == ["a young trout"]
    with pytest.raises(InvalidInput, match="days"):
        memory.recall.prune(0)


def test_a_deleted_log_takes_its_turns_along_but_not_those_in_day_files(memory, new_log, scratch_homes, files_with):
    new_log("codex", "one").say("zebrafish in place")
    new_log("claude", "two").say("trout in a day file")
    memory.recall.backfill()
    for folder in (".codex", ".claude"):
        shutil.rmtree(scratch_homes / folder)
    memory.recall.backfill()
    assert found(memory, "zebrafish trout") == ["trout in a day file"]
    assert files_with("zebrafish") == []


@pytest.mark.parametrize("line", [{"sessionId": "s1"}, {"workspace": "path:/work/app"}, {"workspace": "/work/app/"}])
def test_a_line_added_to_the_forgotten_file_works_like_the_command(memory, home, files_with, line):
    memory.observe("s1", "user", "zebrafish")
    (home / "recall" / "forgotten.jsonl").write_text(json.dumps(line))
    with Memory(home, workspace="/work/app") as later:
        assert found(later, "zebrafish") == []
    assert files_with("zebrafish") == []
