"""The git that a sync runs: it has a time limit, ends with the sync, and runs none of the user's global hooks."""

import signal
import subprocess
import sys
import time

import psutil
import pytest
from support import git, run_cli

pytestmark = pytest.mark.slow

HOOKS = ("pre-push", "reference-transaction", "pre-receive", "update", "post-receive", "post-update")


def script(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o700)
    return path


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(params=["fetch", "push"])
def stuck(request, tmp_path, remote, monkeypatch):
    """A remote that never answers, and a file with the ids of git, its child and a grandchild that ignores SIGTERM."""
    pids = tmp_path / "pids"
    body = f"trap '' TERM; sleep 60 & echo $PPID $$ $! > {pids}.new; mv {pids}.new {pids}; wait"
    if request.param == "push":
        script(remote.path / "hooks" / "pre-receive", body)
        return remote.url, pids
    monkeypatch.setenv("GIT_SSH_COMMAND", str(script(tmp_path / "ssh", body)))
    monkeypatch.setenv("GIT_SSH_VARIANT", "ssh")
    return "ssh://server.invalid/memory.git", pids


def test_a_remote_that_does_not_answer_is_given_up(stuck, monkeypatch, home):
    url, pids = stuck
    monkeypatch.setenv("EXPMEM_SYNC_TIMEOUT", "3")
    ran = run_cli("sync", "--remote", url)
    assert (ran.code, "after 3 seconds (sync.timeout)" in ran.err) == (1, True)
    wait_until(lambda: all(has_ended(int(pid)) for pid in pids.read_text().split()))
    assert not (home / "cache" / "sync").exists()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL, signal.SIGINT])
def test_nothing_outlives_a_sync_that_is_killed(stuck, number):
    url, pids = stuck
    with subprocess.Popen([sys.executable, "-m", "expmem", "sync", "--remote", url]) as sync:
        wait_until(pids.exists)
        children = psutil.Process(sync.pid).children(recursive=True)
        sync.send_signal(number)
    assert len(children) >= 3
    wait_until(lambda: all(has_ended(child.pid) for child in children))


@pytest.mark.parametrize(("scheme", "folder"), [("", "hooks"), ("file://", "hooks"), ("", "own hooks")])
def test_the_remotes_own_hooks_run_and_no_global_one(laptop, remote, tmp_path, scratch_homes, scheme, folder):
    for name in HOOKS:
        script(tmp_path / "global" / name, f"echo {name} >> {tmp_path}/ran")
    script(remote.path / folder / "post-receive", f"echo own >> {tmp_path}/ran")
    if folder != "hooks":
        git(remote.path, "config", "core.hooksPath", folder)
    (scratch_homes / ".gitconfig").write_text(f"[core]\nhooksPath = {tmp_path}/global\n")
    for text in ("The first note", "Another one"):
        laptop.add(text)
        assert laptop.transfer.sync(scheme + remote.url).sent.added == 1
    assert (tmp_path / "ran").read_text().split() == ["own", "own"]
