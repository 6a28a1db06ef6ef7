"""Run by test_surroundings.py in a mount namespace of its own: uses a store on a disk that fills or turns read-only."""

import gc
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from support import files_holding, run_cli

from expmem import Memory
from expmem.errors import StoreError
from expmem.retrieval.index import words

disk = Path(sys.argv[1])
home = disk / "store"
os.environ["EXPMEM_HOME"] = str(home)
words._TAIL_ITEMS = 0  # so that tantivy writes too


def mount(options):
    subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", disk], check=True)


def leave_free(size):
    (disk / "filler").unlink(missing_ok=True)
    (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - size))


def succeeds(cause, *arguments):
    ran = run_cli(*arguments)
    print(arguments, ran.code, ran.err.strip())
    assert ran.code == 0 or (re.search(cause, ran.err) and ran.err.count("\n") == 1)
    return ran.code == 0


mount("size=8m")
saved, refusals = [], 0
doomed = run_cli("add", "harbour zebrafish", "--json").json["id"]
for kilobytes in (0, 16, 40, 70, 100, 140, 200, 300, 500):
    leave_free(kilobytes * 1024)
    if succeeds("disk is full|o space left", "add", text := f"harbour {kilobytes}", "--global"):
        saved.append(text)
    refusals += not succeeds("disk is full|o space left", "search", "harbour", "--tier", "all")
    succeeds("disk is full|o space left", "forget", doomed, "--yes")
assert saved and refusals

(disk / "filler").unlink()
with Memory(home) as running:
    running.observe("s1", "user", "before")
    leave_free(0)
    for write in (lambda: running.add("lost"), lambda: running.observe("s1", "user", "lost " * 2_000)):
        try:
            write()
        except StoreError as error:
            assert re.search("disk is full|o space left", str(error)), error
        else:
            raise AssertionError("a write to a full disk returned")
    (disk / "filler").unlink()
    running.observe("s1", "user", "after")
    assert [turn.text for turn in running.recall.turns("s1")] == ["before", "after"]
    assert {hit.text for hit in running.search("harbour", limit=99)} >= set(saved)
    assert running.search("", tier="all").warnings == []
assert files_holding(home, "zebrafish") == []

gc.collect()  # nothing may hold a file open for writing
mount("remount,ro")
for command in (["add", "text"], ["list"], ["search", "harbour"], ["recall", "prune", "--days", "1", "--yes"]):
    succeeds("(?i)read-only", *command)
assert not succeeds("(?i)read-only", "add", "text")
mount("remount,rw")
assert {record["content"] for record in run_cli("list", "--json").json["records"]} >= set(saved)
