"""Runs an ONNX sentence model."""

import os
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

_MOST_TOKENS = 256
_UNRELATED_TEXTS = ("Water the roses daily.", "The parser rejects tabs.")


class TextModel(Protocol):
    def vector(self, text: str) -> Vectors: ...

    def token_ids(self, text: str) -> list[int]: ...


class Network:
    """A model's tokenizer and network, loaded in this process."""

    def __init__(self, tokenizer: Path, network: Path) -> None:
        import tokenizers

        # Each half takes about as long to load, and neither holds the GIL meanwhile.
        with ThreadPoolExecutor(1) as other_thread:
            loading = other_thread.submit(lambda: tokenizers.Tokenizer.from_file(str(tokenizer)).compile())
            self._session = _open_session(network)
        self._tokenizer = loading.result()
        self._inputs = [declared.name for declared in self._session.get_inputs()]
        self._output = self._session.get_outputs()[-1].name
        self._truncation = tokenizers.Truncation(_MOST_TOKENS)

    def vector(self, text: str) -> Vectors:
        ids = np.array([self.token_ids(text)], np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run([self._output], {name: feed[name] for name in self._inputs})[0][0]
        vector: Vectors = output.mean(axis=0) if output.ndim == 2 else output
        return vector / np.linalg.norm(vector)

    def token_ids(self, text: str) -> list[int]:
        text = text.encode(errors="replace").decode()  # the tokenizer refuses lone surrogates
        return self._tokenizer.encode(text, padding=None, truncation=self._truncation).ids


class Encoder:
    """Turns texts into vectors of length 1."""

    def __init__(self, model: TextModel) -> None:
        self._model = model
        self._helpers: dict[int, ThreadPoolExecutor] = {}  # by process, since a fork inherits no thread
        first, second = (self._model.vector(text) for text in _UNRELATED_TEXTS)
        self.dimensions = len(first)
        # Some models put even unrelated texts at a cosine of 0.7. The default one has them near 0.
        self._unrelated_cosine = max(float(first @ second) - 0.1, 0.0)
        # An English model reads most Chinese characters as one unknown token. The default is English all the same:
        # paraphrase-multilingual-MiniLM-L12-v2 is 135 MB against 23, and no better on Chinese notes whose queries
        # share their words (R@1 0.840 against 0.851, with the weights not refitted).
        self.reads_chinese = model.token_ids("缓") != model.token_ids("测")

    def similarity(self, cosines: NDArray[np.floating]) -> NDArray[np.floating]:
        """Puts cosines on one scale for all models: about 0 for unrelated texts, 1 for equal ones."""
        return (cosines - self._unrelated_cosine) / (1 - self._unrelated_cosine)

    def encode(self, texts: Sequence[str]) -> Vectors:
        # One at a time: a quantised model's result depends on the rest of its batch, and one core gains nothing.
        return np.array([self._model.vector(text) for text in texts], np.float32).reshape(len(texts), self.dimensions)

    def encode_meanwhile(self, texts: Sequence[str]) -> Future[Vectors]:
        """Encodes in another thread. It is kept, since starting one would add a thirtieth to a warm search."""
        if not (helper := self._helpers.get(os.getpid())):
            helper = self._helpers.setdefault(os.getpid(), ThreadPoolExecutor(1, "expmem-query"))
        return helper.submit(self.encode, texts)


def runtime() -> Any:
    """Imports tokenizers, and onnxruntime with its telemetry off."""
    # Unless told before its import, onnxruntime keeps a device id and reports to Microsoft.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime
    import tokenizers  # noqa: F401

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def _open_session(network: Path) -> Any:
    onnxruntime = runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the agent's own work needs the other cores
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
