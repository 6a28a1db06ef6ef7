"""The embedding model: found, downloaded and loaded on demand, and absent without harm."""

from __future__ import annotations

import contextlib
import sys
import threading
import time
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from expmem.disk.files import stamp_of
from expmem.errors import ExpmemError
from expmem.retrieval.embedding import model_files

if TYPE_CHECKING:
    from expmem.retrieval.embedding.encoder import Encoder, Vectors

_RETRY_SECONDS = 600
# By their files and those files' stamps, so that all the stores of a process share one copy of a model.
_encoders: weakref.WeakValueDictionary[tuple[object, ...], Encoder] = weakref.WeakValueDictionary()


class Embedder:
    """The sentence model.

    `model` is a Hugging Face id, a folder or "none". A failed download is remembered in the folder `cache`.
    With `in_child` the model runs in a child process, which `rest` ends.
    """

    def __init__(self, model: str, cache: Path | None = None, *, in_child: bool = False) -> None:
        self.model = model
        self.enabled = model.lower() != "none"
        # An embedded or a frozen Python has no interpreter to start.
        self._in_child = in_child and bool(sys.executable) and not hasattr(sys, "frozen")
        self._failure_file = cache / "model-download-failed" if cache else None
        self._failed_at = 0.0
        self._cause = "is not downloaded yet"
        self._encoder: Encoder | None = None
        self._unreadable: tuple[object, ...] | None = None
        self._has_runtime: bool | None = None
        self._loading = threading.Lock()
        self._fetching = threading.Lock()

    @property
    def problem(self) -> str | None:
        """Why search is on words alone, or None when the model works."""
        if self.ready():
            return None
        cause = f"{self.model} {self._cause}" if self.enabled else 'is set to "none"'
        return f"Searched by words alone: the embedding model {cause}."

    @property
    def is_loaded(self) -> bool:
        return self._encoder is not None

    def ready(self) -> bool:
        """Load the model if it is on this machine. Never touches the network."""
        if (encoder := self._encoder) is None and self.enabled:
            with self._loading:
                encoder = self._encoder = self._encoder or self._load()
        return encoder is not None

    def is_at_hand(self) -> bool:
        """Say, without loading the model, whether it is on this machine and not known to fail."""
        has_failed = self._unreadable is not None or self._has_runtime is False
        return self._encoder is not None or (self.enabled and not has_failed and bool(model_files.find(self.model)))

    def rest(self) -> None:
        """End the model's child process, if there is one. The next use starts another."""
        if self._in_child:
            self._encoder = None  # the child ends as soon as no thread refers to it

    def begin_loading(self) -> None:
        """Start loading the model in a thread.

        Once imported it loads without the GIL, beside the rest of a cold start.
        """
        if self._encoder is None and self.is_at_hand():
            with contextlib.suppress(Exception):  # `ready` meets the same failure, and reports it
                from expmem.retrieval.embedding.encoder import runtime

                if not self._in_child:
                    runtime()
                threading.Thread(target=self.ready, name="expmem-model").start()

    def fetch(self, progress: bool = True) -> bool:
        """Like `ready`, but first download a model that is missing or damaged."""
        with self._fetching:
            if self.ready() or not self.enabled or model_files.is_folder(self.model) or self._failed_lately():
                return self.ready()
            if not self._download_could_help():
                return self.ready()
            self._cause = "is still downloading"
            try:
                model_files.download(self.model, progress=progress, again=self._unreadable is not None)
            except Exception as error:  # the hub's client raises many kinds, and none may stop a search
                self._cause = f"could not be downloaded ({_first_line(error)})"
            if not self.ready():
                self._remember_failure()
            return self.ready()

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Return one unit vector for each text."""
        return self.encoder.encode(texts)

    @property
    def encoder(self) -> Encoder:
        while (encoder := self._encoder) is None:  # another thread may call `rest` at any moment
            if not self.ready():
                raise ExpmemError(str(self.problem))
        return encoder

    def _load(self) -> Encoder | None:
        files = model_files.find(self.model)
        if files is None:
            if model_files.is_folder(self.model):
                self._cause = "is not a folder with tokenizer.json and model.onnx"
            return None
        version = (*files, *(stamp_of(file.stat()) for file in files))
        if version == self._unreadable or not (self._in_child or self._runtime_loads()):
            return None
        from expmem.retrieval.embedding.encoder import Encoder, Network

        try:
            if self._in_child:
                from expmem.retrieval.embedding.model_process import ModelProcess

                return Encoder(ModelProcess(*files))
            return _encoders.get(version) or _encoders.setdefault(version, Encoder(Network(*files)))
        except Exception as error:  # onnxruntime's and tokenizers' errors share no narrower base
            self._unreadable = version
            fault = "cannot be loaded here" if model_files.are_pinned_files(files) else "is damaged or unsupported"
            self._note_failure(fault, error)
            return None

    def _runtime_loads(self) -> bool:
        if self._has_runtime is None:
            try:
                from expmem.retrieval.embedding.encoder import runtime

                runtime()
                self._has_runtime = True
            except Exception as error:  # a native library that does not suit the system fails in many ways
                self._has_runtime = False
                self._note_failure("cannot run, since onnxruntime or tokenizers does not load", error)
        return self._has_runtime

    def _download_could_help(self) -> bool:
        files = model_files.find(self.model)
        return self._runtime_loads() and not (files and model_files.are_pinned_files(files))

    def _note_failure(self, fault: str, error: Exception) -> None:
        """Keep the cause for the search's warning, and log the traceback."""
        import logging  # slow to import

        self._cause = f"{fault} ({_first_line(error)})"
        logger = logging.getLogger("expmem.model")
        if not logger.handlers:  # or Python prints it in a program that has not set up logging
            logger.addHandler(logging.NullHandler())
        logger.error("the embedding model %s %s", self.model, self._cause, exc_info=error)

    def _failed_lately(self) -> bool:
        if self._failure_file:
            with contextlib.suppress(OSError, ValueError):
                model, cause = self._failure_file.read_text("utf-8").split("\n", 1)
                if model == self.model:
                    self._failed_at, self._cause = self._failure_file.stat().st_mtime, cause
        return abs(time.time() - self._failed_at) < _RETRY_SECONDS

    def _remember_failure(self) -> None:
        self._failed_at = time.time()
        if self._failure_file:
            with contextlib.suppress(OSError):
                self._failure_file.write_text(f"{self.model}\n{self._cause}", "utf-8")


def _first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0][:160]
