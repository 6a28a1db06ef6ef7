"""Conflict copies, day files that are too large, and logs that take long."""

import os

import pytest
from support import run_cli

from expmem import limits
from expmem.recall import capture

NAMES = pytest.mark.parametrize(
    "name",
    [
        "{} (Kim's conflicted copy 2026-12-26).jsonl",
        "{} (Konfliktkopie von Jörg 2026-12-26).jsonl",
        "{}.sync-conflict-20261226-101500-ABCDEFG.jsonl",
        "{}-DESKTOP-4F2K.jsonl",
        "{} 2.jsonl",
        "{} (conflicted copy 2026-12-26 101500).jsonl",
        "{}.jsonl.conflict1",
        "Copy of {}.jsonl",
    ],
)


@pytest.fixture
def day(recall, home):
    recall.observe("secret-one", "user", "zebra")
    recall.observe("other", "user", "harmless")
    return home / "recall" / "2026-12-25.jsonl"


@NAMES
def test_a_copy_of_a_day_file_is_named_and_forgetting_reaches_it(day, name, files_with):
    (copy := day.with_name(name.format(day.stem))).write_bytes(day.read_bytes())
    assert copy.name in run_cli("recall", "list").err
    assert copy.name in run_cli("recall", "forget", "secret-one", "--yes").err
    assert (files_with("zebra"), copy.read_bytes()) == ([], day.read_bytes())


@NAMES
def test_a_copy_of_the_forgotten_list_is_named_and_obeyed(recall, day, name, files_with):
    (copy := day.with_name(name.format("forgotten"))).write_text('{"sessionId": "secret-one"}')
    recall.refresh(force=True)
    assert [copy.name in warning for warning in recall.warnings()] == [True]
    assert (files_with("zebra"), recall.observe("secret-one", "user", "again").skipped) == ([], "forgotten")


@pytest.mark.parametrize("excess", [0, 1])
def test_a_day_file_is_read_up_to_the_limit(day, open_recall, monkeypatch, excess):
    monkeypatch.setattr(limits, "DAY_FILE_BYTES", day.stat().st_size - excess)
    os.utime(day)
    assert len(open_recall().warnings()) == excess


def test_a_huge_day_file_is_named_and_stops_nothing(day, open_recall):
    os.truncate(day, size := limits.DAY_FILE_BYTES + 1)
    recall = open_recall()
    recall.observe("other", "user", "later")
    assert [turn.text for turn in recall.turns("other")] == ["harmless", "later"]
    ran = run_cli("recall", "forget", "secret-one", "--yes")
    assert (ran.code, f"{day} is larger than the limit of 256 MB" in ran.err) == (0, True)
    with day.open("rb") as file:
        file.seek(size)
        assert b"later" in file.read()
    day.unlink()


@pytest.fixture(params=["claude", "codex"])
def long_log(request, new_log, monkeypatch):
    monkeypatch.setattr(capture, "_BATCH_TURNS", 50)
    log = new_log(request.param)
    for number in range(300):
        log.say(f"{number} {'word ' * 40}")
    return log


def numbers(recall):
    return [int(turn.text.split()[0]) for turn in recall.turns("s1")]


def test_a_capture_that_is_cut_off_keeps_its_progress(long_log, open_recall, monkeypatch):
    clean, read = capture.text_to_keep, []

    def until_cut_off(message):
        read.append(message)
        if len(read) % 200 == 0:
            raise SystemExit
        return clean(message)

    monkeypatch.setattr(capture, "text_to_keep", until_cut_off)
    with pytest.raises(SystemExit):
        long_log.into(open_recall())
    long_log.into(recall := open_recall())
    assert numbers(recall) == list(range(300))


def test_a_capture_without_time_takes_one_part_and_catching_up_the_rest(long_log, recall):
    parts = [recall.capture(long_log.host, long_log.path, seconds=0) for _ in range(2)]
    assert all(50 <= part < 150 for part in parts)
    assert recall.catch_up() == 300 - sum(parts)
    assert numbers(recall) == list(range(300))
