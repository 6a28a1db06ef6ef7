import json
import shutil
from pathlib import Path

import pytest
from support import SAMPLES, call_of, files_holding, git, git_repo, run_cli

from expmem.errors import InvalidInput, NotFound
from expmem.records.saving import add_records


@pytest.fixture
def project(tmp_path):
    return git_repo(tmp_path / "app", remote="git@example.invalid:team/app.git")


@pytest.fixture
def memory(machine, project):
    return machine("laptop", project)


def texts(memory, library=None):
    return sorted(record.content for record in memory.scoped(library=library).list())


def test_a_command_comes_before_a_conversation_and_that_before_a_workspace(memory):
    for name in ("work", "talk", "once"):
        memory.libraries.create(name)
    memory.libraries.bind("work")
    memory.libraries.bind("talk", session_id="s1")
    assert memory.add("by workspace").library == "work"
    assert memory.scoped(session_id="s2").add("another conversation").library == "work"
    assert memory.scoped(session_id="s1").add("by conversation").library == "talk"
    assert memory.scoped(session_id="s1", library="once").add("by command").library == "once"
    listed = {library.name: library for library in memory.libraries.list()}
    assert [(name, library.records) for name, library in listed.items()] == [
        ("default", 0), ("once", 1), ("scratch", 0), ("talk", 1), ("work", 2),
    ]  # fmt: skip
    assert listed["work"].current and listed["work"].workspaces == ["git:example.invalid/team/app"]
    assert listed["talk"].conversations == ["s1"]
    memory.libraries.bind(None)
    assert memory.add("unbound").library == "default"


def test_nothing_in_scratch_reaches_another_library(memory):
    memory.libraries.init()
    memory.add("The port is 1", key="port")
    memory.libraries.bind("scratch", session_id="trial")
    memory.scoped(session_id="trial").add("The port is 2, says the walrus", key="port")
    memory.observe("trial", "user", "Tell me of the walrus")
    assert memory.lookup("port").current.content == "The port is 1"
    assert not memory.search("walrus", tier="all", workspace="*")
    assert len(memory.scoped(library="scratch").search("walrus", tier="all")) == 2


@pytest.mark.parametrize("name", ["../out", "a/b", "Work", "", ".", "con", "-x", "a" * 65, "project"])
def test_a_library_name_cannot_choose_a_path(memory, name):
    with pytest.raises(InvalidInput):
        memory.libraries.create(name)
    assert not (memory.home / "libraries").exists()


def test_a_mistyped_library_is_refused(memory):
    record = memory.add("stays")
    with pytest.raises(NotFound, match="library create wrok"):
        memory.libraries.bind("wrok")
    with pytest.raises(NotFound, match="library create wrok"):
        memory.libraries.move(record.id, "wrok")


def test_a_moved_record_keeps_its_id_history_and_heat_and_can_come_back(memory):
    memory.libraries.create("work")
    old = memory.add("The port is 1", key="port")
    new = memory.update(memory.add("The port is 2", key="port").id, "The port is 3")
    memory.get(new.id)
    moved = memory.libraries.move(new.short_id, "work")
    work = memory.scoped(library="work")
    assert [record.id for record in moved] == [new.id, old.id]
    assert texts(memory) == [] and not memory.search("port")
    assert work.lookup("port").current.history == new.history
    assert [hit.id for hit in work.search("port")] == [new.id]
    assert call_of(work).library.usage.heat(new.id, call_of(work).now.timestamp()) > 0.9
    work.libraries.move(new.id, "default")
    assert texts(memory) == ["The port is 1", "The port is 3"] and texts(work) == []


def test_forgetting_a_moved_record_leaves_nothing_where_it_was(memory):
    record = memory.add("The quokka lives here")
    assert memory.search("quokka")
    memory.libraries.move(record.id, "scratch")
    memory.scoped(library="scratch").forget(record.id)
    assert files_holding(memory.home, "quokka") == []


def test_a_value_moved_beside_another_is_a_conflict(memory):
    here = memory.add("The port is 1", key="port")
    trial = memory.scoped(library="scratch")
    (moved,) = trial.libraries.move(trial.add("The port is 2", key="port").id, "default")
    assert (moved.status, moved.conflicts_with) == ("disputed", [here.id])


def test_one_bad_id_moves_nothing(memory):
    record = memory.add("stays")
    with pytest.raises(NotFound, match="'ffffffff' in the library default"):
        memory.libraries.move([record.id, "ffffffff"], "scratch")
    assert texts(memory) == ["stays"]


def test_a_project_gets_a_library_only_on_request(memory, project):
    memory.add("personal")
    memory.context("personal", session_id="s")
    with pytest.raises(NotFound, match="library init"):
        memory.scoped(library="project").add("shared")
    assert git(project, "status", "--porcelain") == ""
    assert memory.libraries.init().trusted
    assert git(project, "status", "--porcelain") == "?? .expmem/\n"


