import json
from pathlib import Path

import pytest
from support import call_of, run_cli

from expmem import InvalidInput, Memory


def statuses(memory, *records):
    return [memory.get(record.id).status for record in records]


def test_the_person_verifies_and_a_changed_claim_is_a_candidate_again(memory):
    record = memory.transition(memory.add("Deploy on Tuesdays").id, "verified")
    assert (record.status, record.verification.method) == ("verified", "user-direct")
    assert memory.update(record.id, tags=["ops"]).status == "verified"
    changed = memory.update(record.id, "Deploy on Mondays")
    assert (changed.status, changed.history[0].verification.method) == ("candidate", "user-direct")


def test_a_hand_edit_of_a_verified_claim_makes_it_a_candidate(memory):
    record = memory.transition(memory.add("Deploy on Tuesdays").id, "verified")
    path = Path(record.path)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"content": "Deploy on Fridays"}))
    assert statuses(memory, record) == ["candidate"]


def test_a_conflict_shows_on_both_sides_until_it_is_resolved(memory):
    one, other = memory.add("Port 80"), memory.add("Port 81")
    assert memory.transition(one.id, "disputed", conflicts_with=[other.id[:8]]).conflicts_with == [other.id]
    assert memory.get(other.id).conflicts_with == [one.id]
    assert memory.transition(one.id, "candidate").status == "candidate"
    assert memory.get(other.id).conflicts_with == []


def test_a_correction_leaves_the_new_fact_active_and_the_old_in_history(memory):
    old = memory.add("The API listens on port 8080")
    new = memory.add("The API listens on port 8081", supersedes=[old.id])
    assert statuses(memory, old, new) == ["superseded", "candidate"]
    assert memory.get(old.id).superseded_by == new.id
    assert [hit.id for hit in memory.search("API port")] == [new.id]
    assert [hit.id for hit in memory.search("API port", statuses=["superseded"])] == [old.id]


def test_a_candidate_raises_a_conflict_against_a_verified_record(memory):
    old = memory.transition(memory.add("Port 8080").id, "verified")
    new = memory.add("Port 8081", supersedes=[old.id])
    assert statuses(memory, old, new) == ["verified", "disputed"]
    assert old.id[:8] in new.warnings[0]
    memory.transition(new.id, "verified", supersedes=[old.id])
    assert statuses(memory, old, new) == ["superseded", "verified"]
    assert memory.get(new.id).conflicts_with == []


def test_superseding_forms_no_cycle(memory):
    old = memory.add("one")
    new = memory.add("two", supersedes=[old.id])
    with pytest.raises(InvalidInput, match="lead back"):
        memory.transition(new.id, "verified", supersedes=[new.id])
    with pytest.raises(InvalidInput, match="superseded"):
        memory.transition(old.id, "disputed")
    memory.transition(old.id, "verified", supersedes=[new.id])
    assert statuses(memory, old, new) == ["verified", "superseded"]


def test_a_key_has_one_current_value_and_a_history(memory):
    values = [memory.add(f"Python 3.{minor}", key="python") for minor in (11, 12, 11)]
    value = memory.lookup("python")
    assert value.current.id == values[2].id
    assert [record.id for record in value.history] == [record.id for record in reversed(values)]
    assert [hit.id for hit in memory.search("Python")] == [values[2].id]


def test_a_verified_value_stands_against_a_new_one(memory):
    old = memory.transition(memory.add("Python 3.11", key="python").id, "verified")
    new = memory.add("Python 3.12", key="python")
    assert (new.status, new.conflicts_with) == ("disputed", [old.id])
    assert memory.lookup("python").current.id == old.id
    assert [hit.id for hit in memory.search("Python")] == [old.id]
    memory.transition(new.id, "verified")
    assert memory.lookup("python").current.id == new.id
    assert statuses(memory, old) == ["superseded"]


def test_a_workspaces_value_hides_the_global_one_there_alone(memory, tool, tmp_path):
    tool("write", content="Indent with tabs", key="indent", **{"global": True})
    memory.add("Indent with spaces", key="indent")
    assert [hit.text for hit in memory.search("indent")] == ["Indent with spaces"]
    assert memory.scoped(workspace=tmp_path / "other").lookup("indent").current.content == "Indent with tabs"


def test_the_same_kind_subject_and_scope_updates_the_record(memory):
    about = {"kind": "entity", "subject": "TideTable", "scope": "src/core"}
    first = memory.add("Holds a week", importance=8, tags=["model"], **about)
    second = memory.add("Holds a month", **about)
    assert (second.id, second.outcome, second.importance, second.tags) == (first.id, "updated", 8, ["model"])
    assert [old.content for old in second.history] == ["Holds a week"]
    assert memory.add("A view", **about | {"scope": "src/web"}).id != first.id
    assert memory.add("Keep it", **about | {"kind": "decision"}).id != first.id


def test_filters_narrow_a_search_and_an_empty_query_lists_the_newest(memory):
    core = memory.add("cache one", kind="note", scope="src/core/cache", tags=["a", "b"])
    web = memory.add("cache two", kind="decision", scope="src/web", tags=["a"])
    for wanted in ({"kinds": ["note"]}, {"scope": "src/core"}, {"tags": ["a", "b"]}):
        assert [hit.id for hit in memory.search("cache", **wanted)] == [core.id]
        assert [record.id for record in memory.list(**wanted)] == [core.id]
    assert [hit.id for hit in memory.search("")] == [web.id, core.id]


