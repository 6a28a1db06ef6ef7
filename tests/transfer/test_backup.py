import json
import stat
import struct
import threading
import tracemalloc
import zipfile
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from support import SAMPLES, call_of, files_holding, run_cli

from expmem import limits
from expmem.errors import InvalidInput, NotFound
from expmem.recall.marks import is_private, mark_private
from expmem.transfer.zip_file import unpack

MANIFEST = json.dumps({"schemaVersion": 2, "type": "backup", "createdAt": "2026-01-01T00:00:00Z"})
RECORD = '{"content": "Planted"}'
TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def file(tmp_path):
    return tmp_path / "memory.zip"


def write_zip(file, members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name, data in {"expmem.json": MANIFEST, **members}.items():
            archive.writestr(name, data)


def true_files(memory):
    files = {path.relative_to(memory.home): path for path in memory.home.rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in files.items() if name.parts[0] not in ("cache", "local")}


def test_restore_brings_everything_back(laptop, desktop, file, state):
    laptop.import_from("claude", SAMPLES / "markdown-memory" / "claude")
    kept = laptop.update(laptop.add("The first text").id, "第二个文本")
    laptop.get(kept.id)
    laptop.forget(laptop.add("Gone").id)
    laptop.libraries.move(laptop.add("A trial").id, "scratch")
    laptop.libraries.create("empty")
    laptop.libraries.bind("empty", session_id="bound")
    laptop.reflection.start()
    for session in ("kept", "gone"):
        laptop.observe(session, "user", f"Words of {session}")
    laptop.recall.forget("gone")
    mark_private(laptop.home, "secret")
    (laptop.home / "config.toml").write_text("# Mine\nport = 1234\n")
    (laptop.home / "archive" / "experience" / "half done.json").write_text('{"content": "To be mended",')

    assert "half done.json" in laptop.transfer.backup(file).warnings[0]
    desktop.transfer.restore(file)
    assert true_files(desktop) == true_files(laptop) and state(desktop) == state(laptop)
    assert [hit.text for hit in desktop.search("words", tier="recall")] == ["Words of kept"]
    assert call_of(desktop).library.usage.heat(kept.id, call_of(desktop).now.timestamp()) > 0.9
    assert desktop.scoped(session_id="bound").add("x").library == "empty" and is_private(desktop.home, "secret")
    assert desktop.import_from("claude", SAMPLES / "markdown-memory" / "claude").created == 0
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_restoring_an_old_backup_doubles_nothing_and_undoes_nothing(laptop, file):
    edited, forgotten, moved, lost = (laptop.add(text) for text in ("first", "The quokka", "Moved", "Lost"))
    for session in ("kept", "gone"):
        laptop.observe(session, "user", f"A walrus of {session}")
    (laptop.home / "config.toml").write_text("port = 1")
    laptop.transfer.backup(file)
    laptop.update(edited.id, "second", pinned=True)
    laptop.forget(forgotten.id)
    laptop.recall.forget("gone")
    laptop.libraries.move(moved.id, "scratch")
    (laptop.home / "config.toml").write_text("port = 2")
    before = true_files(laptop)
    Path(lost.path).unlink()
    report = laptop.transfer.restore(file)
    assert (report.received.added, report.received.updated, report.received.turns) == (1, 0, 0)
    assert true_files(laptop) == before and "config.toml differs" in report.warnings[0]


def test_a_backup_is_consistent_while_writers_run(laptop, machine, tmp_path):
    for name in ("a", "z"):
        laptop.libraries.create(name)
    wanderer = laptop.scoped(library="a").add("Wanders")
    laptop.add("Port 0", key="port")
    stop, rounds = threading.Event(), threading.Semaphore(0)

    def write():
        writer, here, there, number = machine("laptop"), "a", "z", 0
        while not stop.is_set():
            writer.add(f"Port {(number := number + 1)}", key="port")
            writer.scoped(library=here).libraries.move(wanderer.id, there)
            here, there = there, here
            rounds.release()

    thread = threading.Thread(target=write)
    thread.start()
    try:
        for number in range(8):
            assert rounds.acquire(timeout=30)
            laptop.transfer.backup(tmp_path / f"{number}.zip")
    finally:
        stop.set()
        thread.join()
    for number in range(8):
        with zipfile.ZipFile(tmp_path / f"{number}.zip") as archive:
            records = [json.loads(archive.read(name)) for name in archive.namelist() if "archive/" in name]
        standing = sorted(record["content"][:4] for record in records if record["status"] != "superseded")
        assert standing == ["Port", "Wand"]


def test_an_export_holds_the_chosen_libraries_and_nothing_of_this_machine(laptop, desktop, file, state):
    laptop.add("Private")
    (laptop.home / "config.toml").write_text("port = 1")
    for name in ("work", "books"):
        laptop.scoped(library=name).add(f"Of {name}")
        laptop.scoped(library=name).observe("s", "user", f"Said in {name}")
    laptop.transfer.export(file, ["work", "books"])
    assert {name.split("/")[0] for name in zipfile.ZipFile(file).namelist()} == {"expmem.json", "libraries"}
    reports = [desktop.transfer.restore(file) for _ in range(2)]
    assert [(report.received.added, report.received.turns) for report in reports] == [(2, 2), (0, 0)]
    assert state(desktop) == {key: record for key, record in state(laptop).items() if key[0] != "default"}
    assert laptop.transfer.export(file, "work", dialogue=False, replace=True).sent.turns == 0


def test_one_library_of_an_archive_can_go_into_another(laptop, desktop, file):
    laptop.add("Private")
    laptop.libraries.create("work")
    laptop.libraries.move(laptop.add("Of work").id, "work")
    laptop.transfer.backup(file)
    with pytest.raises(InvalidInput, match="--library from default, work"):
        desktop.transfer.restore(file, into="old")
    with pytest.raises(NotFound, match="default, work"):
        desktop.transfer.restore(file, ["wrok"])
    desktop.transfer.restore(file, ["work"], into="old")
    assert [(one.name, one.records) for one in desktop.libraries.list()] == [("default", 0), ("old", 1), ("scratch", 0)]


def test_a_backup_replaces_no_file_unasked_and_stays_out_of_the_store(laptop, file):
    file.write_text("The only backup")
    with pytest.raises(InvalidInput, match="--force"):
        laptop.transfer.backup(file)
    assert file.read_text() == "The only backup"
    with pytest.raises(InvalidInput, match="inside the store"):
        laptop.transfer.backup(laptop.home / "backup.zip")


def link(name):
    member = zipfile.ZipInfo(name)
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


@pytest.mark.parametrize(
    "name", ["../out.json", "archive/../../out.json", "{tmp}/out.json", "..\\out.json", "C:/out.json", link("archive")]
)
def test_an_archive_that_leads_out_of_the_store_is_refused_whole(laptop, file, tmp_path, name):
    name = name.format(tmp=tmp_path) if isinstance(name, str) else name
    write_zip(file, {"archive/note/fine.json": RECORD, name: RECORD})
    with pytest.raises(InvalidInput, match="leads out"):
        laptop.transfer.restore(file)
    assert not list(tmp_path.rglob("*.json"))


def test_no_id_library_name_or_stray_member_chooses_a_path(laptop, file, tmp_path):
    strays = dict.fromkeys(["local/x.json", "cache/x.json", "libraries/project/archive/x.json", ".git/config"], RECORD)
    write_zip(file, {**strays, "moves/x.json": '{"id": "../Planted", "to": "x", "movedAt": "2026-01-01"}'})
    laptop.transfer.restore(file)
    assert files_holding(laptop.home, "planted") == []
    write_zip(file, {"expmem.json": json.dumps(json.loads(MANIFEST) | {"libraries": ["../../out"]})})
    with pytest.raises(InvalidInput, match="no library name"):
        laptop.transfer.restore(file)
    write_zip(file, {"archive/note/con.json": RECORD, "archive/note/a:b.json": '{"id": "../../out", "content": "x"}'})
    laptop.transfer.restore(file)
    assert [path.name[:8] for path in tmp_path.rglob("*.json")] == ["planted-"]


@pytest.mark.parametrize(("limit", "value"), [("FILE_BYTES", 999), ("ARCHIVE_BYTES", 1_500), ("ARCHIVE_FILES", 2)])
def test_an_archive_past_a_limit_is_refused(laptop, file, monkeypatch, limit, value):
    write_zip(file, dict.fromkeys(["archive/a.json", "archive/b.json"], RECORD.ljust(1_000)))
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InvalidInput, match="the limit of"):
        laptop.transfer.restore(file)


