import json
import shutil
from pathlib import Path

import pytest
from support import files_holding, git, git_repo, run_cli

from expmem import limits
from expmem.errors import InvalidInput, NotFound, StoreError
from expmem.transfer.git import Clone, checked_url, shown

pytestmark = pytest.mark.slow

TOKEN = "ghp_" + "a1B2" * 9


def texts(memory, library=None):
    return sorted(record.content for record in memory.scoped(library=library).list(workspace="*"))


def edit_by_hand(record, **fields):
    path = Path(record.path)
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def test_records_travel_and_a_sync_with_nothing_new_commits_nothing(laptop, desktop, remote, state):
    laptop.add("部署前先跑测试 🦭", tags=["ci"])
    desktop.scoped(library="work").add("From the desktop")
    remote.sync(laptop, desktop, laptop)
    assert state(laptop) == state(desktop) and len(state(laptop)) == 2
    assert desktop.search("测试")
    report = desktop.transfer.sync()
    assert (report.received.added, report.sent.added, remote.commits()) == (0, 0, 2)


def test_cache_local_settings_scratch_and_dialogue_stay_at_home(laptop, remote):
    record = laptop.add("Travels")
    laptop.scoped(library="scratch").add("A trial")
    laptop.observe("s", "user", "Said in confidence")
    laptop.search("travels", tier="all")
    (laptop.home / "config.toml").write_text("port = 1234")
    remote.sync(laptop)
    assert remote.names() == [f"archive/experience/travels-{record.short_id}.json", "expmem.json"]
    with pytest.raises(InvalidInput, match="never synced"):
        remote.sync(laptop, library="scratch")


def test_both_sides_edits_survive(laptop, desktop, remote, state):
    record = laptop.add("first", title="T", tags=["old"])
    remote.sync(laptop, desktop)
    laptop.update(record.id, "laptop's", tags=["new"])
    desktop.update(record.id, "desktop's", importance=9)
    assert remote.sync(laptop, desktop).conflicts == [record.id]
    remote.sync(laptop)
    merged = laptop.get(record.id)
    assert (merged.content, merged.status, merged.tags, merged.importance) == ("desktop's", "disputed", ["new"], 9)
    assert [revision.content for revision in merged.history] == ["first", "laptop's"]
    assert state(laptop) == state(desktop)
    assert files_holding(laptop.home / "archive", "<<<<<<<") == []


def test_edits_by_hand_travel(laptop, desktop, remote):
    record = laptop.add("first")
    remote.sync(laptop, desktop)
    edit_by_hand(record, content="by hand", tags=["b", "a"])
    (laptop.home / "archive" / "my note.json").write_bytes(b'\xef\xbb\xbf{"content": "added by hand"}\r\n')
    assert remote.sync(laptop, desktop).conflicts == []
    assert texts(desktop) == ["added by hand", "by hand"]
    edit_by_hand(record, tags=["a", "b"])
    remote.sync(laptop, desktop, laptop, desktop)
    assert (desktop.get(record.id).tags, remote.commits()) == (["a", "b"], 3)


def test_two_values_for_one_key_become_a_conflict_that_can_be_settled(laptop, desktop, remote):
    laptop.add("Port 1", key="port")
    remote.sync(laptop, desktop)
    ours, theirs = laptop.add("Port 2", key="port"), desktop.add("Port 3", key="port")
    remote.sync(laptop, desktop, laptop)
    assert laptop.get(ours.id).conflicts_with == [theirs.id]
    assert laptop.get(theirs.id).status == "disputed"
    laptop.transition(ours.id, "verified")
    assert remote.sync(laptop, desktop).conflicts == []
    assert [hit.text for hit in desktop.search("port")] == ["Port 2"]
    assert desktop.get(ours.id).conflicts_with == []


def test_one_value_set_twice_and_values_of_two_workspaces_are_no_conflict(laptop, desktop, remote):
    for memory, place in ((laptop, "git:example.invalid/a"), (desktop, "git:example.invalid/b")):
        memory.add("Port 1", key="port")
        memory.scoped(workspace=place).add(f"Port of {place}", key="port")
    assert remote.sync(laptop, desktop).conflicts == []
    assert [record.status for record in desktop.list(workspace="*")].count("candidate") == 3


