"""Runs the model in a child process, which a long-running process ends when idle.

onnxruntime cannot be unloaded, so only the end of a process returns the model's memory to the system.
"""

import gc
import pickle
import subprocess
import sys
import threading
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

from expmem.errors import ExpmemError
from expmem.retrieval.embedding.encoder import Network, Vectors
from expmem.start_up import trim_start_up


class ModelProcess:
    """Stands in for a `Network`. The child ends with this object, or with its parent."""

    def __init__(self, tokenizer: Path, network: Path) -> None:
        # Not multiprocessing, which would run the caller's script again. -P: no imports from the current folder.
        self._command = [sys.executable, "-P", "-m", __name__, str(tokenizer), str(network)]
        self._child: subprocess.Popen[bytes] | None = None
        self._next_in_line, self._asking = threading.Lock(), threading.Lock()

    def vector(self, text: str) -> Vectors:
        vector: Vectors = self._ask("vector", text)
        return vector

    def token_ids(self, text: str) -> list[int]:
        ids: list[int] = self._ask("token_ids", text)
        return ids

    def _ask(self, method: str, text: str) -> Any:
        # With one lock, a thread that embeds a batch would take it again before a waiting search woke up.
        with self._next_in_line:
            self._asking.acquire()
        try:
            for _ in range(2):  # the system may have killed the child
                with suppress(OSError, EOFError, pickle.UnpicklingError):
                    if isinstance(answer := self._exchange(method, text), Exception):
                        raise answer
                    return answer
                self._end_child()
            raise ExpmemError("the embedding model's process ended without an answer")
        finally:
            self._asking.release()

    def _exchange(self, method: str, text: str) -> Any:
        if not self._child:
            pipe = subprocess.PIPE
            self._child = subprocess.Popen(self._command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
            self._ending = weakref.finalize(self, _end, self._child)
        assert self._child.stdin and self._child.stdout
        pickle.dump((method, text), self._child.stdin)
        self._child.stdin.flush()
        return pickle.load(self._child.stdout)

    def _end_child(self) -> None:
        if self._child:
            self._child = None
            self._ending()


def _end(child: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), child:  # which closes the pipes, and waits
        child.kill()


def _serve(tokenizer: Path, network: Path) -> None:
    loaded = None
    while True:
        method, text = pickle.load(sys.stdin.buffer)
        try:
            loaded = loaded or Network(tokenizer, network)
            gc.enable()
            answer = getattr(loaded, method)(text)
        except Exception as error:  # the parent may lack the error's class
            answer = ExpmemError(str(error).strip() or type(error).__name__)
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    trim_start_up()
    with suppress(EOFError):
        _serve(*map(Path, sys.argv[1:]))
