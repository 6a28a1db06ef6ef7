"""Exclusions and bindings follow a conversation that changes its folder."""

import json
import shutil

import pytest
from hook_driver import respond
from support import files_holding, git, git_repo, open_memory, run_cli

from expmem.hosts.dsh.bridge import Bridge

HOSTS = pytest.mark.parametrize("host", ["claude", "codex", "dsh"])
DOORS = pytest.mark.parametrize("hooks", [True, False], ids=["hooks", "backfill"])


class Talk:
    """A conversation that writes its log as the host would, and may fire a hook after each prompt."""

    def __init__(self, home, host, folder, hooks=True, session="s1", fork_of=None, parent=None):
        self.home, self.host, self.hooks, self.session, self.lines = home, host, hooks, session, 0
        self.start = self.folder = str(folder)
        self.extra = {"forkedFrom": {"sessionId": fork_of}} if fork_of else {}
        name = {
            "claude": f"projects/p/{session}.jsonl",
            "codex": f"sessions/rollout-{session}.jsonl",
            "dsh": f"sessions/p/{session}/session.jsonl",
        }
        self.log = home.parent / f".{host}" / name[host]
        self.log.parent.mkdir(parents=True, exist_ok=True)
        header = {"id": session, "cwd": self.folder}
        if host == "codex":
            source = {"thread_source": "subagent", "session_id": parent} if parent else {"forked_from_id": fork_of}
            self.write(type="session_meta", payload=header | source)
        elif host == "dsh":
            self.write(type="session", **header, parentSession=parent or fork_of, origin=parent and "subagent")
        elif fork_of:
            self.write(type="user", sessionId=session, cwd=self.folder, **self.extra)

    def write(self, **event):
        self.lines += 1
        with self.log.open("a") as log:
            print(json.dumps({"timestamp": "2026-12-25T17:00:00Z", "seq": self.lines, **event}), file=log)

    def say(self, text, folder=None):
        self.folder, name = str(folder or self.folder), f"{self.session}-{self.lines}"
        if self.host == "claude":
            self.write(type="assistant", uuid=name, sessionId=self.session, cwd=self.folder, message={"content": text})
        elif self.host == "codex":
            self.write(type="turn_context", payload={"cwd": self.folder})
            self.write(type="event_msg", payload={"type": "agent_message", "message": text})
        else:
            self.write(type="working-directory/change", data={"cwd": self.folder})
            self.write(type="assistant/message", surfaceOp="append", data={"message": {"id": name, "content": text}})
        if self.hooks and self.host == "dsh":
            bridge, caller = Bridge(self.home), {"session": self.session, "cwd": self.start, "log": str(self.log)}
            assert "error" not in bridge._answer(json.dumps({"method": "capture", "params": {"caller": caller}}))
            bridge._close()
        elif self.hooks:
            payload = {"session_id": self.session, "transcript_path": str(self.log), "cwd": self.folder}
            assert respond(str(self.home), self.host, {**payload, "hook_event_name": "Stop"}) == {}
        return self


@pytest.fixture
def secret(tmp_path):
    return git_repo(tmp_path / "secret", "https://example.com/acme/secret")


@pytest.fixture
def public(tmp_path):
    return git_repo(tmp_path / "public")


@pytest.fixture
def kept(home):
    """What a library holds after a catch-up and a backfill."""

    def texts(library="default"):
        with open_memory(home, watch=False) as memory:
            memory.recall.conversations()
            memory.recall.backfill()
            return sorted(turn.text for turn in memory._call.store.library(library).recall.table._select("TRUE"))

    return texts


def succeed(*words):
    assert run_cli(*words).code == 0


def bind(library, *target):
    succeed("library", "create", library)
    succeed("library", "bind", library, *target)


@HOSTS
@DOORS
def test_leaving_an_excluded_workspace_brings_nothing_in(home, host, hooks, secret, public, kept):
    succeed("recall", "exclude", secret, "--yes")
    Talk(home, host, secret, hooks).say("zebra").say("zebra again", public)
    Talk(home, host, public, hooks, "s2", fork_of="s1").say("zebra in a fork")
    Talk(home, host, public, hooks, "s3", fork_of="s2").say("zebra in its fork")
    if host != "claude":
        Talk(home, host, public, hooks, "s4", parent="s1").say("zebra in a subagent")
    Talk(home, host, public, hooks, "s5").say("harmless")
    assert (kept(), files_holding(home, "zebra")) == (["harmless"], [])


