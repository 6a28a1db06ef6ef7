"""Cuts a long text into passages that the embedding model can read whole."""

import re

from expmem.model.patterns import lazy_pattern

# In UTF-8 bytes, which follow the model's token count in English and in Chinese alike.
PASSAGE_BYTES = 900
_SENTENCE = lazy_pattern(r".{1,280}?(?:\n+|[.!?;]\s+|[。！？；]|\Z)|.{1,280}\s|.{1,280}", re.DOTALL)


def passages(text: str, size: int = PASSAGE_BYTES, most: int | None = None) -> list[str]:
    """Returns consecutive slices of whole sentences, each of about `size` bytes. `most` limits their number."""
    if byte_length(text) <= size:
        return [text]
    slices, start, used_bytes = [], 0, 0
    for sentence in _SENTENCE.finditer(text):
        length = byte_length(sentence[0])
        if used_bytes and used_bytes + length > size:
            slices.append(text[start : sentence.start()])
            if len(slices) == most:
                return slices
            start, used_bytes = sentence.start(), 0
        used_bytes += length
    return [*slices, text[start:]]


def byte_length(text: str) -> int:
    return len(text.encode(errors="replace"))
