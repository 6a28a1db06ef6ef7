"""Runs a command that cannot outlive this process, even when this one is killed.

The command runs under a small program, this very file, which ends it and its children once a pipe from us closes.
A process group of their own would be simpler, but ssh and git could then not ask for a password at the terminal.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

_GRACE_SECONDS = 1  # for git to remove its lock files, and for ssh to restore the terminal


def run_supervised(
    command: Sequence[str], folder: Path, environment: Mapping[str, str], seconds: float
) -> subprocess.CompletedProcess[bytes]:
    """Run the command without input or output, and return its exit code and stderr. Raises TimeoutExpired."""
    # A file, since a pipe stays open as long as any daemon that ssh has started.
    with TemporaryFile(dir=folder) as errors:
        with subprocess.Popen(
            [sys.executable, "-P", __file__, *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            cwd=folder,
            env=environment,
        ) as supervisor:  # leaving the block closes the pipe, and waits
            code = supervisor.wait(seconds)
        errors.seek(0)
        return subprocess.CompletedProcess(command, code, b"", errors.read())


def _supervise(command: Sequence[str]) -> None:
    over = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):  # sent to the whole group: our parent decides
        signal.signal(number, lambda *_: None)
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL)

    def wait_for(event: Callable[[], object]) -> None:
        event()
        over.set()

    for event in (child.wait, lambda: os.read(0, 1)):
        threading.Thread(target=wait_for, args=(event,), daemon=True).start()
    over.wait()
    if child.returncode is None:
        _end_children()
    os._exit(0 if child.returncode == 0 else 1)


def _end_children() -> None:
    import psutil

    children = psutil.Process().children(recursive=True)
    for child in children:
        with suppress(psutil.Error):
            child.terminate()
    for child in psutil.wait_procs(children, _GRACE_SECONDS)[1]:
        with suppress(psutil.Error):
            for process in (*child.children(recursive=True), child):
                with suppress(psutil.Error):
                    process.kill()


if __name__ == "__main__":
    _supervise(sys.argv[1:])
