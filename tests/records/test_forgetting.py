import json
from pathlib import Path

import pytest
import tantivy
from support import call_of, files_holding, run_cli

from expmem import InvalidInput, NotFound


def indexed_terms(home):
    """A byte search does not see into tantivy's term dictionary."""
    indexes = (tantivy.Index.open(str(meta.parent)) for meta in (home / "cache").rglob("meta.json"))
    return {term for index in indexes for term, _ in index.searcher().terms_with_prefix("terms", "")}


def test_forgetting_removes_the_words_from_the_index(memory, home):
    record = memory.add("A zanzibar plan")
    memory.add_many({"content": f"A plan that stays, number {n}"} for n in range(300))
    index = call_of(memory).library.index
    index.catch_up()
    before = indexed_terms(home)
    memory.forget(record.id)
    index.catch_up()
    assert len(before - indexed_terms(home)) == 1


def test_forgetting_removes_the_text_from_every_file(memory, home):
    record = memory.add("First zanzibar plan", title="Zanzibar", tags=["zanzibar"], key="zanzibar", subject="zanzibar")
    memory.update(record.id, "Second zanzibar plan")
    memory.add("Another plan that stays")
    assert "zanzibar" in memory.context("what is the second zanzibar plan?")
    run = memory.reflection.start()
    (question,) = memory.reflection.prepare(run.id, ["What is the zanzibar plan?"]).questions
    insight = {"question_id": question.id, "content": "Plans change", "source_memory_ids": [record.id]}
    (kept,) = memory.reflection.commit(run.id, [insight]).insights

    memory.forget(record.id, "privacy")

    assert files_holding(home, "zanzibar") == []
    assert memory.get(kept.id).content == "Plans change"
    tombstone = json.loads((home / "archive" / "tombstones" / f"{record.id}.json").read_text())
    assert set(tombstone) == {"schemaVersion", "id", "kind", "deletedAt", "reasonCode"}
    assert tombstone["reasonCode"] == "privacy"
    with pytest.raises(NotFound, match="forgotten"):
        memory.get(record.id)


def test_a_bad_reason_forgets_nothing(memory):
    record = memory.add("text")
    with pytest.raises(InvalidInput, match="reason"):
        memory.forget(record.id, "whim")
    assert memory.get(record.id).content == "text"


def test_forgetting_a_correction_does_not_bring_back_what_it_superseded(memory):
    old = memory.add("Port 80")
    memory.forget(memory.add("Port 81", supersedes=[old.id]).id)
    assert memory.search("Port") == []


@pytest.mark.parametrize(
    ("flags", "answer", "gone"),
    [
        ([], "", False),
        ([], "n\n", False),
        ([], "YES\n", True),
        (["--yes"], "", True),
        (["--yes", "--dry-run"], "", False),
    ],
)
def test_the_command_asks_first_and_honours_a_dry_run(flags, answer, gone):
    record = run_cli("add", "text", "--json").json
    report = run_cli("forget", "experience", record["id"], "--json", *flags, stdin=answer).json
    assert (report["forgotten"], report["id"], "tombstone" in report) == (gone, record["id"], gone)
    assert Path(record["path"]).exists() != gone


def test_the_command_forgets_by_subject():
    for kind, subject in (("entity", "Cache"), ("decision", "Cache"), ("entity", "Queue")):
        run_cli("add", f"{kind} {subject}", "--kind", kind, "--subject", subject)
    assert run_cli("forget", "--subject", "Cache", "--yes").out == "Forgot 2 records.\n"
    assert [record["subject"] for record in run_cli("list", "--json").json["records"]] == ["Queue"]


@pytest.mark.parametrize("status", ["verified", "disputed"])
def test_tools_delete_candidates_only(memory, tool, status):
    record = memory.transition(memory.add("text").id, status)
    with pytest.raises(InvalidInput, match="only the user"):
        tool("forget", id=record.id)
    candidate = memory.add("other")
    assert tool("forget", kind="experience", id=candidate.id)["tombstone"]["id"] == candidate.id
    assert [kept.id for kept in memory.list()] == [record.id]
