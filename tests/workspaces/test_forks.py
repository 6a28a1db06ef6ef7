"""Checkouts that share a history, and folders that are gone."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from support import SAMPLES, git, git_repo, run_cli

from expmem.workspaces.keys import folder_keys

A, B = "https://example.com/acme/a", "https://example.com/acme/b"


@pytest.fixture
def seen_from(command):
    return lambda folder: sorted(record.content for record in command(folder).list())


def copy_of(folder, name):
    return shutil.copytree(folder, folder.with_name(name))


def point_to(folder, url):
    git(folder, "config", "remote.origin.url", url)
    return folder


@pytest.mark.parametrize("first_remote", [A, None])
@pytest.mark.parametrize("used_before", [True, False])
@pytest.mark.parametrize("excluded", ["a", "b"])
def test_a_copy_with_another_remote_is_another_workspace(
    command, seen_from, tmp_path, first_remote, used_before, excluded
):
    a = git_repo(tmp_path / "a", first_remote)
    command(a).add("early")
    b = copy_of(a, "b")
    if used_before:
        assert seen_from(b) == ["early"]
    for folder in (point_to(a, A), point_to(b, B)):
        command(folder).add(folder.name)
        command(folder).observe(folder.name, "user", "before")
    assert (seen_from(a), seen_from(b)) == (["a", "early"], ["b"])
    assert command(tmp_path / excluded).recall.exclude() == 1
    for folder in (a, b):
        command(folder).observe(folder.name, "user", "after")
        assert len(command(folder).recall.turns(folder.name)) == (0 if folder.name == excluded else 2)


def test_a_record_stays_visible_in_the_copy_that_saved_it(command, seen_from, tmp_path):
    a = git_repo(tmp_path / "a", A)
    command(a).observe("s", "user", "in a")
    command(b := copy_of(a, "b")).add("in b")
    assert seen_from(point_to(b, B)) == ["in b"]
    assert command(b).recall.exclude() == 0


def test_clones_agree_again_once_all_have_the_new_remote(command, seen_from, tmp_path):
    command(a := git_repo(tmp_path / "a", A)).add("old")
    seen_from(b := copy_of(a, "b"))
    seen_from(point_to(b, B))
    assert seen_from(point_to(a, B)) == seen_from(b) == ["old"]


def test_a_fork_cloned_to_the_same_folder_inherits_nothing(command, seen_from, tmp_path):
    source = git_repo(tmp_path / "source")
    for url in (A, B):
        git(tmp_path, "clone", source, "app")
        command(app := point_to(tmp_path / "app", url)).add(url)
        assert seen_from(app) == [url]
        shutil.rmtree(app)


def test_another_machine_finds_what_was_saved_before_the_remote(command, seen_from, tmp_path, home):
    command(a := git_repo(tmp_path / "a")).add("early")
    shutil.rmtree(home / "local")
    assert seen_from(point_to(copy_of(a, "b"), A)) == ["early"]


def test_relink_joins_a_fork_and_parts_it_again(command, seen_from, tmp_path):
    a = git_repo(tmp_path / "a", A)
    b = point_to(copy_of(a, "b"), B)
    for folder in (a, b):
        command(folder).add(folder.name)
    assert "would be joined" in run_cli("relink", a, "--workspace", b, "--dry-run").out
    assert seen_from(b) == ["b"]
    assert len(run_cli("relink", a, "--workspace", b, "--json").json["relinked"]) == 1
    assert seen_from(a) == seen_from(b) == ["a", "b"]
    assert "parted" in run_cli("relink", b, "--workspace", b).out
    assert (seen_from(a), seen_from(b)) == (["a"], ["b"])


@pytest.mark.parametrize("source_is_known", [True, False])
def test_an_exclusion_by_the_release_spares_the_fork(command, seen_from, tmp_path, home, source_is_known):
    a = git_repo(tmp_path / "a", A)
    b = point_to(copy_of(a, "b"), B)
    commit = git(a, "rev-parse", "HEAD").strip()
    command(f"commit:{commit}").add("before either had a remote")
    keys = {each: [f"git:example.com/acme/{each.name}", f"commit:{commit}", *folder_keys(str(each))] for each in (a, b)}
    with closing(sqlite3.connect(home / "local" / "checkouts.sqlite")) as database, database:
        for each in (a, b) if source_is_known else (b,):
            row = (str(each), str((each / ".git").stat().st_ino), "", commit, keys[each][0], "\0".join(keys[each]))
            database.execute("INSERT INTO checkouts VALUES (?, ?, ?, ?, ?, ?)", row)
    (home / "recall").mkdir(exist_ok=True)
    lines = (json.dumps({"workspace": key, "at": "2026-12-25T17:30:00+00:00"}) for key in keys[a][:3])
    (home / "recall" / "forgotten.jsonl").write_text("\n".join(lines))
    assert [command(each).observe("s", "user", "text").skipped for each in (b, a)] == [None, "excluded"]
    assert seen_from(b) == ["before either had a remote"]


def test_history_from_deleted_worktrees_belongs_to_the_repository(command, seen_from, tmp_path, scratch_homes):
    bakery = git_repo(tmp_path / "bakery", "https://example.com/acme/bakery")
    slug = folder_keys(str(bakery))[1].partition(":")[2]
    for file in filter(lambda path: path.is_file(), (sample := SAMPLES / "deleted-worktree").rglob("*")):
        target = scratch_homes / f".{file.relative_to(sample)}".replace("-srv-bakery", slug)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(file.read_text().replace("/srv/bakery", bakery.as_posix()))
    for _ in range(2):
        command(bakery).recall.backfill()
    command(bakery).import_from("claude")
    assert sorted(each.title for each in command(bakery).recall.conversations()) == [
        "Coupons expire at midnight.",
        "Refunds are rounded half to even.",
    ]
    assert seen_from(bakery) == ["Coupons expire at midnight UTC."]


@pytest.mark.parametrize("spelling", ["{root}/{name}.git", "file://{root}/{name}.git", "../{name}.git"])
@pytest.mark.parametrize("used_before", [True, False])
@pytest.mark.parametrize("excluded", ["a", "b"])
def test_remotes_that_are_different_folders_make_two_workspaces(
    command, seen_from, tmp_path, spelling, used_before, excluded
):
    a = point_to(git_repo(tmp_path / "a", None), spelling.format(root=tmp_path, name="a"))
    command(a).add("early")
    b = copy_of(a, "b")
    if used_before:
        assert seen_from(b) == ["early"]
    for folder in (a, point_to(b, spelling.format(root=tmp_path, name="b"))):
        command(folder).add(folder.name)
        command(folder).observe(folder.name, "user", "before")
    git(a, "config", "color.ui", "never")
    git(tmp_path, "clone", "--quiet", str(a), "clone-of-a")
    assert seen_from(a) == seen_from(copy_of(a, "a2")) == seen_from(tmp_path / "clone-of-a") == ["a", "early"]
    assert seen_from(b) == seen_from(copy_of(b, "b2")) == ["b"]
    assert command(tmp_path / excluded).recall.exclude() == 1
    for folder in (a, b):
        assert len(command(folder).recall.turns(folder.name)) == (0 if folder.name == excluded else 1)
