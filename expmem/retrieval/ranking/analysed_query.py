"""Analyses a query's text once, for all libraries and both tiers."""

from concurrent.futures import Future
from contextlib import suppress
from datetime import datetime
from functools import cached_property

import numpy as np

from expmem.disk.database import asked_once
from expmem.retrieval.embedding.embedder import Embedder
from expmem.retrieval.embedding.encoder import Encoder, Vectors
from expmem.retrieval.index.columns import Floats, Mask
from expmem.retrieval.index.matches import Codes
from expmem.retrieval.language.dates import periods
from expmem.retrieval.language.references import references
from expmem.retrieval.language.term_weights import TopicWord, identifiers, topic_words
from expmem.retrieval.language.tokens import code_of, content_terms, is_cjk, terms

_READ_CHARS = 4_000
_EMBEDDED_CHARS = 600


def embed_meanwhile(encoder: Encoder, query: str) -> Future[Vectors] | None:
    """Embeds a query in another thread, and only once within a block of `looking_once`.

    The model works without the GIL. In one thread, it would add a fifth to a warm search.
    """
    text = query[:_EMBEDDED_CHARS]
    with suppress(RuntimeError):  # Python starts no thread while it shuts down
        return asked_once(("vector", encoder, text), lambda: encoder.encode_meanwhile([text]))
    return None


class AnalysedQuery:
    """The terms, periods and vectors of a query's text."""

    def __init__(self, text: str, now: datetime, embedder: Embedder, *, is_asked: bool = True) -> None:
        self.text = text if len(text) <= _READ_CHARS else f"{text[: _READ_CHARS // 2]}\n{text[-_READ_CHARS // 2 :]}"
        # A prompt names files all the time, and is not asking for their past.
        self.references = references(self.text) if is_asked else []
        self.now = now.timestamp()
        self.periods = periods(self.text, now.astimezone())
        self.terms = list({code_of(term): term for term in content_terms(self.text) or terms(self.text)}.values())
        self.codes: Codes = np.array([code_of(term) for term in self.terms], np.uint32)
        self.is_cjk = np.array([bool(is_cjk(term)) for term in self.terms], bool)
        self.is_character = self.is_cjk & np.array([len(term) == 1 for term in self.terms], bool)
        self.encoder = embedder.encoder if embedder.ready() else None
        # How far the model's opinion counts: to an English model, all Chinese texts look alike.
        unreadable_share = self.is_cjk.mean() if self.terms and self.encoder and not self.encoder.reads_chinese else 0
        self.model_trust = 1 - float(unreadable_share)
        self._vectors: dict[str, Vectors] = {}
        self._started: dict[str, Future[Vectors] | None] = {}

    @cached_property
    def topic_words(self) -> list[TopicWord]:
        return topic_words(self.text)

    @cached_property
    def topic_weights(self) -> Floats:
        return np.array([weight for weight, _ in self.topic_words])

    @cached_property
    def matches_topic_word(self) -> Floats:
        """Has a row for each term and a column for each topic word, with 1 where the term matches the word."""
        matches = [[term in matching for _, matching in self.topic_words] for term in self.terms]
        return np.array(matches, np.float32).reshape(len(self.terms), len(self.topic_words))

    @cached_property
    def is_identifier(self) -> Mask:
        names = identifiers(self.text)
        return np.array([term in names for term in self.terms], bool)

    @cached_property
    def counts_as_match(self) -> Mask:
        """Marks all terms but the single characters of a longer Chinese word."""
        pairs = "".join(term for term in self.terms if len(term) == 2 and is_cjk(term))
        return np.array([term not in pairs or len(term) > 1 for term in self.terms], bool)

    def start_embedding(self, text: str) -> None:
        """Has the text embedded while words are being looked up."""
        if self.encoder and text not in self._started:
            self._started[text] = embed_meanwhile(self.encoder, text)

    def vector(self, text: str) -> Vectors | None:
        """Returns the vector of the query, or of a tier's rewording of it. Without a model there is none."""
        if self.encoder and text not in self._vectors:
            if (started := self._started.get(text)) and not started.cancel():
                self._vectors[text] = started.result()[0]
            else:  # the other thread has not come to it, being busy with another search
                self._vectors[text] = self.encoder.encode([text[:_EMBEDDED_CHARS]])[0]
        return self._vectors.get(text)