@HOSTS
@DOORS
def test_entering_an_excluded_workspace_ends_the_capture_until_it_is_lifted(home, host, hooks, secret, public, kept):
    succeed("recall", "exclude", secret, "--yes")
    Talk(home, host, public, hooks).say("before").say("inside", secret).say("out again", public)
    assert kept() == kept() == ["before"]
    succeed("recall", "exclude", "/elsewhere", "--yes")
    assert kept() == ["before"]
    (home / "recall" / "forgotten.jsonl").unlink()
    assert kept() == ["before", "inside", "out again"]


@HOSTS
def test_an_exclusion_removes_a_conversation_that_had_entered(home, host, secret, public, kept):
    Talk(home, host, public).say("before").say("zebra", secret)
    succeed("recall", "exclude", secret, "--yes")
    assert (kept(), files_holding(home, "zebra")) == ([], [])


@HOSTS
@DOORS
def test_a_conversation_keeps_the_library_of_its_workspace(home, host, hooks, secret, public, kept):
    bind("work", "--workspace", secret)
    Talk(home, host, secret, hooks).say("one").say("two", public)
    Talk(home, host, public, hooks, "s2", fork_of="s1").say("three")
    assert (kept(), kept("work")) == ([], ["one", "three", "two"])


@HOSTS
@DOORS
def test_a_fork_keeps_the_library_of_its_source(home, host, hooks, public, kept):
    bind("work", "--session", "s1")
    Talk(home, host, public, hooks, "s2", fork_of="s1").say("one")
    assert (kept(), kept("work")) == ([], ["one"])


@HOSTS
@DOORS
def test_what_is_said_in_a_bound_workspace_reaches_no_other_library(home, host, hooks, secret, public, kept, tmp_path):
    bind("work", "--workspace", secret)
    bind("client", "--workspace", client := git_repo(tmp_path / "client"))
    Talk(home, host, public, hooks).say("a").say("b", secret).say("c", public)
    assert (kept(), kept("work")) == (["a"], ["a", "b", "c"])
    Talk(home, host, secret, hooks, "s2").say("d").say("e", client)
    assert (kept(), kept("work"), kept("client")) == (["a"], ["a", "b", "c", "d"], [])


@HOSTS
@pytest.mark.parametrize("place", ["beside", "secret/.claude/worktrees/fix"])
@pytest.mark.parametrize("choice", ["exclude", "bind"])
def test_a_removed_worktree_stays_with_its_repository(home, host, place, choice, secret, kept, tmp_path):
    git(secret, "worktree", "add", worktree := tmp_path / place)
    succeed("recall", "exclude", secret, "--yes") if choice == "exclude" else bind("work", "--workspace", secret)
    Talk(home, host, worktree / "src", hooks=False).say("zebra")
    git(secret, "worktree", "remove", worktree)
    assert (kept(), kept("work")) == ([], ["zebra"] * (choice == "bind"))


def test_a_folder_left_over_from_a_worktree_stays_excluded(home, secret, kept, tmp_path):
    git(secret, "worktree", "add", worktree := tmp_path / "beside")
    succeed("recall", "exclude", secret, "--yes")
    Talk(home, "claude", worktree, hooks=False).say("zebra")
    git(secret, "worktree", "remove", worktree)
    worktree.mkdir()
    assert kept() == []


def test_a_backfill_files_anew_what_lay_under_a_deleted_folder(home, secret, kept, tmp_path):
    Talk(home, "codex", worktree := tmp_path / "beside", hooks=False).say("zebra")
    assert kept() == ["zebra"]
    git(secret, "worktree", "add", worktree)
    shutil.rmtree(worktree)
    succeed("recall", "exclude", secret, "--yes")
    assert (kept(), files_holding(home, "zebra")) == ([], [])
