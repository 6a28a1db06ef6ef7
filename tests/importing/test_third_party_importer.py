"""examples/notes_importer.py, installed as a third party would install it."""

import shutil
from datetime import UTC, datetime

import pytest
from support import CHECKOUT, run_cli

from expmem import Draft, InvalidInput, Memory, Scan, SourceFile, StoredDocument
from expmem.importing.imports import find_importer


@pytest.fixture(autouse=True)
def importer(tmp_path, monkeypatch):
    package = tmp_path / "site" / "notes_importer-1.0.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: notes-importer\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text("[expmem.importers]\nnotes = notes_importer\n")
    shutil.copy(CHECKOUT / "examples" / "notes_importer.py", package.parent)
    monkeypatch.syspath_prepend(package.parent)
    yield find_importer("notes")
    find_importer.cache_clear()


@pytest.fixture
def folder(scratch_homes):
    folder = scratch_homes / "notes"
    folder.mkdir()
    (folder / "port.txt").write_text("Staging port\nIt is 5432.")
    return folder


@pytest.fixture
def memory():
    with Memory() as memory:
        yield memory


def test_the_command_finds_it_and_reports_every_file(folder):
    (folder / "empty.txt").touch()
    (folder / "latin.txt").write_bytes(b"caf\xe9")
    (folder / "key.txt").write_text("Deploy key\nghp_" + "a1B2c3D4" * 4)
    [report] = run_cli("import", "notes", folder, "--json").json
    assert (report["scanned"], report["created"], report["ignored"]) == (4, 2, 2)
    assert sorted(warning["code"] for warning in report["warnings"]) == ["not-imported", "redacted"]


def test_its_records_follow_edits_renames_and_deletions(folder, memory):
    assert (memory.import_from("notes").created, memory.import_from("notes").skipped) == (1, 1)
    [first] = memory.list()
    assert (first.title, first.tags) == ("Staging port", ["imported", "notes"])
    (folder / "port.txt").write_text("Staging port\nIt is now 6543.")
    assert memory.import_from("notes").updated == 1
    (folder / "port.txt").rename(folder / "staging.txt")
    assert memory.import_from("notes").created == 0
    assert memory.get(first.id).content == "It is now 6543."
    (folder / "staging.txt").write_bytes(b"\xff")
    memory.import_from("notes")
    assert not memory.get(first.id).retracted_at
    (folder / "staging.txt").unlink()
    memory.import_from("notes")
    assert memory.get(first.id).retracted_at


def test_a_time_without_a_zone_is_utc(folder, memory, importer, monkeypatch):
    draft = Draft("a", "Title", "Text", written_at=datetime.fromisoformat("2020-01-02T03:00"))
    monkeypatch.setattr(importer, "scan", lambda _: Scan([folder], [SourceFile(folder / "port.txt", [draft])]))
    memory.import_from("notes")
    assert memory.list()[0].created_at == datetime(2020, 1, 2, 3, tzinfo=UTC)


def test_a_draft_outside_the_scanned_folders_is_an_error_that_says_so(folder, memory, importer, monkeypatch):
    file = SourceFile(folder / "port.txt", [Draft("a", "Title", "Text")])
    monkeypatch.setattr(importer, "scan", lambda _: Scan(files=[file]))
    with pytest.raises(InvalidInput, match=r"port\.txt outside its `Scan\.folders`"):
        memory.import_from("notes")


def test_a_stored_record_is_redacted_and_its_verification_is_not_trusted(folder, memory, importer, monkeypatch):
    fields = {"id": "theirs", "title": "Key", "content": "ghp_" + "a1B2c3D4" * 4, "status": "verified"}
    fields |= dict.fromkeys(("createdAt", "updatedAt"), "2020-01-02")
    fields["verification"] = {"actor": {"kind": "user"}, "method": "user-direct"}
    file = SourceFile(folder / "port.txt", stored=StoredDocument("record", fields))
    monkeypatch.setattr(importer, "scan", lambda _: Scan([folder], [file]))
    assert [warning.code for warning in memory.import_from("notes").warnings] == ["redacted"]
    record = memory.get("theirs")
    assert (record.content, record.verification.unchecked) == ("[REDACTED]", True)
