"""People edit, add, move and delete the files."""

import codecs
import json
import os
import shutil
import time
from pathlib import Path
from unittest import mock

import pytest

from expmem import Memory, limits
from expmem.archive.cataloguer import Cataloguer
from expmem.errors import InvalidInput, NotFound


def change(path, **fields):
    path.write_text(json.dumps({**json.loads(path.read_bytes()), **fields}, indent=2))


def add_by_hand(home, name="note/mine.json", **fields):
    (path := home / "archive" / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"content": "Deploy by hand", **fields}))
    return path


def edit_in_place(path):
    change(path, content="Deploy on Monday")


def edit_and_keep_size_and_time(path):
    if os.name == "nt":
        pytest.skip("Windows gives no time of a file's last change")
    before = path.stat()
    time.sleep(0.02)  # a tick of the file system's clock
    path.write_bytes(path.read_bytes().replace(b"Friday", b"Monday"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def save_as_vim_does(path):
    backup = path.rename(path.with_name(path.name + "~"))
    path.write_bytes(backup.read_bytes().replace(b"Friday", b"Monday"))


def save_through_a_hidden_file(path):
    (hidden := path.with_name(".goutputstream-1")).write_bytes(path.read_bytes().replace(b"Friday", b"Monday"))
    hidden.replace(path)


def move_to_a_new_folder(path):
    (folder := path.parent / "old" / "2026").mkdir(parents=True)
    edit_in_place(path.rename(folder / "renamed.JSON"))


def rename_its_folder(path):
    edit_in_place(path.parent.rename(path.parent.with_name("mine")) / path.name)


def replace_the_whole_archive(path):
    archive = path.parent.parent
    shutil.copytree(archive.rename(archive.with_name("before")), archive)
    edit_in_place(path)


def move_out_of_the_store(path):
    path.rename(Path.cwd() / path.name)


EDITS = {
    edit_in_place: ["Deploy on Monday"],
    edit_and_keep_size_and_time: ["Deploy on Monday"],
    save_as_vim_does: ["Deploy on Monday"],
    save_through_a_hidden_file: ["Deploy on Monday"],
    move_to_a_new_folder: ["Deploy on Monday"],
    rename_its_folder: ["Deploy on Monday"],
    replace_the_whole_archive: ["Deploy on Monday"],
    move_out_of_the_store: [],
    Path.unlink: [],
}


def state(memory):
    """By a search for each day, since a hit's text is read from its file whatever the index holds."""
    return [hit.text for hit in memory.search("Monday")], len(memory.search("Friday")), len(memory.list())


def within_a_moment(condition):
    """The promise is a second. A busy machine gets longer, since no test is about speed."""
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_shows_in_the_next_command(command, edit):
    path = Path(command().add("Deploy on Friday", title="When").path)
    assert state(command()) == ([], 1, 1)
    edit(path)
    assert state(command()) == (EDITS[edit], 0, len(EDITS[edit]))


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_shows_in_a_running_process(home, edit):
    with Memory(home) as memory:
        path = Path(memory.add("Deploy on Friday", title="When").path)
        assert state(memory) == ([], 1, 1)
        edit(path)
        within_a_moment(lambda: state(memory) == (EDITS[edit], 0, len(EDITS[edit])))


def test_a_running_process_learns_of_a_file_from_its_watcher_not_from_a_scan(command, home, monkeypatch):
    command().add("first", kind="note")
    with Memory(home) as memory:
        memory.list()
        monkeypatch.delattr(Cataloguer, "scan")
        add_by_hand(home)
        within_a_moment(lambda: memory.search("hand"))


def test_a_process_that_started_before_the_store_existed_sees_its_first_file(home):
    with Memory(home) as memory:
        assert memory.list() == []
        add_by_hand(home)
        assert len(memory.list()) == 1


def test_a_file_added_by_hand_needs_only_content_and_keeps_its_id(command, home):
    path = add_by_hand(home)
    written = path.read_bytes()
    with command() as memory:
        (record,) = memory.list()
    assert (record.kind, record.title, record.status, record.workspaces) == ("note", "Deploy by hand", "candidate", [])
    assert path.read_bytes() == written
    shutil.rmtree(home / "cache")
    assert command().update(record.id, importance=9).path == str(path)
    assert json.loads(path.read_bytes())["id"] == record.id


@pytest.mark.parametrize("field", ["workspace", "workspaces"])
def test_a_folder_typed_as_a_workspace_is_not_global(command, home, scratch_homes, field):
    (project := scratch_homes / "app").mkdir()
    for number, spelling in enumerate((f"{project}/", "~/app", f" {project}")):
        add_by_hand(home, f"note/{number}.json", **{field: spelling})
    assert (len(command(project).list()), command().list()) == (3, [])


def test_a_change_starts_from_the_file_as_it_is_now(command):
    memory = command()
    record = memory.add("Deploy on Friday")
    change(Path(record.path), content="Deploy on Monday")
    assert memory.update(record.id, importance=9).content == "Deploy on Monday"


def test_editing_a_verified_claim_by_hand_makes_it_a_candidate(command):
    record = command().transition(command().add("Port 8080").id, "verified")
    change(Path(record.path), importance=9)
    assert command().get(record.id).status == "verified"
    change(Path(record.path), content="Port 8081")
    assert command().get(record.id).status == "candidate"


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: codecs.BOM_UTF8 + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\n" + data.replace(b"  ", b"\t").rstrip(),
        lambda data: json.dumps(json.loads(data), sort_keys=True).encode(),
    ],
    ids=["bom", "crlf", "tabs", "escaped-and-sorted"],
)
def test_how_an_editor_saves_it_changes_nothing(command, resave):
    verified = command().transition(command().add("部署\nin two lines").id, "verified")
    before, path = command().get(verified.id), Path(verified.path)
    path.write_bytes(resave(path.read_bytes()))
    assert command().get(verified.id) == before
    assert command().search("").warnings == []


