"""`observe`, and the day files as people and git change them."""

import json
import shutil
import subprocess
import sys
from datetime import date

import pytest

from expmem.errors import InvalidInput, StoreError
from expmem.model.turn import LoggedTurn, Turn
from expmem.recall.day_files import line_of
from expmem.workspaces.workspace import Workspace

APP, OTHER = Workspace("git:x/app", ("git:x/app", "path:/work/app")), Workspace("git:x/other", ("git:x/other",))
KEY = "sk-" + "a1B2" * 8


def texts(turns):
    return [turn.text for turn in turns]


def linked(recall):
    """The order that an index sees through `previous`."""
    rows = recall.table.database.query("SELECT previous, n, text FROM turns JOIN texts USING (n) WHERE live")
    following, order, n = {previous: (n, text) for previous, n, text in rows}, [], 0
    while n in following:
        n, text = following[n]
        order.append(text)
    return order


@pytest.fixture
def day(home):
    return home / "recall" / "2026-12-25.jsonl"


def test_a_turn_is_one_readable_line(recall, day):
    turn = recall.observe("s", "user", "用 tabs\n不用空格", speaker="Ana", workspace=APP)
    assert "不用空格" in day.read_text(encoding="utf-8")
    assert json.loads(day.read_bytes()) == {
        "id": turn.id,
        "at": "2026-12-25T17:30:00Z",
        "host": "python",
        "sessionId": "s",
        "workspaces": ["git:x/app"],
        "role": "user",
        "speaker": "Ana",
        "text": "用 tabs\n不用空格",
    }
    assert recall.get(turn.id[:8]) == turn
    assert recall.get(turn.id, OTHER.keys) is None


@pytest.mark.parametrize("optional", [{}, {"parent": "p", "workspaces": ["git:x/app"], "speaker": "Ana"}])
def test_a_line_holds_every_field_that_is_saved(optional):
    turn = Turn(id="t", at="2026-12-25T10:00:00.5Z", session_id="s", role="user", text="hi", **optional)
    assert list(json.loads(line_of(turn)).items()) == list(turn.to_json().items())
    assert not optional or len(turn.to_json()) == len(LoggedTurn._fields)


def test_two_identical_sentences_are_two_turns(recall):
    assert recall.observe("s", "user", "Yes.").id != recall.observe("s", "user", "Yes.").id
    assert texts(recall.turns("s")) == ["Yes.", "Yes."]


def test_a_backdated_turn_takes_its_place_in_the_order(recall):
    turns = {text: recall.observe("s", "user", text, at=f"2026-0{text}-01T10:00:00") for text in "1432"}
    assert linked(recall) == texts(recall.turns("s")) == list("1234")
    assert list(map(texts, recall.neighbours(turns["3"]))) == [["1", "2"], ["4"]]
    assert recall.days() == {date(2026, month, 1): 1 for month in (4, 3, 2, 1)}


def test_neighbours_never_cross_into_another_workspace(recall):
    turn = recall.observe("s", "user", "mine", workspace=APP)
    recall.observe("s", "user", "theirs", workspace=OTHER)
    assert recall.neighbours(turn) == ([], [])
    assert [conversation.title for conversation in recall.conversations(APP.keys)] == ["mine"]


def test_credentials_and_our_own_blocks_are_not_kept(recall, files_with):
    turn = recall.observe("s", "user", f'<expmem kind="memories">\nold note\n</expmem>\nUse {KEY} as the password')
    assert (turn.text, turn.redacted) == ("Use [REDACTED] as the password", ["API key"])
    assert recall.observe("s", "user", '<expmem kind="session">old note, cut sho').skipped == "empty"
    assert recall.observe("s", "user", "What is <expmem> for?").text == "What is <expmem> for?"
    assert not files_with(KEY) + files_with("old note")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(("s", "narrator", "x"), "role"), (("", "user", "x"), "session"), (("s", "user", "x", "soon"), "at")],
)
def test_bad_input_names_its_field(recall, arguments, cause):
    with pytest.raises(InvalidInput, match=cause):
        recall.observe(*arguments)


