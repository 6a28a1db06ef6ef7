"""A query's text, read once for every library and tier."""

import threading
from contextlib import suppress
from datetime import datetime
from functools import cached_property

import numpy as np

from expmem.retrieval.embedding.embedder import Embedder
from expmem.retrieval.embedding.encoder import Vectors
from expmem.retrieval.index.matches import Codes
from expmem.retrieval.language.dates import periods
from expmem.retrieval.language.term_weights import identifiers, subject
from expmem.retrieval.language.tokens import code_of, content_terms, is_cjk, terms

_READ_CHARS = 4_000
_EMBEDDED_CHARS = 600


class AnalysedQuery:
    def __init__(self, text: str, now: datetime, embedder: Embedder) -> None:
        self.text = text if len(text) <= _READ_CHARS else f"{text[: _READ_CHARS // 2]}\n{text[-_READ_CHARS // 2 :]}"
        self.now = now.timestamp()
        self.periods = periods(self.text, now.astimezone())
        self.terms = list({code_of(term): term for term in content_terms(self.text) or terms(self.text)}.values())
        self.codes: Codes = np.array([code_of(term) for term in self.terms], np.uint32)
        self.is_cjk = np.array([bool(is_cjk(term)) for term in self.terms], bool)
        self.is_character = self.is_cjk & np.array([len(term) == 1 for term in self.terms], bool)
        self.encoder = embedder.encoder if embedder.ready() else None
        # How far the model's opinion counts: to an English model, all Chinese texts look alike.
        unread = self.is_cjk.mean() if self.terms and self.encoder and not self.encoder.reads_chinese else 0
        self.trust = 1 - float(unread)
        self._vectors: dict[str, Vectors] = {}
        self._embedding: dict[str, threading.Thread] = {}

    @cached_property
    def subject(self) -> list[tuple[float, set[str]]]:
        return subject(self.text)

    @cached_property
    def identifiers(self) -> set[str]:
        return identifiers(self.text)

    def begin_vector(self, text: str) -> None:
        """The model works without the GIL, so the words can be looked up meanwhile."""

        def embed() -> None:
            with suppress(Exception):  # `vector` meets the same failure, in the caller's thread
                self._embed(text)

        if self.encoder and text not in self._embedding:
            thread = threading.Thread(target=embed, name="expmem-query")
            with suppress(RuntimeError):  # Python starts no thread while it shuts down
                thread.start()
                self._embedding[text] = thread

    def vector(self, text: str) -> Vectors | None:
        """Of the question, or of a tier's rewording of it."""
        if thread := self._embedding.get(text):
            thread.join()
        return self._embed(text)

    def _embed(self, text: str) -> Vectors | None:
        if self.encoder and text not in self._vectors:
            self._vectors[text] = self.encoder.encode([text[:_EMBEDDED_CHARS]])[0]
        return self._vectors.get(text)