BROKEN = {
    "comma": (b'{\n"content": "a"\n"title": "b"}', "line 3"),
    "merge": (b'{\n<<<<<<< HEAD\n"content": "a"}', "line 2"),
    "empty": (b"", "line 1"),
    "utf-16": ('{"content": "a"}'.encode("utf-16"), "save it as UTF-8"),
    "list": (b'[{"content": "a"}]', "one JSON object"),
    "no content": (b'{"title": "a"}', "content"),
    "importance": (b'{"content": "a", "importance": 11}', "importance"),
    "date": (b'{"content": "a", "createdAt": "01/02/2026"}', "createdAt"),
    "id": (b'{"content": "a", "id": "../x"}', "id"),
    "inner field": (b'{"content": "a", "anchors": [{}]}', "anchors.0.path"),
    "twice": (b'{"content": "a", "content": "b"}', "content: given twice"),
    "deep": (b'{"content": "a", "x": ' + b"[" * 100 + b"]" * 100 + b"}", "nested deeper"),
    "large": (b'{"content": "' + b"a" * 5_000 + b'"}', "larger than the limit"),
    "newer": (b'{"schemaVersion": 3, "content": "a"}', "needs a newer expmem"),
}


def test_each_broken_file_is_named_with_its_fault_left_alone_and_spoils_no_other(command, home, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 4_000)
    sound = command().add("Deploy on Friday")
    paths = {name: home / "archive" / "experience" / f"{name}.json" for name in BROKEN}
    for name, path in paths.items():
        path.write_bytes(BROKEN[name][0])
    memory = command()
    memory.forget(memory.add("Something else").id)
    hits = memory.search("deploy")
    assert [hit.id for hit in hits] == [sound.id]
    for name, (data, fault) in BROKEN.items():
        (warning,) = (warning for warning in hits.warnings if warning.startswith(f"{paths[name]}: "))
        assert fault in warning.removeprefix(str(paths[name]))
        assert paths[name].read_bytes() == data


def test_a_mended_file_is_a_record_again(command):
    record = command().add("Deploy on Friday")
    path = Path(record.path)
    whole = path.read_bytes()
    path.write_bytes(whole[:-5])
    with pytest.raises(InvalidInput, match=r"line \d+"):
        command().get(record.id)
    path.write_bytes(whole)
    assert (command().get(record.id).content, command().search("").warnings) == ("Deploy on Friday", [])


