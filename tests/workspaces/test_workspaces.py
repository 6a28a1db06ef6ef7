"""Which folders are one project."""

import os
import shutil
import sys
from contextlib import suppress

import pytest
from fault_injection import CRASH, each_fault
from support import call_of, git, git_repo, open_memory, run_cli

from expmem.errors import NotFound
from expmem.upkeep.relinking import relink, unreachable_workspaces
from expmem.workspaces import git as git_reader
from expmem.workspaces.keys import remote_key
from expmem.workspaces.workspace import Workspaces

REMOTES = pytest.mark.parametrize("remote", ["git@example.com:acme/app.git", None])


@pytest.fixture
def seen_from(command):
    return lambda folder: [record.content for record in command(folder).list()]


@REMOTES
def test_worktrees_and_subfolders_share_a_workspace(command, seen_from, tmp_path, remote):
    app = git_repo(tmp_path / "app", remote)
    git(app, "worktree", "add", tmp_path / "feature")
    (deep := tmp_path / "feature" / "src" / "deep").mkdir(parents=True)
    command(deep).add("from the worktree")
    assert seen_from(app) == seen_from(tmp_path / "feature") == ["from the worktree"]
    assert seen_from(tmp_path) == seen_from(None) == []


def test_a_setting_keeps_worktrees_apart(command, seen_from, tmp_path, monkeypatch):
    monkeypatch.setenv("EXPMEM_SHARE_WORKTREES", "false")
    app = git_repo(tmp_path / "app")
    git(app, "worktree", "add", tmp_path / "feature")
    command(tmp_path / "feature").add("from the worktree")
    assert (seen_from(app), seen_from(tmp_path / "feature")) == ([], ["from the worktree"])


@REMOTES
def test_a_moved_checkout_keeps_its_records(command, seen_from, tmp_path, remote):
    app = git_repo(tmp_path / "app", remote)
    command(app).add("before the move")
    assert seen_from(app.rename(tmp_path / "renamed")) == ["before the move"]


def test_a_checkout_without_commits_keeps_its_records_when_moved(command, seen_from, tmp_path):
    git(tmp_path, "init", "app")
    command(tmp_path / "app").add("before the move")
    assert seen_from((tmp_path / "app").rename(tmp_path / "renamed")) == ["before the move"]


@REMOTES
def test_a_clone_on_another_machine_has_the_same_workspace(command, seen_from, tmp_path, home, remote):
    app = git_repo(tmp_path / "app", remote)
    command(app).add("from the first machine")
    git(tmp_path, "clone", app, "clone")
    if remote:
        git(tmp_path / "clone", "remote", "set-url", "origin", "https://me:secret@example.com/Acme/app")
    shutil.rmtree(home / "local")
    assert seen_from(tmp_path / "clone") == ["from the first machine"]


def test_a_checkout_answers_to_its_earlier_keys(command, seen_from, tmp_path):
    (app := tmp_path / "app").mkdir()
    command(app).add("as a folder")
    command(git_repo(app)).add("without a remote")
    git(app, "remote", "add", "origin", "https://example.com/me/app")
    command(app).add("under my name")
    git(app, "remote", "set-url", "origin", "https://example.com/acme/app")
    assert command(app).add("under the firm's").workspaces == ["git:example.com/acme/app"]
    assert len(seen_from(app.rename(tmp_path / "moved"))) == 4


@pytest.mark.parametrize("kind", ["remote", "no remote", "no git"])
def test_two_projects_of_one_name_stay_apart(command, seen_from, tmp_path, kind):
    for owner in "ab":
        (folder := tmp_path / owner / "app").mkdir(parents=True)
        if kind != "no git":
            git_repo(folder, f"https://example.com/{owner}/app" if kind == "remote" else None)
        command(folder).add(f"of {owner}")
    assert (seen_from(tmp_path / "a" / "app"), seen_from(tmp_path / "b" / "app")) == (["of a"], ["of b"])


def test_chinese_folder_names_of_one_length_stay_apart(command, seen_from, tmp_path):
    for name in ("客户甲", "客户乙"):
        (tmp_path / name).mkdir()
        command(tmp_path / name).add(name)
    assert seen_from(tmp_path / "客户乙") == ["客户乙"]


def test_another_repository_in_the_same_folder_inherits_nothing(command, seen_from, tmp_path):
    command(git_repo(tmp_path / "app", "https://example.com/a/app")).add("of the first")
    (tmp_path / "app").rename(tmp_path / "old")
    git_repo(tmp_path / "other", "https://example.com/b/app").rename(tmp_path / "app")
    assert seen_from(tmp_path / "app") == []


def test_a_repository_of_dotfiles_does_not_make_one_project_of_the_home(command, seen_from, scratch_homes):
    git_repo(scratch_homes)
    for name in ("one", "two"):
        (scratch_homes / name).mkdir()
    command(scratch_homes / "one").add("of one")
    assert seen_from(scratch_homes / "two") == []


