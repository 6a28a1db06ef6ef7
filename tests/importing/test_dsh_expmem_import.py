"""Bringing over a store of the dsh-expmem plugin."""

import json
from pathlib import Path

import pytest

from expmem.model.ids import derive_id, text_hash
from expmem.records.editing import update_record
from expmem.records.forgetting import forget_record

GATEWAY = "archive/experience/300dde66-38e1-4184-b1b0-1e910ee57b2d.json"
BUILD_NOTES = "archive/experience/89cc62a9-de51-4cc9-8a5f-6806cd9db1de.json"


def load(path):
    return json.loads(Path(path).read_text("utf-8"))


def change(path, **fields):
    path.write_text(json.dumps(load(path) | fields))


def test_the_store_comes_over_as_the_plugin_itself_reports_it(machine, dsh_store):
    report = machine.run("dsh-expmem", dsh_store)
    assert (report.scanned, report.created, len(report.items), report.warnings) == (17, 14, 17, [])
    records = {record.id: record for record in machine.records()}
    expected = load(dsh_store / "expected.json")["records"]
    assert set(records) == {theirs["id"] for theirs in expected}
    for theirs in expected:
        ours = records[theirs["id"]].to_json()
        for name in ("kind", "status", "title", "importance", "supersedes", "supersededBy", "conflictsWith"):
            assert ours.get(name) == theirs.get(name)
        assert records[theirs["id"]].claim_sha256 == theirs["claimSha256"]
        assert [item["kind"] for item in ours["evidence"]] == theirs["evidenceKinds"]
        assert ours.get("workspaces") == ([f"path:{theirs['workspace']}"] if "workspace" in theirs else None)
    assert [record.verification.unchecked for record in records.values() if record.verification] == [True] * 3
    assert machine.archive.tombstone("c8a190bf-d518-4e0a-8710-480eed4ca4b7").reason_code == "duplicate"


def test_evidence_sources_times_and_runs_lose_no_field(machine, dsh_store):
    machine.run("dsh-expmem", dsh_store)
    record = machine.record("idempotency")
    theirs = load(dsh_store / "archive" / "insight" / f"{record.id}.json")
    for ours, item in zip(record.evidence, theirs["evidence"], strict=True):
        assert ours.to_json() | {"observedAt": ours.observed_at.timestamp() * 1000} == item
    assert record.created_at.timestamp() * 1000 == theirs["createdAt"]
    completed, prepared = machine.call.personal.runs.all()
    insight = machine.record("owns its own state")
    assert (completed.status, completed.insight_memory_ids) == ("completed", [insight.id])
    assert insight.reflection.source_memory_ids == completed.consumed_source_memory_ids
    assert (prepared.status, prepared.workspaces) == ("prepared", ["path:/home/user/project"])
    assert [question.text for question in prepared.questions] == ["gateway timeouts", "数据库迁移"]
    legacy = machine.record("forty files")
    assert (legacy.authored_by.id, legacy.imported_from.sha256[:11]) == ("codex", "sha256:6779")


def test_a_second_import_writes_nothing_even_after_the_plugin_has_searched(machine, dsh_store):
    assert machine.run("dsh-expmem", dsh_store, dry_run=True).created == 14
    assert machine.files("archive", "imports", "reflection-runs") == {}
    machine.run("dsh-expmem", dsh_store)
    before = machine.files("archive", "imports", "reflection-runs")
    change(dsh_store / GATEWAY, lastAccessedAt=1790000000000)
    assert machine.counts("dsh-expmem", dsh_store) == (0, 0, 14)
    assert machine.files("archive", "imports", "reflection-runs") == before


def test_a_change_there_is_followed_unless_the_record_has_changed_here(machine, dsh_store):
    machine.run("dsh-expmem", dsh_store)
    change(dsh_store / GATEWAY, content="Cut off at 45 seconds.")
    assert machine.counts("dsh-expmem", dsh_store) == (0, 1, 13)
    record = machine.record("45 seconds")
    assert "30 seconds" in record.history[0].content
    update_record(machine.call, record.id, {"content": "Mine."})
    change(dsh_store / GATEWAY, content="Cut off at 50 seconds.")
    assert [warning.code for warning in machine.run("dsh-expmem", dsh_store).warnings] == ["source-changed"]
    assert machine.record("Mine.").id == record.id


