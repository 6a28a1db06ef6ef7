"""A backup holds the turns that lie only in a host's log."""

import shutil
import zipfile
from datetime import date

import pytest
from support import SAMPLES, call_of, run_cli

from expmem import Memory


def turns(home):
    with Memory(home) as memory:
        recall = call_of(memory).personal.recall
        recall.refresh()
        return {turn.id: turn for turn in recall.table.by_numbers(range(10_000)).values()}


@pytest.fixture
def logged(scratch_homes, home):
    """The turns of a store that has read all three hosts' logs."""
    for host, place in {"claude": "projects/-home-u-app", "codex": "sessions/2026/12/25", "dsh": ""}.items():
        for sample in filter(lambda path: path.is_dir(), (SAMPLES / "hosts" / host).iterdir()):
            folder = scratch_homes / f".{host}" / place
            shutil.copytree(sample, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*payloads*"))
    assert run_cli("recall", "backfill").code == 0
    assert {turn.host for turn in turns(home).values()} == {"claude", "codex", "dsh"}
    return turns(home)


def back_up(tmp_path):
    return run_cli("backup", tmp_path / "memory.zip", "--json").json


@pytest.mark.parametrize("cache_deleted", [False, True])
def test_every_turn_is_restored_and_a_backfill_doubles_none(logged, home, tmp_path, cache_deleted):
    if cache_deleted:
        shutil.rmtree(home / "cache")
    report = back_up(tmp_path)
    assert (report["sent"]["turns"], report["warnings"]) == (len(logged), [])
    assert run_cli("restore", tmp_path / "memory.zip", "--home", tmp_path / "new").code == 0
    assert turns(tmp_path / "new") == logged
    assert run_cli("recall", "backfill", "--home", tmp_path / "new").code == 0
    assert turns(tmp_path / "new") == logged


def test_a_restore_into_the_same_store_copies_nothing(logged, home, tmp_path):
    before = {path: path.read_bytes() for path in (home / "recall").iterdir()}
    back_up(tmp_path)
    assert run_cli("restore", tmp_path / "memory.zip", "--json").json["received"]["turns"] == 0
    assert {path: path.read_bytes() for path in (home / "recall").iterdir()} == before


def test_neither_a_forgotten_conversation_nor_unwanted_dialogue_is_written(logged, tmp_path):
    session = next(turn.session_id for turn in logged.values() if turn.host == "codex" and not turn.parent)
    assert run_cli("recall", "forget", session, "--yes").code == 0
    back_up(tmp_path)
    with zipfile.ZipFile(tmp_path / "memory.zip") as archive:
        assert [name for name in archive.namelist() if session.encode() in archive.read(name)] == [
            "recall/forgotten.jsonl"
        ]
    assert run_cli("export", tmp_path / "a.zip", "--no-dialogue", "--json").json["sent"]["turns"] == 0


@pytest.mark.parametrize("reason", ["older than recall.days", "too large"])
def test_what_is_left_out_is_counted_with_the_way_to_get_it_back(logged, home, tmp_path, monkeypatch, reason):
    if reason == "too large":
        monkeypatch.setattr("expmem.limits.DAY_FILE_BYTES", max(p.stat().st_size for p in (home / "recall").iterdir()))
    else:
        monkeypatch.setattr("expmem.recall.storage.Storage.first_kept_day", lambda _: date.max)
    (warning,) = back_up(tmp_path)["warnings"]
    assert f"{sum(turn.host != 'claude' for turn in logged.values())} turns" in warning
    assert reason in warning
    assert "expmem recall backfill" in warning
