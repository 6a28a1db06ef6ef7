"""Cut a long text into passages that the embedding model can read whole."""

import re

# In UTF-8 bytes, which follow the model's token count in English and in Chinese alike.
PASSAGE_BYTES = 900
_SENTENCE = re.compile(r".{1,280}?(?:\n+|[.!?;]\s+|[。！？；]|\Z)|.{1,280}\s|.{1,280}", re.DOTALL)


def passages(text: str, size: int = PASSAGE_BYTES, most: int | None = None) -> list[str]:
    """Consecutive slices of whole sentences, each of about `size` bytes; only the first `most` if that is given."""
    if byte_length(text) <= size:
        return [text]
    found, start, used = [], 0, 0
    for sentence in _SENTENCE.finditer(text):
        length = byte_length(sentence[0])
        if used and used + length > size:
            found.append(text[start : sentence.start()])
            if len(found) == most:
                return found
            start, used = sentence.start(), 0
        used += length
    return [*found, text[start:]]


def byte_length(text: str) -> int:
    return len(text.encode(errors="replace"))