def test_hand_edits_show_and_a_broken_line_spoils_no_other(recall, day):
    first, *_ = [recall.observe("s", "user", text) for text in ("one", "two", "three")]
    one, _, three = day.read_text().splitlines()
    added = json.dumps({"sessionId": "s", "role": "assistant", "text": "zero"})
    edited = "\ufeff" + "\r\n".join([one.replace("one", "uno"), "", "{oops", three, added, '{"text": "x"}'])
    day.write_bytes(edited.encode())
    recall.refresh(force=True)
    assert linked(recall) == texts(recall.turns("s")) == ["zero", "uno", "three"]
    assert recall.get(first.id).text == "uno"
    broken, incomplete = recall.warnings()
    assert "2026-12-25.jsonl, line 3" in broken
    assert "line 6: sessionId" in incomplete
    assert day.read_bytes() == edited.encode()


def test_a_merge_by_line_keeps_both_edits_and_no_duplicate(recall, day):
    recall.observe("s", "user", "ours")
    line = day.read_text()
    day.write_text(line + line.replace("ours", "theirs") + line)
    recall.refresh(force=True)
    assert texts(recall.turns("s")) == ["ours", "theirs"]


@pytest.mark.parametrize("name", ["2026-01-01.jsonl", "2027-01-01.jsonl"])
def test_a_line_moved_to_another_file_stays_one_turn(recall, day, name):
    turn = recall.observe("s", "user", "moved")
    day.rename(day.with_name(name))
    recall.refresh(force=True)
    assert recall.turns("s") == [turn]


def test_a_write_after_a_torn_line_is_whole(recall, day, open_recall):
    recall.observe("s", "user", "before")
    day.write_bytes(day.read_bytes() + b'{"id":"torn","te')
    recall.observe("s", "user", "after")
    open_recall.lose_the_cache()
    assert texts(open_recall().turns("s")) == ["before", "after"]


def test_a_full_disk_leaves_the_file_as_it_was(recall, day, monkeypatch):
    recall.observe("s", "user", "before")
    before = day.read_bytes()

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(StoreError, match="No space left"):
        recall.observe("s", "user", "after")
    assert day.read_bytes() == before


def test_compaction_outlasts_the_cache(recall, open_recall):
    recall.observe("s", "user", "gone")
    recall.mark_compacted("s")
    recall.observe("s", "user", "present")
    open_recall.lose_the_cache()
    recall.refresh()
    assert texts(recall.turns("s", in_context=True)) == ["present"]
    assert texts(recall.table.by_numbers(recall.in_context("s")).values()) == ["present"]


def test_old_day_files_go_when_a_limit_is_set(recall, open_recall, files_with):
    recall.observe("s", "user", "eight days old", at="2026-12-17T23:00:00")
    recall.observe("s", "user", "seven days old", at="2026-12-18T01:00:00")
    assert texts(open_recall(days=7).turns("s")) == ["seven days old"]
    assert not files_with("eight days old")


def test_processes_that_write_at_once_lose_nothing(recall, home):
    program = """
import sys; from pathlib import Path
from expmem.disk.layout import library_paths; from expmem.recall.recall import LibraryRecall
from expmem.hosts.registry import log_readers
from expmem.settings import Settings
home = Path(sys.argv[1]); recall = LibraryRecall(library_paths(home), home, Settings(), log_readers())
for _ in range(25): print(recall.observe("s", "user", "the same words").id)
"""
    writers = [subprocess.Popen([sys.executable, "-c", program, home], stdout=subprocess.PIPE) for _ in range(4)]
    ids = [name for writer in writers for name in writer.communicate()[0].decode().split()]
    assert len(ids) == len(linked(recall)) == 100
    assert sorted(ids) == sorted(turn.id for turn in recall.turns("s"))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows removes no open file")
def test_no_turn_goes_missing_when_the_cache_is_deleted_while_a_write_waits_for_the_lock(recall, home):
    recall.observe("one", "user", "first")
    (day,), lock = (home / "recall").iterdir(), recall.storage.lock

    def after_a_long_wait(*arguments):
        del lock.held
        day.write_bytes(day.read_bytes() + b'{"sessionId": "two", "role": "user", "text": "second"}\n')
        shutil.rmtree(home / "cache")
        return lock.held(*arguments)

    lock.held = after_a_long_wait
    recall.observe("one", "user", "third")
    recall.refresh(force=True)
    assert [turn.text for session in ("one", "two") for turn in recall.turns(session)] == ["first", "third", "second"]
