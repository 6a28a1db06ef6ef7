"""A workspace's exception to a global record, and undoing a supersession."""

import json
from pathlib import Path

import pytest
from support import git, run_cli

from expmem import InvalidInput, Memory

NPM, PNPM = "Install the packages with npm", "Install the packages with pnpm"


@pytest.fixture
def rule(home):
    with Memory(home) as everywhere:
        return everywhere.add(NPM, kind="habit", key="installer")


def holds(home, folder, rule):
    """Say whether the rule holds in the folder, which every way of reading must agree on."""
    with Memory(home, folder) as there:
        current = there.lookup("installer").current
        answers = {
            "get": there.get(rule.id).status != "superseded",
            "search": rule.id in [hit.id for hit in there.search("install packages")],
            "old": rule.id not in [hit.id for hit in there.search("install packages", statuses=["superseded"])],
            "list": rule.id in [record.id for record in there.list(statuses=["candidate", "verified"])],
            "list old": rule.id not in [record.id for record in there.list(statuses=["superseded"])],
            "lookup": bool(current and current.id == rule.id),
            "pack": NPM in there.context("", session_id=str(folder), compacted=True),
            "prompt": NPM in there.context(NPM, session_id=str(folder), compacted=True),
        }
    assert len(set(answers.values())) == 1, answers
    return answers["get"]


@pytest.fixture
def where(home, project, tmp_path, rule):
    """Says whether the rule holds in the project, and in another."""
    return lambda: (holds(home, project, rule), holds(home, tmp_path / "other", rule))


def as_the_release_stored_it(rule):
    path = Path(rule.path)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"status": "superseded"}))


@pytest.fixture(params=["now", "by the release"])
def exception(request, memory, rule):
    record = memory.add(PNPM, supersedes=[rule.id])
    if request.param != "now":
        as_the_release_stored_it(rule)
    return record


def test_a_workspace_supersedes_a_global_record_for_itself_alone(exception, where, rule, project):
    assert where() == (False, True)
    assert "only in" in exception.warnings[0]
    assert run_cli("show", rule.id, "--workspace", project, "--json").json["supersededBy"] == exception.id
    listed = run_cli("list", "--workspace", project, "--status", "superseded", "--json").json["records"]
    assert [record["id"] for record in listed] == [rule.id]
    for flags in (["--workspace", project], ["--all-workspaces"]):
        assert run_cli("review", *flags, "--json").json["items"] == []


def test_forgetting_the_exception_brings_the_rule_back(exception, where, project):
    run_cli("forget", exception.id, "--yes")
    assert where() == (True, True)


def test_an_exception_outlives_its_corrections(exception, where, memory):
    later = memory.add("Use yarn", supersedes=[exception.id])
    assert where() == (False, True)
    memory.forget(exception.id)
    assert where() == (False, True)
    memory.forget(later.id)
    assert where() == (True, True)


def test_an_exception_ends_when_it_expires(memory, rule, clock):
    memory.add(PNPM, supersedes=[rule.id], ttl_days=1)
    assert memory.get(rule.id).status == "superseded"
    clock.advance(days=2)
    assert memory.get(rule.id).status == "candidate"


def test_a_global_record_still_retires_the_rule_for_good(exception, where):
    later = run_cli("add", "Use bun", "--global", "--key", "installer", "--json").json
    assert where() == (False, False)
    run_cli("forget", later["id"], "--yes")
    assert where() == (False, False)


def test_moving_the_exception_leaves_the_rule_where_it_is(exception, where, memory, project):
    memory.libraries.init()
    assert run_cli("move", exception.id, "--to", "project", "--workspace", project).code == 0
    assert where() == (False, True)
    memory.libraries.trust(False)
    assert where() == (True, True)


def test_a_projects_library_can_make_an_exception(memory, rule, where):
    memory.libraries.init()
    memory.scoped(library="project").add(PNPM, supersedes=[rule.id])
    assert where() == (False, True)
    memory.transition(rule.id, "candidate")
    assert where() == (True, True)


def test_undoing_an_exception_keeps_the_rules_verification(memory, rule, where, project):
    memory.transition(rule.id, "verified")
    memory.transition(memory.add(PNPM).id, "verified", supersedes=[rule.id])
    as_the_release_stored_it(rule)
    assert "verified" in run_cli("resolve", rule.id, "--workspace", project).out
    assert where() == (True, True)


@pytest.mark.parametrize(("command", "status"), [("resolve", "candidate"), ("verify", "verified")])
def test_a_person_brings_a_superseded_record_back(memory, project, command, status):
    old = memory.add(NPM)
    new = memory.add(PNPM, supersedes=[old.id])
    assert run_cli(command, old.id, "--workspace", project, "--json").json["status"] == status
    after = run_cli("show", new.id, "--json").json
    assert (after["status"], after.get("supersedes")) == ("candidate", None)


def test_bringing_back_a_keys_value_supersedes_the_current_one(memory):
    values = [memory.add(port, key="port") for port in ("5432", "5433", "5434")]
    memory.transition(values[0].id, "candidate")
    assert [record.content for record in memory.list(statuses=["candidate"])] == ["5432"]


def test_a_tool_cannot_undo_and_a_failed_undo_changes_nothing(memory, tool):
    old = memory.add(NPM)
    new = memory.add(PNPM, supersedes=[old.id])
    memory.observe("chat", "user", NPM)
    with pytest.raises(InvalidInput, match="superseded"):
        tool("transition", id=old.id, status="verified", method="user-confirmation", quote=NPM)
    with pytest.raises(InvalidInput):
        memory.transition(old.id, "candidate", supersedes=[old.id])
    assert memory.get(old.id).superseded_by == new.id


@pytest.mark.parametrize("key", [None, "installer"])
def test_an_undo_survives_a_sync_and_an_older_backup(tmp_path, key):
    git(tmp_path, "init", "--quiet", "--bare", "remote.git")
    with Memory(tmp_path / "one") as one, Memory(tmp_path / "two") as two:

        def sync():
            for machine in (one, two, one):
                machine.transfer.sync(str(tmp_path / "remote.git"))

        old = one.add(NPM, key=key)
        new = one.add(PNPM, key=key, supersedes=[old.id])
        sync()
        one.transfer.backup(tmp_path / "before.zip")
        one.transition(old.id, "candidate")
        for record in (old, new):
            two.update(record.id, tags=["later"])
        sync()
        one.transfer.restore(tmp_path / "before.zip")
        for machine in (one, two):
            statuses = [machine.get(record.id).status for record in (old, new)]
            assert statuses == ["candidate", "superseded" if key else "candidate"]