@pytest.mark.parametrize("noticed", [False, True])
def test_a_file_of_a_newer_schema_is_never_rewritten(command, noticed):
    memory = command()
    record = memory.add("Port 8080", key="port")
    change(path := Path(record.path), schemaVersion=3)
    written = path.read_bytes()
    memory = command() if noticed else memory
    for attempt in (
        lambda: memory.update(record.id, "Port 1"),
        lambda: memory.transition(record.id, "verified"),
        lambda: memory.add("Port 2", supersedes=[record.id]),
    ):
        with pytest.raises((InvalidInput, NotFound)):
            attempt()
    assert memory.add("Port 8080", key="port").path != record.path
    assert path.read_bytes() == written


def test_unknown_fields_outlive_every_kind_of_change(command):
    record = command().add("Port 8080")
    mine = {"reviewer": {"name": "", "seen": [None, False]}, "empty": None, "x-ticket": 0}
    change(path := Path(record.path), authoredBy={"kind": "user", "team": "ops"}, **mine)
    memory = command()
    memory.update(record.id, "Port 8081")
    memory.transition(record.id, "verified")
    memory.transition(memory.add("Port 9").id, "verified", supersedes=[record.id])
    saved = json.loads(path.read_bytes())
    assert (saved["status"], saved["authoredBy"]["team"]) == ("superseded", "ops")
    assert {name: saved[name] for name in mine} == mine


def test_a_copied_file_is_named_and_the_original_stands(command):
    record = command().add("Deploy on Friday")
    copy = Path(shutil.copy(record.path, record.path.replace(".json", " (conflicted copy).json")))
    change(copy, content="Deploy on Monday")
    hits = command().search("")
    assert [hit.text for hit in hits] == ["Deploy on Friday"]
    assert [warning.startswith(f"{copy}: has the id of") for warning in hits.warnings] == [True]
    Path(record.path).unlink()
    assert command().get(record.id).content == "Deploy on Monday"


def test_a_forgotten_record_does_not_return_with_its_file(command):
    record = command().add("Deploy on Friday")
    saved = Path(record.path).read_bytes()
    command().forget(record.id)
    Path(record.path).write_bytes(saved)
    hits = command().search("deploy")
    assert (hits, "forgotten" in hits.warnings[0]) == ([], True)


def test_forgetting_takes_the_copies_that_editors_leave_beside_a_file(command, home):
    record, other = command().add("The zebrafish hint"), command().add("Another record")
    path = Path(record.path)
    for name in (f"{path.name}~", f"{path.name}.bak", f"{path.name}.orig", f".{path.name}.swp", f"#{path.name}#"):
        shutil.copy(path, path.with_name(name))
    kept = Path(shutil.copy(other.path, other.path + "~"))
    command().forget(record.id)
    assert sorted(path.parent.iterdir()) == [Path(other.path), kept]


def test_a_credential_typed_into_a_file_is_hidden_and_named(command, home):
    key = "sk-" + "a1B2" * 8
    path = add_by_hand(home, content=f"Deploy with {key}")
    hits = command().search("deploy")
    assert key not in repr(hits[0]) and "credential" in hits.warnings[0]
    assert [each for each in home.rglob("*") if each.is_file() and key.encode() in each.read_bytes()] == [path]


def test_accents_saved_as_separate_characters_are_the_same_words(command, home):
    add_by_hand(home, content="Cafe\u0301 opens early")
    (hit,) = command().search("caf\xe9")
    assert command().add("Caf\xe9 opens early", kind="note").id == hit.id


def test_processes_that_find_the_same_changes_read_the_files_once(command, home, monkeypatch):
    add_by_hand(home)
    update, parse = Cataloguer.update, mock.create_autospec(Cataloguer._parse, side_effect=Cataloguer._parse)

    def overtaken(*arguments, **options):
        monkeypatch.setattr(Cataloguer, "update", update)
        command().list()
        update(*arguments, **options)

    monkeypatch.setattr(Cataloguer, "update", overtaken)
    monkeypatch.setattr(Cataloguer, "_parse", parse)
    assert (len(command().list()), parse.call_count) == (1, 1)
