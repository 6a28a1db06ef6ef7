import os
import subprocess
import sys

import filelock
import pytest

from expmem.disk.lock import Lock
from expmem.errors import StoreError


@pytest.fixture(params=["new file", "used before"])
def lock(tmp_path, request):
    path = tmp_path / "local" / "write.lock"
    if request.param == "used before":
        with Lock(path).held():
            pass
    return Lock(path)


def test_it_keeps_out_another_holder_until_it_is_released(lock):
    with lock.held(), pytest.raises(StoreError, match="another process has held"), Lock(lock.path).held(0):
        pass
    with (other := Lock(lock.path)).held(0):
        assert other.is_held


def test_it_and_an_earlier_release_keep_each_other_out(lock):
    with lock.held(), pytest.raises(filelock.Timeout):
        filelock.FileLock(lock.path).acquire(timeout=0)
    with filelock.FileLock(lock.path, timeout=0), pytest.raises(StoreError), lock.held(0):
        pass


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_does_not_keep_the_lock_of_a_holder_that_died(lock):
    program = """
import os, pathlib, sys
from expmem.disk.lock import Lock
with Lock(pathlib.Path(sys.argv[1])).held():
    if not os.fork():
        print("forked", flush=True)
        sys.stdin.read()
    os._exit(0)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program, lock.path], **pipes) as holder:
        assert holder.stdout.readline() == b"forked\n"
        holder.wait()
        with lock.held(0):
            assert lock.is_held
