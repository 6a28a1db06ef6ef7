"""Measures what goes into a tool's answer. It is apart from text.py, which `expmem --help` loads."""

import orjson


def escaped_size(value: object) -> int:
    """Return the bytes that the value takes in a tool's answer, which a host may pass on as JSON inside JSON."""
    return len(orjson.dumps(orjson.dumps(value).decode()))