def test_a_tombstone_on_either_side_wins(machine, dsh_store):
    tombstone = {"schemaVersion": 1, "id": Path(GATEWAY).stem, "deletedAt": 5, "reasonCode": "privacy"}
    (dsh_store / "archive" / "tombstones" / Path(GATEWAY).name).write_text(json.dumps(tombstone))
    assert machine.counts("dsh-expmem", dsh_store) == (13, 0, 1)
    forget_record(machine.call, Path(BUILD_NOTES).stem)
    assert machine.counts("dsh-expmem", dsh_store) == (0, 0, 14)
    assert len(machine.records()) == 12


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"id": "../../escape"}, "id: "),
        ({"importance": 11}, "importance: "),
        ({"createdAt": 2**53 - 1}, "createdAt: "),
        ({"schemaVersion": 3}, "schemaVersion: "),
        ({"workspace": {"a": 1}}, "workspaces"),
        ({"workspace": " "}, "workspace: "),
        ({"deep": json.loads("[" * 100 + "]" * 100)}, "nested deeper"),
    ],
)
def test_a_bad_record_is_named_with_its_fault_and_spoils_no_other(machine, dsh_store, fields, cause):
    change(dsh_store / GATEWAY, **fields)
    report = machine.run("dsh-expmem", dsh_store)
    [warning] = report.warnings
    assert (report.created, Path(warning.path)) == (13, dsh_store / GATEWAY)
    assert cause in warning.message


def test_unknown_fields_half_an_emoji_and_a_bom_come_over_and_a_key_does_not(machine, dsh_store):
    key = "ghp_" + "a1B2c3D4" * 4 + "e5F6"
    change(dsh_store / GATEWAY, content=f"Whole 🙂, half \ud83d, literal \\ud83d, {key}", mine={"a": 1})
    (dsh_store / GATEWAY).write_bytes(b"\xef\xbb\xbf" + (dsh_store / GATEWAY).read_bytes())
    assert [warning.code for warning in machine.run("dsh-expmem", dsh_store).warnings] == ["redacted"]
    record = machine.record("Whole 🙂, half \ufffd, literal \\ud83d, ")
    assert load(record.path)["mine"] == {"a": 1}
    assert not any(key.encode() in data for data, _ in machine.files(".").values())


def test_a_file_that_the_plugin_had_imported_gets_no_second_record(machine, dsh_store, notes):
    text = (notes / "port.md").read_text()
    [source] = load(dsh_store / BUILD_NOTES)["evidence"]
    source |= {"path": str(notes / "port.md"), "sha256": text_hash(text)}
    change(dsh_store / BUILD_NOTES, content=text, evidence=[source])
    machine.run("dsh-expmem", dsh_store)
    assert machine.counts("claude") == (0, 1, 0)
    assert machine.counts("dsh-expmem", dsh_store) == (0, 0, 14)
    record = machine.record("8080")
    assert (record.id, record.workspaces) == (Path(BUILD_NOTES).stem, ["path:/home/user/project"])


def test_the_evidence_of_a_legacy_record_keeps_the_id_that_earlier_imports_gave_it(machine, dsh_store):
    machine.run("dsh-expmem", dsh_store)
    legacy = machine.record("forty files")
    assert legacy.imported_from.id == derive_id(f"{legacy.id}:imported-file")


def test_evidence_nested_deeper_than_the_stack_spoils_no_other_record(machine, dsh_store):
    change(dsh_store / GATEWAY, evidence="here")
    (dsh_store / GATEWAY).write_text((dsh_store / GATEWAY).read_text().replace('"here"', "[" * 1000 + "]" * 1000))
    report = machine.run("dsh-expmem", dsh_store)
    assert report.created == 13
    assert "nested deeper" in report.warnings[0].message