def test_an_anchor_goes_stale_with_its_file_and_confirming_renews_it(memory, project):
    file = project / "tides.py"
    file.write_bytes(b"a = 1\nb = 2\n")
    record = memory.add("The tides module rounds down", paths=[file])
    assert [anchor.path for anchor in record.anchors] == ["tides.py"]
    file.write_bytes(b"a = 1\r\nb = 2\r\n")
    assert memory.get(record.id).stale == []
    file.write_bytes(b"a = 3\n")
    assert memory.search("tides")[0].record.stale == ["tides.py"]
    assert "STALE: tides.py" in memory.context("does the tides module round down?")
    assert memory.confirm(record.id).stale == []
    file.unlink()
    assert memory.get(record.id).stale == ["tides.py"]


@pytest.mark.parametrize("path", ["../secret.txt", "link", "missing.py"])
def test_an_anchor_is_a_file_inside_the_workspace(memory, project, path):
    (project.parent / "secret.txt").write_text("outside")
    (project / "link").symlink_to(project.parent / "secret.txt")
    with pytest.raises(InvalidInput, match=path):
        memory.add("text", paths=[path])


def test_an_expired_record_is_hidden_and_kept_unless_pinned(memory, clock):
    brief = memory.add("The walrus freeze ends soon", ttl_days=1)
    pinned = memory.add("The walrus is our mascot", ttl_days=1, pinned=True)
    clock.advance(days=2)
    assert [hit.id for hit in memory.search("walrus")] == [pinned.id]
    assert brief.id[:8] not in memory.context("when does the walrus freeze end?")
    assert len(memory.list()) == 2
    assert memory.add("The walrus freeze ends soon").expires_at is None


def test_heat_rises_by_fetching_citing_and_saving_again_never_by_injection(memory, clock):
    record, other = memory.add("The lighthouse job needs the VPN"), memory.add("other")

    def heat():
        return round(call_of(memory).library.usage.heat(record.id, clock().timestamp()))

    assert record.id[:8] in memory.context("does the lighthouse job need the VPN?")
    memory.search("lighthouse")
    assert heat() == 0
    memory.get(record.id)
    memory.add(record.content)
    memory.add_many([{"content": "both", "consolidates": [record.id, other.id]}])
    assert heat() == 3


def test_a_scope_is_the_same_however_a_shell_spells_its_folder(memory):
    first = memory.add("It parses tokens", kind="entity", subject="parse", scope="src/auth")
    again = memory.add("It parses and checks tokens", kind="entity", subject="parse", scope="./src/auth/")
    memory.add("It lists authors", kind="entity", subject="list", scope="src/authors")
    assert (again.id, again.scope) == (first.id, "src/auth")
    assert [record.id for record in memory.list(scope="./src/auth/")] == [first.id]
    assert [hit.id for hit in memory.search("tokens authors", scope="./src/auth/")] == [first.id]
    assert len(memory.search("", scope="./src")) == 2


def test_a_value_is_shown_with_its_key_and_looking_it_up_warms_it(memory):
    record = memory.add("8080", key="admin-port", pinned=True)
    assert "] admin-port = 8080\n" in memory.context("", session_id="chat")
    memory.lookup("admin-port")
    assert memory.upkeep.heat(record.id) > 0.9


def test_a_keys_history_tells_global_values_from_the_workspaces(memory, tool, project):
    run_cli("add", "vim", "--key", "editor", "--global")
    memory.add("helix", key="editor")
    history = tool("get", key="editor")["history"]
    assert {value["content"]: value["workspace"] for value in history} == {"helix": project.as_posix(), "vim": "global"}
    assert "vim [key editor, global]" in run_cli("lookup", "editor", "--workspace", project).out


def test_a_verified_value_stands_also_where_it_has_a_subject(memory):
    fields = {"key": "port", "subject": "db", "kind": "entity"}
    verified = memory.transition(memory.add("port 1", **fields).id, "verified")
    assert memory.add("port 2", **fields).conflicts_with == [verified.id]
    assert memory.lookup("port").current.content == "port 1"


def test_rewriting_a_verified_subject_says_that_it_is_a_candidate_again(memory):
    memory.transition(memory.add("It parses", subject="parse").id, "verified")
    assert "was verified" in memory.add("It parses and checks", subject="parse").warnings[0]


@pytest.mark.parametrize(
    ("order", "trusted", "current"),
    [
        (["project", "global"], True, "project"),
        (["workspace", "project"], True, "project"),
        (["project", "workspace"], True, "workspace"),
        (["global", "project"], False, "global"),
    ],
)
def test_a_key_has_one_current_value_across_libraries(memory, project, order, trusted, current):
    memory.libraries.init()
    memory.libraries.trust(trusted)
    places = {"global": ["--global"], "workspace": ["--workspace", project]}
    for place in order:
        flags = places.get(place, ["--workspace", project, "--library", "project"])
        assert run_cli("add", f"The region is {place}", "--key", "region", *flags).code == 0
    with Memory(memory.home, project) as fresh:
        assert fresh.lookup("region").current.content == f"The region is {current}"
        assert [hit.text for hit in fresh.search("region")] == [f"The region is {current}"]
