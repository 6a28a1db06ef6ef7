"""Importing Markdown memory, and following its sources afterwards."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from expmem import limits
from expmem.errors import InvalidInput
from expmem.importing.imports import import_changes
from expmem.records.editing import update_record
from expmem.records.forgetting import forget_record
from expmem.records.lifecycle import transition_record
from expmem.records.searching import search
from expmem.upkeep.relinking import relink
from expmem.workspaces.keys import folder_slug
from expmem_importers import claude, logged_folders


def import_all(machine, samples, **options):
    return [machine.run(source, samples / source, **options) for source in ("claude", "codex")]


def replace_in(path, old, new):
    path = Path(path)
    assert old.encode() in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))


def titles_found(machine, word, workspace=None):
    return [hit.title for hit in search(machine.call.at(workspace=workspace), query=word).hits]


def test_the_samples_give_the_expected_records_each_found_first_from_its_workspace(machine, samples):
    reports = import_all(machine, samples)
    assert [report.created for report in reports] == [14, 13]
    for file in json.loads((samples / "expected.json").read_text("utf-8")):
        for expected in file["records"]:
            record = machine.record(expected["word"])
            assert (record.title, record.kind, record.status) == (expected["title"], expected["kind"], "candidate")
            assert Path(record.imported_from.path) == samples / file["file"]
            assert bool(record.workspaces) == (expected["workspace"] != "global")
            assert not re.search("[\ufeff\r]", record.title + record.content)
            for workspace in expected["workspace"].split(" and "):
                found = titles_found(machine, expected["word"], None if workspace == "global" else workspace)
                assert found[0] == expected["title"]
    tide = "/home/dev/work/tide-table"
    assert titles_found(machine, "lighthouse", tide) == ["Station cache layout"]
    assert titles_found(machine, "ROUND_HALF_EVEN", tide)[0].startswith("tide-table / CSV export")
    assert titles_found(machine, "zeppelin", tide) == titles_found(machine, "parquet", "/home/dev/work/kiln") == []
    dates = [str(machine.record(word).created_at.date()) for word in ("parquet", "spreadsheet", "staging")]
    assert dates == ["2026-03-09", "2026-05-04", "2026-05-07"]


def test_every_file_is_accounted_for_and_no_source_byte_changes(machine, samples):
    before = {path: path.read_bytes() for path in samples.glob("*/**/*") if path.is_file()}
    reports = import_all(machine, samples)
    items = [item for report in reports for item in report.items]
    assert {Path(item.path) for item in items} == set(before)
    assert sum(report.scanned for report in reports) == 23
    assert all(item.reason for item in items if item.status != "created")
    [warning] = [warning for report in reports for warning in report.warnings]
    assert "project_old_importer.md" in warning.message
    assert {path: path.read_bytes() for path in samples.glob("*/**/*") if path.is_file()} == before


def test_a_second_import_writes_nothing(machine, samples):
    import_all(machine, samples)
    before = machine.files("archive", "imports", "local/libraries/default/imports")
    assert [(r.created, r.updated, r.skipped) for r in import_all(machine, samples)] == [(0, 0, 14), (0, 0, 13)]
    after = machine.files("archive", "imports", "local/libraries/default/imports")
    assert {path: file for path, file in after.items() if path.suffix == ".json"}.items() <= before.items()


def test_a_dry_run_reports_what_the_import_then_does(machine, notes):
    preview = machine.run("claude", dry_run=True)
    assert machine.files() == {}
    assert machine.run("claude").items == preview.items
    (notes / "port.md").unlink()
    before = machine.files()
    preview = machine.run("claude", dry_run=True)
    assert (preview.updated, machine.files()) == (1, before)
    assert machine.run("claude").items == preview.items


def test_an_edited_source_updates_only_its_own_record_and_keeps_the_earlier_text(machine, samples):
    import_all(machine, samples)
    before, first = machine.files("archive"), machine.record("thermocouple")
    replace_in(first.imported_from.path, "channel 3", "channel 4")
    replace_in(machine.record("parquet").imported_from.path, "2026-03-09", "2026-03-10")
    assert machine.counts("claude", samples / "claude") == (0, 1, 13)
    assert [str(path) for path, file in machine.files("archive").items() if before[path] != file] == [first.path]
    assert [revision.content for revision in machine.record("channel 4").history] == [first.content]


def test_a_source_that_is_changed_back_is_followed(machine, notes):
    for port in (8080, 9090, 8080):
        (notes / "port.md").write_text(f"Port {port}.")
        machine.run("claude")
        assert [record.content for record in machine.records()] == [f"Port {port}."]


def test_an_update_keeps_what_a_person_has_set(machine, notes):
    machine.run("claude")
    update_record(machine.call, machine.record("8080").id, {"importance": 9, "tags": ["mine"], "pinned": True})
    relink(machine.call.at(workspace="/work/moved"), "claude-slug:-work-app")
    replace_in(notes / "port.md", "8080", "9090")
    machine.run("claude")
    record = machine.record("9090")
    assert (record.importance, record.pinned, record.workspaces) == (9, True, ["path:/work/moved"])
    assert "mine" in record.tags


@pytest.mark.parametrize(
    "change",
    [
        lambda machine, record: transition_record(machine.call, record.id, {"status": "verified"}),
        lambda machine, record: transition_record(machine.call, record.id, {"status": "disputed"}),
        lambda machine, record: update_record(machine.call, record.id, {"content": "Mine."}),
        lambda machine, record: replace_in(record.path, "listens", "waits"),
        lambda machine, record: replace_in(record.path, '"title": "port"', '"title": "Mine"'),
    ],
    ids=["verified", "disputed", "edited", "text edited by hand", "title edited by hand"],
)
def test_a_verified_or_edited_record_is_neither_overwritten_nor_retracted(machine, notes, change):
    machine.run("claude")
    change(machine, machine.record("8080"))
    before = machine.files("archive")
    assert machine.run("claude").warnings == []
    replace_in(notes / "port.md", "8080", "9090")
    assert [warning.code for warning in machine.run("claude").warnings] == ["source-changed"]
    (notes / "port.md").unlink()
    machine.run("claude")
    assert machine.files("archive") == before


def test_a_renamed_file_keeps_its_record_and_its_old_name_can_be_used_again(machine, notes):
    machine.run("claude")
    first = machine.record("8080")
    (notes / "port.md").rename(notes / "server.md")
    assert machine.counts("claude") == (0, 1, 0)
    replace_in(notes / "server.md", "8080", "9090")
    (notes / "port.md").write_text("Port wine keeps for years.")
    assert machine.counts("claude") == (1, 1, 0)
    renamed = machine.record("9090")
    assert (renamed.id, renamed.retracted_at, Path(renamed.imported_from.path).name) == (first.id, None, "server.md")
    assert machine.counts("claude") == (0, 0, 2)


def test_memory_moved_to_another_project_takes_its_records_along(machine, notes):
    machine.run("claude")
    notes.parent.rename(notes.parent.with_name("-work-renamed"))
    machine.run("claude")
    assert [record.workspaces for record in machine.records()] == [["claude-slug:-work-renamed"]]


def test_a_copy_makes_no_duplicate_but_the_same_words_in_another_project_do(machine, notes):
    (notes / "port.md").write_text("# Port\nIt is 8080.")
    shutil.copy(notes / "port.md", notes / "port copy.md")
    shutil.copytree(notes, notes.parent.with_name("-work-other") / "memory")
    assert machine.counts("claude") == (2, 0, 2)
    assert machine.counts("claude") == (0, 0, 4)


def test_reordered_renumbered_and_renamed_task_groups_keep_their_records(machine, samples):
    machine.run("codex", samples / "codex")
    before = {record.id for record in machine.records()}
    handbook = samples / "codex" / "memories" / "MEMORY.md"
    groups = re.split(r"(?m)^(?=# Task Group)", handbook.read_text("utf-8"))
    handbook.write_text("\n".join(reversed(groups)).replace("Task 1", "Task 2"), "utf-8")
    assert machine.counts("codex", samples / "codex") == (0, 0, 13)
    replace_in(handbook, "CSV export", "Exports")
    assert machine.counts("codex", samples / "codex") == (0, 3, 10)
    assert {record.id for record in machine.records()} == before


def test_a_thread_summarised_again_or_in_both_layouts_is_one_record(machine, samples):
    home = samples / "codex"
    machine.run("codex", home)
    first = machine.record("spreadsheet")
    newer = home / "memories_v2" / "rollout_summaries" / "other-wording.md"
    newer.parent.mkdir(parents=True)
    newer.write_bytes(Path(first.imported_from.path).read_bytes().replace(b"spreadsheet", b"ledger"))
    assert machine.counts("codex", home) == (0, 1, 13)
    assert machine.record("ledger").id == first.id


def test_a_forgotten_record_does_not_return_however_its_source_changes(machine, notes):
    machine.run("claude")
    forget_record(machine.call, machine.record("8080").id)
    for change in (
        lambda: replace_in(notes / "port.md", "8080", "8081"),
        lambda: (notes / "port.md").rename(notes / "server.md"),
        lambda: replace_in(notes / "server.md", "8081", "8082"),
        lambda: shutil.rmtree(machine.home / "local" / "libraries" / "default" / "imports"),
    ):
        change()
        assert [(item.reason, item.title) for item in machine.run("claude").items] == [("it was forgotten", None)]
    assert machine.records() == []
    assert not any(word in data for data, _ in machine.files(".").values() for word in (b"listens", b"server.md"))


def test_a_record_deleted_or_broken_by_hand_is_not_made_again(machine, notes):
    machine.run("claude")
    path = Path(machine.record("8080").path)
    path.write_text(path.read_text()[:-5])
    assert [item.reason for item in machine.run("claude").items] == ["its record's file cannot be read"]
    path.unlink()
    assert [item.reason for item in machine.run("claude").items] == ["its record was deleted by hand"]
    shutil.rmtree(machine.home / "imports")
    assert machine.counts("claude") == (1, 0, 0)


def test_an_unchanged_import_does_not_look_at_every_record(machine, notes, monkeypatch):
    machine.run("claude")
    monkeypatch.setattr("expmem.archive.cataloguer.scan_json", lambda _: pytest.fail("every file was looked at"))
    assert machine.counts("claude") == (0, 0, 1)


def test_a_first_import_looks_at_every_record_once(machine, notes, monkeypatch):
    scans = []
    monkeypatch.setattr("expmem.archive.cataloguer.scan_json", lambda folder: scans.append(folder) or {})
    assert machine.counts("claude") == (1, 0, 0)
    assert len(scans) == 1


def test_a_dispute_written_a_moment_ago_keeps_the_record_from_following_its_source(machine, notes):
    machine.run("claude")
    replace_in(machine.record("8080").path, '"candidate"', '"disputed"')
    replace_in(notes / "port.md", "8080", "9090")
    assert machine.counts("claude") == (0, 0, 1)
    assert machine.record("8080").status == "disputed"


def test_a_record_that_git_brought_a_moment_ago_is_not_made_twice(machine, notes, tmp_path):
    machine.run("claude")
    path = Path(machine.record("8080").path)
    path.rename(tmp_path / "away")
    shutil.rmtree(machine.home / "imports")
    assert machine.records() == []
    (tmp_path / "away").rename(path)
    assert machine.counts("claude") == (0, 0, 1)
    assert list(path.parent.iterdir()) == [path]


def test_what_claude_code_deletes_is_retracted_until_it_returns(machine, notes):
    (notes / "MEMORY.md").write_text("## One\nfirst\n## Two\nsecond\n")
    machine.run("claude")
    text = (notes / "port.md").read_text()
    (notes / "port.md").unlink()
    replace_in(notes / "MEMORY.md", "## Two\nsecond", "")
    assert machine.counts("claude") == (0, 2, 1)
    assert {record.title for record in machine.records() if record.retracted_at} == {"port", "Two"}
    assert machine.counts("claude") == (0, 0, 1)
    (notes / "port.md").write_text(text)
    machine.run("claude")
    assert {record.title for record in machine.records() if record.retracted_at} == {"Two"}


def test_what_codex_expires_stands(machine, samples):
    machine.run("codex", samples / "codex")
    before = machine.files()
    shutil.rmtree(samples / "codex" / "memories" / "rollout_summaries")
    assert machine.counts("codex", samples / "codex") == (0, 0, 11)
    assert machine.files() == before


def test_an_unreadable_file_a_missing_folder_or_another_folder_retracts_nothing(machine, notes, samples):
    machine.run("claude")
    machine.run("claude", samples / "claude")
    (notes / "port.md").write_bytes(b"\xff")
    machine.run("claude")
    shutil.rmtree(notes)
    machine.run("claude")
    assert not any(record.retracted_at for record in machine.records())


def test_a_planted_key_reaches_no_file_and_no_report(machine, notes):
    key = "ghp_" + "a1B2c3D4" * 4 + "e5F6"
    (notes / "MEMORY.md").write_text(f"- [Login](login.md) — was {key}\n")
    (notes / "login.md").write_text(f"---\nname: {'x ' * 70}{key}\ntags: [{key}]\n---\nThe password rotates. Use {key}")
    report = machine.run("claude")
    assert [warning.code for warning in report.warnings] == ["redacted"]
    assert key[:12] not in json.dumps(report.to_json())
    assert not any(key[:12].encode() in data for data, _ in machine.files(".").values())
    assert "The password rotates" in machine.record("rotates").content
    assert machine.counts("claude") == (0, 0, 2)
    replace_in(notes / "login.md", "rotates", "expires")
    assert machine.counts("claude") == (0, 1, 1)


def test_an_oversized_item_stops_no_other(machine, notes):
    (notes / "MEMORY.md").write_text(f"## Huge\n{'x' * (limits.CONTENT_CHARS + 1)}\n## Small\nFits.")
    report = machine.run("claude")
    assert (report.created, report.skipped) == (2, 1)
    assert "at most 1000000 characters" in report.warnings[0].message


def test_a_slug_that_resolves_later_keeps_its_ids_and_gains_the_workspace(machine, notes):
    machine.run("claude")
    first = machine.record("8080")
    assert first.workspaces == ["claude-slug:-work-app"]
    transcript = notes.parent / "session.jsonl"
    transcript.write_text('{"type":"queue-operation"}\n{"type":"user","cwd":"/work/app"}\n')
    machine.run("claude")
    transcript.unlink()
    replace_in(notes / "port.md", "8080", "9090")
    machine.run("claude")
    assert [(record.id, record.workspaces) for record in machine.records()] == [(first.id, ["path:/work/app"])]


def test_memory_is_traced_to_its_repository_from_a_session_in_a_subfolder(machine, scratch_homes, tmp_path):
    repository = tmp_path.resolve() / "app"
    subprocess.run(["git", "init", "-q", repository], check=True)
    subprocess.run(["git", "-C", repository, "remote", "add", "origin", "git@example.com:me/app.git"], check=True)
    projects = scratch_homes / ".claude" / "projects"
    for folder, name, text in (
        (repository, "memory/a.md", "A fact."),
        (repository / "src", "session.jsonl", json.dumps({"cwd": str(repository / "src")})),
    ):
        path = projects / folder_slug(str(folder)) / name
        path.parent.mkdir(parents=True)
        path.write_text(text)
    machine.run("claude")
    assert machine.record("A fact").workspaces == ["git:example.com/me/app"]


@pytest.mark.parametrize("imported_before", [False, True])
def test_an_ambiguous_slug_is_reported_and_shown_to_neither_project_until_relinked(
    machine, samples, scratch_homes, imported_before
):
    stock, client = r"D:\code\仓库管理", r"D:\code\客户资料"
    if imported_before:
        machine.run("claude", samples / "claude")
    (scratch_homes / ".claude").mkdir()
    (scratch_homes / ".claude" / ".claude.json").write_text(json.dumps({"projects": {stock: {}, client: {}}}))
    [warning] = [w for w in machine.run("claude", samples / "claude").warnings if w.code == "ambiguous-slug"]
    assert "仓库管理" in warning.message
    assert "客户资料" in warning.message
    assert titles_found(machine, "幂等", stock) == titles_found(machine, "幂等", client) == []
    relink(machine.call.at(workspace=stock), re.search(r"relink '(.*?)'", warning.message)[1])
    assert machine.counts("claude", samples / "claude") == (0, 0, 14)
    assert (titles_found(machine, "幂等", stock), titles_found(machine, "幂等", client)) == (["库存同步会重复扣减"], [])


def test_memory_of_an_unknown_project_is_not_global_and_takes_the_workspace_given(machine, notes, tmp_path):
    folder = shutil.copytree(notes, tmp_path / "backup" / "memory")
    assert [warning.code for warning in machine.run("claude", folder).warnings] == ["unknown-workspace"]
    assert titles_found(machine, "8080") == []
    machine.run("claude", folder, workspace="/work/app")
    replace_in(folder / "port.md", "8080", "9090")
    machine.run("claude", folder)
    assert machine.record("9090").workspaces == ["path:/work/app"]


def test_two_machines_write_the_same_ledger_and_do_not_undo_each_other(new_machine, notes, tmp_path):
    here, there = new_machine(), new_machine()
    theirs = shutil.copytree(notes, tmp_path / "-work-app" / "memory")
    here.run("claude")
    there.run("claude", theirs)
    ledger = [{path.name: data for path, (data, _) in one.files("imports").items()} for one in (here, there)]
    assert ledger[0] == ledger[1]
    assert all(
        re.fullmatch(r"(sha256:)?[0-9a-f-]+", v) for data in ledger[0].values() for v in json.loads(data).values()
    )
    replace_in(notes / "port.md", "8080", "9090")
    (notes / "only-here.md").write_text("A note of one machine.")
    here.run("claude")
    for folder in ("archive", "imports"):
        shutil.copytree(here.home / folder, there.home / folder, dirs_exist_ok=True)
    assert there.counts("claude", theirs) == (0, 0, 1)
    assert {(record.content[-5:], record.retracted_at) for record in there.records()} == {
        ("9090.", None),
        ("hine.", None),
    }


def test_at_a_sessions_start_unchanged_memory_is_not_read(machine, notes, monkeypatch):
    assert import_changes(machine.call, "codex") is None
    assert import_changes(machine.call, "claude").created == 1
    with monkeypatch.context() as patch:
        patch.delattr(claude, "scan")
        assert import_changes(machine.call, "claude") is None
    (notes / "port.md").unlink()
    assert import_changes(machine.call, "claude").updated == 1


def test_transcripts_are_read_once_for_new_records_and_not_at_all_for_unchanged_ones(machine, notes, monkeypatch):
    for folder in ("/work/app", "/work/app/api", "/work/app/api/v2"):
        project = notes.parent.with_name(folder_slug(folder))
        (project / "memory").mkdir(parents=True, exist_ok=True)
        (project / "memory" / "port.md").write_text(f"About {folder}.")
        (project / "session.jsonl").write_text(json.dumps({"cwd": folder}))
    opened, first_cwd = [], logged_folders._first_cwd
    monkeypatch.setattr(logged_folders, "_first_cwd", lambda path: opened.append(path) or first_cwd(path))
    assert (machine.counts("claude"), len(opened)) == ((3, 0, 0), 3)
    assert (machine.counts("claude"), len(opened)) == ((0, 0, 3), 3)
    assert machine.record("/work/app/api.").workspaces == ["path:/work/app/api"]


def test_a_relative_folder_in_a_source_is_not_taken_for_the_current_project(machine, tmp_path):
    (tmp_path / "note.md").write_text("---\ncwd: .\n---\nThe zebra rule.")
    assert [warning.code for warning in machine.run("codex", tmp_path).warnings] == ["unknown-workspace"]
    assert titles_found(machine, "zebra", ".") == []
    relink(machine.call.at(workspace="/work/app"), "path:.")
    assert titles_found(machine, "zebra", "/work/app") == ["note"]


def test_bad_arguments_are_named(machine, notes):
    with pytest.raises(InvalidInput, match=r"choose one of claude, codex, .*dsh-expmem"):
        machine.run("cursor")
    with pytest.raises(InvalidInput, match="is a file"):
        machine.run("claude", notes / "port.md")
    assert [warning.message for warning in machine.run("codex", notes / "typo").warnings] == ["there is no such folder"]