def test_records_that_supersede_each_other_both_stay_in_sight(laptop, desktop, remote):
    one, other = laptop.add("Use tabs"), laptop.add("Use spaces")
    remote.sync(laptop, desktop)
    laptop.transition(one.id, "candidate", supersedes=[other.id])
    desktop.transition(other.id, "candidate", supersedes=[one.id])
    remote.sync(laptop, desktop, laptop)
    assert [(record.status, record.conflicts_with) for record in laptop.list()] == [
        ("disputed", [one.id]),
        ("disputed", [other.id]),
    ]


def test_a_deletion_stays_deleted_and_leaves_no_text_on_any_machine(laptop, desktop, remote):
    record = laptop.add("The quokka's address")
    remote.sync(laptop, desktop)
    desktop.update(record.id, "The quokka's new address")
    assert desktop.search("quokka")
    laptop.forget(record.id)
    assert files_holding(laptop.home, "quokka") == []
    assert remote.sync(desktop, laptop, desktop).received.forgotten == 1
    assert files_holding(laptop.home, "quokka") == files_holding(desktop.home, "quokka") == []
    assert remote.names() == [f"archive/tombstones/{record.id}.json", "expmem.json"]


def test_a_question_asked_elsewhere_about_a_forgotten_record_goes_too(laptop, desktop, remote):
    record = laptop.add("The quokka hides in the build folder")
    remote.sync(laptop, desktop)
    laptop.forget(record.id)
    run = desktop.reflection.start()
    (question,) = desktop.reflection.prepare(run.id, ["Where does the quokka hide?"]).questions
    insight = {"question_id": question.id, "content": "Clean often", "source_memory_ids": [record.id]}
    desktop.reflection.commit(run.id, [insight])
    remote.sync(desktop, laptop, desktop)
    assert texts(laptop) == ["Clean often"] and laptop.reflection.get(run.id).status == "completed"
    for folder in (laptop.home, desktop.home, remote.checkout() / "reflection-runs", remote.checkout() / "archive"):
        assert files_holding(folder, "quokka") == []


def test_forgetting_removes_what_a_killed_sync_left(laptop):
    record = laptop.add("The quokka")
    (laptop.home / "cache" / "sync").mkdir()
    (laptop.home / "cache" / "sync" / "pack").write_text("The quokka")
    laptop.forget(record.id)
    assert files_holding(laptop.home, "quokka") == []


def test_lost_files_or_a_lost_remote_delete_nothing(laptop, desktop, remote, new_remote):
    record = laptop.add("Kept")
    remote.sync(laptop, desktop)
    Path(record.path).unlink()
    assert "expmem forget" in remote.sync(laptop).warnings[0]
    shutil.rmtree(remote.path)
    new_remote("memory").sync(desktop, laptop)
    assert texts(laptop) == texts(desktop) == ["Kept"]


def test_an_edit_follows_a_record_that_was_moved_elsewhere(laptop, desktop, remote, state):
    edited, forgotten = laptop.add("first"), laptop.add("The quokka")
    remote.sync(laptop, desktop)
    laptop.libraries.create("work")
    laptop.libraries.move([edited.id, forgotten.id], "work")
    desktop.update(edited.id, "second")
    desktop.forget(forgotten.id)
    remote.sync(laptop, desktop, laptop)
    assert (texts(laptop), texts(laptop, "work")) == ([], ["second"])
    desktop.scoped(library="work").libraries.move(edited.id, "default")
    remote.sync(desktop, laptop)
    assert (texts(laptop), texts(laptop, "work")) == (["second"], [])
    assert state(laptop) == state(desktop) and files_holding(laptop.home, "quokka") == []


def test_a_move_to_a_library_that_does_not_travel_loses_no_edit(laptop, desktop, remote):
    untouched, edited = laptop.add("untouched"), laptop.add("first")
    remote.sync(laptop, desktop)
    laptop.libraries.move([untouched.id, edited.id], "scratch")
    desktop.update(edited.id, "second")
    remote.sync(laptop, desktop, laptop)
    assert texts(laptop) == texts(desktop) == ["second"]


def test_dialogue_travels_on_request_and_is_forgotten_everywhere(laptop, desktop, machine, remote):
    laptop.observe("s1", "user", "A word on the quokka")
    desktop.observe("s2", "user", "A word on the walrus")
    assert remote.sync(laptop, desktop, laptop, dialogue=True).received.turns == 1
    assert len(laptop.search("word", tier="recall")) == len(desktop.search("word", tier="recall")) == 2
    quiet = machine("quiet")
    remote.sync(quiet)
    assert files_holding(quiet.home, "walrus") == []
    laptop.recall.forget("s1")
    remote.sync(laptop, dialogue=False)
    assert files_holding(remote.checkout() / "recall", "quokka") == []
    desktop.observe("s2", "user", "More on the walrus")
    assert desktop.transfer.sync().sent.turns == 1
    assert files_holding(desktop.home, "quokka") == []


