"""A change says what it replaced, and leaves alone what nobody asked it to change."""

import json
from pathlib import Path

import pytest
from support import call_of, run_cli

from expmem.model.merging import merge_records, outline_of

FIRST, SECOND = "Tokens last for an hour", "Tokens are signed with RS256"


@pytest.mark.parametrize("label", ["subject", "key"])
def test_every_answer_shows_the_text_that_was_replaced(memory, tool, project, label):
    assert memory.add(FIRST, **{label: "auth"}).warnings == []
    assert FIRST in memory.add(SECOND, **{label: "auth"}).warnings[0]
    assert SECOND in tool("write", content="Third", **{label: "auth"})["warnings"][0]
    assert '"Third"' in run_cli("add", "Fourth", f"--{label}", "auth", "--workspace", project).err
    assert run_cli("add", "Fourth", f"--{label}", "auth", "--workspace", project).err == ""


def test_giving_a_record_a_key_shows_the_value_that_it_replaces(memory):
    memory.add(FIRST, key="auth")
    assert FIRST in memory.update(memory.add(SECOND).id, key="auth").warnings[0]


def test_a_note_is_added_to_the_earlier_ones(memory):
    record = memory.add(FIRST)
    assert memory.transition(record.id, "verified", note="Read the code").evidence_text == "Read the code"
    for _ in range(2):
        after = memory.transition(record.id, "disputed", note="One lasted a day")
    assert after.evidence_text == "Read the code\ndisputed: One lasted a day"


@pytest.mark.parametrize(("title", "after"), [(None, SECOND), ("Tokens", "Tokens")])
def test_a_derived_title_follows_a_hand_edit(memory, title, after):
    record = memory.add(FIRST, title=title)
    path = Path(record.path)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"content": SECOND}))
    assert run_cli("show", record.id, "--json").json["title"] == after


@pytest.fixture
def stale(memory, project):
    for name in ("changed.py", "gone.py"):
        (project / name).write_text("1")
    record = memory.add(FIRST, subject="auth", paths=["changed.py", "gone.py"])
    (project / "changed.py").write_text("2")
    (project / "gone.py").unlink()
    return record


def test_a_new_text_leaves_a_record_stale(memory, stale):
    for after in (memory.update(stale.id, f"{FIRST}."), memory.add(SECOND, subject="auth")):
        assert (after.stale, after.anchors) == (["changed.py", "gone.py"], stale.anchors)
        assert "still stale" in after.warnings[-1]
    assert memory.update(stale.id, paths=["changed.py"]).stale == []


@pytest.mark.parametrize("how", ["verify", "save again"])
def test_a_dropped_anchor_is_named(memory, stale, how):
    after = memory.transition(stale.id, "verified") if how == "verify" else memory.add(FIRST, subject="auth")
    assert (after.stale, after.warnings) == ([], ["gone.py is gone: its anchor was dropped"])


def test_notes_from_two_machines_are_both_kept(memory):
    base = call_of(memory).library.archive.read(memory.transition(memory.add(FIRST).id, "verified", note="Read").id)
    ours, theirs = (base.changed(evidence_text=f"Read\ndisputed: {note}") for note in ("here", "there"))
    merged = merge_records(ours, theirs, outline_of(base)).record
    assert sorted(merged.evidence_text.splitlines()) == ["Read", "disputed: here", "disputed: there"]
