"""How records reach the disk."""

import errno
import json
import os
import stat
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from unittest import mock

import jsonschema
import psutil
import pytest
from fault_injection import intercepting

from expmem import limits
from expmem.archive import cataloguer
from expmem.disk import files
from expmem.disk.database import Database
from expmem.disk.layout import library_paths
from expmem.disk.lock import Lock
from expmem.errors import CacheDiscarded, InvalidInput, NotFound, StoreError
from expmem.model.record import record_schema
from expmem.recall.marks import mark_private

POSIX = pytest.mark.skipif(sys.platform == "win32", reason="modes and links are POSIX's")


def test_a_record_is_one_readable_file_that_fits_the_schema(command, home):
    record = command().add("部署前先跑测试 🙂", title="Test before deploying", kind="habit")
    path = home / "archive" / "habit" / f"test-before-deploying-{record.id[:8]}.json"
    text = path.read_text(encoding="utf-8")
    assert text.splitlines()[4:6] == ['  "title": "Test before deploying",', '  "content": "部署前先跑测试 🙂",']
    assert "null" not in text and "[]" not in text
    jsonschema.validate(json.loads(text), record_schema())
    jsonschema.validate({"content": "by hand"}, record_schema())


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot flush a folder")
def test_a_file_is_on_disk_before_it_gets_its_name_and_the_name_before_the_call_returns(command):
    memory, steps = command(), []
    memory.add("first")
    with intercepting(lambda name, _: steps.append(name)):
        memory.add("second")
    on_disk = [step.split(" /")[0] for step in steps if step.startswith(("fsync", "os.rename"))]
    assert [step.partition(" ")[0] for step in on_disk] == ["fsync", "os.rename", "fsync"]
    assert (on_disk[0], on_disk[2]) == ("fsync file", "fsync folder")


def test_reading_rewrites_no_record_and_an_edit_never_renames(command, home):
    record = command().add("Use pnpm")
    before = files.scan_json(home / "archive")
    memory = command()
    assert memory.get(record.id).id == memory.search("pnpm")[0].id == memory.list()[0].id
    assert files.scan_json(home / "archive") == before
    assert memory.update(record.id, "Use bun", title="Another title").path == record.path