def test_pruned_dialogue_does_not_return(laptop, remote):
    laptop.observe("s", "user", "Long ago", at="2020-01-01T00:00:00Z")
    remote.sync(laptop, dialogue=True)
    assert laptop.recall.prune(30) == 1
    assert laptop.transfer.sync().received.turns == 0


def test_leave_to_send_dialogue_does_not_pass_to_another_remote(laptop, remote, new_remote):
    laptop.observe("s", "user", "In confidence")
    remote.sync(laptop, dialogue=True)
    (other := new_remote("other")).sync(laptop)
    assert other.names() == ["expmem.json"]


def test_a_teams_remote_gets_one_library_and_touches_no_other(laptop, desktop, remote, new_remote):
    team = new_remote("team")
    private = laptop.add("Private")
    laptop.scoped(library="team").add("Shared")
    team.sync(laptop, library="team")
    remote.sync(laptop)
    desktop.add("Private too")
    with pytest.raises(InvalidInput, match="--library team"):
        team.sync(desktop)
    move = {"id": private.id, "to": "team", "movedAt": "2099-01-01T00:00:00Z"}
    team.edit({f"libraries/team/moves/{private.id}.json": json.dumps(move), "archive/x.json": '{"content": "Planted"}'})
    assert laptop.transfer.sync().libraries == ["team", "default"]
    team.sync(desktop, library="team")
    assert (texts(laptop), texts(desktop), texts(desktop, "team")) == (["Private"], ["Private too"], ["Shared"])
    assert files_holding(team.checkout() / "libraries", "private") == []
    assert not any(name.startswith("libraries/") for name in remote.names())
    with pytest.raises(NotFound, match="no library 'taem'"):
        remote.sync(laptop, library="taem")


def test_a_sync_that_is_overtaken_merges_again(laptop, desktop, remote, monkeypatch):
    laptop.add("From the laptop")
    desktop.add("From the desktop")
    push = Clone.push

    def overtaken(*arguments):
        monkeypatch.setattr(Clone, "push", push)
        remote.sync(desktop)
        push(*arguments)

    monkeypatch.setattr(Clone, "push", overtaken)
    report = remote.sync(laptop)
    assert (report.received.added, report.sent.added, len(remote.names())) == (1, 1, 3)


def test_a_refused_push_says_why_after_any_banner_and_can_be_repeated(laptop, desktop, remote):
    laptop.add("Kept")
    (hook := remote.path / "hooks" / "pre-receive").parent.mkdir()
    hook.write_text(f"#!/bin/sh\necho {'Welcome. ' * 100}\necho Over quota\nexit 1\n")
    hook.chmod(0o700)
    with pytest.raises(StoreError, match="Over quota"):
        remote.sync(laptop)
    hook.unlink()
    assert laptop.transfer.sync().sent.added == remote.sync(desktop).received.added == 1


def test_a_remote_that_takes_no_push_does_not_replace_one_that_does(laptop, remote, tmp_path):
    remote.sync(laptop)
    git(tmp_path, "init", "--quiet", "--initial-branch=main", "not-bare")
    laptop.add("Travels")
    with pytest.raises(StoreError, match="cannot push to"):
        laptop.transfer.sync(str(tmp_path / "not-bare"))
    laptop.transfer.sync()
    assert len(remote.names()) == 2


def test_dialogue_can_be_turned_off_while_offline(laptop, remote):
    remote.sync(laptop, dialogue=True)
    away = remote.path.rename(remote.path.with_name("away"))
    with pytest.raises(StoreError, match="cannot reach"):
        laptop.transfer.sync(dialogue=False)
    away.rename(remote.path)
    laptop.observe("s", "user", "In confidence")
    laptop.transfer.sync()
    assert remote.names() == ["expmem.json"]


def test_a_remote_out_of_reach_stops_no_other(laptop, remote, new_remote):
    laptop.libraries.create("team")
    (team := new_remote("team")).sync(laptop, library="team")
    remote.sync(laptop)
    shutil.rmtree(team.path)
    laptop.add("Travels")
    with pytest.raises(StoreError, match=r"cannot reach .*team\.git"):
        laptop.transfer.sync()
    assert len(remote.names()) == 2