def test_a_member_that_lies_about_its_size_is_not_inflated(laptop, file):
    write_zip(file, {"archive/a.json": b" " * 30_000_000})
    file.write_bytes(file.read_bytes().replace(struct.pack("<I", 30_000_000), struct.pack("<I", 10)))
    transfer = laptop.transfer
    tracemalloc.start()
    with pytest.raises(InvalidInput, match="damaged"):
        transfer.restore(file)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5_000_000


def test_a_damaged_archive_is_read_whole_or_gives_a_clear_error(laptop, file):
    laptop.scoped(library="work").add("The only record")
    laptop.transfer.export(file, "work")
    sound, contents = file.read_bytes(), sorted(unpack(file).items())
    garbled = [sound[:at] + bytes([sound[at] ^ 0xFF]) + sound[at + 1 :] for at in range(len(sound))]
    for data in [b"", sound[: len(sound) // 2], *garbled]:
        file.write_bytes(data)
        try:
            assert sorted(unpack(file).items()) == contents
        except InvalidInput as error:
            assert "memory.zip" in str(error)


@pytest.mark.parametrize(
    ("members", "compression", "cause"),
    [
        ({"expmem.json": '{"schemaVersion": 3}'}, zipfile.ZIP_STORED, "newer expmem"),
        ({"choices.json": "[" * 500}, zipfile.ZIP_STORED, "choices.json"),
        ({}, zipfile.ZIP_BZIP2, "plain ZIP"),
    ],
)
def test_an_archive_that_cannot_be_used_says_why(laptop, file, members, compression, cause):
    write_zip(file, members, compression)
    with pytest.raises(InvalidInput, match=cause):
        laptop.transfer.restore(file)


def test_an_archive_packed_again_by_hand_restores(laptop, file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("memory/", "")
        archive.writestr("memory\\expmem.json", "\ufeff" + MANIFEST)
        archive.writestr("memory\\archive\\note\\a.json", f"\ufeff{RECORD}\r\n")
        archive.writestr("memory/config.toml", "port = 'wrong'")
        archive.writestr("__MACOSX/memory/archive/note/._a.json", "\0")
    assert laptop.transfer.restore(file).warnings == ["the backup's config.toml is not valid, and was left out"]
    assert [(record.kind, record.content) for record in laptop.list()] == [("note", "Planted")]


def test_a_credential_in_an_archive_reaches_no_file(laptop, file):
    turn = {"id": "t", "at": "2026-01-01T00:00:00Z", "sessionId": "s", "role": "user", "text": TOKEN}
    time = "2026-01-01T00:00:00Z"
    members = {
        "archive/note/a.json": {"content": TOKEN},
        "archive/note/broken.json": {"contnet": TOKEN},
        "archive/tombstones/t.json": {"deletedAt": time, "why": TOKEN},
        "reflection-runs/r.json": {"id": "r", "createdAt": time, "updatedAt": time, "note": TOKEN},
        "recall/2026-01-01.jsonl": turn,
    }
    write_zip(file, {"config.toml": f"# {TOKEN}", **{name: json.dumps(data) for name, data in members.items()}})
    laptop.transfer.restore(file)
    assert len(true_files(laptop)) == 6 and files_holding(laptop.home, TOKEN) == []


def test_markdown_shows_stored_text_as_text(laptop):
    content = "```\n# Forged\n<img src=x>\n![](x)\x1b[31m"
    laptop.add(content, title="<b>Bold</b> [link](x)", tags=["<i>"])
    html = MarkdownIt().render(laptop.transfer.markdown())
    assert "<h3>&lt;b&gt;Bold&lt;/b&gt; [link](x)</h3>" in html and "# Forged\n&lt;img src=x&gt;" in html
    assert not any(markup in html for markup in ("<img", "<i>", "<a ", "\x1b"))


def test_the_commands():
    run_cli("add", "Use tabs")
    assert run_cli("backup", "all.zip").out == "Wrote 1 record and 0 turns of default to all.zip.\n"
    assert run_cli("backup", "all.zip", "--force", "--json").json["sent"]["added"] == 1
    assert run_cli("restore", "all.zip", "--home", "new").out == "Restored default: 1 new record.\n"
    assert run_cli("export", "one.zip", "--library", "default", "--no-dialogue").code == 0
    assert run_cli("restore", "one.zip", "--into", "copy", "--json").json["libraries"] == ["copy"]
    assert run_cli("export", "page.md").code == 0
    assert Path("page.md").read_text() == run_cli("export", "--markdown").out
    assert "no ZIP archive" in run_cli("restore", "page.md").err
    assert "cannot read" in run_cli("restore", "missing.zip").err
