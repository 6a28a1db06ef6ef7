"""Ids and hashes. Standard library only."""

import hashlib
import os

SHORT_ID = 8

_VARIANT = dict(zip("0123456789abcdef", "89ab" * 4, strict=True))  # the digits that a UUID allows in that place


def text_hash(text: str | bytes) -> str:
    data = text.encode("utf-8", "surrogatepass") if isinstance(text, str) else text
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def derive_id(*parts: str) -> str:
    """Return an id that depends only on `parts`, so that every machine derives the same one."""
    return _as_uuid(hashlib.sha256("\0".join(parts).encode("utf-8", "surrogatepass")).hexdigest())


def new_id() -> str:
    return _as_uuid(os.urandom(16).hex())


def _as_uuid(digits: str) -> str:
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-{_VARIANT[digits[16]]}{digits[17:20]}-{digits[20:32]}"