@POSIX
def test_the_store_is_private_whatever_the_umask(command, home, tmp_path):
    umask = os.umask(0)
    try:
        memory = command(tmp_path)
        memory.forget(memory.add("gone").id)
        memory.get(memory.add("kept", importance=10).id)
        memory.observe("s1", "user", "said")
        memory.search("kept", tier="all")
        memory.reflection.start()
        memory.scoped(library="other").add("elsewhere")
        mark_private(home, "s2")
    finally:
        os.umask(umask)
    assert [path for path in (home, *home.rglob("*")) if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


@pytest.mark.parametrize("title", ["../../escape", "/etc/x", "C:\\x", "CON", ".hidden", "a\0b", "?*:<>|", "长" * 300])
def test_no_title_chooses_a_path(command, home, title):
    path = Path(command().add("text", title=title).path)
    assert path.parent == home / "archive" / "experience"
    assert len(path.name.encode()) < 70 and path.name[0].isalnum()
    assert [record.title for record in command().list()] == [title]


@pytest.mark.parametrize("name", ["..", "a/b", "a\\b", "Work", "nul", "", "-x"])
def test_no_library_name_chooses_a_path(home, name):
    with pytest.raises(InvalidInput, match="no library name"):
        library_paths(home, name)


@POSIX
def test_an_anchor_cannot_lead_out_of_the_workspace(command, tmp_path):
    (project := tmp_path / "project").mkdir()
    (tmp_path / "outside").write_text("x")
    (project / "link").symlink_to(tmp_path / "outside")
    for path in ("../outside", "link", tmp_path / "outside"):
        with pytest.raises(InvalidInput, match="outside the workspace"):
            command(project).add("text", paths=[path])


def test_a_folder_given_as_an_anchor_ends_with_a_slash(command, tmp_path):
    (tmp_path / "src").mkdir()
    assert [anchor.path for anchor in command(tmp_path).add("text", paths=["src"]).anchors] == ["src/"]


def test_a_lock_that_is_held_too_long_is_named(tmp_path):
    with Lock(tmp_path / "lock").held(), pytest.raises(StoreError, match="another process has held"):  # noqa: SIM117
        with Lock(tmp_path / "lock").held(timeout=0.01):
            pass


def test_threads_that_share_a_memory_save_one_claim_once(command):
    memory, ids = command(), []
    threads = [threading.Thread(target=lambda: ids.append(memory.add("the same claim").id)) for _ in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert ids == [memory.list()[0].id] * 8


@pytest.mark.parametrize(("call", "name"), [("write_file", "replace"), ("remove_file", "unlink")])
def test_on_windows_a_file_that_a_reader_holds_open_is_tried_again(tmp_path, monkeypatch, call, name):
    (path := tmp_path / "record.json").write_bytes(b"old")
    real, refusals = getattr(os, name), [PermissionError(13, "in use")] * 2

    def busy(*arguments):
        if refusals:
            raise refusals.pop()
        return real(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(files.sys, "platform", "win32")
        patch.setattr(os, name, busy)
        getattr(files, call)(path, *([b"new"] if call == "write_file" else []))
    assert [each.read_bytes() for each in tmp_path.iterdir()] == ([b"new"] if call == "write_file" else [])


def test_a_file_that_could_not_be_read_for_a_moment_is_a_record_again(command, home):
    record = command().add("text")
    os.utime(record.path)
    with mock.patch.object(cataloguer, "read_file", side_effect=OSError(errno.EMFILE, "Too many open files")):
        assert f"{record.path}: Too many open files" in command().search("text").warnings
    assert [hit.id for hit in command().search("text")] == [record.id]


def test_a_file_system_that_cannot_flush_a_folder_still_takes_files(tmp_path):
    def refuse(step, _):
        if step == "fsync folder":
            raise OSError(errno.EINVAL, "Invalid argument")

    with intercepting(refuse):
        files.write_file(path := tmp_path / "share" / "file", b"data")
    assert path.read_bytes() == b"data"


def test_two_that_scrub_one_cache_at_once_both_finish(tmp_path):
    database = Database(tmp_path / "cache.sqlite", "CREATE TABLE IF NOT EXISTS notes (text)")
    database.query("INSERT INTO notes VALUES ('text')")
    with ThreadPoolExecutor(2) as pool, database.reading() as reader:
        reader.execute("BEGIN").execute("SELECT * FROM notes").fetchall()
        scrubs = [pool.submit(database.scrub) for _ in range(2)]
        finished, _ = wait(scrubs, timeout=0.3)
        reader.execute("COMMIT")
    assert (finished, [scrub.exception() for scrub in scrubs]) == (set(), [None, None])
    assert (tmp_path / "cache.sqlite-wal").stat().st_size == 0


def test_a_damaged_cache_is_closed_before_it_is_removed_as_windows_demands(tmp_path):
    database = Database(tmp_path / "cache.sqlite", "CREATE TABLE IF NOT EXISTS notes (text)")
    with pytest.raises(CacheDiscarded), database.transaction() as connection:
        connection.execute("INSERT INTO notes VALUES ('text')")
        raise database.damaged()
    assert [file for file in psutil.Process().open_files() if file.path.startswith(str(tmp_path))] == []
    assert database.query("SELECT * FROM notes") == []


@pytest.mark.parametrize(
    "call",
    [
        lambda memory, text: memory.add(text),
        lambda memory, text: memory.add("text", key=text),
        lambda memory, text: memory.get(text),
        lambda memory, text: memory.lookup(text),
        lambda memory, text: memory.forget(text),
        lambda memory, text: memory.list(subject=text),
        lambda memory, text: memory.list(workspace=f"git:{text}"),
        lambda memory, text: memory.search(text, tier="all"),
        lambda memory, text: memory.search("text", tier="all", session_id=text),
        lambda memory, text: memory.context(text, session_id=text),
        lambda memory, text: memory.observe(text, "user", text, speaker=text),
        lambda memory, text: memory.scoped(session_id=text).add("text"),
        lambda memory, text: memory.recall.turns(text),
        lambda memory, text: memory.recall.forget(text),
        lambda memory, text: memory.recall.exclude(f"git:{text}"),
        lambda memory, text: memory.reflection.get(text),
    ],
)
def test_half_a_surrogate_pair_gives_a_result_or_a_clear_error(command, call):
    memory = command()
    memory.observe("s1", "user", memory.add("kept").content)
    with suppress(InvalidInput, NotFound):
        call(memory, "broken\ud83d")
    assert [hit.text for hit in command().search("kept", tier="all")] == ["kept", "kept"]


def test_sqlite_is_given_no_half_of_a_surrogate_pair(tmp_path):
    with pytest.raises(InvalidInput, match="not valid Unicode"):
        Database(tmp_path / "cache.sqlite", "CREATE TABLE IF NOT EXISTS notes (text)").query("SELECT ?", ["\ud83d"])


def test_a_record_too_large_to_read_back_is_not_written(command, monkeypatch):
    memory = command()
    record = memory.add("a" * 600)
    monkeypatch.setattr(limits, "FILE_BYTES", 1_500)
    with pytest.raises(InvalidInput, match="larger than the limit"):
        memory.update(record.id, "b" * 600)
    assert memory.get(record.id).content == "a" * 600
