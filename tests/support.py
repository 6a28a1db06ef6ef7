"""What tests of several areas share."""

import io
import json
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pytest

SAMPLES = Path(__file__).parent / "samples"
CHECKOUT = Path(__file__).parent.parent


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


def run_cli(*arguments, stdin=""):
    """Run `expmem ...` in this process."""
    from expmem.cli.app import main

    out, err = io.StringIO(), io.StringIO()
    source = io.TextIOWrapper(io.BytesIO(stdin.encode() if isinstance(stdin, str) else stdin), encoding="utf-8")
    with redirect_stdout(out), redirect_stderr(err), mock.patch("sys.stdin", source):
        code = main([str(argument) for argument in arguments])
    return Ran(code, out.getvalue(), err.getvalue())


def call_of(memory):
    """The call behind a Memory, through which a test reaches the open store."""
    return memory._call


def memory_on(call, *, owns_store=False):
    from expmem.memory import _around

    return _around(call, owns_store=owns_store)


def open_memory(home=None, **options):
    """A Memory on a store that is opened as a command, a hook or a server would, or with a clock."""
    from expmem.hosts.open_store import open_store

    return memory_on(open_store(home, **options), owns_store=True)


def git(folder, *arguments):
    if sys.platform == "win32" and not shutil.which("git"):
        pytest.skip("needs git")
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    command = ["git", "-C", str(folder), *identity, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def git_repo(folder, remote=None):
    """A repository with one commit of its own."""
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "commit", "--quiet", "--allow-empty", "--message", f"Start {folder}")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def files_holding(folder, text):
    """The files below the folder whose name or bytes hold the text, in any case."""
    needle = text.lower()
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return [path for path in files if needle in path.name.lower() or needle.encode() in path.read_bytes().lower()]


class Clock:
    """For `open_memory(clock=...)`. Each reading is a millisecond later, so that no two writes tie."""

    def __init__(self):
        self.now = datetime.now(UTC)

    def __call__(self):
        self.now += timedelta(milliseconds=1)
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)
