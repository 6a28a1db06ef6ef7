"""Ids and hashes. Standard library only."""

import hashlib
import os

SHORT_ID = 8


def text_hash(text: str | bytes) -> str:
    data = text.encode("utf-8", "surrogatepass") if isinstance(text, str) else text
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def derive_id(*parts: str) -> str:
    """Return an id that depends only on `parts`, so that every machine derives the same one."""
    return _as_uuid(text_hash("\0".join(parts)).removeprefix("sha256:"))


def new_id() -> str:
    return _as_uuid(os.urandom(16).hex())


def _as_uuid(digits: str) -> str:
    variant = "89ab"[int(digits[16], 16) % 4]
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-{variant}{digits[17:20]}-{digits[20:32]}"