def test_names_that_differ_in_case_stay_two_files_where_git_ignores_case(laptop, remote):
    remote.sync(laptop)
    remote.edit({f"archive/{name}.json": json.dumps({"id": f"id-{ord(name)}", "content": name}) for name in "Aa"})
    git(remote.path, "config", "--global", "core.ignoreCase", "true")
    remote.sync(laptop)
    laptop.update("id-97", "edited")
    remote.sync(laptop)
    sent = [json.loads(git(remote.path, "show", f"HEAD:archive/{name}.json"))["content"] for name in "Aa"]
    assert sent == ["A", "edited"]


def test_a_broken_file_on_either_side_is_named_and_spoils_no_other(laptop, desktop, remote):
    record = laptop.add("first")
    remote.sync(laptop, desktop)
    sound = Path(record.path).read_text()
    Path(record.path).write_text(sound[:-5])
    desktop.update(record.id, "second")
    newer = json.dumps({"schemaVersion": 3, "id": "newer", "content": "x"})
    remote.edit({"archive/note/torn.json": "<<<<<<< HEAD\n{}", "archive/note/newer.json": newer})
    laptop.add("another")
    warnings = "\n".join(remote.sync(desktop, laptop).warnings)
    assert all(word in warnings for word in ("torn.json", "needs a newer expmem", "until its file here is mended"))
    assert Path(record.path).read_text() == sound[:-5] and files_holding(laptop.home, "<<<<<<<") == []
    Path(record.path).write_text(sound)
    assert remote.sync(laptop).conflicts == []
    assert texts(laptop) == ["another", "second"] and "archive/note/newer.json" in remote.names()


def test_credentials_are_redacted_both_ways(laptop, remote):
    edit_by_hand(laptop.add("ours"), content=f"Ours is {TOKEN}")
    remote.sync(laptop, dialogue=True)
    assert TOKEN not in git(remote.path, "log", "--patch")
    turn = {"id": "t", "at": "2026-01-01T00:00:00Z", "sessionId": "s", "role": "user", "text": TOKEN}
    theirs = "ghp_" + "z9Y8" * 9
    record = json.dumps({"content": f"Theirs is {theirs}"})
    remote.edit({f"archive/note/{theirs}.json": record, "recall/2026-01-01.jsonl": json.dumps(turn)})
    remote.sync(laptop)
    assert texts(laptop) == ["Ours is [REDACTED]", "Theirs is [REDACTED]"]
    assert files_holding(laptop.home, theirs) == files_holding(laptop.home / "recall", TOKEN) == []


def test_a_remote_puts_nothing_but_libraries_into_the_store(laptop, remote, tmp_path):
    remote.sync(laptop)
    (tmp_path / "outside.json").write_text('{"content": "Outside"}')
    folder = remote.checkout()
    (folder / "archive").mkdir()
    (folder / "archive" / "link.json").symlink_to(tmp_path / "outside.json")
    remote.commit(folder)
    planted = ["config.toml", "local/x.json", "cache/x.json"]
    planted += [f"libraries/{name}/archive/x.json" for name in ("scratch", "project", "Big", "..x")]
    escaping = {"archive/a.json": '{"id": "../../Planted", "content": "Planted"}'}
    remote.edit(dict.fromkeys(planted, '{"content": "Planted"}') | escaping)
    remote.sync(laptop)
    assert texts(laptop) == [] and files_holding(laptop.home, "planted") == []


def test_odd_file_names_at_the_remote_are_only_names(laptop, remote):
    remote.sync(laptop)
    name = 'archive/note/--force "x"\nD expmem.json'
    remote.edit({name: '{"id": "oddly", "content": "first"}'})
    remote.sync(laptop)
    laptop.update("oddly", "second\ndone\nreset refs/heads/main")
    remote.sync(laptop)
    assert remote.names() == [name, "expmem.json"]
    assert json.loads((remote.checkout() / name).read_text())["content"] == "second\ndone\nreset refs/heads/main"


@pytest.mark.parametrize("url", ["--upload-pack=x", "-oX", "ssh://-oX/repo", "git@-oX:repo", "a\nb", " "])
def test_a_remote_never_becomes_an_option_of_git(url):
    with pytest.raises(InvalidInput, match="no git remote"):
        checked_url(url)