def test_a_folder_that_is_not_here_is_not_global(command, seen_from):
    assert command(r"\\?\c:\work\app").add("from Windows").workspaces == ["path:C:/work/app"]
    assert (seen_from("C:/work/app/"), seen_from(None)) == (["from Windows"], [])


def test_without_git_installed_a_checkout_is_known_by_its_path(home, tmp_path, monkeypatch):
    app = git_repo(tmp_path / "app", "https://example.com/a/app")
    (app / "src").mkdir()
    monkeypatch.setenv("PATH", "")
    assert Workspaces(home).resolve(app / "src").key == f"path:{app.as_posix()}"


def test_a_git_that_fails_once_does_not_lose_the_workspace(command, seen_from, tmp_path, monkeypatch):
    app = git_repo(tmp_path / "app", "https://example.com/old/app")
    command(app).add("under the old name")
    git(app, "remote", "set-url", "origin", "https://example.com/new/app")
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        assert seen_from(app) == ["under the old name"]
    assert seen_from(app) == ["under the old name"]
    assert command(app).add("later").workspaces == ["git:example.com/new/app"]


def test_a_history_too_long_to_walk_is_waited_for_once(home, tmp_path, monkeypatch):
    app, real, walks = git_repo(tmp_path / "app", "https://example.com/a/app"), git_reader._git, []
    monkeypatch.setattr(git_reader, "_git", lambda *words: walks.append(1) if "rev-list" in words else real(*words))
    assert [Workspaces(home).resolve(app).key for _ in range(2)] == ["git:example.com/a/app"] * 2
    assert len(walks) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_folder_whose_name_is_not_utf8_is_a_workspace(command, seen_from, tmp_path):
    plain, checkout = (tmp_path / os.fsdecode(name.encode("gbk")) for name in ("项目", "仓库"))
    plain.mkdir()
    for folder in (plain, git_repo(checkout)):
        command(folder).add("text")
        assert seen_from(folder) == ["text"]


@pytest.mark.parametrize(
    "url",
    [
        "git@example.com:acme/app.git",
        "ssh://git@example.com:2222/acme/app.git/",
        "https://me:p@ss@Example.com/Acme/app",
        "https://example.com/acme/app.git?token=secret",
    ],
)
def test_every_way_to_reach_a_remote_gives_one_key_without_credentials(url):
    assert remote_key(url) == "git:example.com/acme/app"


@pytest.mark.parametrize("url", ["/srv/app.git", "../app", "file:///srv/app", r"C:\app"])
def test_a_remote_that_is_a_folder_names_no_project(url):
    assert remote_key(url) is None


def test_relinking_gives_a_renamed_folder_its_records_runs_and_turns(command, seen_from, tmp_path):
    (old := tmp_path / "old").mkdir()
    before = command(old)
    before.add("a record")
    before.observe("s1", "user", "a turn")
    run = before.reflection.start()
    memory = command(new := old.rename(tmp_path / "new"))
    assert unreachable_workspaces(call_of(memory)) == {f"path:{old.as_posix()}": 1}
    assert len(relink(call_of(memory), str(old), dry_run=True)) == 1
    assert seen_from(new) == []
    relink(call_of(memory), str(old))
    assert (seen_from(new), unreachable_workspaces(call_of(memory))) == (["a record"], {})
    assert [each.id for each in memory.reflection.runs()] == [run.id]
    assert [hit.text for hit in memory.search("turn", tier="recall")] == ["a turn"]


def test_the_relink_command_lists_what_is_gone_and_moves_nothing_else(command, seen_from, tmp_path):
    for name in ("old", "other"):
        (tmp_path / name).mkdir()
        memory = command(tmp_path / name)
        memory.transition(memory.add(name).id, "verified")
    command().add("global")
    new = (tmp_path / "old").rename(tmp_path / "new")
    (gone,) = run_cli("relink", "--json").json["workspaces"]
    assert "no record belongs to" in run_cli("relink", tmp_path / "misspelt", "--workspace", new).err
    assert "Would relink 1 record" in run_cli("relink", gone["key"], "--workspace", new, "--dry-run").out
    assert "Relinked 1 record" in run_cli("relink", gone["key"], "--workspace", new).out
    assert [(each.content, each.status) for each in command(new).list()] == [
        ("global", "candidate"),
        ("old", "verified"),
    ]
    assert seen_from(tmp_path / "other") == ["global", "other"]
    assert run_cli("relink", "--json").json["workspaces"] == []


def test_a_relinking_that_was_cut_off_completes_when_repeated(home):
    with open_memory(home, workspace="path:/gone", watch=False) as memory:
        memory.observe("s1", "user", memory.add("harbour").content)

    def move():
        with open_memory(home, workspace="path:/here", watch=False) as memory, suppress(NotFound):
            relink(call_of(memory), "path:/gone")

    for _ in each_fault(home, move, modes=[CRASH]):
        move()
        with open_memory(home, workspace="path:/here", watch=False) as memory:
            assert len(memory.list()) == len(memory.recall.turns("s1")) == 1
