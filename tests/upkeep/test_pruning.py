"""Pruning, consolidating and heat."""

import os
from datetime import timedelta
from pathlib import Path

import pytest
from support import files_holding, run_cli

from expmem import ExpmemError, InvalidInput, Memory, NotFound


@pytest.fixture
def expired(memory, clock):
    """One record that pruning takes, among three that it spares."""
    clock.now -= timedelta(days=3)
    record = memory.add("The zebrafish freeze lasts until Monday.", ttl_days=1)
    memory.transition(memory.add("verified", ttl_days=1).id, "verified")
    memory.add_many([{"content": "pinned", "ttl_days": 1, "pinned": True}, {"content": "later", "ttl_days": 9}])
    clock.advance(days=3)
    return record


def contents():
    return {record["content"] for record in run_cli("list", "--all-workspaces", "--json").json["records"]}


@pytest.mark.parametrize(
    ("flags", "typed"), [((), "n\n"), ((), ""), (("--dry-run", "--yes"), "y\n"), (("--json",), "")]
)
def test_pruning_lists_first_and_removes_nothing_without_a_yes(expired, flags, typed):
    ran = run_cli("prune", *flags, stdin=typed)
    assert expired.short_id in (ran.err if "--json" in flags else ran.out)
    assert len(contents()) == 4


def test_pruning_is_confirmed_leaves_a_tombstone_and_spares_verified_and_pinned_records(expired, home):
    run_cli("search", "zebrafish")
    assert "Forgot 1 record." in run_cli("prune", stdin="y\n").out
    assert contents() == {"verified", "pinned", "later"}
    assert (home / "archive" / "tombstones" / f"{expired.id}.json").exists()
    assert files_holding(home, "zebrafish") == []
    assert run_cli("prune").out == "Nothing to prune.\n"


def test_a_record_pinned_while_the_user_is_asked_is_spared(memory, expired):
    listed = [record.id for record in memory.upkeep.prunable()]
    assert listed == [expired.id]
    memory.update(expired.id, pinned=True)
    assert memory.upkeep.prune([*listed, *(record.id for record in memory.list())]) == []


def test_disputing_a_verified_record_does_not_open_it_to_pruning(memory, clock):
    record = memory.transition(memory.add("verified", ttl_days=1).id, "verified")
    memory.transition(record.id, "disputed")
    clock.advance(days=2)
    assert memory.upkeep.prunable() == []


def test_idle_pruning_takes_only_minor_unused_records_that_nothing_rests_on(memory, clock, tmp_path):
    idle, used, cited, other = memory.add_many({"content": text} for text in ("idle", "used", "cited", "other"))
    memory.add_many([{"content": "major", "importance": 7}, {"content": "value", "key": "k"}])
    memory.upkeep.consolidate([cited.id, other.id], "summary", importance=8)
    memory.scoped(workspace=tmp_path).add("elsewhere")
    (Path.cwd() / ".expmem" / "archive").mkdir(parents=True)
    memory.scoped(library="project").add("the team's")
    clock.advance(days=100)
    memory.get(used.id)
    assert memory.upkeep.prunable() == []
    assert [record.id for record in memory.upkeep.prunable(idle_days=90)] == [idle.id]
    assert memory.upkeep.prune([idle.id], idle_days=90) == [idle.id]
    with pytest.raises(NotFound, match="forgotten"):
        memory.get(idle.id)


def test_a_pruning_that_was_cut_off_is_finished_by_the_next(expired, home, monkeypatch):
    unlink = os.unlink

    def refusing(path, **options):
        if "zebrafish" in str(path):
            raise PermissionError(13, "Permission denied")
        unlink(path, **options)

    with monkeypatch.context() as patch:
        patch.setattr(os, "unlink", refusing)
        assert run_cli("prune", "--yes").code == 1
    assert run_cli("prune", "--yes").code == 0
    assert files_holding(home, "zebrafish") == []


def test_pruning_leaves_a_forgotten_file_that_the_user_has_put_back(memory, expired):
    path = Path(expired.path)
    saved = path.read_bytes()
    memory.forget(expired.id)
    path.write_bytes(saved)
    assert run_cli("prune", "--yes").code == 0
    assert path.exists()


def test_consolidating_cites_its_sources_which_stay_and_settles_their_pair(memory):
    one = memory.add("Run the linter before you commit.", importance=3)
    other = memory.add("Please run the linter before committing.", importance=8)
    before = [Path(record.path).read_bytes() for record in (one, other)]
    assert run_cli("review", "--json").json["totals"]["duplicate"] == 1
    text = "Always run the linter before a commit."
    summary = run_cli("consolidate", text, "--cite", one.short_id, "--cite", other.short_id, "--json").json
    assert (summary["consolidates"], summary["kind"], summary["importance"]) == ([one.id, other.id], "insight", 8)
    assert [Path(record.path).read_bytes() for record in (one, other)] == before
    assert run_cli("review", "--json").json["items"] == []


def test_consolidating_needs_two_different_records_that_exist(memory):
    record = memory.add("alpha")
    for ids in ([record.id], [record.id, record.short_id], [record.id, "ffffffff"], record.id):
        with pytest.raises(ExpmemError):
            memory.upkeep.consolidate(ids, "summary")
    assert len(memory.list()) == 1


def test_a_consolidation_belongs_where_its_sources_do(memory, home, tmp_path):
    with Memory(home) as everywhere:
        one, other = everywhere.add("alpha"), everywhere.add("bravo")
    local, foreign = memory.add("charlie"), memory.scoped(workspace=tmp_path).add("delta")
    assert memory.upkeep.consolidate([one.id, other.id], "global").workspaces == []
    assert memory.upkeep.consolidate([one.id, local.id], "local").workspaces == local.workspaces
    with pytest.raises(InvalidInput, match="another workspace"):
        memory.upkeep.consolidate([one.id, foreign.id], "leak")


def test_heat_rises_with_use_never_with_injection_and_halves_in_a_month(memory, clock):
    text = "The kiln controller needs a firmware reset after a brownout."
    record, other = memory.add(text), memory.add("alpha")
    assert record.short_id in memory.context("why does the kiln controller need a firmware reset?", "s")
    assert memory.upkeep.heat(record.id) == 0
    memory.get(record.id)
    memory.add(text)
    memory.upkeep.consolidate([record.id, other.id], "summary")
    assert memory.upkeep.heat(record.id) == pytest.approx(3)
    clock.advance(days=30)
    assert memory.upkeep.heat(record.id) == pytest.approx(1.5)


def test_a_person_reorders_equal_hits_by_heat(memory):
    one, other = memory.add("Deploy with the blue script."), memory.add("Deploy with the green script.")
    for up, down in ((one, other), (other, one)):
        assert run_cli("heat", up.short_id, "--by", "20", "--json").json == {"id": up.id, "heat": 10}
        assert run_cli("heat", down.short_id, "--by", "-20", "--json").json["heat"] == -10
        assert [hit.id for hit in memory.search("deploy script")] == [up.id, down.id]


@pytest.mark.parametrize("value", ["nan", "inf", "1000"])
def test_heat_refuses_what_is_no_sensible_amount(memory, value):
    record = memory.add("alpha")
    assert run_cli("heat", record.id, "--by", value).code == 1
    assert memory.upkeep.heat(record.id) == 0
