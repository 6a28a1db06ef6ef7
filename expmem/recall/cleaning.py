"""What is taken out of a text before Recall keeps it."""

import re

from expmem.model.redaction import redact
from expmem.recall.log_reader import Message

SAID_CHARS = 100_000
ERROR_CHARS = 2_000
_SUBJECT_CHARS = 200

# As we write them, and as some hosts escape them.
_BRACKETS = (("<", ">"), ("&lt;", "&gt;"))


def clean(text: str) -> tuple[str, list[str]]:
    """Return the text without our own injections and without credentials, and the kinds of those that were found."""
    if "expmem" not in text:
        return redact(text)
    for left, right in _BRACKETS:
        if f"{left}expmem" in text:
            # Split at the last closing tag, so that openings which never close cannot make the search quadratic.
            closed, close, rest = text.rpartition(f"{left}/expmem{right}")
            block = rf"(?s){left}expmem(?:\s[^<>]{{0,200}}?)?{right}.*?{left}/expmem{right}"
            remainder = re.sub(block, "", closed + close) + re.sub(rf"(?ms)^{left}expmem kind=.*", "", rest)
            text = text if remainder == text else remainder.strip()
    return redact(text)


def text_to_keep(message: Message) -> str:
    """Cut only after redaction, since half a key is no longer recognised."""
    text = clean(message.text)[0]
    if message.role != "tool" or not text:
        return clip(text, SAID_CHARS)
    subject = clip(" ".join(redact(message.subject)[0].split()), _SUBJECT_CHARS)
    return f"{subject}\n{clip(text, ERROR_CHARS)}".strip()


def clip(text: str, limit: int) -> str:
    """Keep both ends: the cause of an error is as often last as first."""
    return text if len(text) <= limit else f"{text[: limit // 2]} […] {text[-limit // 2 :]}"