def test_a_password_in_a_remote_is_neither_kept_nor_shown(laptop, remote, scratch_homes):
    assert shown("ssh://git@example.invalid/a") == "ssh://git@example.invalid/a"
    assert shown(f"https://{TOKEN}@example.invalid/a") == "https://example.invalid/a"
    # git turns this address into the folder, so no network is used.
    address = "https://me:hunter22@example.invalid/"
    git(scratch_homes, "config", "--global", f"url.{remote.path.parent}/.insteadOf", address)
    assert "without its password" in laptop.transfer.sync(f"{address}memory.git").warnings[0]
    assert files_holding(laptop.home, "hunter22") == []
    with pytest.raises(StoreError, match="cannot reach") as refusal:
        laptop.transfer.sync(f"{address}missing.git")
    assert "hunter22" not in str(refusal.value)


@pytest.mark.parametrize(
    ("url", "wanted"),
    [
        (f"https://{'0a1b' * 10}@example.invalid/a", "https://example.invalid/a"),
        ("https://me:pa/ss+w/rd=@example.invalid/a", "https://example.invalid/a"),
        ("https://me:p@ss@example.invalid/a", "https://example.invalid/a"),
        ("https://acme@example.invalid/a", None),
        ("https://example.invalid:8443/a@b", None),
        ("ssh://git@example.invalid:2222/a@b", None),
        (f"ssh://{'0a1b' * 10}@example.invalid/a", None),
    ],
)
def test_a_remote_loses_its_secret_and_nothing_else(url, wanted):
    assert shown(url) == (wanted or url)


def test_a_folder_that_is_no_bare_repository_is_refused_with_the_way_to_make_one(laptop, tmp_path):
    laptop.add("Private")
    (tmp_path / "empty").mkdir()
    for folder in (git_repo(tmp_path / "checkout"), tmp_path / "empty", tmp_path / "missing"):
        with pytest.raises(StoreError, match="git init --bare"):
            laptop.transfer.sync(str(folder))


def test_a_repository_of_code_is_refused_and_a_new_one_with_a_readme_is_not(laptop, remote, new_remote):
    laptop.add("Private")
    remote.edit({"README.md": "Hello", "main.py": ""})
    with pytest.raises(InvalidInput, match="other files"):
        remote.sync(laptop)
    with pytest.raises(InvalidInput, match="no remote yet"):
        laptop.transfer.sync()
    (fresh := new_remote("fresh")).edit({"README.md": "Hello"})
    fresh.sync(laptop)
    assert (remote.commits(), len(fresh.names())) == (1, 3)


def test_a_remote_past_the_limits_is_refused(laptop, desktop, remote, monkeypatch):
    laptop.add("x" * 5_000)
    remote.sync(laptop)
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", 4_000)
    with pytest.raises(InvalidInput, match="limit"):
        remote.sync(desktop)
    assert not (desktop.home / "cache" / "sync").exists()


def test_the_users_git_settings_and_repository_are_left_alone(laptop, desktop, remote, tmp_path, monkeypatch):
    other = git_repo(tmp_path / "code")
    for name, value in {
        "core.autocrlf": "true",
        "commit.gpgSign": "true",
        "user.name": "Me",
        "user.email": "m@e",
    }.items():
        git(other, "config", "--global", name, value)
    laptop.add("Two\r\nlines")
    with monkeypatch.context() as patch:
        patch.setenv("GIT_DIR", str(other / ".git"))
        patch.setenv("GIT_OBJECT_DIRECTORY", str(other / ".git" / "objects"))
        remote.sync(laptop, desktop)
    assert texts(desktop) == texts(laptop) and git(remote.path, "log", "--format=%an") == "Me\n"
    assert git(other, "count-objects").startswith("2 objects")


def test_machines_meet_on_one_branch_when_the_remotes_head_names_none(laptop, desktop, remote):
    laptop.add("first")
    remote.sync(laptop)
    git(remote.path, "symbolic-ref", "HEAD", "refs/heads/nothing")
    desktop.add("second")
    remote.sync(desktop, laptop)
    assert texts(laptop) == texts(desktop) == ["first", "second"]


def test_the_command_remembers_a_relative_folder_and_says_what_forgetting_leaves(remote, tmp_path, monkeypatch):
    record = run_cli("add", "Travels", "--json").json
    monkeypatch.chdir(remote.path.parent)
    assert "Sent: 1 new record." in run_cli("sync", "--remote", "memory.git").out
    monkeypatch.chdir(tmp_path)
    assert run_cli("sync", "--remote", remote.url, "--home", "other", "--json").json["received"]["added"] == 1
    run_cli("forget", record["id"], "--yes")
    assert "does not rewrite the remote's git history" in run_cli("sync").out
    monkeypatch.setenv("PATH", "")
    assert "sync needs git" in run_cli("sync").err