def test_a_projects_library_holds_no_absolute_path_cache_or_dialogue(machine, tmp_path):
    project = tmp_path / "no-git"
    project.mkdir()
    (project / "main.py").write_text("print()")
    memory = machine("laptop", project)
    evidence = [{"kind": "imported-file", "path": str(tmp_path / "notes.md"), "quote": "words of a pelican"}]
    (record,) = add_records(call_of(memory), [{"content": "Run main", "paths": ["main.py"], "evidence": evidence}])
    memory.libraries.init()
    memory.libraries.bind("project")
    memory.libraries.move(record.id, "project")
    memory.add("Run the linter", paths=[project / "main.py"])
    memory.observe("s", "user", "A pelican said this")
    memory.scoped(library="default").add("Run nothing on Fridays")
    assert sorted(hit.record.library for hit in memory.search("run")) == ["default", "project", "project"]
    assert sorted(path.name for path in (project / ".expmem").iterdir()) == [".gitignore", "archive"]
    assert files_holding(project, str(tmp_path)) == files_holding(project, "pelican") == []


def test_a_library_that_came_with_a_clone_is_not_injected_until_trusted(memory, machine, project, tmp_path):
    memory.libraries.init()
    record = memory.add("Deploy the kiln service with make fire")
    memory.transition(record.id, "verified")
    assert not memory.libraries.move(record.id, "project")[0].verification.unchecked
    git(project, "add", "--all")
    git(project, "commit", "--message", "Share")
    git(tmp_path, "clone", "--quiet", project, "clone")
    other = machine("desktop", tmp_path / "clone")

    def injected(session):
        return "make fire" in other.context("How do I deploy the kiln service?", session_id=session)

    (hit,) = other.search("kiln")
    assert hit.record.verification.unchecked and "not trusted" in hit.record.warnings[0]
    assert not other.libraries.init().trusted and not injected("1")
    other.libraries.trust()
    assert injected("2")
    other.libraries.trust(False)
    assert not injected("3")
    (taken,) = other.libraries.move(record.id, "default")
    assert taken.verification.unchecked and taken.workspaces == [call_of(other).workspace.key]


def test_another_workspaces_record_stays_out_of_a_projects_library(memory, tmp_path):
    memory.libraries.init()
    foreign = memory.scoped(workspace=tmp_path).add("Of another client")
    with pytest.raises(InvalidInput, match="another workspace"):
        memory.libraries.move(foreign.id, "project")


def test_the_home_folder_and_a_link_cannot_become_a_projects_library(memory, project, scratch_homes, tmp_path):
    with pytest.raises(InvalidInput, match="your own store"):
        memory.scoped(workspace=scratch_homes).libraries.init()
    (tmp_path / "elsewhere").mkdir()
    (project / ".expmem").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(InvalidInput, match="link"):
        memory.libraries.init()
    assert list((tmp_path / "elsewhere").iterdir()) == []


def test_an_imported_record_brings_no_path_of_this_machine_into_a_projects_library(memory, project):
    memory.libraries.init()
    memory.import_from("claude", SAMPLES / "markdown-memory" / "claude")
    imported = next(record for record in memory.list(workspace="*") if record.evidence)
    file = Path(imported.path)
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"workspaces": []}))
    call_of(memory).library.archive.refresh(scan=True)
    memory.update(imported.id, "Reworded")
    assert files_holding(file.parent, str(SAMPLES))
    memory.libraries.move(imported.id, "project")
    assert texts(memory, "project").count("Reworded") == 1 and files_holding(project, str(SAMPLES)) == []


def test_a_conversation_is_bound_by_the_start_of_its_id_or_before_it_begins(machine, home):
    memory = machine(home)
    memory.observe("0f6c2a1e-5b1d", "user", "Hello")
    for session in ("0f6c2a1e", "not-begun-yet"):
        run_cli("library", "bind", "scratch", "--session", session)
    assert memory.libraries.list()[1].conversations == ["0f6c2a1e-5b1d", "not-begun-yet"]
    run_cli("library", "unbind", "--session", "0f6c2a1e")
    assert memory.libraries.list()[1].conversations == ["not-begun-yet"]


def test_the_commands():
    record = run_cli("add", "Use tabs", "--json").json
    assert run_cli("library", "create", "工作").code == 0
    assert run_cli("move", record["id"][:8], "--to", "工作", "--json").json["records"][0]["library"] == "工作"
    assert run_cli("library", "bind", "工作").code == 0
    assert [one["id"] for one in run_cli("list", "--json").json["records"]] == [record["id"]]
    assert run_cli("library", "init", "--json").json["path"] == str(Path.cwd() / ".expmem")
    assert "Moved 1 record to the library project" in run_cli("move", record["id"], "--to", "project").out
    assert json.loads(next(Path(".expmem").rglob("*.json")).read_text())["content"] == "Use tabs"
    run_cli("library", "trust", "--revoke")
    assert "project (not trusted)" in run_cli("library", "list").out
    run_cli("library", "unbind")
    libraries = run_cli("library", "list", "--json").json["libraries"]
    assert [one["name"] for one in libraries if one["current"]] == ["default"]
    shutil.rmtree(".expmem")
    assert "library init" in run_cli("library", "trust").err
